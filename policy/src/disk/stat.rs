//! A file's attributes, in one form for every system.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{self, AtFlags, FileType};

use super::Tree;

/// Which file it is. The time of birth tells apart files that reuse an inode number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId {
    pub inode: u64,
    pub device: u32,
    /// A digest of the time of birth, or 0 on a volume that keeps none.
    pub born: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub id: FileId,
    pub kind: FileType,
    /// The permission bits.
    pub mode: u32,
    pub links: u32,
    pub uid: u32,
    pub gid: u32,
    /// Which device it is, for a device node.
    pub device: u64,
    pub size: u64,
    pub blocks: u64,
    pub accessed: SystemTime,
    pub modified: SystemTime,
    pub changed: SystemTime,
}

fn time(seconds: i64, nanoseconds: u32) -> SystemTime {
    let (epoch, whole) = (SystemTime::UNIX_EPOCH, Duration::from_secs(seconds.unsigned_abs()));
    let second = if seconds < 0 { epoch.checked_sub(whole) } else { epoch.checked_add(whole) };
    second.and_then(|at| at.checked_add(Duration::from_nanos(nanoseconds.into()))).unwrap_or(epoch)
}

fn digest(seconds: i64, nanoseconds: u32) -> u32 {
    (seconds as u32).wrapping_mul(1_000_000_007).wrapping_add(nanoseconds)
}

impl Stat {
    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub fn is_link(&self) -> bool {
        self.kind == FileType::Symlink
    }
}

#[cfg(target_os = "linux")]
impl Stat {
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        Self::at(file, OsStr::new(""))
    }

    /// Of one name in an open folder.
    pub fn at(folder: impl AsFd, name: &OsStr) -> io::Result<Self> {
        let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
        let raw =
            fs::statx(folder, name, flags, fs::StatxFlags::BASIC_STATS | fs::StatxFlags::BTIME)?;
        let moment = |at: fs::StatxTimestamp| time(at.tv_sec, at.tv_nsec);
        Ok(Self {
            id: FileId {
                inode: raw.stx_ino,
                device: raw.stx_dev_major << 20 | raw.stx_dev_minor,
                born: digest(raw.stx_btime.tv_sec, raw.stx_btime.tv_nsec),
            },
            kind: FileType::from_raw_mode(raw.stx_mode.into()),
            mode: u32::from(raw.stx_mode) & 0o7777,
            links: raw.stx_nlink,
            uid: raw.stx_uid,
            gid: raw.stx_gid,
            device: fs::makedev(raw.stx_rdev_major, raw.stx_rdev_minor),
            size: raw.stx_size,
            blocks: raw.stx_blocks,
            accessed: moment(raw.stx_atime),
            modified: moment(raw.stx_mtime),
            changed: moment(raw.stx_ctime),
        })
    }
}

#[cfg(not(target_os = "linux"))]
impl Stat {
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        Ok(Self::from_raw(&fs::fstat(file)?))
    }

    /// Of one name in an open folder.
    pub fn at(folder: impl AsFd, name: &OsStr) -> io::Result<Self> {
        Ok(Self::from_raw(&fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    fn from_raw(raw: &fs::Stat) -> Self {
        Self {
            // macOS moves the time of birth back when a file is given an earlier modification time.
            id: FileId {
                inode: raw.st_ino,
                device: raw.st_dev as u32,
                born: digest(0, raw.st_gen),
            },
            kind: FileType::from_raw_mode(raw.st_mode),
            mode: u32::from(raw.st_mode) & 0o7777,
            links: raw.st_nlink.into(),
            uid: raw.st_uid,
            gid: raw.st_gid,
            device: raw.st_rdev as u64,
            size: raw.st_size as u64,
            blocks: raw.st_blocks as u64,
            accessed: time(raw.st_atime, raw.st_atime_nsec as u32),
            modified: time(raw.st_mtime, raw.st_mtime_nsec as u32),
            changed: time(raw.st_ctime, raw.st_ctime_nsec as u32),
        }
    }
}

impl Tree {
    pub fn stat(&self, path: &Path) -> io::Result<Stat> {
        if cfg!(target_os = "linux") {
            return Stat::of(self.handle(path)?);
        }
        let (folder, name) = self.parent(path)?;
        Stat::at(folder, name)
    }
}
