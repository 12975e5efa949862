//! A run's changes as a short tree, in which large folders are folded.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::{Color, Style};
use fusejail_policy::engine::{EntryKind, is_executed};
use fusejail_policy::repository;
use fusejail_policy::text::printable;
use fusejail_store::stage::{Entry, Side};

use super::{Names, fold};

/// Folders are opened, the smallest first, while the tree stays within this many lines.
const LINES: usize = 36;
/// The most lines for the entries of one folder, or for the files that tools will execute.
const WIDEST: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Added,
    Changed,
    Moved,
    Deleted,
}

const VERBS: [(Verb, &str, char, Color); 4] = [
    (Verb::Added, "added", '+', Color::Green),
    (Verb::Changed, "changed", '~', Color::Yellow),
    (Verb::Moved, "renamed", '>', Color::Cyan),
    (Verb::Deleted, "deleted", '-', Color::Red),
];

#[derive(Default)]
struct Branch {
    verb: Option<Verb>,
    is_folder: bool,
    note: String,
    /// For each verb, how many files at or below here. A folder counts if nothing in it does.
    counts: [usize; 4],
    children: BTreeMap<OsString, Branch>,
}

pub struct Tree {
    top: Branch,
    executed: Vec<String>,
}

impl Tree {
    /// `found` is what the end of the run found to be executed. A killed run has only the names.
    pub fn of(entries: &BTreeMap<PathBuf, Entry>, names: &Names, found: &[PathBuf]) -> Self {
        let mut top = Branch::default();
        let mut executed: BTreeSet<_> = found.iter().cloned().collect();
        for (path, entry) in entries {
            // What is outside the project is listed under the whole path of its folder.
            let outside = path.parent().map(|folder| OsString::from(names.dirs.show(folder)));
            let steps: Vec<&OsStr> = match names.inside(path) {
                Some(inside) => inside.iter().collect(),
                None if *path == names.project => continue,
                None => outside.as_deref().into_iter().chain(path.file_name()).collect(),
            };
            let node = steps.into_iter().fold(&mut top, |node, name| {
                node.is_folder = true;
                node.children.entry(name.into()).or_default()
            });
            node.describe(entry, names);
            executed.extend(executed_at(path, entry));
        }
        top.count();
        let executed = match executed.len() {
            ..=WIDEST => executed.iter().map(|path| names.show(path)).collect(),
            _ => fold::covering(&executed, &names.project, |path| names.show(path)),
        };
        Self { top, executed }
    }

    /// Such as `3 added, 1 deleted`.
    pub fn totals(&self) -> String {
        if self.top.children.is_empty() { "the folder itself".into() } else { self.top.totals() }
    }

    pub fn write(&self, out: &mut dyn Write, is_coloured: bool) -> io::Result<()> {
        // The largest folders that can all be open.
        let fits = |limit: &usize| self.top.lines(*limit) <= LINES;
        let limit = (0..=LINES).rev().find(fits).unwrap_or(0);
        self.top.write_children(out, 1, limit, is_coloured)?;
        self.write_executed(out, is_coloured)
    }

    /// These are named even when their folder is folded.
    pub fn write_executed(&self, out: &mut dyn Write, is_coloured: bool) -> io::Result<()> {
        let flag = Style::new().red().bold().force_styling(is_coloured).apply_to('!');
        self.executed.iter().try_for_each(|name| {
            writeln!(out, "  {flag} {name}  will be executed by tools; read it first")
        })
    }
}

/// Whether tools will execute the new version of a file, or take from it what to execute.
pub(super) fn will_run(path: &Path, old: Option<&Side>, new: &Side) -> bool {
    let old = old.map(|old| old.file.as_path());
    is_executed(path) && !(repository::is_config(path) && repository::stays_inert(old, &new.file))
}

/// The files that a change gives a name by which tools will execute them.
fn executed_at(path: &Path, entry: &Entry) -> Vec<PathBuf> {
    let Some(new) = &entry.new else { return Vec::new() };
    if new.kind != EntryKind::Folder {
        return Vec::from_iter(will_run(path, entry.old.as_ref(), new).then(|| path.to_owned()));
    }
    // Every such folder is hidden, or is in a hidden one, and its files are at most two deep.
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    if entry.from.is_none() || !path.iter().rev().take(2).any(is_hidden) {
        return Vec::new();
    }
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let files = list(&new.file).flat_map(|found| match found.file_type() {
        Ok(kind) if kind.is_dir() => list(&found.path()).map(|inner| inner.path()).collect(),
        _ => vec![found.path()],
    });
    let moved = files.filter_map(|file| Some(path.join(file.strip_prefix(&new.file).ok()?)));
    moved.filter(|file| is_executed(file)).collect()
}

