//! All of a run's changes as a patch, as a diff to read, or as a table.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use console::Style;
use fusejail_policy::disk::Tree;
use fusejail_policy::engine::EntryKind;
use fusejail_policy::text::{counted, printable, shell_word};
use fusejail_store::stage::{Entry, Side};

use super::patch::{Blob, LARGEST, LARGEST_TEXT, Patch};
use super::tree::will_run;
use super::{Names, Review, failure};
use crate::say;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// For `git apply`.
    Patch,
    /// For a terminal, on which nothing in a file may act.
    Screen,
    /// A line for each file.
    Stat,
}

/// A file's path and version, before and after.
type Pair<'a> = [(&'a Path, Option<&'a Side>); 2];

fn is_blob(side: &&Side) -> bool {
    matches!(side.kind, EntryKind::File | EntryKind::Link)
}

/// Whether `git apply` would take the path.
fn is_patchable(names: &Names, path: &Path) -> bool {
    names
        .inside(path)
        .is_some_and(|inside| !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")))
}

/// Joins the two ends of each plain rename.
fn pairs<'a>(entries: &'a BTreeMap<PathBuf, Entry>, names: &Names) -> Vec<Pair<'a>> {
    let source_of = |path: &Path, entry: &'a Entry| {
        let (from, source) = entries.get_key_value(entry.from.as_ref()?)?;
        let is_plain = entry.old.is_none() && source.new.is_none();
        let is_alike = is_patchable(names, from) == is_patchable(names, path);
        (is_plain && is_alike).then_some((from.as_path(), source.old.as_ref()))
    };
    let sources = entries.iter().filter_map(|(path, entry)| source_of(path, entry));
    let sources: BTreeSet<&Path> = sources.map(|(from, _)| from).collect();
    let others = entries.iter().filter(|(path, _)| !sources.contains(path.as_path()));
    let pair = |(path, entry): (&'a PathBuf, &'a Entry)| {
        let old = source_of(path, entry).unwrap_or((path, entry.old.as_ref()));
        [old, (path, entry.new.as_ref())].map(|(path, side)| (path, side.filter(is_blob)))
    };
    others.map(pair).filter(|[old, new]| old.1.or(new.1).is_some()).collect()
}

impl Review {
    /// Writes the pending changes.
    pub fn diff(self, form: Form, out: &mut dyn Write) -> Result<()> {
        let entries = self.stage.list(true).map_err(|error| failure(&self.id, "show", error))?;
        let outdated = self.stage.outdated().map_err(|error| failure(&self.id, "show", error))?;
        // A pager that is left open must not keep others from the stage.
        drop(self.stage);
        write(&entries, &self.names, form, out)?;
        if let Some(first) = outdated.first() {
            say(format_args!(
                "fusejail: {} changed since the run, such as {}; this diff would take that back, so `apply` refuses",
                counted(outdated.len(), "file"),
                self.names.show(first)
            ));
        }
        let project = &self.names.project;
        let top = project.ancestors().find(|folder| folder.join(".git").exists());
        let below = top.and_then(|top| project.strip_prefix(top).ok());
        if let Some(below) = below.filter(|it| form == Form::Patch && !it.as_os_str().is_empty()) {
            say(format_args!(
                "fusejail: the project is part of a larger repository, so use: git apply --directory={}",
                shell_word(below)
            ));
        }
        Ok(())
    }

    /// The diff for a terminal, less what is in the trees of installed packages.
    pub(super) fn show_diff(&self, out: &mut dyn Write) -> Result<()> {
        let mut entries =
            self.stage.list(true).map_err(|error| failure(&self.id, "show", error))?;
        let all = entries.len();
        let is_package = |name: &OsStr| name == "node_modules" || name == "site-packages";
        entries
            .retain(|path, _| !self.names.inside(path).is_some_and(|at| at.iter().any(is_package)));
        write(&entries, &self.names, Form::Screen, out)?;
        if entries.len() < all {
            writeln!(out, "Installed packages are left out here; `fusejail diff` has them.")?;
        }
        Ok(())
    }
}

