//! Choosing the changes at or below some paths, or all but those.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use fusejail_policy::engine::EntryKind;

use super::Disk;
use crate::stage::change::{Change, Edit, Layout, Stored, What};
use crate::stage::copy;
use crate::stage::fingerprint::Fingerprint;
use crate::stage::folder::Error;
use crate::stage::journal::Traits;

/// The paths at or below one in `only`, or all if that is empty, but not one in `except`.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub only: Vec<PathBuf>,
    pub except: Vec<PathBuf>,
}

impl Selection {
    pub fn is_all(&self) -> bool {
        self.only.is_empty() && self.except.is_empty()
    }

    fn is_excepted(&self, path: &Path) -> bool {
        self.except.iter().any(|top| path.starts_with(top))
    }

    pub fn covers(&self, path: &Path) -> bool {
        let is_named = self.only.is_empty() || self.only.iter().any(|top| path.starts_with(top));
        is_named && !self.is_excepted(path)
    }

    /// Whether it covers `path` with all below it.
    fn covers_all_of(&self, path: &Path) -> bool {
        self.covers(path) && !self.except.iter().any(|top| top.starts_with(path))
    }

    /// Whether it covers some of what is at or below `path`, but not all.
    fn divides(&self, path: &Path) -> bool {
        let leads_on = self.only.iter().any(|top| top.starts_with(path) && !self.is_excepted(top));
        (leads_on || self.covers(path)) && !self.covers_all_of(path)
    }
}

/// The changes to make now, and the others.
pub fn select(
    disk: &Disk,
    changes: Vec<Change>,
    chosen: &Selection,
) -> Result<(Vec<Change>, Vec<Change>), Error> {
    if chosen.is_all() {
        return Ok((changes, Vec::new()));
    }
    // A file that waits in the stage under no name of the host's goes with the name that it has or gets.
    let mut named: HashMap<PathBuf, PathBuf> = HashMap::default();
    for Change { path, what } in &changes {
        match what {
            What::Move { from, .. } if from.starts_with(&disk.stage) => {
                named.insert(from.to_path_buf(), path.clone())
            }
            What::Move { from, .. } if path.starts_with(&disk.stage) => {
                named.insert(path.clone(), from.to_path_buf())
            }
            _ => None,
        };
    }
    let is_chosen = |path: &Path| chosen.covers_all_of(named.get(path).map_or(path, |name| name));
    // Half of a rename would leave the rest of the changes at paths that mean something else.
    for Change { path, what } in &changes {
        if let What::Move { from, .. } | What::Link { from, .. } = what
            && (is_chosen(path) != is_chosen(from) || chosen.divides(path) || chosen.divides(from))
        {
            let [from, to] =
                [&**from, path].map(|end| named.get(end).map_or(end, |it| it).to_owned());
            return Err(Error::Tied { from, to });
        }
    }
    let changes = split(disk, changes, |path| chosen.divides(path))?;
    let is_idle = |top: &&PathBuf| !changes.iter().any(|change| change.path.starts_with(top));
    // A misspelt exception would let through what the user wants left alone.
    let unknown = chosen.except.iter().filter(|path| disk.tree.stat(path).is_err());
    if let Some(idle) = chosen.only.iter().chain(unknown).find(is_idle) {
        return Err(Error::NothingAt(idle.clone()));
    }
    let is_new_folder = |change: &&Change| matches!(change.what, What::Folder { .. });
    let made: Vec<PathBuf> = changes.iter().filter(is_new_folder).map(|c| c.path.clone()).collect();
    Ok(changes.into_iter().partition(|Change { path, what }| {
        let makes_way = matches!(what, What::Folder { .. } | What::Remove { .. } | What::Edit(_));
        is_chosen(path) || makes_way && made.contains(path)
    }))
}

/// Takes apart the new folders that are wanted only in part.
fn split(
    disk: &Disk,
    changes: Vec<Change>,
    is_partial: impl Fn(&Path) -> bool,
) -> io::Result<Vec<Change>> {
    let layout = Layout::of(&changes);
    let (mut ahead, mut parts, mut kept) = (changes.clone(), Vec::new(), Vec::new());
    while let Some(change) = ahead.pop() {
        let (path, source) = match &change.what {
            What::Add { source } if is_partial(&change.path) => (&change.path, source),
            _ => {
                parts.push(change);
                continue;
            }
        };
        let stat = disk.tree.stat(&disk.at(source))?;
        if !stat.is_folder() {
            parts.push(change);
            continue;
        }
        for name in disk.tree.names(&disk.at(source))? {
            let source = Stored::from(source.join(&name));
            if !layout.pointers.contains(&*source) {
                ahead.push(Change { path: path.join(name), what: What::Add { source } });
            }
        }
        let xattrs = copy::xattrs((&disk.tree, &disk.at(source)));
        let old =
            disk.tree.stat(path).ok().filter(|old| old.is_folder() && layout.is_removed(path));
        let Some(old) = old else {
            parts.push(Change {
                path: path.clone(),
                what: What::Folder { mode: stat.mode, xattrs },
            });
            continue;
        };
        // A folder that was deleted and made again has to stay, for what is left in it.
        kept.push(path.clone());
        let locked = changes.iter().find_map(|other| match other.what {
            What::Lock { mode, .. } if other.path == *path => Some(mode),
            _ => None,
        });
        let before = Traits::of(&old);
        let after = Traits { mode: locked.unwrap_or(stat.mode), ..before };
        let xattrs = Some(xattrs).filter(|new| *new != copy::xattrs((&disk.tree, path)));
        if before != after || xattrs.is_some() {
            let edit = Edit {
                was: Fingerprint::any(EntryKind::Folder),
                content: None,
                before,
                after,
                xattrs,
            };
            parts.push(Change { path: path.clone(), what: What::Edit(Box::new(edit)) });
        }
    }
    let is_void = |what: &What| matches!(what, What::Remove { .. } | What::Lock { .. });
    parts.retain(|part| !(is_void(&part.what) && kept.contains(&part.path)));
    parts.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(parts)
}
