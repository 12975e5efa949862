//! Locks on a real file, which belong to one description of it.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use rustix::fs::FlockOperation;

use super::table::{Family, Mode, Range};
use crate::handles::Handle;

pub(super) struct HostFile {
    file: Arc<File>,
    family: Family,
    pub writes: bool,
}

impl HostFile {
    pub fn of(handle: &Handle, family: Family) -> Self {
        let mut file = handle.file.file();
        // Another handle may come to want a read lock, and one description must hold them all.
        if family == Family::Record && !handle.reads {
            let again = File::options()
                .read(true)
                .write(true)
                .open(format!("/proc/self/fd/{}", file.as_raw_fd()));
            file = again.map_or(file, Arc::new);
        }
        Self { file, family, writes: handle.writes }
    }

    /// Locks or, without a mode, unlocks. It never waits, but fails with `EAGAIN`.
    pub fn set(&self, range: Range, mode: Option<Mode>) -> io::Result<()> {
        if self.family == Family::Record {
            return self.control(libc::F_OFD_SETLK, range, mode).map(drop);
        }
        let operation = match mode {
            Some(Mode::Shared) => FlockOperation::NonBlockingLockShared,
            Some(Mode::Exclusive) => FlockOperation::NonBlockingLockExclusive,
            None => FlockOperation::Unlock,
        };
        Ok(rustix::fs::flock(&self.file, operation)?)
    }

    /// A record lock of someone else's that is in the way.
    pub fn obstacle(&self, range: Range, mode: Mode) -> io::Result<Option<(Range, Mode)>> {
        let found = self.control(libc::F_OFD_GETLK, range, Some(mode))?;
        let start = found.l_start as u64;
        let last = if found.l_len == 0 { Range::ALL.last } else { start + found.l_len as u64 - 1 };
        Ok(Mode::from_raw(found.l_type.into()).map(|mode| (Range { start, last }, mode)))
    }

    fn control(&self, command: i32, range: Range, mode: Option<Mode>) -> io::Result<libc::flock> {
        let length = if range.last == Range::ALL.last { 0 } else { range.last - range.start + 1 };
        let mut lock = libc::flock {
            l_type: Mode::to_raw(mode) as _,
            l_whence: libc::SEEK_SET as _,
            l_start: range.start as _,
            l_len: length as _,
            l_pid: 0,
        };
        // SAFETY: both commands take a pointer to this structure, which outlives the call.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut lock) } {
            0 => Ok(lock),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for HostFile {
    /// The description may live on in its handle.
    fn drop(&mut self) {
        let _ = self.set(Range::ALL, None);
    }
}
