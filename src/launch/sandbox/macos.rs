//! The sandbox on macOS. The broker has `sandbox-exec` start the init under a Seatbelt profile.

use std::os::fd::OwnedFd;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rustix::io::{Errno, FdFlags};
use rustix::process::{self, Pid};

use super::seatbelt::Profile;
use super::{Plan, Started};
use crate::launch::init::Inside;
use crate::launch::sys::end_all;
use crate::launch::{Link, Report};

/// The role of the init, which is started anew because macOS applies a profile on `exec`.
pub const ROLE: &str = "--keep-seatbelt";
pub const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub(super) fn check() -> Result<()> {
    ensure!(Path::new(SANDBOX_EXEC).exists(), "{SANDBOX_EXEC} is missing");
    Ok(())
}

/// A profile names the sockets that can be reached.
pub(super) fn has_sockets() -> bool {
    true
}

pub(super) fn start_init(link: &Link, plan: Plan) -> Result<Started> {
    let program = std::env::current_exe()?.canonicalize()?;
    let (near, far) = UnixStream::pair()?;
    rustix::io::fcntl_setfd(&far, FdFlags::empty())?;
    let init = Command::new(SANDBOX_EXEC)
        .args(Profile::new(&plan, &program).arguments())
        .arg(&program)
        .args([ROLE, &far.as_raw_fd().to_string()])
        .current_dir("/")
        .spawn()
        .with_context(|| format!("cannot start {SANDBOX_EXEC}"))?;
    drop(far);
    Link::from(OwnedFd::from(near))
        .send_with(&plan, &[link.as_fd()])
        .context("sandbox-exec did not start the init")?;
    Ok(Started::Broker(Pid::from_child(&init)))
}

/// The init's life: the broker hands it the plan, and the link to the supervisor.
pub fn keep(broker: Link) -> Option<std::process::ExitCode> {
    let (plan, link): (Plan, _) = broker.expect_with().ok()?;
    drop(broker);
    Some(crate::launch::init::keep(link?.into(), |link| enter(link, plan)))
}

fn enter(link: &Link, plan: Plan) -> Result<Inside> {
    // `end_all` relies on this, and it shows that the profile is in force.
    let broker = process::getppid().context("the broker is gone")?;
    ensure!(
        broker != Pid::INIT && process::test_kill_process(broker) == Err(Errno::PERM),
        "the Seatbelt profile does not keep signals inside the sandbox"
    );
    let inside = plan.go_inside(end_all)?;
    link.send(&Report::Done)?;
    Ok(inside)
}
