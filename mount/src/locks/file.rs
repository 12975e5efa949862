//! The locks on one file: settled among the command's processes first, and then held on the host
//! for all of them together.

use std::io;
use std::os::unix::ffi::OsStrExt;

use rustix::io::Errno;

use super::host::HostFile;
use super::table::{Family, Lock, Mode, Range, Table};
use crate::handles::Handle;

pub(super) struct LockedFile {
    pub table: Table,
    host: HostFile,
    family: Family,
    /// Whether the host is kept out of the whole file while any part is locked here.
    pub is_claimed: bool,
}

/// Whether it is a SQLite database in WAL mode, or the index of one. Those who use such a database
/// share memory by mapping the index, and a mapping in the view is not the host's memory.
fn is_shared_in_memory(handle: &Handle) -> bool {
    let is_in_wal_mode =
        |head: Vec<u8>| head.starts_with(b"SQLite format 3\0") && head.get(18) == Some(&2);
    handle.opened_at.as_os_str().as_bytes().ends_with(b"-shm")
        || handle.writes
            && fusejail_store::read_at(&handle.file.file(), 0, 20).is_ok_and(is_in_wal_mode)
}

impl LockedFile {
    pub fn new(handle: &Handle, family: Family) -> Self {
        Self {
            table: Table::default(),
            host: HostFile::of(handle, family),
            family,
            is_claimed: false,
        }
    }

    /// What is in the way of `wanted`. A process of the host's has no number here.
    pub fn obstacle(&self, handle: &Handle, wanted: &Lock) -> io::Result<Option<Lock>> {
        if let Some(held) = self.table.obstacle(wanted) {
            return Ok(Some(held));
        }
        let found = match is_shared_in_memory(handle) {
            true => self
                .host
                .obstacle(Range::ALL, Mode::Exclusive)?
                .map(|_| (Range::ALL, Mode::Exclusive)),
            false => self.host.obstacle(wanted.range, wanted.mode)?,
        };
        Ok(found.map(|(range, mode)| Lock { pid: 0, range, mode, ..*wanted }))
    }

    /// Fails with `EAGAIN` if someone is in the way.
    pub fn lock(&mut self, handle: &Handle, wanted: Lock) -> io::Result<()> {
        if self.family == Family::Flock {
            // As on a disk, a lock is given up before it is converted.
            self.unlock(Range::ALL, |held| held.owner == wanted.owner && held.mode != wanted.mode);
        }
        if self.table.obstacle(&wanted).is_some() {
            return Err(Errno::AGAIN.into());
        }
        let is_record = self.family == Family::Record;
        if is_record && handle.writes && !self.host.writes {
            let writable = HostFile::of(handle, self.family);
            self.table.0.iter().try_for_each(|held| writable.set(held.range, Some(held.mode)))?;
            self.host = writable;
        }
        if self.is_claimed || is_record && is_shared_in_memory(handle) {
            self.claim()?;
        } else {
            self.host.set(wanted.range, Some(wanted.mode))?;
        }
        self.table.add(wanted);
        Ok(())
    }

    fn claim(&mut self) -> io::Result<()> {
        if self.host.writes {
            self.host.set(Range::ALL, Some(Mode::Exclusive))?;
        } else if self.is_claimed || self.host.obstacle(Range::ALL, Mode::Exclusive)?.is_none() {
            self.host.set(Range::ALL, Some(Mode::Shared))?;
        } else {
            return Err(Errno::AGAIN.into());
        }
        self.is_claimed = true;
        Ok(())
    }

    pub fn unlock(&mut self, range: Range, is_chosen: impl Fn(&Lock) -> bool) {
        if self.table.remove(range, is_chosen) && !self.is_claimed {
            // Should this fail, the host is let in when the last lock goes.
            let _ = self.table.gaps(range).into_iter().try_for_each(|gap| self.host.set(gap, None));
        }
    }
}
