//! Starting a command confined.
//!
//! A launcher runs this program again as the *init*: a small process that confines itself, starts
//! the command, passes signals to it, and ends everything when the command or the supervisor ends.

mod choice;
mod environment;
mod init;
mod link;
#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(target_os = "linux")]
pub mod namespace;
#[cfg(target_os = "linux")]
mod notify;
pub mod sandbox;
#[cfg(target_os = "linux")]
pub mod seccomp;
#[cfg(target_os = "linux")]
pub mod sockets;
mod sys;

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
#[cfg(target_os = "linux")]
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::process::{Child, ExitCode};

use serde::{Deserialize, Serialize};

pub use choice::{NOT_STARTED, Starting, start};
pub use environment::Surroundings;
pub use link::{Link, Order, Report};
pub use sys::{inherit_only, stop_catching};

const TOO_FEW_PROCESSES: &str = "raise the limit on processes (ulimit -u), or end some";

/// Adds the fix to a failure that comes of a thread or a process not starting.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    // It may have come from the init, as text.
    let cause = std::io::Error::from_raw_os_error(libc::EAGAIN).to_string();
    match format!("{error:#}") {
        text if text.contains(&cause) => anyhow::anyhow!("{text}; {TOO_FEW_PROCESSES}"),
        _ => error,
    }
}

/// Where a launcher needs the view.
pub enum Mount {
    /// It is mounted already, as the command's root folder, and is to be served from `device`.
    #[cfg(target_os = "linux")]
    Root { device: OwnedFd, binds_toolchains: bool },
    /// It is to be mounted on this folder.
    Folder(PathBuf),
}

/// What the command gets besides the view and its [`Surroundings`].
#[derive(Default, Serialize, Deserialize)]
pub struct Confinement {
    /// The real files and folders that can be read and run, without the view.
    pub binds: Vec<OsString>,
    /// The working folder, by its real path.
    pub cwd: OsString,
    /// Variables that replace, or add to, those of the surroundings.
    pub variables: Vec<(OsString, OsString)>,
    /// Files and folders whose real paths are to lead into the view, where that is mounted in a folder.
    pub real_paths: Vec<OsString>,
    /// Whether the run protects the host, as all but an audit do.
    pub is_enforced: bool,
    /// Whether connections and lookups go to the supervisor.
    pub is_guarded: bool,
    /// A file of certificates, and the system's that it replaces where the launcher has mounts.
    pub trust: Option<(OsString, OsString)>,
    /// The ports on which a guarded command may listen to the local network.
    pub published: Vec<u16>,
    /// The Unix sockets of the host that the command may reach: a name, and the real path.
    pub sockets: Vec<(OsString, OsString)>,
    /// The link on which the supervisor takes the broker's requests about those three.
    #[serde(skip)]
    pub supervisor: Option<OwnedFd>,
    /// Set if the system's own files lack the user's account, or one of its groups.
    pub accounts: Option<Accounts>,
}

#[cfg(target_os = "linux")]
impl Confinement {
    fn passed(&self) -> Option<BorrowedFd<'_>> {
        self.supervisor.as_ref().map(AsFd::as_fd)
    }
}

/// What `/etc/passwd` and `/etc/group` should hold.
#[derive(Clone, Serialize, Deserialize)]
pub struct Accounts {
    pub passwd: String,
    pub group: String,
}

/// The init's process. Dropping this ends it, and with it all that it started.
pub struct Init {
    pub link: Link,
    process: Child,
    _lock: Option<File>,
}

impl Init {
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Once a sandboxed command has ended, has the mount point cut from each path in these text
    /// files. That goes through the view, as any change does. Gives those in which it worked.
    pub fn cut_mount_point(&self, files: Vec<PathBuf>) -> Vec<PathBuf> {
        let ask = || {
            self.link.await_step().ok()?;
            self.link.send(&files.iter().map(|file| file.as_os_str()).collect::<Vec<_>>()).ok()?;
            self.link.expect::<Vec<OsString>>().ok()
        };
        let mended = if files.is_empty() { None } else { ask() };
        mended.into_iter().flatten().map(Into::into).collect()
    }

    /// Once the command has ended, leaves the init to take the view apart after this process has
    /// exited, as the kernel drops each file that it knew. It also makes the last close of `slow`.
    #[cfg(target_os = "linux")]
    pub fn leave(mut self, slow: Option<BorrowedFd>) {
        let _ = self.link.send_with(&Order::Hold, slow.as_slice());
        // That is the process outside the jail, which only waits for the one inside.
        let _ = self.process.kill().and_then(|()| self.process.wait());
        std::mem::forget(self);
    }

    /// Keeps `lock` until the process has ended.
    fn holding(mut self, lock: File) -> Self {
        self._lock = Some(lock);
        self
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        self.link.close();
        let _ = self.process.wait();
    }
}

/// Lives this program's life as an init, if it was started as one. Otherwise, readies it to be a
/// supervisor.
///
/// # Safety
///
/// The process must have one thread, and nothing in it may own a descriptor yet.
#[allow(unsafe_code)]
pub unsafe fn begin() -> Option<ExitCode> {
    #[cfg(target_os = "linux")]
    if let Some(status) = fusejail_mount::run_if_replayer() {
        return Some(status);
    }
    let mut args = std::env::args_os().skip(1);
    let (role, number) = (args.next()?, args.next().and_then(|it| it.to_str()?.parse().ok()));
    // SAFETY: the caller vouches that no descriptor has an owner, and this is called once at most.
    let link = || Some(Link::from(unsafe { sys::inherit_only(number?) }.ok()?));
    match role.to_str()? {
        // SAFETY: the caller vouches for the one thread, and `keep` starts none before it enters.
        #[cfg(target_os = "linux")]
        namespace::ROLE => Some(init::keep(link()?, |link| unsafe { namespace::enter(link) })),
        // SAFETY: as above.
        sandbox::ROLE => Some(init::keep(link()?, |link| unsafe { sandbox::enter(link) })),
        #[cfg(target_os = "macos")]
        sandbox::macos::ROLE => sandbox::macos::keep(link()?),
        _ => {
            sys::survive_file_size_limit();
            // SAFETY: no other thread can be reading the environment.
            unsafe { std::env::set_var(HELPER_VARIABLE, fusejail_mount::fusermount()) };
            None
        }
    }
}

/// Without it, the FUSE library looks for its helper on `PATH`, which may lead into a project.
const HELPER_VARIABLE: &str = "FUSERMOUNT_PATH";
