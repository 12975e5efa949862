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
pub mod sandbox;
#[cfg(target_os = "linux")]
pub mod seccomp;
mod sys;

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Child, ExitCode};

use fusejail_mount::Served;

pub use choice::{Launcher, NOT_STARTED, start};
pub use environment::Surroundings;
pub use link::{Link, Order, Report};
pub use sys::{inherit_only, stop_catching, survive_file_size_limit};

/// A command that is confined and waits for [`Order::Start`].
pub struct Launched {
    pub init: Init,
    pub served: Served,
    /// Where the in-process APIs reach the supervisor.
    pub control: Option<UnixListener>,
    /// Folders that are bound read-only, and so not served by the filesystem.
    pub bound: Vec<PathBuf>,
    /// The command, with its paths as it must name them.
    pub command: Vec<OsString>,
}

/// The init's process. Dropping this ends it, and with it all that it started.
pub struct Init {
    pub link: Link,
    process: Child,
    _lock: Option<File>,
}

impl Init {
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

/// This program as an init, if that is what it was started as.
pub fn run_if_init() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let role = args.next()?;
    let mut link =
        || Some(Link::from(sys::inherit_only(args.next()?.to_str()?.parse().ok()?).ok()?));
    match role.to_str()? {
        #[cfg(target_os = "linux")]
        namespace::ROLE => Some(init::keep(link()?, namespace::enter)),
        sandbox::ROLE => Some(init::keep(link()?, sandbox::enter)),
        #[cfg(target_os = "macos")]
        sandbox::macos::ROLE => sandbox::macos::keep(link()?),
        _ => None,
    }
}
