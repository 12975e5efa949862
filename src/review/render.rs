//! All of a run's changes as a patch, as a diff to read, or as a table.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{BufWriter, Write};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use console::Style;
use fusejail_policy::disk::Tree;
use fusejail_policy::engine::EntryKind;
use fusejail_policy::text::{counted, printable};
use fusejail_store::stage::{Entry, Side};

use super::binary::BlobIds;
use super::masking::Masking;
use super::patch::{Blob, LARGEST, LARGEST_TEXT, Patch};
use super::stat::{self, Table};
use super::tree::{self, will_run};
use super::{Names, fold};
use crate::say;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// For `git apply`.
    Patch,
    /// For a terminal, on which nothing in a file may act.
    Screen,
    /// A line for each file.
    Stat,
    /// The same, with large trees folded.
    ScreenStat,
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
        let is_plain = entry.old.is_none()
            && source.new.is_none()
            && entry.new.as_ref().filter(is_blob).is_some();
        let is_alike = is_patchable(names, from) == is_patchable(names, path);
        (is_plain && is_alike).then_some((from.as_path(), source.old.as_ref()))
    };
    let sources = entries.iter().filter_map(|(path, entry)| source_of(path, entry));
    let sources: BTreeSet<&Path> = sources.map(|(from, _)| from).collect();
    let others = entries.iter().filter(|(path, _)| !sources.contains(path.as_path()));
    let pair = |(path, entry): (&'a PathBuf, &'a Entry)| {
        let old = source_of(path, entry).unwrap_or((path, entry.old.as_ref()));
        [old, (path, entry.new.as_ref())]
    };
    others.map(pair).collect()
}

/// Everything that a diff is made of.
pub struct Diff {
    pub entries: BTreeMap<PathBuf, Entry>,
    pub names: Names,
    pub form: Form,
    /// The paths that the user asked for, which are not folded.
    pub open: Vec<PathBuf>,
    /// What a terminal gets first.
    pub overview: Option<tree::Tree>,
    pub masking: Option<Masking>,
    pub ids: BlobIds,
}

/// What a patch or a terminal was not given.
#[derive(Default)]
pub struct LeftOut {
    unpatchable: usize,
    folded: usize,
    masked: usize,
}

impl LeftOut {
    pub fn tell(&self, form: Form) {
        let files = |count| {
            Some(count).filter(|count| *count > 0).map(|count: usize| counted(count, "file"))
        };
        if let Some(files) = files(self.unpatchable) {
            say(format_args!(
                "fusejail: the patch leaves out {files} in .git or outside the project, which git would refuse"
            ));
        }
        if let Some(files) = files(self.folded) {
            say(format_args!("fusejail: {files} folded; to see some, add --only PATH"));
        }
        if let Some(files) = files(self.masked).filter(|_| form == Form::Patch) {
            say(format_args!(
                "fusejail: secrets are masked in {files}, so this patch does not restore them"
            ));
        }
    }
}

