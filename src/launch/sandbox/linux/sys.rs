//! seccomp's user notifications, which have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::io::Errno;
use seccompiler::BpfProgram;

use crate::launch::sys::checked;

/// Installs `filter`, and gives the descriptor on which the calls that it picks arrive.
pub fn listen(filter: &BpfProgram) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr() as *mut _ };
    // A call that is being answered is not interrupted, and so never done twice.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, whose steps are laid out as its own are, and it
    // returns a new descriptor that nothing else owns.
    unsafe {
        let fd = checked(libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        ))?;
        Ok(OwnedFd::from_raw_fd(fd as i32))
    }
}

/// Waits for the next call.
pub fn receive(listener: &OwnedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the structure holds only numbers, must start as zeroes, and is what this request fills.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        checked(libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call))?;
        Ok(call)
    }
}

/// Whether the caller still waits, and so whether its process id still means it.
pub fn is_waiting(listener: &OwnedFd, id: u64) -> bool {
    // SAFETY: this request reads one 64-bit number.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
}

pub enum Answer {
    /// The broker has done it in the caller's place.
    Done,
    /// The kernel may do it. This is sound only if no pointer was followed to decide.
    GoOn,
}

/// Lets the call return. That fails only if the caller has died.
pub fn reply(listener: &OwnedFd, id: u64, answer: Result<Answer, Errno>) {
    let (error, flags) = match answer {
        Ok(Answer::Done) => (0, 0),
        Ok(Answer::GoOn) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Err(errno) => (-errno.raw_os_error(), 0),
    };
    let mut reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: this request takes that structure, which outlives the call.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
}
