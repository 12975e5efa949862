//! seccomp's user notifications, which have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::io::Errno;
use seccompiler::BpfProgram;

use super::Answer;
use crate::launch::sys::{checked, errno_of};

/// Installs `filter`, and gives the descriptor on which the calls that it picks arrive.
pub fn listen(filter: &BpfProgram) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr() as *mut _ };
    let install = |flags: libc::c_ulong| {
        let (mode, flags) =
            (libc::SECCOMP_SET_MODE_FILTER, flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
        // SAFETY: the kernel only reads the program, whose steps are laid out as its own are, and
        // it returns a new descriptor that nothing else owns.
        unsafe {
            Ok(OwnedFd::from_raw_fd(checked(libc::syscall(
                libc::SYS_seccomp,
                mode,
                flags,
                &program,
            ))? as i32))
        }
    };
    // From Linux 5.19, a call that is being answered is not interrupted, and so never done twice.
    install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_: io::Error| install(0))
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
    let ask =
        || unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) };
    uninterrupted(ask).is_ok()
}

/// Gives the caller a copy of `file`, and says under which number.
pub fn add_descriptor(
    listener: &OwnedFd,
    id: u64,
    file: BorrowedFd,
    replaced: Option<i32>,
    cloexec: bool,
) -> Result<i32, Errno> {
    let request = libc::seccomp_notif_addfd {
        id,
        flags: replaced.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
        srcfd: file.as_raw_fd() as u32,
        newfd: replaced.unwrap_or(0) as u32,
        newfd_flags: if cloexec { libc::O_CLOEXEC as u32 } else { 0 },
    };
    // SAFETY: this request reads that structure, which outlives the call.
    uninterrupted(|| unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request)
    })
}

/// Lets the call return. That fails only if the caller has died.
pub fn reply(listener: &OwnedFd, id: u64, answer: Result<Answer, Errno>) {
    let (val, error, flags) = match answer {
        Ok(Answer::Done(value)) => (value.into(), 0, 0),
        Ok(Answer::GoOn) => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Err(errno) => (0, -errno.raw_os_error(), 0),
    };
    let mut reply = libc::seccomp_notif_resp { id, val, error, flags };
    // SAFETY: this request takes that structure, which outlives the call.
    let _ = uninterrupted(|| unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply)
    });
}

/// A signal, even one that only stops the broker, ends a request's wait for the filter's lock with
/// EINTR. A reply that was lost in that way would leave its caller waiting for ever.
fn uninterrupted(mut request: impl FnMut() -> i32) -> Result<i32, Errno> {
    rustix::io::retry_on_intr(|| checked(request()).map(|result| result as i32).map_err(errno_of))
}
