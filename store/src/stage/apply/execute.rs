//! Carrying out one step.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use fusejail_policy::disk::{Attributes, FileId, New, Time, found};
use fusejail_policy::text::printable;
use rustix::fs::{OFlags, RenameFlags};

use super::step::{Settings, Step};
use super::swap::{Displaced, conflict};
use super::{Disk, Problem, Progress};
use crate::stage::change::Stored;
use crate::stage::copy;
use crate::stage::folder::Error;
use crate::stage::walk::{rebase, walk};

impl Disk {
    fn id(&self, path: &Path) -> io::Result<Option<FileId>> {
        Ok(found(self.tree.stat(&self.at(path)))?.map(|stat| stat.id))
    }

    /// A rename that replaces nothing.
    pub(super) fn shift(&self, from: &Path, to: &Path) -> io::Result<()> {
        let rename = |flags| self.tree.rename(&self.at(from), &self.tree, &self.at(to), flags);
        match rename(RenameFlags::NOREPLACE) {
            // NFS and some others do not know the flag.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) && self.id(to)?.is_none() => {
                rename(RenameFlags::empty())
            }
            renamed => renamed,
        }
    }

    /// For the step at which a kill came: takes back a half of it, and says if it was complete.
    ///
    /// Only slots are trusted to tell, as the user may have changed anything else since.
    pub(super) fn settle(&self, step: &Step) -> io::Result<bool> {
        let has = |path| self.id(path).map(|id| id.is_some());
        Ok(match step {
            Step::Move { slot, inward, .. } => has(slot)? != *inward,
            Step::Link { slot, makes, .. } => has(slot)? == *makes,
            Step::Folder { path, makes, .. } => has(path)? == *makes,
            Step::Replace { path, old, new } => {
                if has(&old.slot)? && self.id(&old.slot)? == self.id(&new.slot)? {
                    // One version has a second name for the exchange, which was not made.
                    let slot = self.at(&new.slot);
                    let is_new = new.is.matches(&self.tree, &slot, &self.tree.stat(&slot)?);
                    self.tree
                        .remove(&self.at(if is_new { &old.slot } else { &new.slot }), false)?;
                } else if has(&old.slot)? && has(&new.slot)? {
                    let there = self.id(path)?;
                    let kept = [&old.slot, &new.slot].map(|slot| (slot, self.id(slot).ok()));
                    match kept.iter().find(|(_, id)| *id == Some(there)) {
                        Some((slot, _)) => self.tree.remove(&self.at(slot), false)?,
                        None if there.is_none() => self.shift(&old.slot, path)?,
                        // The user has put another file there, which the check will find.
                        None => {}
                    }
                }
                !has(&new.slot)?
            }
            Step::Overwrite { .. } | Step::Set { .. } | Step::Copy { .. } => false,
        })
    }

    /// A conflict leaves the step untaken. `is_begun` says that a kill may have cut it short before.
    pub(super) fn execute<'s>(
        &self,
        step: &'s Step,
        is_begun: bool,
        displaced: &mut Displaced<'s>,
        progress: Progress,
    ) -> Result<(), Error> {
        let tree = &self.tree;
        let done = match step {
            Step::Move { path, slot, inward: true, .. } => match self.shift(slot, path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    return Err(conflict(path, Problem::Appeared));
                }
                moved => moved,
            },
            Step::Move { path, slot, holds, .. } => {
                return self.take_away((path, slot), holds, displaced).map_err(|it| it.about(path));
            }
            Step::Replace { path, old, new } => {
                return self.replace(path, (old, new), displaced).map_err(|it| it.about(path));
            }
            Step::Overwrite { path, old, new } => {
                if !is_begun {
                    self.await_writers(path, path)?;
                    self.expect(path, &old.is)?;
                }
                self.overwrite(path, &self.at(&new.slot))
            }
            Step::Set { path, new, .. } => self.set(path, new),
            Step::Link { path, slot, makes: true } => tree.link(path, tree, &self.at(slot)),
            Step::Link { slot, .. } => tree.remove(&self.at(slot), false),
            Step::Folder { path, mode, makes: true } => {
                tree.make(path, New::Folder { mode: *mode }).map(drop)
            }
            Step::Folder { path, .. } => tree.remove(path, true),
            Step::Copy { pairs, makes } => {
                pairs.iter().try_for_each(|(_, copy)| tree.remove_all(&self.at(copy)))?;
                return Ok(if *makes { self.copy(pairs, progress) } else { Ok(()) }?);
            }
        };
        Ok(done.map_err(|error| about(step.places()[0], error))?)
    }

    fn overwrite(&self, path: &Path, source: &Path) -> io::Result<()> {
        let (mut from, stat) = self.tree.open(source, OFlags::RDONLY)?;
        let (mut to, _) = self.tree.open(path, OFlags::WRONLY)?;
        // Let a full disk show before the first byte is changed.
        #[cfg(target_os = "linux")]
        if let Err(full @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) =
            rustix::fs::fallocate(&to, rustix::fs::FallocateFlags::KEEP_SIZE, 0, stat.size)
        {
            return Err(full.into());
        }
        io::copy(&mut from, &mut to)?;
        to.set_len(stat.size)?;
        copy::optional(to.set_modified(stat.modified))
    }

    fn set(&self, path: &Path, new: &Settings) -> io::Result<()> {
        new.xattrs.as_ref().map(|all| copy::set_xattrs((&self.tree, path), all)).transpose()?;
        let stat = self.tree.stat(path)?;
        let (uid, gid) = new.owner.unzip();
        // A change of owner clears the set-id bits.
        let mode =
            new.is.mode.filter(|mode| !stat.is_link() && (*mode != stat.mode || uid.is_some()));
        self.tree.set_attributes(path, &Attributes { mode, uid, gid, ..Attributes::default() })?;
        // Of another's file, the user can set the time only to now.
        let modified = new.modified.map(|time| Time::At(time.into()));
        copy::optional(
            self.tree.set_attributes(path, &Attributes { modified, ..Default::default() }),
        )
    }

    /// Copies whole trees, keeping the hard links among them, and makes the copies durable.
    fn copy(&self, pairs: &[(Stored, Stored)], progress: Progress) -> io::Result<()> {
        let tree = &self.tree;
        let mut first_copies: HashMap<FileId, PathBuf> = HashMap::default();
        let mut folders = Vec::new();
        for (top, copy) in pairs.iter().map(|(top, copy)| (self.at(top), self.at(copy))) {
            let copied = walk(tree, &top, |from, stat| {
                progress("copying");
                let to = rebase(from, &top, &copy);
                if let Some(first) = first_copies.get(&stat.id) {
                    return tree.link(first, tree, &to);
                }
                copy::entry((tree, from), stat, (tree, &to), true)?;
                if stat.is_folder() {
                    folders.push((from.to_owned(), *stat, to));
                    return Ok(());
                }
                copy::attributes((tree, from), stat, (tree, &to))?;
                first_copies.extend((stat.links > 1).then_some((stat.id, to)));
                Ok(())
            });
            copied.map_err(|error| about(copy.parent().unwrap_or(&copy), error))?;
        }
        for (from, stat, to) in folders.iter().rev() {
            copy::attributes((tree, from), stat, (tree, to))?;
        }
        let folder = pairs.first().and_then(|(_, copy)| copy.parent());
        folder.map_or(Ok(()), |folder| self.sync(folder))
    }

    /// Makes all that was written to the disk of `folder` durable, in one call.
    pub(super) fn sync(&self, folder: &Path) -> io::Result<()> {
        let _opened = self.tree.open_folder(&self.at(folder))?;
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(_opened)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }
}

pub(in crate::stage) fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", printable(path)))
}
