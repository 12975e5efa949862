//! The system calls that get past Landlock, and what becomes of each.

use anyhow::Result;
use landlock::AccessFs;
use libc::*;

use super::{attributes, detour, processes};
use crate::launch::seccomp::Argument::{Is, Masked};
use crate::launch::seccomp::{self, Calls, UnixSockets};
use crate::launch::sockets::Duties;
use crate::launch::{Link, linux, notify};

/// What changes a file through a descriptor that is open only to read: `FS_IOC_SETFLAGS`,
/// `FSSETXATTR`, `SETVERSION` in two forms, `ENABLE_VERITY`, `SET_ENCRYPTION_POLICY`.
const FILE_CHANGES: [u64; 6] =
    [0x4008_6602, 0x401c_5820, 0x4008_7602, 0x4008_6604, 0x4080_6685, 0x800c_6613];
/// `FIOSETOWN` and `SIOCSPGRP`, and for `fcntl`, `F_SETOWN` and `F_SETOWN_EX`.
const SIGNAL_REQUESTS: [(i64, u64); 4] =
    [(SYS_ioctl, 0x8901), (SYS_ioctl, 0x8902), (SYS_fcntl, 8), (SYS_fcntl, 15)];
/// The calls that open, each with the index of its flags.
const OPENS: &[(i64, u8)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

/// Installs the filters, once the `broker` is ready to answer.
pub fn filter(
    broker: &Link,
    duties: &Duties,
    kept: UnixSockets,
    has_real_paths: bool,
) -> Result<()> {
    let has = |right| !linux::supported(right).is_empty();
    let (mut refused, mut missing) = (seccomp::ways_out(kept), Calls::default());
    let mut asked = Calls::default();
    asked.add(attributes::CALLS.iter().map(|(call, ..)| *call));
    processes::pick_calls(&mut asked, linux::can_scope());
    detour::pick_calls(&mut asked, has_real_paths);
    duties.pick_calls(&mut asked);

    // Its operations pass no filter.
    missing.add([SYS_io_uring_setup]);
    // The host's System V objects and message queues are not in any folder.
    refused.add([SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop]);
    refused.add([SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]);
    refused.add([SYS_mq_open, SYS_mq_unlink]);
    FILE_CHANGES.iter().for_each(|request| refused.add_if(SYS_ioctl, &[Is(1, *request)]));
    for &(call, flags) in OPENS {
        // Landlock asks for no right to open a file for neither reading nor writing.
        refused.add_if(call, &[Masked(flags, O_ACCMODE as u64, O_ACCMODE as u64)]);
        if !has(AccessFs::Truncate) {
            refused.add_if(call, &[Masked(flags, (O_ACCMODE | O_TRUNC) as u64, O_TRUNC as u64)]);
        }
    }
    if !has(AccessFs::IoctlDev) {
        // A filter cannot see its flags.
        missing.add([SYS_openat2]);
    }
    if !linux::can_scope() {
        SIGNAL_REQUESTS.iter().for_each(|&(call, request)| refused.add_if(call, &[Is(1, request)]));
        missing.add([SYS_pidfd_send_signal]);
    }

    notify::hold(asked, broker, duties, None)?;
    // If the broker were gone, a listener of the command's own could answer in its place.
    let listens = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    refused.add_if(SYS_seccomp, &[Masked(1, listens, listens)]);
    refused.refuse(EACCES)?;
    missing.refuse(ENOSYS)?;
    duties.refuse_detours()
}