impl Diff {
    /// The tree into whose line a pair goes. What tools will execute is always shown.
    fn fold<'a>(&self, [(_, old), (path, new)]: &Pair<'a>) -> Option<&'a Path> {
        let tree = fold::tree_of(path, &self.names.project, &self.open)?;
        let runs = tree.ends_with(".git") && new.is_some_and(|new| will_run(path, *old, new));
        (matches!(self.form, Form::Screen | Form::ScreenStat) && !runs).then_some(tree)
    }

    /// Whether no other entry shows that this folder comes or goes.
    fn is_leaf(&self, path: &Path) -> bool {
        let next = self.entries.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded)).next();
        next.is_none_or(|(next, _)| !next.starts_with(path))
    }

    pub fn write(&self, out: &mut dyn Write, left_out: &mut LeftOut) -> Result<()> {
        let (host, out, mut table) = (Tree::host()?, &mut BufWriter::new(out), Table::default());
        let (names, form) = (&self.names, self.form);
        if let Some(overview) = &self.overview {
            writeln!(out, "{}: {}", names.dirs.show(&names.project), overview.totals())?;
            overview.write(out, super::is_coloured())?;
        }
        let mut pairs = pairs(&self.entries, names);
        pairs.retain(|[(_, old), (path, new)]| {
            let is_folder = |side: &&Side| side.kind == EntryKind::Folder;
            old.xor(*new).filter(is_folder).is_none() || self.is_leaf(path)
        });
        let has_blob = |pair: &Pair| pair.iter().any(|(_, side)| side.filter(is_blob).is_some());
        if form == Form::Patch && !pairs.is_empty() && !pairs.iter().any(has_blob) {
            say("fusejail: only folders or special files differ, which a diff cannot show");
        }
        // git passes over what comes before the first patch, so what it would refuse goes there.
        pairs.sort_by_key(|[_, (path, _)]| form == Form::Patch && is_patchable(names, path));
        let mut trees: BTreeMap<&Path, (usize, [bool; 2])> = BTreeMap::new();
        for pair in pairs {
            let [(_, old), (path, new)] = pair;
            if let Some(tree) = self.fold(&pair) {
                let (files, sides) = trees.entry(tree).or_default();
                (*files, *sides) =
                    (*files + 1, [sides[0] || old.is_some(), sides[1] || new.is_some()]);
                continue;
            }
            if form == Form::Screen
                && fold::is_lock_file(path)
                && !self.open.iter().any(|it| it == path)
            {
                left_out.folded += 1;
                continue;
            }
            let is_exact = form == Form::Patch && is_patchable(names, path);
            if form == Form::Patch && !is_exact && has_blob(&pair) {
                left_out.unpatchable += 1;
                if names.inside(path).is_some() && !new.is_some_and(|new| will_run(path, old, new))
                {
                    continue;
                }
            }
            let patches = self.patches(&host, pair, is_exact)?;
            left_out.masked += usize::from(patches.iter().any(Patch::is_masked));
            let other = stat::beyond_patch(old, new).filter(|_| patches.is_empty());
            if let (Form::Stat | Form::ScreenStat, Some(other)) = (form, other) {
                table.add_other(out, other, names.inside(path).unwrap_or(path))?;
            }
            for patch in patches {
                match form {
                    Form::Stat | Form::ScreenStat => table.add_patch(out, &patch)?,
                    _ if is_exact => patch.write(out, Some(self.ids))?,
                    _ => write_harmless(out, &patch, form)?,
                }
            }
        }
        for (tree, (files, sides)) in trees {
            left_out.folded += files;
            let verb = match sides {
                [false, _] => "added",
                [_, false] => "deleted",
                _ => "changed",
            };
            if form == Form::ScreenStat {
                table.add_tree(out, verb, files, &names.show(tree))?;
            }
        }
        if matches!(form, Form::Stat | Form::ScreenStat) {
            table.write_total(out)?;
        }
        Ok(out.flush()?)
    }

    fn patches<'a>(&self, host: &Tree, pair: Pair<'a>, is_exact: bool) -> Result<Vec<Patch<'a>>> {
        let sizes = pair.map(|(_, side)| side.map(|side| side.size));
        let [old, new] = pair.map(|(path, side)| {
            let shown = || self.names.show(path);
            ensure!(
                !is_exact || side.is_none_or(|side| side.size < LARGEST),
                "{} is too large for a patch; `fusejail diff --stat` lists it",
                shown()
            );
            let limit = if is_exact { LARGEST } else { LARGEST_TEXT };
            let blob =
                side.map(|side| Blob::read(host, side, limit, sizes[0] == sizes[1])).transpose();
            let mut blob = blob.with_context(|| format!("cannot read {}", shown()))?.flatten();
            if let Some((blob, masking)) = blob.as_mut().zip(self.masking.as_ref()) {
                // A secret keeps its protection under the name that it is moved to.
                let [(old, _), (new, _)] = pair;
                blob.mask(|content| {
                    let shown = masking.shown(old, content)?;
                    if old == new { Some(shown) } else { masking.shown(new, &shown) }
                });
            }
            Ok((self.names.inside(path).unwrap_or(path), blob))
        });
        Ok(Patch::between(old?, new?))
    }
}

/// With every control character but the tab spelled out: in colour, or as comments in a patch.
fn write_harmless(out: &mut dyn Write, patch: &Patch, form: Form) -> Result<()> {
    let mut bytes = Vec::new();
    patch.write(&mut bytes, None)?;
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