fn write(
    entries: &BTreeMap<PathBuf, Entry>,
    names: &Names,
    form: Form,
    out: &mut dyn Write,
) -> Result<()> {
    let (host, mut out) = (Tree::host()?, BufWriter::new(out));
    let mut pairs = pairs(entries, names);
    if pairs.is_empty() && !entries.is_empty() {
        say("fusejail: only folders or special files differ, which a diff cannot show");
    }
    // git passes over what comes before the first patch, so what it would refuse goes there.
    pairs.sort_by_key(|[_, (path, _)]| form == Form::Patch && is_patchable(names, path));
    let (mut totals, mut left_out) = ([0; 3], 0);
    for pair in pairs {
        let path = pair[1].0;
        let is_exact = form == Form::Patch && is_patchable(names, path);
        if form == Form::Patch && !is_exact {
            left_out += 1;
            let runs = pair[1].1.is_some_and(|new| will_run(path, pair[0].1, new));
            if names.inside(path).is_some() && !runs {
                continue;
            }
        }
        let [old, new] = pair.map(|(path, side)| {
            let shown = || names.show(path);
            ensure!(
                !is_exact || side.is_none_or(|side| side.size < LARGEST),
                "{} is too large for a patch; `fusejail diff --stat` lists it",
                shown()
            );
            let limit = if is_exact { LARGEST } else { LARGEST_TEXT };
            let blob = side.map(|side| Blob::read(&host, side, limit)).transpose();
            let blob = blob.with_context(|| format!("cannot read {}", shown()))?.flatten();
            Ok((names.inside(path).unwrap_or(path), blob))
        });
        for patch in Patch::between(old?, new?) {
            match form {
                Form::Stat => write_stat(&mut out, &patch, &mut totals)?,
                _ if is_exact => patch.write(&mut out, true)?,
                _ => write_harmless(&mut out, &patch, form)?,
            }
        }
    }
    if form == Form::Stat {
        let [files, added, removed] = totals;
        let (files, added) = (counted(files, "file"), counted(added, "line"));
        writeln!(out, "{files} changed, {added} added, {removed} removed")?;
    }
    out.flush()?;
    if left_out > 0 {
        say(format_args!(
            "fusejail: the patch leaves out {} in .git or outside the project, which git would refuse",
            counted(left_out, "file")
        ));
    }
    Ok(())
}

fn write_stat(out: &mut dyn Write, patch: &Patch, totals: &mut [usize; 3]) -> Result<()> {
    let counts = patch.line_counts();
    let (added, removed) = counts.unwrap_or_default();
    *totals = [totals[0] + 1, totals[1] + added, totals[2] + removed];
    let counts = counts.map_or("binary".into(), |_| format!("+{added} -{removed}"));
    let (old, new) = (printable(patch.old.0), printable(patch.new.0));
    let (verb, name) = match (&patch.old.1, &patch.new.1) {
        (None, _) => ("added", new),
        (_, None) => ("deleted", old),
        _ if old != new => ("renamed", format!("{old} => {new}")),
        _ => ("changed", new),
    };
    Ok(writeln!(out, "{verb:7}  {counts:>12}  {name}")?)
}

/// With every control character but the tab spelled out: in colour, or as comments in a patch.
fn write_harmless(out: &mut dyn Write, patch: &Patch, form: Form) -> Result<()> {
    let mut bytes = Vec::new();
    patch.write(&mut bytes, false)?;
    let mut is_header = true;
    for line in bytes.strip_suffix(b"\n").unwrap_or(&bytes).split(|byte| *byte == b'\n') {
        is_header &= !line.starts_with(b"@@");
        let style = match line.first() {
            _ if is_header => Style::new().bold(),
            Some(b'@') => Style::new().cyan(),
            Some(b'+') => Style::new().green(),
            Some(b'-') => Style::new().red(),
            _ => Style::new(),
        };
        let parts =
            line.split(|byte| *byte == b'\t').map(|part| printable(OsStr::from_bytes(part)));
        let text = Vec::from_iter(parts).join("\t");
        match form {
            Form::Patch => writeln!(out, "# {text}")?,
            _ => writeln!(out, "{}", style.force_styling(super::is_coloured()).apply_to(text))?,
        }
    }
    Ok(())
}