impl Branch {
    fn describe(&mut self, Entry { old, new, from }: &Entry, names: &Names) {
        self.is_folder =
            new.as_ref().or(old.as_ref()).is_some_and(|side| side.kind == EntryKind::Folder);
        let (verb, note) = match (old, new, from) {
            (None, _, Some(from)) => (Verb::Moved, format!("from {}", names.show(from))),
            (Some(_), _, Some(from)) => {
                (Verb::Changed, format!("replaced by {}", names.show(from)))
            }
            (Some(old), Some(new), _) if old.kind == new.kind && old.mode != new.mode => {
                (Verb::Changed, format!("mode {:o} to {:o}", old.mode, new.mode))
            }
            (Some(_), Some(_), _) => (Verb::Changed, String::new()),
            (Some(_), None, _) => (Verb::Deleted, String::new()),
            (None, ..) => (Verb::Added, String::new()),
        };
        (self.verb, self.note) = (Some(verb), note);
        if let Some(target) = new
            .as_ref()
            .filter(|new| new.kind == EntryKind::Link)
            .and_then(|new| new.file.read_link().ok())
        {
            self.note = format!("-> {} {}", printable(target), self.note).trim_end().into();
        }
    }

    fn count(&mut self) {
        for child in self.children.values_mut() {
            child.count();
            self.counts.iter_mut().zip(child.counts).for_each(|(sum, more)| *sum += more);
        }
        let counts_itself = !self.is_folder || self.children.is_empty() || !self.note.is_empty();
        if let Some(verb) = self.verb.filter(|_| counts_itself) {
            self.counts[verb as usize] += 1;
        }
    }

    fn totals(&self) -> String {
        let parts = VERBS.iter().zip(self.counts).filter(|(_, count)| *count > 0);
        Vec::from_iter(parts.map(|((_, word, ..), count)| format!("{count} {word}"))).join(", ")
    }

    fn is_open(&self, name: &OsStr, limit: usize) -> bool {
        self.counts.iter().sum::<usize>() <= limit && !fold::is_tree(name)
    }

    fn lines(&self, limit: usize) -> usize {
        let open = self.children.iter().filter(|(name, child)| child.is_open(name, limit));
        self.children.len() + open.map(|(_, child)| child.lines(limit)).sum::<usize>()
    }

    fn write_children(
        &self,
        out: &mut dyn Write,
        depth: usize,
        limit: usize,
        is_coloured: bool,
    ) -> io::Result<()> {
        let indent = "  ".repeat(depth);
        // If some must be left out, it is additions that go: they cost the user nothing.
        let mut shown = Vec::from_iter(&self.children);
        shown.sort_by_key(|(_, child)| child.verb == Some(Verb::Added) && !child.is_folder);
        let hidden = shown.split_off(shown.len().min(WIDEST)).len();
        shown.sort_by_key(|(name, _)| *name);
        for (name, child) in shown {
            let (sign, style) = match child.verb.map(|verb| VERBS[verb as usize]) {
                Some((.., sign, colour)) => (sign, Style::new().fg(colour)),
                None => (' ', Style::new()),
            };
            let slash = if child.is_folder { "/" } else { "" };
            let name_shown = format!("{sign} {}{slash}", printable(name));
            let is_open = child.children.is_empty() || child.is_open(name, limit);
            let notes = [child.note.clone(), if is_open { String::new() } else { child.totals() }];
            let notes = notes
                .iter()
                .filter(|note| !note.is_empty())
                .fold(String::new(), |all, note| all + "  " + note);
            writeln!(
                out,
                "{indent}{}{notes}",
                style.force_styling(is_coloured).apply_to(name_shown)
            )?;
            if is_open {
                child.write_children(out, depth + 1, limit, is_coloured)?;
            }
        }
        if hidden > 0 {
            writeln!(out, "{indent}  and {hidden} more: fusejail diff --stat")?;
        }
        Ok(())
    }
}
