//! Modes, owners, times and extended attributes.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{self, AtFlags, Gid, Mode, OFlags, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::Errno;

use super::{Stat, Tree, permissions};

/// The most bytes that Linux allows in an extended attribute, or in the list of their names.
const XATTR_LIMIT: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    Now,
    At(SystemTime),
}

/// What to change. `None` leaves a value as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub accessed: Option<Time>,
    pub modified: Option<Time>,
}

impl Attributes {
    pub fn mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }

    /// The times in `stat`.
    pub fn times(stat: &Stat) -> Self {
        let (accessed, modified) = (Time::At(stat.accessed), Time::At(stat.modified));
        Self { accessed: Some(accessed), modified: Some(modified), ..Self::default() }
    }

    fn owner(&self) -> Option<(Option<Uid>, Option<Gid>)> {
        let known = |id: Option<u32>| id.filter(|id| *id != u32::MAX);
        self.uid.or(self.gid)?;
        Some((known(self.uid).map(Uid::from_raw), known(self.gid).map(Gid::from_raw)))
    }

    fn timestamps(&self) -> Option<Timestamps> {
        self.accessed.or(self.modified)?;
        Some(Timestamps {
            last_access: timespec(self.accessed),
            last_modification: timespec(self.modified),
        })
    }

    /// Applies them to an open file.
    pub fn apply(&self, file: &std::fs::File) -> io::Result<()> {
        self.owner().map(|(uid, gid)| fs::fchown(file, uid, gid)).transpose()?;
        self.mode.map(|mode| fs::fchmod(file, permissions(mode))).transpose()?;
        self.timestamps().map(|times| fs::futimens(file, &times)).transpose()?;
        Ok(())
    }
}

fn timespec(time: Option<Time>) -> Timespec {
    let special = |tv_nsec| Timespec { tv_sec: 0, tv_nsec };
    match time {
        None => special(fs::UTIME_OMIT),
        Some(Time::Now) => special(fs::UTIME_NOW),
        Some(Time::At(at)) => {
            let nanoseconds = match at.duration_since(SystemTime::UNIX_EPOCH) {
                Ok(after) => after.as_nanos() as i128,
                Err(before) => -(before.duration().as_nanos() as i128),
            };
            let tv_nsec = nanoseconds.rem_euclid(1_000_000_000) as _;
            Timespec { tv_sec: nanoseconds.div_euclid(1_000_000_000) as i64, tv_nsec }
        }
    }
}

impl Tree {
    pub fn set_attributes(&self, path: &Path, change: &Attributes) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        if let Some((uid, gid)) = change.owner() {
            fs::chownat(&folder, name, uid, gid, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        if let Some(mode) = change.mode {
            self.set_mode(path, permissions(mode))?;
        }
        if let Some(times) = change.timestamps() {
            fs::utimensat(&folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        Ok(())
    }

    /// Linux has no `chmod` that never follows a link, so this goes through a descriptor's name.
    #[cfg(target_os = "linux")]
    fn set_mode(&self, path: &Path, mode: Mode) -> io::Result<()> {
        let handle = self.handle(path)?;
        if Stat::of(&handle)?.is_link() {
            return Err(Errno::OPNOTSUPP.into());
        }
        Ok(fs::chmod(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&handle)), mode)?)
    }

    #[cfg(not(target_os = "linux"))]
    fn set_mode(&self, path: &Path, mode: Mode) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(fs::chmodat(folder, name, mode, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Only files and folders have the extended attributes of users, and opening a device can act.
    fn for_xattrs(&self, path: &Path) -> io::Result<OwnedFd> {
        match self.stat(path)? {
            stat if stat.is_folder() => self.open_folder(path),
            stat if stat.is_file() => Ok(self.open(path, OFlags::RDONLY)?.0.into()),
            _ => Err(Errno::OPNOTSUPP.into()),
        }
    }

    pub fn xattr(&self, path: &Path, name: &OsStr) -> io::Result<Vec<u8>> {
        let mut value = Vec::with_capacity(XATTR_LIMIT);
        fs::fgetxattr(self.for_xattrs(path)?, name, rustix::buffer::spare_capacity(&mut value))?;
        Ok(value)
    }

    /// The names, each followed by a NUL.
    pub fn xattr_names(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut names = Vec::with_capacity(XATTR_LIMIT);
        fs::flistxattr(self.for_xattrs(path)?, rustix::buffer::spare_capacity(&mut names))?;
        Ok(names)
    }

    /// Sets an extended attribute or, without a value, removes it.
    pub fn set_xattr(
        &self,
        path: &Path,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()> {
        let file = self.for_xattrs(path)?;
        Ok(match value {
            Some((value, flags)) => fs::fsetxattr(file, name, value, flags),
            None => fs::fremovexattr(file, name),
        }?)
    }
}
