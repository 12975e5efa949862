//! The memory, descriptors and paths of the thread that made a held call.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Mode, OFlags, StatxFlags};
use rustix::io::{Errno, Result};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Whether a process without privileges may read the memory of those that it started.
pub fn can_read_callers() -> bool {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    !matches!(scope.trim(), "2" | "3")
}

/// Whether the call behind [`Caller::take`] is there: Docker's seccomp profile refuses it.
pub fn can_take_descriptors() -> bool {
    let own = process::pidfd_open(process::getpid(), PidfdFlags::empty());
    own.and_then(|own| process::pidfd_getfd(own, i32::MAX, PidfdGetfdFlags::empty())).err()
        == Some(Errno::BADF)
}

/// A mounted filesystem, known by its device numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Volume(u32, u32);

impl Volume {
    pub fn at(path: &Path) -> Result<Self> {
        Self::of(fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
    }

    pub fn of(file: impl AsFd) -> Result<Self> {
        let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
        let found = fs::statx(file, "", flags, StatxFlags::empty())?;
        Ok(Self(found.stx_dev_major, found.stx_dev_minor))
    }
}

/// The id that the thread has on the host.
#[derive(Clone, Copy)]
pub struct Caller(pub u32);

impl Caller {
    /// A handle on what the caller means by `path`, in the folder that it has open as `folder`.
    pub fn open(self, folder: i32, path: Vec<u8>, flags: OFlags) -> Result<OwnedFd> {
        let (path, flags) = (self.as_meant(path), flags | OFlags::PATH | OFlags::CLOEXEC);
        match path.first() {
            Some(b'/') => fs::open(path, flags, Mode::empty()),
            _ => fs::openat(self.descriptor(folder)?, path, flags, Mode::empty()),
        }
    }

    /// The C library names an open file by its place in /proc/self, which here would be the broker.
    fn as_meant(self, path: Vec<u8>) -> Vec<u8> {
        let own = [("/proc/self/", ""), ("/proc/thread-self/", ""), ("/dev/fd/", "fd/")];
        let meant = own.into_iter().find_map(|(start, part)| {
            let rest = path.strip_prefix(start.as_bytes())?;
            Some([format!("/proc/{}/{part}", self.0).as_bytes(), rest].concat())
        });
        meant.unwrap_or(path)
    }

    /// A handle on the file that it has open under this number.
    pub fn descriptor(self, number: i32) -> Result<OwnedFd> {
        let name = if number == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{number}") };
        fs::open(format!("{}/{name}", self.0), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
            .map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// A copy of one of its descriptors, through which a socket can be used.
    pub fn take(self, number: u64) -> Result<OwnedFd> {
        let number = i32::try_from(number as u32).map_err(|_| Errno::BADF)?;
        let open =
            |id: u32| process::pidfd_open(Pid::from_raw(id as i32)?, PidfdFlags::empty()).ok();
        let process =
            open(self.0).or_else(|| open(self.status("Tgid:", 10)?)).ok_or(Errno::SRCH)?;
        process::pidfd_getfd(process, number, PidfdGetfdFlags::empty())
    }

    pub fn umask(self) -> Result<u32> {
        self.status("Umask:", 8).ok_or(Errno::SRCH)
    }

    fn status(self, field: &str, base: u32) -> Option<u32> {
        let status = std::fs::read(format!("{}/status", self.0)).ok()?;
        let status = String::from_utf8_lossy(&status);
        u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix(field))?.trim(), base)
            .ok()
    }

    pub fn cwd(self) -> Option<PathBuf> {
        std::fs::read_link(format!("{}/cwd", self.0)).ok()
    }

    /// Its memory, which stays its own even if its id is reused.
    pub fn memory(self, to_write: bool) -> Result<File> {
        let path = format!("{}/mem", self.0);
        File::options().read(true).write(to_write).open(path).map_err(|_| Errno::ACCESS)
    }

    pub fn bytes(self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory(false)?.read_exact_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        Ok(bytes)
    }

    pub fn array<const LENGTH: usize>(self, address: u64) -> Result<[u8; LENGTH]> {
        self.bytes(address, LENGTH)?.try_into().map_err(|_| Errno::FAULT)
    }

    pub fn text(self, address: u64) -> Result<CString> {
        let mut bytes = [0; PATH_MAX];
        let got = self.memory(false)?.read_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        let text = CStr::from_bytes_until_nul(&bytes[..got]);
        text.map(CStr::to_owned)
            .map_err(|_| if got == PATH_MAX { Errno::NAMETOOLONG } else { Errno::FAULT })
    }
}
