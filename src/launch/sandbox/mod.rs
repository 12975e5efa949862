//! The sandbox launcher: the view is mounted in a private folder, and the kernel refuses the real
//! paths, by Landlock and seccomp on Linux and by Seatbelt on macOS.
//!
//! The process that the supervisor starts stays unconfined, as the *broker*. It starts the init,
//! and clears up after it even if the supervisor has been killed.

#[cfg(target_os = "linux")]
pub mod linux;
#[cfg(target_os = "macos")]
pub mod macos;
mod place;
mod reach;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod translate;

use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fusejail_mount::{Filesystem, MountOptions};
use fusejail_policy::audit::{Op, Outcome};
use fusejail_policy::session::Actor;
use fusejail_policy::text::printable;
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

pub use place::places;

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "macos")]
use self::macos as system;
use self::place::Place;
use self::reach::Reach;
use self::translate::Translator;
use super::init::Inside;
use super::{Launched, Link, Surroundings};
use crate::jail::Jail;

pub const ROLE: &str = "--keep-sandbox";

/// What the command may touch, and where it starts.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// Where the view is mounted.
    top: OsString,
    /// The real files and folders that can be read and run.
    readable: Vec<OsString>,
    /// The supervisor's socket.
    control: Option<OsString>,
    terminal: Option<OsString>,
    network: bool,
    /// The working folder, by its real path.
    cwd: OsString,
    variables: Vec<(OsString, OsString)>,
}

pub fn launch(
    surroundings: &Surroundings,
    jail: &Jail,
    filesystem: Filesystem,
    command: &[OsString],
) -> Result<Launched> {
    system::check()?;
    if jail.session.policy().setup().audit_only {
        crate::say(
            "fusejail: under the sandbox launcher, real absolute paths are refused even with --audit, and not logged",
        );
    }
    let (place, lock) = Place::create()?;
    let init = surroundings.start_init(ROLE).inspect_err(|_| place.clear())?.holding(lock);
    init.link.send(&place)?;
    let top = place.top();
    let served = filesystem
        .mount_at(&top, MountOptions { allow_other: false, special_files: false })
        .context("cannot mount a filesystem from the FUSE device")?;

    let policy = jail.session.policy();
    let reach = served.fact_source().with(|facts| Reach::of(&policy, facts));
    for folder in &reach.toolchains {
        jail.session.record(Op::Bind, folder, Outcome::Allowed, "toolchain", Actor::default())?;
    }
    let translator = Translator::new(&top, policy.setup(), &reach);
    // A socket's path has room for about a hundred bytes. Past that the run goes without.
    let control = system::has_sockets().then(|| UnixListener::bind(place.control()).ok()).flatten();
    let mut variables = translator.variables(&surroundings.variables, &jail.cwd);
    if control.is_some() {
        variables.push((fusejail_policy::control::VARIABLE.into(), place.control().into()));
    }
    init.link.send(&Plan {
        top: top.clone().into(),
        readable: reach.all().map(Into::into).collect(),
        control: control.as_ref().map(|_| place.control().into()),
        terminal: surroundings.terminal_name(),
        network: surroundings.network,
        cwd: jail.cwd.clone().into(),
        variables,
    })?;
    init.link.await_step()?;
    let command = command.iter().map(|word| translator.argument(word)).collect();
    Ok(Launched { init, served, control, bound: Vec::new(), command })
}

/// The broker's life. It returns in the init once that is confined, or with a failure.
pub fn enter(link: &Link) -> Result<Inside> {
    let place: Place = link.expect()?;
    let started = link.expect().and_then(|plan| system::start_init(link, plan));
    match started.inspect_err(|_| place.clear())? {
        Started::Broker(init) => outlive(init),
        #[cfg(target_os = "linux")]
        Started::Init(inside) => return inside,
    }
    #[cfg(target_os = "linux")]
    linux::end_descendants();
    place.clear();
    std::process::exit(0)
}

/// Which of the two processes this one is.
enum Started {
    Broker(Pid),
    #[cfg(target_os = "linux")]
    Init(Result<Inside>),
}

/// Waits for the init's end. One that has been stopped could end nothing, so it is killed.
fn outlive(init: Pid) {
    while let Ok(Some((_, status))) =
        retry_on_intr(|| process::waitpid(Some(init), WaitOptions::UNTRACED))
        && status.stopped()
    {
        let _ = process::kill_process(init, Signal::KILL);
    }
}

impl Plan {
    /// The init's last step: into the working folder, as the view has it.
    fn go_inside(self, end_all: fn()) -> Result<Inside> {
        process::chdir(within(self.top.as_ref(), self.cwd.as_ref())).with_context(|| {
            let cwd = printable(&self.cwd);
            format!("the current folder {cwd} is denied or protected; start from another")
        })?;
        Ok(Inside { variables: self.variables, end_all })
    }
}

/// Where the view that is mounted at `top` has the absolute `path`, spelled as it is.
fn within(top: &Path, path: &Path) -> PathBuf {
    [top.as_os_str(), path.as_os_str()].into_iter().collect::<OsString>().into()
}
