//! The one system call that has no safe wrapper.
#![allow(unsafe_code)]

use std::fs::File;

/// Whether any program has the file open for writing, as far as the system tells.
///
/// Linux refuses a read lease on just such a file. `file` is open for reading.
#[cfg(target_os = "linux")]
pub fn is_open_for_writing(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    /// NFS, CIFS and SMB2, which refuse every lease that their server has not handed out.
    const REMOTE: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    // SAFETY: each of these commands takes an integer, and the descriptor is open.
    let control =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    // Breaking a lease sends a signal, and the usual one would end this process.
    if control(F_SETSIG, libc::SIGURG) != 0 {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
        && rustix::fs::fstatfs(file).is_ok_and(|disk| !REMOTE.contains(&(disk.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_: &File) -> bool {
    false
}
