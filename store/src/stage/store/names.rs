//! Making, removing, renaming and linking names.
//!
//! A host entry that gets another name is not copied: a pointer to it takes that name. Each change
//! is made in `files` first and recorded after, so that a kill between the two loses no name.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fusejail_policy::disk::{Attributes, FileId, New, Stat, Time, found};
use rustix::fs::{Access, RenameFlags};
use rustix::io::Errno;

use super::copy_up::is_owner;
use super::state::{Overlay, Place, Source};
use crate::stage::journal::{Record, copy_of, pointed_at};
use crate::stage::walk::walk;
use crate::{At, Transfer};

const STICKY: u32 = 0o1000;

/// One end of a rename, or a name to remove.
struct End {
    place: Place,
    slot: PathBuf,
    stat: Option<Stat>,
}

impl End {
    /// What is there, if it is the host's.
    fn of_host(&self) -> Option<Stat> {
        self.stat.filter(|_| !matches!(self.place, Place::Own(_)))
    }
}

impl Overlay {
    /// The path in `files` at which to make something new.
    pub fn vacancy(&mut self, path: &Path) -> io::Result<PathBuf> {
        let place = self.resolve(path)?;
        if found(self.stat(&place))?.is_some() {
            return Err(Errno::EXIST.into());
        }
        self.slot(&place)
    }

    fn end(&mut self, path: &Path) -> io::Result<End> {
        let place = self.resolve(path)?;
        let stat = found(self.stat(&place))?;
        let end = End { slot: self.slot(&place)?, place, stat };
        if let Some(stat) = end.stat {
            let folder = self.folder_of(&end.slot)?;
            if folder.mode & STICKY != 0 && !is_owner(&folder) && !is_owner(&stat) {
                return Err(Errno::PERM.into());
            }
            if stat.is_folder() && end.of_host().is_some() && stat.id.device != self.disk(&end.slot)
            {
                return Err(Errno::BUSY.into());
            }
        }
        Ok(end)
    }

    /// The host folder in whose copy a path in `files` starts.
    fn anchor(slot: &Path) -> usize {
        slot.iter().next().and_then(|first| first.to_str()?.parse().ok()).unwrap_or_default()
    }

    /// The host's disk that a path in `files` is bound for.
    fn disk(&self, slot: &Path) -> u32 {
        self.origins[Self::anchor(slot)].stat.id.device
    }

    fn folder_of(&self, slot: &Path) -> io::Result<Stat> {
        let folder = slot.parent().unwrap_or(slot);
        let source = match folder.iter().nth(1) {
            None => Source::Copy(Self::anchor(slot)),
            Some(_) => Source::Own(folder.to_owned()),
        };
        Ok(self.shown(&source, self.files.stat(folder)?))
    }

    fn count_link(&mut self, id: FileId, gained: i32) {
        let known = self.links.get(&id).map_or(0, |(known, _)| *known);
        self.links.insert(id, (known + gained, SystemTime::now()));
    }

    /// Counts a name of a host entry that came or went: a file's own link, or a folder's `..`.
    fn count_name(&mut self, stat: Option<Stat>, slot: &Path, gained: i32) -> io::Result<()> {
        let Some(stat) = stat else { return Ok(()) };
        self.count_link(if stat.is_folder() { self.folder_of(slot)?.id } else { stat.id }, gained);
        Ok(())
    }

    /// Takes away the host's name for an entry.
    fn take(&mut self, origin: usize) -> io::Result<()> {
        self.journal.append(&Record::Taken(origin))?;
        self.origins[origin].is_taken = true;
        Ok(())
    }

    fn point(&mut self, slot: &Path, origin: usize) -> io::Result<()> {
        self.has_pointers = true;
        let target = format!("{}{origin}", self.pointer);
        self.files.make(slot, New::Link { target: Path::new(&target) }).map(drop)
    }

    /// Gives a name an entry in `files`, so that renaming that entry renames it.
    fn lift(&mut self, end: &End) -> io::Result<()> {
        if let (Place::Host(path), Some(_)) = (&end.place, end.stat) {
            let origin = self.touch(path)?;
            self.point(&end.slot, origin)?;
            self.take(origin).inspect_err(|_| drop(self.files.remove(&end.slot, false)))?;
        }
        Ok(())
    }

    /// After a name has gone for good: frees the copy of a file that has no other.
    fn forget(&mut self, end: &End) -> io::Result<()> {
        self.count_name(end.of_host(), &end.slot, -1)?;
        if let Some(stat) = end.of_host().filter(|stat| stat.links == 1)
            && let Some(origin) = self.copies.remove(&stat.id)
        {
            self.files.remove(&copy_of(origin), false)?;
        }
        Ok(())
    }

    /// Fails as the kernel would if what is at `end` cannot give way to a folder, or to a file.
    fn check_yields(&self, end: &End, to_folder: bool) -> io::Result<()> {
        let refusal = match end.stat.map(|stat| stat.is_folder()) {
            Some(false) if to_folder => Errno::NOTDIR,
            Some(true) if !to_folder => Errno::ISDIR,
            Some(true) if end.of_host().is_some() && !self.names(&end.place)?.is_empty() => {
                Errno::NOTEMPTY
            }
            _ => return Ok(()),
        };
        Err(refusal.into())
    }

    pub fn remove(&mut self, path: &Path, is_folder: bool) -> io::Result<()> {
        self.stat(&self.resolve(path)?)?;
        let end = self.end(path)?;
        self.check_yields(&end, is_folder)?;
        match &end.place {
            Place::Own(_) => self.files.remove(&end.slot, is_folder)?,
            Place::Pointer(..) => self.files.remove(&end.slot, false)?,
            Place::Host(path) | Place::Gone(path) => {
                let origin = self.touch(path)?;
                self.take(origin)?;
                let now = Attributes { modified: Some(Time::Now), ..Attributes::default() };
                self.files.set_attributes(&copy_of(Self::anchor(&end.slot)), &now)?;
            }
        }
        self.forget(&end)
    }

