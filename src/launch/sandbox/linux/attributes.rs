//! Changing a file's mode, owner, times, length or extended attributes in the command's place.
//!
//! Landlock does not see these calls. The broker opens the file that is meant, checks that it is in
//! the view, and changes it through that descriptor, so nothing that the command swaps meanwhile
//! can redirect the change. The view then judges it like any other.

use std::ffi::CString;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{self, AtFlags, Gid, Mode, OFlags, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use self::{Naming::*, What::*};
use super::detour::Detours;
use crate::launch::notify::{Call, Caller, Volume};

const SYS_FCHMODAT2: i64 = 452;
const XATTR_SIZE_MAX: u64 = 65536;

/// How a call's first arguments name the file.
#[derive(Clone, Copy)]
pub enum Naming {
    ByPath,
    /// By a path whose last link is not followed.
    ByLink,
    ByDescriptor,
    /// By a folder and a path, with flags in the argument of this index.
    At(Option<usize>),
}

/// What the arguments after those change.
#[derive(Clone, Copy)]
pub enum What {
    Permissions,
    Owner,
    /// Each time is this many numbers, the second of which counts that many nanoseconds.
    Times(usize, i64),
    Length,
    SetAttribute,
    RemoveAttribute,
}

pub const CALLS: &[(i64, Naming, What)] = &[
    (libc::SYS_fchmod, ByDescriptor, Permissions),
    (libc::SYS_fchmodat, At(None), Permissions),
    (SYS_FCHMODAT2, At(Some(3)), Permissions),
    (libc::SYS_fchown, ByDescriptor, Owner),
    (libc::SYS_fchownat, At(Some(4)), Owner),
    (libc::SYS_utimensat, At(Some(3)), Times(2, 1)),
    (libc::SYS_truncate, ByPath, Length),
    (libc::SYS_setxattr, ByPath, SetAttribute),
    (libc::SYS_lsetxattr, ByLink, SetAttribute),
    (libc::SYS_fsetxattr, ByDescriptor, SetAttribute),
    (libc::SYS_removexattr, ByPath, RemoveAttribute),
    (libc::SYS_lremovexattr, ByLink, RemoveAttribute),
    (libc::SYS_fremovexattr, ByDescriptor, RemoveAttribute),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, ByPath, Permissions),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, ByPath, Owner),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, ByLink, Owner),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, ByPath, Times(1, 0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, ByPath, Times(2, 1000)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, At(None), Times(2, 1000)),
];

enum Change {
    Permissions(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    Length(u64),
    SetAttribute(CString, Vec<u8>, XattrFlags),
    RemoveAttribute(CString),
}

pub struct Request {
    file: OwnedFd,
    change: Change,
}

impl Request {
    /// What `call` asks for, if it is one of [`CALLS`].
    pub fn read(call: &Call, detours: &Detours) -> Option<Result<Self>> {
        let (_, naming, what) = CALLS.iter().find(|known| known.0 == call.number)?;
        let (caller, args) = (call.caller, &call.args);
        let rest = &args[if matches!(naming, At(_)) { 2 } else { 1 }..];
        let file = caller.file(*naming, *what, args, detours);
        Some(file.and_then(|file| Ok(Self { file, change: caller.change(*what, rest)? })))
    }

    pub fn carry_out(self, view: Volume) -> Result<()> {
        if Volume::of(&self.file)? != view {
            return Err(Errno::ACCESS);
        }
        let (file, itself) = (&self.file, AtFlags::EMPTY_PATH);
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        match self.change {
            Change::Permissions(mode) => fs::chmod(path, mode),
            Change::Owner(user, group) => fs::chownat(file, "", user, group, itself),
            Change::Times(times) => fs::utimensat(file, "", &times, itself),
            Change::Length(length) => {
                let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                fs::ftruncate(fs::open(path, flags, Mode::empty())?, length)
            }
            Change::SetAttribute(name, value, flags) => fs::setxattr(path, name, &value, flags),
            Change::RemoveAttribute(name) => fs::removexattr(path, name),
        }
    }
}

impl Caller {
    fn file(
        &self,
        naming: Naming,
        what: What,
        args: &[u64; 6],
        detours: &Detours,
    ) -> Result<OwnedFd> {
        let (folder, path, flags) = match naming {
            ByDescriptor if (args[0] as i32) < 0 => return Err(Errno::BADF),
            ByDescriptor => return self.descriptor(args[0] as i32),
            At(_) if args[1] == 0 && matches!(what, Times(..)) => {
                return self.file(ByDescriptor, what, args, detours);
            }
            ByPath => (libc::AT_FDCWD, args[0], 0),
            ByLink => (libc::AT_FDCWD, args[0], libc::AT_SYMLINK_NOFOLLOW),
            At(flags) => (args[0] as i32, args[1], flags.map_or(0, |index| args[index] as i32)),
        };
        if flags & !(libc::AT_SYMLINK_NOFOLLOW | libc::AT_EMPTY_PATH) != 0 {
            return Err(Errno::INVAL);
        }
        let path = detours.inside(self.text(path)?.into_bytes());
        if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return self.descriptor(folder);
        }
        let follows = flags & libc::AT_SYMLINK_NOFOLLOW == 0;
        self.open(folder, path, if follows { OFlags::empty() } else { OFlags::NOFOLLOW })
    }

    fn change(&self, what: What, args: &[u64]) -> Result<Change> {
        let id = |index: usize| Some(args[index] as u32).filter(|id| *id != u32::MAX);
        Ok(match what {
            Permissions => Change::Permissions(Mode::from_bits_truncate(args[0] as u32 & 0o7777)),
            Owner => Change::Owner(id(0).map(Uid::from_raw), id(1).map(Gid::from_raw)),
            Times(numbers, unit) => Change::Times(self.times(args[0], numbers, unit)?),
            Length => Change::Length(args[0]),
            SetAttribute if args[2] > XATTR_SIZE_MAX => return Err(Errno::TOOBIG),
            SetAttribute => {
                let flags = XattrFlags::from_bits_retain(args[3] as u32);
                Change::SetAttribute(
                    self.text(args[0])?,
                    self.bytes(args[1], args[2] as usize)?,
                    flags,
                )
            }
            RemoveAttribute => Change::RemoveAttribute(self.text(args[0])?),
        })
    }

    fn times(&self, address: u64, numbers: usize, unit: i64) -> Result<Timestamps> {
        let mut both = [Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }; 2];
        if address != 0 {
            let bytes = self.bytes(address, 2 * numbers * size_of::<i64>())?;
            let all: Vec<_> =
                bytes.as_chunks().0.iter().map(|it| i64::from_ne_bytes(*it)).collect();
            for (time, parts) in both.iter_mut().zip(all.chunks(numbers)) {
                let tv_nsec = parts.get(1).map_or(0, |part| part.saturating_mul(unit));
                *time = Timespec { tv_sec: parts[0], tv_nsec };
            }
        }
        Ok(Timestamps { last_access: both[0], last_modification: both[1] })
    }
}
