//! The sandbox on Linux. Landlock refuses the real paths, seccomp refuses what Landlock does not
//! cover, and the broker answers the calls that can be neither allowed nor refused outright.

mod attributes;
mod calls;
mod fence;
mod listener;
mod processes;
mod sys;

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, ensure};
use landlock::AccessFs;
use rustix::process;

pub use processes::end_descendants;

use super::{Plan, Started};
use crate::launch::init::Inside;
use crate::launch::{Link, Report, linux, seccomp};

/// Fails if the kernel is too old. Without the right to allow it, no file could change folders.
pub(super) fn check() -> Result<()> {
    ensure!(
        !linux::supported(AccessFs::Refer).is_empty(),
        "this kernel has no Landlock of level 2 (Linux 5.19) or later"
    );
    Ok(())
}

/// Whether the command can be left Unix sockets without reaching those of the host.
pub(super) fn has_sockets() -> bool {
    linux::can_refuse_named_sockets()
}

/// # Safety
///
/// It forks, so the process must have one thread.
#[allow(unsafe_code)]
pub(super) unsafe fn start_init(link: &Link, plan: Plan) -> Result<Started> {
    let (near, far) = UnixStream::pair()?;
    let [near, far] = [near, far].map(|end| Link::from(OwnedFd::from(end)));
    process::set_child_subreaper(Some(process::getpid()))?;
    // SAFETY: the caller vouches for it.
    let Some(init) = unsafe { crate::launch::sys::fork() }.context("cannot start the init")? else {
        drop(near);
        return Ok(Started::Init(confine(link, &far, plan)));
    };
    drop(far);
    // The init waits for the word, and reports the failure if there is none.
    if let Ok(Some(((), Some(listener)))) = near.receive() {
        let _ = near.send(
            &listener::start(listener, plan.top.as_ref(), init).map_err(|e| format!("{e:#}")),
        );
    }
    Ok(Started::Broker(init))
}

fn confine(link: &Link, broker: &Link, plan: Plan) -> Result<Inside> {
    process::set_child_subreaper(Some(process::getpid()))?;
    linux::drop_privileges().context("cannot drop privileges")?;
    fence::raise(&plan).context("cannot apply Landlock")?;
    let listener = calls::filter(plan.network)?;
    broker.send_with(&(), Some(listener.as_fd()))?;
    drop(listener);
    broker.expect::<Result<(), String>>()?.map_err(anyhow::Error::msg)?;

    if !has_sockets() {
        link.send(&Report::Notice(seccomp::no_sockets_notice("7.1")))?;
    }
    if !listener::can_read_callers() {
        let notice = "kernel.yama.ptrace_scope is above 1, so the command cannot change the mode or times of any file";
        link.send(&Report::Notice(notice.into()))?;
    }
    let inside = plan.go_inside(processes::kill_children)?;
    link.send(&Report::Done)?;
    Ok(inside)
}