    /// Has `put` put a new file at the slot of `path`, over whatever file is there.
    pub fn replace(
        &mut self,
        path: &Path,
        put: impl FnOnce(&Self, &Path) -> io::Result<Stat>,
    ) -> io::Result<Stat> {
        let end = self.end(path)?;
        self.check_yields(&end, false)?;
        self.lift(&end)?;
        let stat = put(self, &end.slot)?;
        self.forget(&end).map(|()| stat)
    }

    pub fn rename(&mut self, from: &Path, to: &Path, flags: RenameFlags) -> io::Result<()> {
        let moved = self.stat(&self.resolve(from)?)?;
        let (old, new) = (self.end(from)?, self.end(to)?);
        let exchanges = flags.contains(RenameFlags::EXCHANGE);
        let refusal = match new.stat {
            _ if self.disk(&old.slot) != self.disk(&new.slot) => Some(Errno::XDEV),
            Some(_) if flags.contains(RenameFlags::NOREPLACE) => Some(Errno::EXIST),
            None if exchanges => Some(Errno::NOENT),
            Some(there) if there.id == moved.id => return Ok(()),
            _ if to.starts_with(from) || exchanges && from.starts_with(to) => Some(Errno::INVAL),
            _ if from.starts_with(to) => Some(Errno::NOTEMPTY),
            _ => None,
        };
        refusal.map_or(Ok(()), Err)?;
        if !exchanges {
            self.check_yields(&new, moved.is_folder())?;
        }
        let travellers = if exchanges { &[&old, &new][..] } else { &[&old] };
        for end in travellers.iter().filter(|_| from.parent() != to.parent()) {
            if end.of_host().is_some_and(|stat| stat.is_folder()) {
                self.check_access(&self.source(&end.place)?, Access::WRITE_OK)?;
            }
        }
        self.lift(&old)?;
        self.lift(&new)?;
        // In `files`, a pointer to a folder is no folder, so neither can replace the other.
        let is_mixed = old.of_host().is_some() != new.of_host().is_some();
        if !exchanges && moved.is_folder() && new.stat.is_some() && is_mixed {
            self.files.remove(&new.slot, new.of_host().is_none())?;
        }
        self.files.rename(&old.slot, &self.files, &new.slot, flags)?;
        self.count_move(&old, &new)?;
        if exchanges { self.count_move(&new, &old) } else { self.forget(&new) }
    }

    /// Moves or links a private file into `files`, so that it stays the file that it is.
    pub fn bring_in(&mut self, from: At, to: &Path, how: Transfer) -> io::Result<()> {
        let Transfer::Rename(flags) = how else {
            let slot = self.vacancy(to)?;
            return how.make(from, (&self.files, &slot));
        };
        let (moved, end) = (from.0.stat(from.1)?, self.end(to)?);
        if how.exchanges() || moved.id.device != Stat::of(&self.files_folder)?.id.device {
            return Err(Errno::XDEV.into());
        }
        if end.stat.is_some() && flags.contains(RenameFlags::NOREPLACE) {
            return Err(Errno::EXIST.into());
        }
        self.check_yields(&end, moved.is_folder())?;
        self.lift(&end)?;
        if moved.is_folder() && end.of_host().is_some() {
            self.files.remove(&end.slot, false)?;
        }
        how.make(from, (&self.files, &end.slot))?;
        self.forget(&end)
    }

    /// Moves or links to private space what is all the run's own. The rest has to be copied.
    pub fn send_out(&mut self, from: &Path, to: At, how: Transfer) -> io::Result<()> {
        let (Place::Own(own), false) = (self.resolve(from)?, how.exchanges()) else {
            return Err(Errno::XDEV.into());
        };
        if self.has_pointers {
            walk(&self.files, &own, |path, stat| {
                let target = stat.is_link().then(|| self.files.read_link(path)).transpose()?;
                let origin = target.and_then(|target| pointed_at(&self.pointer, &target));
                origin.map_or(Ok(()), |_| Err(Errno::XDEV.into()))
            })?;
        }
        if how != Transfer::Link {
            self.end(from)?;
        }
        how.make((&self.files, &own), to)
    }

    fn count_move(&mut self, from: &End, to: &End) -> io::Result<()> {
        from.of_host().inspect(|stat| self.count_link(stat.id, 0));
        self.count_name(from.of_host(), &from.slot, -1)?;
        self.count_name(from.of_host(), &to.slot, 1)
    }

    pub fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let place = self.resolve(from)?;
        let (stat, slot) = (self.stat(&place)?, self.vacancy(to)?);
        let path = match &place {
            Place::Own(own) if self.disk(own) != self.disk(&slot) => return Err(Errno::XDEV.into()),
            Place::Own(own) => return self.files.link(own, &self.files, &slot),
            Place::Host(path) | Place::Gone(path) => path.clone(),
            Place::Pointer(_, origin) => self.origins[*origin].path.clone(),
        };
        let may_use = || self.host.check_access(&path, Access::READ_OK | Access::WRITE_OK).is_ok();
        if stat.is_folder() || !is_owner(&stat) && !may_use() {
            return Err(Errno::PERM.into());
        }
        if self.host.stat(path.parent().unwrap_or(&path))?.id.device != self.disk(&slot) {
            return Err(Errno::XDEV.into());
        }
        let origin = self.touch(&path)?;
        self.point(&slot, origin)?;
        self.count_name(Some(stat), &slot, 1)
    }
}
