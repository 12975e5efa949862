//! The changes as a person reviews them: for each path, what is there now and what will be.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use fusejail_policy::disk::{Stat, Tree};
use fusejail_policy::engine::EntryKind;

use super::change::{Change, Edit, Layout, What};
use super::walk::{rebase, walk};

/// One version of an entry.
#[derive(Clone, Debug)]
pub struct Side {
    /// Where it can be read: on the host, or in the stage.
    pub file: PathBuf,
    pub kind: EntryKind,
    pub mode: u32,
    pub size: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub old: Option<Side>,
    pub new: Option<Side>,
    /// The path from which the new version is moved here.
    pub from: Option<PathBuf>,
}

impl Side {
    fn new(file: &Path, stat: &Stat) -> Self {
        Self { file: file.to_owned(), kind: stat.kind.into(), mode: stat.mode, size: stat.size }
    }
}

struct Lister<'a> {
    host: &'a Tree,
    stage: &'a Path,
    layout: Layout<'a>,
    edits: HashMap<&'a Path, &'a Edit>,
    /// Whether a move is spelled out as each file leaving one path and coming to another.
    file_by_file: bool,
    entries: BTreeMap<PathBuf, Entry>,
}

pub fn list(
    host: &Tree,
    stage: &Path,
    changes: &[Change],
    file_by_file: bool,
) -> io::Result<BTreeMap<PathBuf, Entry>> {
    let edits = changes.iter().filter_map(|change| match &change.what {
        What::Edit(edit) => Some((change.path.as_path(), &**edit)),
        _ => None,
    });
    let (layout, edits, entries) = (Layout::of(changes), edits.collect(), BTreeMap::new());
    let mut lister = Lister { host, stage, layout, edits, file_by_file, entries };
    changes.iter().try_for_each(|change| lister.add(change))?;
    for Change { path, what } in changes {
        if let (What::Lock { mode, .. }, Some(Entry { new: Some(new), .. })) =
            (what, lister.entries.get_mut(path))
        {
            new.mode = *mode;
        }
    }
    let mut entries = lister.entries;
    entries.retain(|path, entry| {
        entry.from.take_if(|from| from.starts_with(stage));
        (entry.old.is_some() || entry.new.is_some()) && !path.starts_with(stage)
    });
    Ok(entries)
}

/// What was done, given the entries of what takes it back.
pub fn reverse(mut entries: BTreeMap<PathBuf, Entry>) -> BTreeMap<PathBuf, Entry> {
    let mut moves = Vec::new();
    for (path, entry) in &mut entries {
        std::mem::swap(&mut entry.old, &mut entry.new);
        moves.extend(entry.from.take().map(|to| (path.clone(), to)));
    }
    for (from, to) in moves {
        entries.entry(to).and_modify(|entry| entry.from = Some(from));
    }
    entries
}

impl Lister<'_> {
    fn entry(&mut self, path: &Path) -> &mut Entry {
        self.entries.entry(path.to_owned()).or_default()
    }

    /// What cannot be read now is a conflict, which `apply` will name.
    fn now(&self, path: &Path) -> Option<Side> {
        self.host.stat(path).ok().map(|stat| Side::new(path, &stat))
    }

    /// The host's entry at `path` as the run left it.
    fn edited(&self, path: &Path) -> Option<Side> {
        let Some(edit) = self.edits.get(path) else { return self.now(path) };
        let file = edit.content.as_ref().map_or(path.to_owned(), |copy| self.stage.join(&**copy));
        Some(Side { mode: edit.after.mode, ..self.now(&file)? })
    }

    fn add(&mut self, Change { path, what }: &Change) -> io::Result<()> {
        match what {
            What::Add { source } => {
                let (host, stage, top) = (self.host, self.stage, self.stage.join(&**source));
                return walk(host, &top, |file, stat| {
                    if !self.layout.is_pointer(stage, file, stat) {
                        self.entry(&rebase(file, &top, path)).new = Some(Side::new(file, stat));
                    }
                    Ok(())
                });
            }
            What::Remove { .. } => {
                let folder = path.ancestors().skip(1).filter(|_| !self.file_by_file);
                let shown =
                    { folder }.find_map(|at| Some(rebase(path, at, &self.layout.after(at)?)));
                self.entry(shown.as_ref().unwrap_or(path)).old = self.now(path);
            }
            What::Move { from, .. } => self.add_move(from, path),
            What::Link { from, .. } => self.entry(path).new = self.edited(from),
            What::Edit(_) if !self.layout.departs(path) => {
                let shown = self.layout.after(path).filter(|at| at == path || !self.file_by_file);
                if let Some(shown) = shown {
                    let (old, new) = (self.now(path), self.edited(path));
                    *self.entry(&shown) = Entry { old, new, from: None };
                }
            }
            What::Edit(_) | What::Folder { .. } | What::Lock { .. } => {}
        }
        Ok(())
    }

    fn add_move(&mut self, from: &Path, to: &Path) {
        let mut ahead = vec![from.to_owned()];
        while let Some(old) = ahead.pop() {
            let (new, side) = (rebase(&old, from, to), self.edited(&old));
            let is_folder = side.as_ref().is_some_and(|side| side.kind == EntryKind::Folder);
            let entry = self.entry(&new);
            (entry.new, entry.from) = (side, Some(old.clone()));
            if self.file_by_file {
                self.entry(&old).old = self.now(&old);
                let names = is_folder.then(|| self.host.names(&old).ok()).flatten();
                let inside = names.into_iter().flatten().map(|name| old.join(name));
                ahead.extend(inside.filter(|path| !self.layout.departs(path)));
            }
        }
    }
}
