//! Which program made a request, for the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use fusejail_policy::session::Actor;
use parking_lot::Mutex;

/// The longest that a name is believed. A young process is about to `exec`, and is believed less.
const TRUSTED: Duration = Duration::from_millis(20);
const REMEMBERED: usize = 1024;

/// Who the kernel says a request is from.
#[derive(Clone, Copy, Default)]
pub(crate) struct User {
    pub uid: u32,
    pub gid: u32,
}

impl User {
    pub fn of(request: &fuser::Request) -> Self {
        // They are missing only on mounts with mapped ids, which this filesystem does not accept.
        Self { uid: request.uid().unwrap_or(u32::MAX), gid: request.gid().unwrap_or(u32::MAX) }
    }
}

/// The process behind one request.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    pub pid: u32,
    pub user: User,
    pub program: Option<Arc<str>>,
    /// Whether the request can wait for the user.
    pub asks: bool,
}

impl Caller {
    pub fn actor(&self) -> Actor<'_> {
        Actor { program: self.program.as_deref(), package: None, asks: self.asks }
    }
}

struct Known {
    program: Option<Arc<str>>,
    since: Instant,
    until: Instant,
}

#[derive(Default)]
pub(crate) struct Callers(Mutex<HashMap<u32, Known>>);

impl Callers {
    pub fn identify(&self, pid: u32, user: User, asks: bool) -> Caller {
        // The kernel closes files and reads ahead in nobody's name.
        if pid == 0 {
            return Caller { pid, user, program: None, asks };
        }
        let now = Instant::now();
        let since = match self.0.lock().get(&pid) {
            Some(known) if now < known.until => {
                return Caller { pid, user, program: known.program.clone(), asks };
            }
            known => known.map_or(now, |known| known.since),
        };
        let program = program_of(pid);
        let until = now + TRUSTED.min((now - since) / 8);
        let mut all = self.0.lock();
        if all.len() == REMEMBERED {
            all.clear();
        }
        all.insert(pid, Known { program: program.clone(), since, until });
        Caller { pid, user, program, asks }
    }
}

fn program_of(pid: u32) -> Option<Arc<str>> {
    Some(fusejail_policy::text::encode(executable_of(pid)?.file_name()?).into())
}

#[cfg(not(target_os = "macos"))]
fn executable_of(pid: u32) -> Option<std::path::PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn executable_of(pid: u32) -> Option<std::path::PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the call writes at most the given number of bytes, which is the buffer's size.
    let length =
        unsafe { libc::proc_pidpath(pid as i32, path.as_mut_ptr().cast(), path.len() as u32) };
    Some(std::ffi::OsStr::from_bytes(path.get(..usize::try_from(length).ok()?)?).into())
}

/// Whether a signal is about to end the process, as opposed to one that it handles.
pub(crate) fn is_dying(pid: u32) -> bool {
    let Ok(status) = std::fs::read(format!("/proc/{pid}/status")) else { return true };
    String::from_utf8_lossy(&status).lines().any(|line| {
        let pending = line.strip_prefix("SigPnd:").or_else(|| line.strip_prefix("ShdPnd:"));
        let signals = pending.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        signals.is_some_and(|signals| signals & 1 << (libc::SIGKILL - 1) != 0)
    })
}
