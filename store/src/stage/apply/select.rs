//! Choosing the changes at or below some paths.

use std::io;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::EntryKind;

use super::Disk;
use crate::stage::change::{Change, Edit, Layout, Stored, What};
use crate::stage::copy;
use crate::stage::fingerprint::Fingerprint;
use crate::stage::folder::Error;
use crate::stage::journal::Traits;

/// The changes to apply now, and the others.
pub fn select(
    disk: &Disk,
    changes: Vec<Change>,
    only: &[PathBuf],
) -> Result<(Vec<Change>, Vec<Change>), Error> {
    if only.is_empty() {
        return Ok((changes, Vec::new()));
    }
    let is_chosen = |path: &Path| only.iter().any(|top| path.starts_with(top));
    let leads_on = |path: &Path| only.iter().any(|top| top.starts_with(path));
    // Half of a rename would leave the rest of the changes at paths that mean something else.
    for Change { path, what } in &changes {
        if let What::Move { from, .. } | What::Link { from, .. } = what
            && [path, &from.0].iter().any(|end| is_chosen(end) || leads_on(end))
            && !(is_chosen(path) && is_chosen(from))
        {
            return Err(Error::Tied { from: from.0.clone(), to: path.clone() });
        }
    }
    let changes = split(disk, changes, |path| leads_on(path) && !is_chosen(path))?;
    if let Some(idle) = only.iter().find(|top| !changes.iter().any(|c| c.path.starts_with(top))) {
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
            let source = Stored(source.join(&name));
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
