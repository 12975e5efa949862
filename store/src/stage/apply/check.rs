//! Trying every step of a plan on a preview, to find all conflicts before anything is changed.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use fusejail_policy::disk::Stat;
use rustix::fs::{Access, OFlags};

use super::preview::{Overlaps, Preview, Seen};
use super::room::Room;
use super::step::{Manifest, Step, Version};
use super::{Conflict, Conflicts, Disk, Problem, Progress};
use crate::stage::fingerprint::Fingerprint;
use crate::stage::folder::Error;
use crate::stage::walk::rebase;

struct Checker<'a> {
    disk: &'a Disk,
    preview: Preview<'a>,
    /// The real folders already found to be writable.
    writable: HashSet<PathBuf>,
    conflicts: Conflicts,
    progress: Progress<'a>,
}

/// Gives all conflicts, with those in `known`, and else says if a disk has too little room.
///
/// `is_resumed` says that the first step may have been begun.
pub fn check(
    disk: &Disk,
    steps: &[Step],
    is_resumed: bool,
    known: Conflicts,
    progress: Progress,
) -> Result<(), Error> {
    let mut checker = Checker { conflicts: known, ..Checker::new(disk, progress) };
    let (mut room, overlaps) = (Room::default(), Overlaps::of(steps));
    for (nth, step) in steps.iter().enumerate() {
        checker.check(step, is_resumed && nth == 0);
        room.take(disk, &checker.preview, step);
        if overlaps.involve(step) {
            checker.preview.take(step);
        }
    }
    match checker.conflicts {
        conflicts if conflicts.is_empty() => Ok(room.check(disk)?),
        conflicts => Err(Error::Conflicts(conflicts)),
    }
}

/// How what is at `top` now differs from `manifest`.
pub fn differences(disk: &Disk, top: &Path, manifest: &Manifest) -> Conflicts {
    let progress = &mut |_| {};
    let mut checker = Checker::new(disk, progress);
    checker.holds(top, manifest);
    checker.conflicts
}

impl<'a> Checker<'a> {
    fn new(disk: &'a Disk, progress: Progress<'a>) -> Self {
        let (writable, conflicts) = Default::default();
        Self { disk, preview: Preview::new(disk), writable, conflicts, progress }
    }

    fn check(&mut self, step: &Step, is_begun: bool) {
        (self.progress)("checking");
        match step {
            Step::Move { path, slot, inward: true, .. } => {
                self.existing(slot);
                self.vacant(path);
                self.in_writable_folder(path);
            }
            Step::Move { path, holds, .. } => {
                self.holds(path, holds);
                self.in_writable_folder(path);
            }
            Step::Replace { path, old, new } => {
                self.existing(&new.slot);
                self.is(path, &old.is);
                self.in_writable_folder(path);
            }
            Step::Overwrite { path, old, new } if is_begun => match self.is_mix(path, [old, new]) {
                Ok(true) => {}
                Ok(false) => self.report(path, Problem::Changed),
                Err(error) => self.failed(path, error),
            },
            Step::Overwrite { path, old, new } => {
                self.existing(&new.slot);
                if let Some((real, _)) = self.is(path, &old.is) {
                    self.may(&real, Access::READ_OK | Access::WRITE_OK);
                }
            }
            Step::Set { path, old, .. } if is_begun => {
                self.is(path, &Fingerprint::any(old.is.kind));
            }
            Step::Set { path, old, .. } if !matches!(self.preview.see(path), Seen::NewFolder) => {
                self.is(path, &old.is);
            }
            Step::Link { path, makes: true, .. } => drop(self.existing(path)),
            Step::Link { path, slot, .. } => {
                if let (Some((_, file)), Some((real, link))) =
                    (self.existing(path), self.existing(slot))
                    && file.id != link.id
                {
                    self.report(&real, Problem::Changed);
                }
            }
            Step::Folder { path, makes: true, .. } => {
                self.vacant(path);
                self.in_writable_folder(path);
            }
            Step::Folder { path, .. } if !matches!(self.preview.see(path), Seen::NewFolder) => {
                let folder = Fingerprint::any(fusejail_policy::engine::EntryKind::Folder);
                self.holds(path, &Manifest { is_whole: true, ..Manifest::of(folder) });
            }
            Step::Set { .. } | Step::Folder { .. } | Step::Copy { .. } => {}
        }
    }

