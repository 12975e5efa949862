//! Making a call on a real path in the command's place, on the same path in the view.
//!
//! Landlock would refuse it. That serves `/dev/shm`, which the C library names outright, and the
//! absolute paths in a virtual environment or a git worktree. The broker acts only through a handle
//! that it has checked to be in the view, which then judges the call like any other.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::{Errno, Result};

use self::Action::*;
use crate::launch::notify::{Answer, Call, Volume};
use crate::launch::sandbox::within;
use crate::launch::seccomp::Argument::Masked;
use crate::launch::seccomp::Calls;

const SHARED_MEMORY: &str = "/dev/shm/";
/// How the names of shared memory start in the view's private space.
const SHARED_MEMORY_INSIDE: &str = "/var/tmp/.shm.";

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Open,
    MakeFolder,
    Remove(i32),
    Rename,
    Link,
    Symlink,
}

/// Each call, with whether a folder comes before each path.
const CALLS: &[(i64, Action, bool)] = &[
    (SYS_openat, Open, true),
    (SYS_mkdirat, MakeFolder, true),
    (SYS_unlinkat, Remove(0), true),
    (SYS_renameat2, Rename, true),
    (SYS_linkat, Link, true),
    (SYS_symlinkat, Symlink, true),
    (RENAMEAT, Rename, true),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, Open, false),
    #[cfg(target_arch = "x86_64")]
    (SYS_mkdir, MakeFolder, false),
    #[cfg(target_arch = "x86_64")]
    (SYS_unlink, Remove(0), false),
    #[cfg(target_arch = "x86_64")]
    (SYS_rmdir, Remove(AT_REMOVEDIR), false),
    #[cfg(target_arch = "x86_64")]
    (SYS_rename, Rename, false),
    #[cfg(target_arch = "x86_64")]
    (SYS_link, Link, false),
    #[cfg(target_arch = "x86_64")]
    (SYS_symlink, Symlink, false),
];
/// The libc crate lacks it for arm64.
const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// Picks the calls that shared memory needs, or `all` those that name a file.
pub fn pick_calls(calls: &mut Calls, all: bool) {
    for &(call, action, has_folders) in CALLS {
        match action {
            _ if all => calls.add([call]),
            Open => {
                let flags = 1 + u8::from(has_folders);
                calls.add_if(call, &[Masked(flags, O_ACCMODE as u64, O_RDWR as u64)]);
                // As `shm_open` has them, to read.
                let reads = (O_NOFOLLOW | O_CLOEXEC) as u64;
                calls.add_if(call, &[Masked(flags, u64::from(!O_LARGEFILE as u32), reads)]);
            }
            // Where there are both, the C library uses the older call.
            Remove(0) | Link if has_folders != cfg!(target_arch = "x86_64") => calls.add([call]),
            _ => {}
        }
    }
}

pub struct Detours {
    pub top: PathBuf,
    pub view: Volume,
    /// The folders whose real paths are served.
    pub folders: Vec<OsString>,
}

/// A folder in the view, and a name in it.
struct Entry(OwnedFd, OsString);

impl Detours {
    /// `path`, or the one in the view that stands for it.
    pub fn inside(&self, path: Vec<u8>) -> Vec<u8> {
        self.find(&path).map_or(path, |found| found.into_os_string().into_vec())
    }

    fn find(&self, path: &[u8]) -> Option<PathBuf> {
        if let Some(name) = path.strip_prefix(SHARED_MEMORY.as_bytes()) {
            let inside = [SHARED_MEMORY_INSIDE.as_bytes(), name].concat();
            let is_name = !name.is_empty() && !name.contains(&b'/');
            return is_name.then(|| within(&self.top, OsStr::from_bytes(&inside).as_ref()));
        }
        let path = Path::new(OsStr::from_bytes(path));
        let is_served = self.folders.iter().any(|folder| path.starts_with(folder));
        (is_served && !path.starts_with(&self.top)).then(|| within(&self.top, path))
    }

