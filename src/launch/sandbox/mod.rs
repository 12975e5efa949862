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
#[cfg(any(target_os = "macos", test))]
mod seatbelt;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fusejail_policy::text::printable;
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

pub use place::places;

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(target_os = "macos")]
use self::macos as system;
use self::place::Place;
use super::choice::{Confined, Starting};
use super::init::Inside;
use super::{Confinement, Link, Mount, Report};

pub const ROLE: &str = "--keep-sandbox";

/// What the command may touch, and where it starts.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// Where the view is mounted.
    top: OsString,
    confinement: Confinement,
    /// The supervisor's socket.
    control: Option<OsString>,
    terminal: Option<OsString>,
    network: bool,
    /// The limit on descriptors.
    descriptors: Option<u64>,
}

pub(super) fn launch<View>(
    starting: &Starting,
    project: &Path,
    serve: impl FnOnce(Mount) -> Result<(View, Confinement)>,
    has_ended: fn(&View) -> bool,
) -> Result<Confined<View>> {
    system::check()?;
    let surroundings = starting.surroundings;
    let (place, lock) = Place::create(project)?;
    let init = surroundings.start_init(ROLE).inspect_err(|_| place.clear())?.holding(lock);
    init.link.send(&place)?;
    let (view, mut confinement) = serve(Mount::Folder(place.top()))?;
    if !confinement.is_enforced {
        crate::say(
            "fusejail: under the sandbox launcher, real absolute paths are refused even with --audit, and not logged",
        );
    }
    // A socket's path has room for about a hundred bytes. Past that the run goes without.
    let control = system::has_sockets().then(|| UnixListener::bind(place.control()).ok()).flatten();
    if control.is_some() {
        let name = fusejail_policy::control::VARIABLE;
        confinement.variables.push((name.into(), place.control().into()));
    }
    let supervisor = confinement.supervisor.take();
    let plan = Plan {
        top: place.top().into(),
        confinement,
        control: control.as_ref().map(|_| place.control().into()),
        terminal: surroundings.terminal_name(),
        network: surroundings.network,
        descriptors: starting.descriptors,
    };
    init.link.send_with(&plan, supervisor.as_ref().map(AsFd::as_fd).as_slice())?;
    init.link.await_step_unless(|| has_ended(&view))?;
    Ok((init, view, control))
}

/// The broker's life. It returns in the init once that is confined, or with a failure.
///
/// # Safety
///
/// It forks, so the process must have one thread.
#[allow(unsafe_code)]
pub unsafe fn enter(link: &Link) -> Result<Inside> {
    let place: Place = link.expect()?;
    let plan = link.expect_with().map(|(mut plan, supervisor): (Plan, _)| {
        plan.confinement.supervisor = supervisor;
        plan
    });
    #[cfg(target_os = "linux")]
    // SAFETY: the caller vouches for it, and no thread has been started since.
    let started = plan.and_then(|plan| unsafe { linux::start_init(link, plan) });
    #[cfg(target_os = "macos")]
    let started = plan.and_then(|plan| macos::start_init(link, plan));
    let ended_well = match started.inspect_err(|_| place.clear())? {
        Started::Broker(init) => outlive(init),
        #[cfg(target_os = "linux")]
        Started::Init(inside) => return inside,
    };
    #[cfg(target_os = "linux")]
    linux::end_descendants();
    if ended_well {
        let _ = cut_mount_point(link, &place.top());
    }
    place.clear();
    std::process::exit(0)
}

/// The broker's side of [`super::Init::cut_mount_point`]. Nothing of the command's is running now.
fn cut_mount_point(link: &Link, top: &Path) -> Result<()> {
    link.send(&Report::Done)?;
    let mut files: Vec<OsString> = link.expect()?;
    let prefix = top.to_str().context("the mount point is no text")?;
    let mend = |file: &OsString| {
        let open = |flags| {
            let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            rustix::fs::open(within(top, file.as_ref()), flags, Mode::empty()).map(File::from)
        };
        let old = open(OFlags::RDONLY)?;
        let (modified, text) = (old.metadata()?.modified()?, io::read_to_string(&old)?);
        let text = text.replace(&format!("{prefix}/"), "/").replace(prefix, "/");
        let new = open(OFlags::WRONLY | OFlags::TRUNC)?;
        new.write_all_at(text.as_bytes(), 0).and_then(|()| new.set_modified(modified))
    };
    files.retain(|file| mend(file).is_ok());
    Ok(link.send(&files)?)
}

/// Which of the two processes this one is.
enum Started {
    Broker(Pid),
    #[cfg(target_os = "linux")]
    Init(Result<Inside>),
}

/// Waits for the init's end, and says whether it has told the supervisor how the run ended.
/// One that has been stopped could end nothing, so it is killed.
fn outlive(init: Pid) -> bool {
    loop {
        match retry_on_intr(|| process::waitpid(Some(init), WaitOptions::UNTRACED)) {
            Ok(Some((_, status))) if status.stopped() => {
                _ = process::kill_process(init, Signal::KILL)
            }
            ended => {
                return ended.is_ok_and(|it| it.is_some_and(|it| it.1.exit_status() == Some(0)));
            }
        }
    }
}

impl Plan {
    /// The init's last step: into the working folder, as the view has it.
    fn go_inside(self, end_all: fn()) -> Result<Inside> {
        let Confinement { cwd, variables, .. } = self.confinement;
        process::chdir(within(self.top.as_ref(), cwd.as_ref())).with_context(|| {
            let cwd = printable(&cwd);
            format!("the current folder {cwd} is denied or protected; start from another")
        })?;
        let limit = Rlimit { current: self.descriptors, ..process::getrlimit(Resource::Nofile) };
        process::setrlimit(Resource::Nofile, limit)?;
        Ok(Inside { variables, end_all, holds_view: false })
    }
}

/// Where the view that is mounted at `top` has the absolute `path`, spelled as it is.
pub fn within(top: &Path, path: &Path) -> PathBuf {
    [top.as_os_str(), path.as_os_str()].into_iter().collect::<OsString>().into()
}
