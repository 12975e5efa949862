//! The table of `diff --stat`, which has a line for whatever would change.

use std::io::{self, Write};
use std::path::Path;

use fusejail_policy::engine::EntryKind;
use fusejail_policy::text::{counted, printable};
use fusejail_store::stage::Side;

use super::patch::Patch;

#[derive(Default)]
pub struct Table {
    files: usize,
    added: usize,
    removed: usize,
}

pub fn write_row(out: &mut dyn Write, verb: &str, what: &str, name: &str) -> io::Result<()> {
    writeln!(out, "{verb:7}  {what:>12}  {name}")
}

/// What differs between two versions for which there is no patch, if anything does.
pub fn beyond_patch(old: Option<&Side>, new: Option<&Side>) -> Option<(&'static str, String)> {
    let kind =
        |side: &Side| if side.kind == EntryKind::Folder { "folder" } else { "special" }.into();
    Some(match (old, new) {
        (None, None) => return None,
        (None, Some(new)) => ("added", kind(new)),
        (Some(old), None) => ("deleted", kind(old)),
        (Some(old), Some(new)) if old.kind != new.kind => ("changed", kind(new)),
        (Some(old), Some(new)) if old.mode != new.mode => {
            ("changed", format!("{:o} => {:o}", old.mode, new.mode))
        }
        (Some(old), Some(new)) if old.file == new.file => ("changed", "attributes".into()),
        (Some(old), _) if old.kind == EntryKind::Folder => return None,
        _ => ("changed", "same content".into()),
    })
}

impl Table {
    pub fn add_patch(&mut self, out: &mut dyn Write, patch: &Patch) -> io::Result<()> {
        let counts = patch.line_counts();
        let (added, removed) = counts.unwrap_or_default();
        *self = Self {
            files: self.files + 1,
            added: self.added + added,
            removed: self.removed + removed,
        };
        let unshown = if patch.is_masked() { "secret" } else { "binary" };
        let counts = counts.map_or(unshown.into(), |_| format!("+{added} -{removed}"));
        let (old, new) = (printable(patch.old.0), printable(patch.new.0));
        let (verb, name) = match (&patch.old.1, &patch.new.1) {
            (None, _) => ("added", new),
            (_, None) => ("deleted", old),
            _ if old != new => ("renamed", format!("{old} => {new}")),
            _ => ("changed", new),
        };
        write_row(out, verb, &counts, &name)
    }

    pub fn add_other(
        &mut self,
        out: &mut dyn Write,
        (verb, what): (&str, String),
        name: &Path,
    ) -> io::Result<()> {
        self.files += 1;
        write_row(out, verb, &what, &printable(name))
    }

    pub fn add_tree(
        &mut self,
        out: &mut dyn Write,
        verb: &str,
        files: usize,
        name: &str,
    ) -> io::Result<()> {
        self.files += files;
        write_row(out, verb, &counted(files, "file"), &format!("{name}/"))
    }

    pub fn write_total(&self, out: &mut dyn Write) -> io::Result<()> {
        let (files, added) = (counted(self.files, "file"), counted(self.added, "line"));
        writeln!(out, "{files} changed, {added} added, {} removed", self.removed)
    }
}
