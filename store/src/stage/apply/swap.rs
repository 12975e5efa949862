//! Taking a file of the host's out of its place without losing what is saved to it meanwhile.
//!
//! A file is looked at just before it is moved, and again in its slot, where no one can open it
//! any more. If it has changed it is put back, which is a conflict.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use fusejail_policy::disk::{FileId, Stat, found};
use fusejail_policy::engine::EntryKind;
use rustix::fs::{OFlags, RenameFlags};

use super::step::{Manifest, Version};
use super::{Conflict, Conflicts, Disk, Problem, check};
use crate::stage::change::Stored;
use crate::stage::fingerprint::{Fingerprint, is_in_packages};
use crate::stage::folder::Error;
use crate::stage::walk::rebase;

/// How long a program may take to finish saving a file.
const PATIENCE: Duration = Duration::from_secs(2);

type Stamp = (FileId, u64, SystemTime);

fn stamp(stat: &Stat) -> Stamp {
    (stat.id, stat.size, stat.modified)
}

pub fn conflict(path: &Path, problem: Problem) -> Error {
    Error::Conflicts(Conflicts::from([Conflict { path: path.to_owned(), problem }]))
}

/// The files that were put in slots: each one's path, its slot, and what it was like there.
#[derive(Default)]
pub struct Displaced<'a>(Vec<(&'a Path, &'a Path, Stamp)>);

impl Displaced<'_> {
    /// A last look, for a program that was in the middle of opening one when it was moved.
    pub fn confirm(&mut self, disk: &Disk) -> Result<(), Error> {
        let has_changed = |(_, slot, was): &(_, &Path, Stamp)| {
            disk.tree.stat(&disk.at(slot)).is_ok_and(|now| now.id == was.0 && stamp(&now) != *was)
        };
        let changed = std::mem::take(&mut self.0).into_iter().filter(has_changed);
        let conflicts: Conflicts = changed
            .map(|(path, ..)| Conflict { path: path.into(), problem: Problem::Changed })
            .collect();
        if conflicts.is_empty() { Ok(()) } else { Err(Error::Conflicts(conflicts)) }
    }
}

impl Disk {
    /// Gives what is at `path`, if it is still as `expected`.
    pub(super) fn expect(&self, path: &Path, expected: &Fingerprint) -> Result<Stat, Error> {
        match found(self.tree.stat(path))? {
            Some(stat) if expected.matches(&self.tree, path, &stat) => Ok(stat),
            Some(_) => Err(conflict(path, Problem::Changed)),
            None => Err(conflict(path, Problem::Missing)),
        }
    }

    /// Waits until no program has `file` open for writing. The user knows it as `path`.
    pub(super) fn await_writers(&self, file: &Path, path: &Path) -> Result<(), Error> {
        let Ok((file, _)) = self.tree.open(file, OFlags::RDONLY) else { return Ok(()) };
        let start = Instant::now();
        while crate::sys::is_open_for_writing(&file) {
            if start.elapsed() > PATIENCE {
                return Err(conflict(path, Problem::InUse));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    pub(super) fn replace<'s>(
        &self,
        path: &'s Path,
        (old, new): (&'s Version, &'s Version),
        displaced: &mut Displaced<'s>,
    ) -> Result<(), Error> {
        let (tree, kept, fresh) = (&self.tree, &self.at(&old.slot), &self.at(&new.slot));
        let seen = self.expect(path, &old.is)?;
        let exchange = || tree.rename(kept, tree, path, RenameFlags::EXCHANGE);
        // Not every disk can exchange or has hard links, and not every file may be given one.
        let exchanges = tree.link(fresh, tree, kept).is_ok()
            && exchange().map(|()| true).or_else(|_| tree.remove(kept, false).map(|()| false))?;
        let put = |keep: &Path, new: &Path| -> io::Result<()> {
            tree.link(path, tree, keep).or_else(|_| self.shift(path, keep))?;
            tree.rename(new, tree, path, RenameFlags::empty())
        };
        if !exchanges {
            put(kept, fresh)?;
        }
        let waited = if seen.is_file() { self.await_writers(kept, path) } else { Ok(()) };
        let checked = waited.and_then(|()| match stamp(&tree.stat(kept)?) == stamp(&seen) {
            true => Ok(()),
            false => Err(conflict(path, Problem::Changed)),
        });
        match (&checked, exchanges) {
            (Ok(()), true) => tree.remove(fresh, false)?,
            (Ok(()), false) => {}
            (Err(_), true) => exchange().and_then(|()| tree.remove(kept, false))?,
            (Err(_), false) => put(fresh, kept)?,
        }
        // Without a size to go by, a later step may change it through another of its names.
        let watched = old.is.size.map(|_| (path, &*old.slot, stamp(&seen)));
        checked.map(|()| displaced.0.extend(watched))
    }

    /// Moves `path` to a slot, if it `holds` just what it should.
    pub(super) fn take_away<'s>(
        &self,
        (path, slot): (&'s Path, &'s Path),
        holds: &Manifest,
        displaced: &mut Displaced<'s>,
    ) -> Result<(), Error> {
        if found(self.shift(path, slot))?.is_none() {
            return Err(conflict(path, Problem::Missing));
        }
        // What must hold nothing else is removed. The rest only gets another name, with any edit.
        if !holds.is_whole {
            return Ok(());
        }
        let is_watched = holds.entries.first().is_some_and(|(_, top)| top.size.is_some());
        let top = self.at(slot);
        let checked = self.tree.stat(&top).map_err(Error::from).and_then(|stat| {
            let is_users = |(inside, is): &&(Stored, Fingerprint)| {
                is.kind == EntryKind::File && !is_in_packages(path) && !is_in_packages(inside)
            };
            for (inside, _) in holds.entries.iter().filter(is_users) {
                let [file, known_as] = [&top, path].map(|at| rebase(inside, Path::new(""), at));
                self.await_writers(&file, &known_as)?;
            }
            let conflicts = check::differences(self, &top, holds).into_iter();
            let conflicts: Conflicts =
                conflicts.map(|it| Conflict { path: rebase(&it.path, &top, path), ..it }).collect();
            displaced.0.extend((is_watched && conflicts.is_empty()).then_some((
                path,
                slot,
                stamp(&stat),
            )));
            if conflicts.is_empty() { Ok(()) } else { Err(Error::Conflicts(conflicts)) }
        });
        checked.or_else(|conflicts| self.shift(slot, path).map_err(Error::from).and(Err(conflicts)))
    }
}