    fn report(&mut self, path: &Path, problem: Problem) {
        self.conflicts.insert(Conflict { path: path.to_owned(), problem });
    }

    /// The path by which the user knows it now.
    fn real(&self, path: &Path) -> PathBuf {
        match self.preview.see(path) {
            Seen::Real(real) => real,
            _ => self.disk.at(path),
        }
    }

    fn failed(&mut self, real: &Path, error: io::Error) {
        let is_link = |above: &&Path| self.disk.tree.stat(above).is_ok_and(|stat| stat.is_link());
        match real.ancestors().skip(1).find(is_link) {
            Some(link) => self.report(link, Problem::BecameLink),
            None => self.report(real, Problem::Inaccessible(error.to_string())),
        }
    }

    fn existing(&mut self, path: &Path) -> Option<(PathBuf, Stat)> {
        match self.preview.stat(path) {
            Ok(Some(found)) => return Some(found),
            Ok(None) => self.report(&self.real(path), Problem::Missing),
            Err(error) => self.failed(&self.real(path), error),
        }
        None
    }

    fn vacant(&mut self, path: &Path) {
        match self.preview.stat(path) {
            Ok(None) => {}
            Ok(Some((real, _))) => self.report(&real, Problem::Appeared),
            Err(error) => self.failed(&self.real(path), error),
        }
    }

    fn is(&mut self, path: &Path, expected: &Fingerprint) -> Option<(PathBuf, Stat)> {
        let (real, stat) = self.existing(path)?;
        if expected.matches(&self.disk.tree, &real, &stat) {
            return Some((real, stat));
        }
        let became_link = stat.is_link() && expected.kind != stat.kind.into();
        self.report(&real, if became_link { Problem::BecameLink } else { Problem::Changed });
        None
    }

    fn holds(&mut self, top: &Path, manifest: &Manifest) {
        let listed: HashSet<&Path> = manifest.entries.iter().map(|(inside, _)| &**inside).collect();
        for (inside, expected) in &manifest.entries {
            (self.progress)("checking");
            let path = rebase(inside, Path::new(""), top);
            let Some((real, stat)) = self.is(&path, expected) else { continue };
            if !manifest.is_whole || !stat.is_folder() {
                continue;
            }
            match self.disk.tree.names(&real) {
                Ok(names) => (names.iter().filter(|name| !listed.contains(&*inside.join(name))))
                    .for_each(|name| self.vacant(&path.join(name))),
                Err(error) => self.failed(&real, error),
            }
        }
    }

    fn in_writable_folder(&mut self, path: &Path) {
        let Some(folder) = path.parent() else { return };
        if matches!(self.preview.see(folder), Seen::NewFolder) {
            return;
        }
        let any = Fingerprint::any(fusejail_policy::engine::EntryKind::Folder);
        if !self.writable.contains(&self.real(folder))
            && let Some((real, _)) = self.is(folder, &any)
        {
            self.may(&real, Access::WRITE_OK | Access::EXEC_OK);
            self.writable.insert(real);
        }
    }

    fn may(&mut self, real: &Path, access: Access) {
        if !self.preview.modes.contains_key(real)
            && let Err(error) = self.disk.tree.check_access(real, access)
        {
            self.failed(real, error);
        }
    }

    /// Whether each byte of a file that was being overwritten is from one of its two versions.
    fn is_mix(&self, path: &Path, versions: [&Version; 2]) -> io::Result<bool> {
        let bytes = |path: &Path| {
            let (file, _) = self.disk.tree.open(&self.disk.at(path), OFlags::RDONLY)?;
            io::Result::Ok(BufReader::new(file).bytes())
        };
        let (mut old, mut new) = (bytes(&versions[0].slot)?, bytes(&versions[1].slot)?);
        for byte in bytes(path)? {
            if ![old.next().transpose()?, new.next().transpose()?].contains(&Some(byte?)) {
                return Ok(false);
            }
        }
        Ok(old.next().is_none() || new.next().is_none())
    }
}
