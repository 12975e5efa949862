//! The system calls that tell of changes in the host's folders.
//!
//! Unlike inotify, fanotify says which changes are this process's own, and its marks are not
//! counted against the watches that editors need. It takes no privilege since Linux 5.13.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use libc::c_int;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::What;

/// The filesystems that only this kernel changes: ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, bcachefs and
/// overlayfs. On a network filesystem a mark would miss what other machines do.
const LOCAL: [u32; 8] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
    0x794c_7630,
];
/// The attribute of a folder that ignores case, where an event gives only one spelling of a name.
const FOLDS_CASE: u32 = 0x4000_0000;
const LONGEST_HANDLE: usize = 128;

/// A digest of the file handle by which events name a folder.
pub(super) type Key = u64;

pub(super) struct Event {
    pub folder: Key,
    /// `.` for the folder itself.
    pub name: OsString,
    pub what: What,
}

pub(super) struct Group {
    pub queue: OwnedFd,
    hasher: foldhash::quality::RandomState,
}

#[repr(C)]
struct FileHandle {
    length: u32,
    kind: c_int,
    bytes: [u8; LONGEST_HANDLE],
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..at + N)?.try_into().ok()
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let flags = libc::FAN_CLOEXEC | libc::FAN_NONBLOCK | libc::FAN_REPORT_DFID_NAME;
        // SAFETY: the call takes only numbers, and the descriptor that it gives has no other owner.
        let queue = unsafe { OwnedFd::from_raw_fd(checked(libc::fanotify_init(flags, 0))?) };
        Ok(Self { queue, hasher: Default::default() })
    }

    /// Asks to be told of changes in an open folder.
    pub fn mark(&self, folder: &OwnedFd) -> io::Result<Key> {
        let volume = rustix::fs::fstatfs(folder)?;
        let folds = rustix::fs::ioctl_getflags(folder).is_ok_and(|it| it.bits() & FOLDS_CASE != 0);
        if folds || !LOCAL.contains(&(volume.f_type as u32)) {
            return Err(Errno::NOTSUP.into());
        }
        // SAFETY: a filesystem's id is two plain integers.
        let volume: [u8; 8] = unsafe { std::mem::transmute(volume.f_fsid) };
        let mut handle =
            FileHandle { length: LONGEST_HANDLE as u32, kind: 0, bytes: [0; LONGEST_HANDLE] };
        let mut name = |flags: c_int| {
            let (fd, into, flags) =
                (folder.as_raw_fd(), &raw mut handle, libc::AT_EMPTY_PATH | flags);
            // SAFETY: the handle has the room that it says, and the other pointers outlive the call.
            checked(unsafe {
                libc::name_to_handle_at(fd, c"".as_ptr(), into.cast(), &mut 0, flags)
            })
        };
        // Before Linux 6.5 there is no such flag, and no need of it.
        name(libc::AT_HANDLE_FID).or_else(|_| name(0))?;
        let events = (What::all() - What::OVERFLOW).bits() | libc::FAN_EVENT_ON_CHILD;
        let (queue, fd) = (self.queue.as_raw_fd(), folder.as_raw_fd());
        // SAFETY: both descriptors are open, and with no path the call reads no memory.
        checked(unsafe {
            libc::fanotify_mark(queue, libc::FAN_MARK_ADD, events, fd, std::ptr::null())
        })?;
        let bytes = handle.bytes.get(..handle.length as usize).ok_or(Errno::OVERFLOW)?;
        Ok(self.hasher.hash_one((volume, bytes)))
    }

    /// Returns once there is something to read.
    pub fn wait(&self) {
        let _ = poll(&mut [PollFd::new(&self.queue, PollFlags::IN)], None);
    }

    /// The events so far. Of this process's own, only the end of a marked folder is given.
    pub fn read(&self) -> Vec<Event> {
        /// Whoever keeps the queue full must not keep the events from being acted on.
        const MOST_READS: usize = 128;
        let (mut events, mut buffer, own) = (Vec::new(), [0; 16 << 10], std::process::id());
        for _ in 0..MOST_READS {
            let Ok(length) = rustix::io::read(&self.queue, &mut buffer) else { break };
            let mut rest = &buffer[..length];
            while let Some(length) = number(rest, 0).map(u32::from_ne_bytes)
                && let Some((record, later)) = rest.split_at_checked(length.max(1) as usize)
            {
                events.extend(self.parse(record, own));
                rest = later;
            }
        }
        events
    }

    /// Reads a `fanotify_event_metadata`, and the `fanotify_event_info_fid` after it.
    fn parse(&self, record: &[u8], own: u32) -> Option<Event> {
        let what = What::from_bits_truncate(u64::from_ne_bytes(number(record, 8)?));
        if what.contains(What::OVERFLOW) {
            return Some(Event { folder: 0, name: OsString::new(), what });
        }
        let is_own = u32::from_ne_bytes(number(record, 20)?) == own;
        if is_own && !what.contains(What::DELETE_SELF) {
            return None;
        }
        let info = record.get(usize::from(u16::from_ne_bytes(number(record, 6)?))..)?;
        let (volume, length) = (number::<8>(info, 4)?, u32::from_ne_bytes(number(info, 12)?));
        let (handle, name) = info.get(20..)?.split_at_checked(length as usize)?;
        let name = OsStr::from_bytes(name.split(|byte| *byte == 0).next()?).to_owned();
        Some(Event { folder: self.hasher.hash_one((volume, handle)), name, what })
    }
}
