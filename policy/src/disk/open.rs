//! Opening a path without following any link in it.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use super::Tree;

/// The longest path that one system call takes on every system. Longer ones are walked in parts.
const LONGEST: usize = 1000;

/// How to open a folder only to name what is in it.
#[cfg(target_os = "linux")]
pub(super) const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
pub(super) const FOLDER: OFlags = OFlags::from_bits_retain(libc::O_SEARCH as u32);

#[cfg(target_os = "linux")]
fn open_beneath(top: BorrowedFd, path: &[u8], flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    let resolve = fs::ResolveFlags::BENEATH | fs::ResolveFlags::NO_SYMLINKS;
    Ok(fs::openat2(top, path, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode, resolve)?)
}

#[cfg(not(target_os = "linux"))]
fn open_beneath(top: BorrowedFd, path: &[u8], flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    if path.split(|byte| *byte == b'/').any(|name| name == b"..") {
        return Err(Errno::XDEV.into());
    }
    let no_links = OFlags::from_bits_retain(libc::O_NOFOLLOW_ANY as u32);
    Ok(fs::openat(top, path, flags | no_links | OFlags::CLOEXEC, mode)?)
}

impl Tree {
    /// A link anywhere in the path gives `ELOOP`.
    pub(super) fn open_any(&self, path: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
        let whole = path.as_os_str().as_bytes();
        let mut rest = whole.strip_prefix(b"/").unwrap_or(whole);
        let mut reached: Option<OwnedFd> = None;
        loop {
            let top = reached.as_ref().unwrap_or(&self.top).as_fd();
            let Some(part) = rest.get(..=LONGEST) else {
                return open_beneath(top, if rest.is_empty() { b"." } else { rest }, flags, mode);
            };
            let cut = memchr::memrchr(b'/', part).ok_or(Errno::NAMETOOLONG)?;
            reached = Some(open_beneath(top, &rest[..cut], FOLDER, Mode::empty())?);
            rest = &rest[cut + 1..];
        }
    }

    /// A descriptor that serves only to name what is in the folder.
    pub fn folder(&self, path: &Path) -> io::Result<OwnedFd> {
        self.open_any(path, FOLDER, Mode::empty())
    }

    /// The folder that holds `path`, and the name in it. The top is `.` in itself.
    pub fn parent<'p>(&self, path: &'p Path) -> io::Result<(OwnedFd, &'p OsStr)> {
        let folder = self.folder(path.parent().unwrap_or(path))?;
        Ok((folder, path.file_name().unwrap_or(OsStr::new("."))))
    }

    /// A descriptor that stands for whatever is at `path` and gives no access to its content.
    pub(super) fn handle(&self, path: &Path) -> io::Result<OwnedFd> {
        #[cfg(target_os = "linux")]
        let flags = OFlags::PATH;
        #[cfg(not(target_os = "linux"))]
        let flags = OFlags::from_bits_retain(libc::O_EVTONLY as u32) | OFlags::NONBLOCK;
        self.open_any(path, flags, Mode::empty())
    }
}