    /// What answers `call`, if that is one of those picked. It is `None` inside if the kernel can.
    pub fn read(&self, call: &Call) -> Option<Option<Request>> {
        let &(_, action, has_folders) = CALLS.iter().find(|known| known.0 == call.number)?;
        let mut args = call.args.into_iter();
        let mut next = || args.next().unwrap_or(0);
        let target = (action == Symlink).then(&mut next);
        let (mut paths, mut is_detour) = (Vec::new(), false);
        for _ in 0..if matches!(action, Rename | Link) { 2 } else { 1 } {
            let folder = if has_folders { next() as i32 } else { AT_FDCWD };
            let Ok(path) = call.caller.text(next()) else { return Some(None) };
            let found = self.find(path.as_bytes());
            is_detour |= found.is_some();
            paths.push((folder, found.unwrap_or_else(|| OsString::from_vec(path.into()).into())));
        }
        let rest = [next() as u32, next() as u32];
        let has_flags = has_folders && call.number != RENAMEAT;
        let flags = if has_flags || matches!(action, Open | MakeFolder) { rest[0] } else { 0 };
        let view = self.view;
        Some(is_detour.then_some(Request { action, paths, target, flags, mode: rest[1], view }))
    }
}

pub struct Request {
    action: Action,
    paths: Vec<(i32, PathBuf)>,
    /// Where a new link's target is in the caller's memory.
    target: Option<u64>,
    /// The argument after the paths, which for a new folder is its mode.
    flags: u32,
    mode: u32,
    view: Volume,
}

impl Request {
    /// It may wait for the user. The broker's own mask of modes must be empty.
    pub fn carry_out(&self, call: &Call) -> Result<Answer> {
        let masked = |mode| Ok(Mode::from_bits_truncate(mode & 0o7777 & !call.caller.umask()?));
        let entry = |index| self.entry(call, index);
        match self.action {
            Open => return self.open(call, || masked(self.mode)),
            MakeFolder => entry(0).and_then(|it| fs::mkdirat(it.0, it.1, masked(self.flags)?)),
            Remove(implied) => {
                let flags = AtFlags::from_bits_retain(self.flags | implied as u32);
                entry(0).and_then(|it| fs::unlinkat(it.0, it.1, flags))
            }
            Rename => {
                let (from, to) = (entry(0)?, entry(1)?);
                let flags = RenameFlags::from_bits_retain(self.flags);
                fs::renameat_with(from.0, from.1, to.0, to.1, flags)
            }
            // No link leads from another volume into the view, so one may be followed.
            Link => {
                let (from, to) = (entry(0)?, entry(1)?);
                fs::linkat(from.0, from.1, to.0, to.1, AtFlags::from_bits_retain(self.flags))
            }
            Symlink => {
                let target = call.caller.text(self.target.unwrap_or(0))?;
                entry(0).and_then(|it| fs::symlinkat(target, it.0, it.1))
            }
        }
        .map(|()| Answer::Done(0))
    }

    fn entry(&self, call: &Call, index: usize) -> Result<Entry> {
        let (folder, path) = &self.paths[index];
        let name = path.file_name().ok_or(Errno::ACCESS)?;
        let above = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let above =
            call.caller.open(*folder, above.as_os_str().as_bytes().into(), OFlags::DIRECTORY)?;
        call.is_current()?;
        if Volume::of(&above)? == self.view {
            Ok(Entry(above, name.into()))
        } else {
            Err(Errno::ACCESS)
        }
    }

    fn open(&self, call: &Call, mode: impl Fn() -> Result<Mode>) -> Result<Answer> {
        let asked = OFlags::from_bits_retain(self.flags);
        // Landlock allows these, and they cannot be handed over.
        if asked.contains(OFlags::PATH) {
            return Ok(Answer::GoOn);
        }
        let makes = asked.contains(OFlags::CREATE) || asked.contains(OFlags::TMPFILE);
        let (flags, mode) = (asked | OFlags::CLOEXEC, if makes { mode()? } else { Mode::empty() });
        let finding = OFlags::PATH | OFlags::CLOEXEC | asked & OFlags::NOFOLLOW;
        let file = match fs::open(&self.paths[0].1, finding, Mode::empty()) {
            Ok(found) if Volume::of(&found)? != self.view => return Ok(Answer::GoOn),
            Ok(found) => {
                fs::open(format!("self/fd/{}", found.as_raw_fd()), flags - OFlags::NOFOLLOW, mode)?
            }
            Err(Errno::NOENT) if makes => {
                let Entry(folder, name) = self.entry(call, 0)?;
                fs::openat(folder, name, flags | OFlags::NOFOLLOW, mode)?
            }
            Err(errno) => return Err(errno),
        };
        call.give(file, None, asked.contains(OFlags::CLOEXEC)).map(Answer::Done)
    }
}
