//! The system calls of launching that have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

pub fn checked(result: impl Into<i64>) -> io::Result<i64> {
    Some(result.into()).filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}

/// Makes a write past the limit on file sizes fail, where it would end this process.
///
/// The signal gets a handler, because ignoring it would be passed on to the command.
pub fn survive_file_size_limit() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler has the signature of one, and touches nothing.
    unsafe { libc::signal(libc::SIGXFSZ, do_nothing as *const () as libc::sighandler_t) };
}

/// Takes the descriptor `kept`, and closes every other one above the standard streams.
///
/// # Safety
///
/// Nothing in the process may own a descriptor above the standard streams.
pub unsafe fn inherit_only(kept: RawFd) -> io::Result<OwnedFd> {
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let number = |entry: std::fs::DirEntry| entry.file_name().to_str()?.parse::<RawFd>().ok();
    let open: Vec<_> = std::fs::read_dir(listing)?.flatten().filter_map(number).collect();
    if kept <= 2 || !open.contains(&kept) {
        return Err(io::ErrorKind::NotFound.into());
    }
    for fd in open.into_iter().filter(|fd| *fd > 2 && *fd != kept) {
        // SAFETY: nothing in this process owns a descriptor yet. That of the listing is closed
        // already, which only gives EBADF.
        unsafe { libc::close(fd) };
    }
    // SAFETY: it is open, as the listing showed, and nothing else owns it.
    let kept = unsafe { OwnedFd::from_raw_fd(kept) };
    rustix::io::fcntl_setfd(&kept, rustix::io::FdFlags::CLOEXEC)?;
    Ok(kept)
}

/// Lets these signals end this process again, once there is no command to pass them to.
pub fn stop_catching(signals: &[i32]) {
    for signal in signals {
        // SAFETY: the default action runs no code of this process.
        unsafe { libc::signal(*signal, libc::SIG_DFL) };
    }
}

/// Has the command take the foreground of its terminal, if it has one, before it starts.
pub fn prepare_command(command: &mut Command, has_terminal: bool) {
    let prepare = move || {
        if has_terminal {
            // SAFETY: these calls take no pointers, and are safe between fork and exec. A process
            // in the background would be stopped for taking the terminal, unless it ignores that.
            unsafe {
                let before = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
                checked(libc::tcsetpgrp(0, libc::getpid()))?;
                libc::signal(libc::SIGTTOU, before);
            }
        }
        Ok(())
    };
    // SAFETY: the closure neither allocates nor takes a lock.
    unsafe { command.pre_exec(prepare) };
}

/// Kills every other process that may be signalled, which in a sandbox is those in it.
///
/// The C library's `kill` asks for the POSIX meaning of process -1, which takes in the caller.
#[cfg(target_os = "macos")]
pub fn end_all() {
    let (sys_kill, is_posix) = (37, 0);
    // SAFETY: the call takes only numbers.
    unsafe { libc::syscall(sys_kill, -1, libc::SIGKILL, is_posix) };
}

#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::{AsRawFd, BorrowedFd};

    use rustix::io::Errno;
    use rustix::mount::MountAttrFlags;
    use rustix::process::Pid;
    use rustix::thread::UnshareFlags;

    use super::*;

    pub fn errno_of(error: io::Error) -> Errno {
        Errno::from_io_error(&error).unwrap_or(Errno::IO)
    }

    /// Moves this process, and those that it starts, into new namespaces.
    pub fn unshare(namespaces: UnshareFlags) -> rustix::io::Result<()> {
        // SAFETY: only unsharing the table of descriptors could invalidate anything.
        unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }
    }

    /// Gives the child's id in the parent, and `None` in the child.
    ///
    /// # Safety
    ///
    /// The process must have one thread.
    pub unsafe fn fork() -> io::Result<Option<Pid>> {
        // SAFETY: the process has one thread, so the child inherits no lock that another holds.
        Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
    }

    /// As [`fork`], with the child as the first process of a new pid namespace. A process that had
    /// made the namespace by `unshare` could start no more threads.
    ///
    /// # Safety
    ///
    /// The process must have one thread.
    pub unsafe fn fork_as_first() -> io::Result<Option<Pid>> {
        let flags = libc::c_long::from(libc::CLONE_NEWPID | libc::SIGCHLD);
        // SAFETY: with no stack of its own, the child goes on in a copy of this one, as after
        // `fork`. The C library's handlers, which this skips, only free other threads' locks.
        let child =
            unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) };
        Ok(Pid::from_raw(checked(child)? as i32))
    }

    /// Sets attributes on a mount and on all the mounts below it.
    pub fn restrict_mounts(tree: BorrowedFd, attributes: MountAttrFlags) -> io::Result<()> {
        // struct mount_attr: what to set, what to clear, propagation, and a user namespace.
        let change: [u64; 4] = [attributes.bits().into(), 0, 0, 0];
        let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
        // SAFETY: the path and the structure are valid for the call, and the size is the latter's.
        let result = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                tree.as_raw_fd(),
                c"".as_ptr(),
                flags,
                &change,
                size_of_val(&change),
            )
        };
        checked(result).map(drop)
    }

    /// The version of this kernel's Landlock, or 0.
    pub fn landlock_level() -> i64 {
        let (no_rules, ask_version) = (std::ptr::null::<u8>(), 1u32);
        // SAFETY: asked for its version, the call reads nothing and opens nothing.
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ask_version) }
            .max(0)
    }
}
