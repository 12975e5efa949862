//! The sandbox on Linux. Landlock refuses the real paths, seccomp refuses what Landlock does not
//! cover, and the broker answers the calls that can be neither allowed nor refused outright.

mod attributes;
mod calls;
mod detour;
mod fence;
mod processes;

use anyhow::{Context, Result, ensure};
use landlock::AccessFs;
use rustix::process::{self, Pid};

pub use processes::end_descendants;

use self::detour::Detours;
use super::{Plan, Started};
use crate::launch::init::Inside;
use crate::launch::notify::{Answer, Call, Volume};
use crate::launch::seccomp::UnixSockets;
use crate::launch::sockets::{self, Duties, Sandbox, Sockets};
use crate::launch::{Link, Report, linux, notify, seccomp};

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
    unix_sockets().is_ok()
}

/// Which ones. It fails, with the cause, if only pairs.
pub fn unix_sockets() -> Result<UnixSockets> {
    if linux::can_refuse_named_sockets() {
        return Ok(UnixSockets::All);
    }
    sockets::can_act(true).map(|()| UnixSockets::Streams)
}

/// # Safety
///
/// It forks, so the process must have one thread.
#[allow(unsafe_code)]
pub(super) unsafe fn start_init(link: &Link, plan: Plan) -> Result<Started> {
    let [near, far] = Link::pair()?;
    process::chdir("/proc")?;
    process::set_child_subreaper(Some(process::getpid()))?;
    // SAFETY: the caller vouches for it.
    let Some(init) = unsafe { crate::launch::sys::fork() }.context("cannot start the init")? else {
        drop(near);
        return Ok(Started::Init(confine(link, &far, plan)));
    };
    drop(far);
    // The init waits for the word, and reports the failure if there is none.
    if let Ok(Some((duties, mut listener))) = near.receive()
        && let Some(listener) = listener.pop()
    {
        notify::serve(listener, near, move || {
            // It acts for the command, so it has no more privileges than that has.
            linux::drop_privileges()?;
            let view = Volume::at(plan.top.as_ref()).context("the mount is gone")?;
            let (top, folders) = (plan.top.into(), plan.confinement.real_paths);
            let detours = Detours { top, view, folders };
            process::umask(rustix::fs::Mode::empty());
            let sockets = Sockets::new(duties, plan.confinement.supervisor)?;
            Ok(move |call: &Call| {
                if !sockets.answer(call) {
                    answer(call, &detours, init);
                }
            })
        });
    }
    Ok(Started::Broker(init))
}

fn answer(call: &Call, detours: &Detours, init: Pid) {
    match detours.read(call) {
        Some(Some(request)) => return call.reply_later(move |call| request.carry_out(call)),
        Some(None) => return call.reply(Ok(Answer::GoOn)),
        None => {}
    }
    call.reply(match attributes::Request::read(call, detours) {
        Some(request) => (call.is_current().and(request))
            .and_then(|request| request.carry_out(detours.view))
            .map(|()| Answer::Done(0)),
        None => processes::judge(call, init).map(|()| Answer::GoOn),
    });
}

fn confine(link: &Link, broker: &Link, mut plan: Plan) -> Result<Inside> {
    plan.confinement.supervisor = None;
    let kept = unix_sockets().or_else(|cause| {
        link.send(&Report::Notice(seccomp::no_sockets_notice(cause))).map(|()| UnixSockets::Pairs)
    })?;
    let sandbox = Sandbox {
        top: plan.top.clone(),
        control: plan.control.clone(),
        is_boundary: plan.confinement.is_guarded || kept == UnixSockets::Streams,
        accounts: plan.confinement.accounts.take(),
    };
    let duties = Duties { sandbox: Some(sandbox), ..Duties::of(&plan.confinement) };
    duties.check()?;
    // glibc sets options that a stand-in for a UDP socket lacks, so it has to resolve over TCP.
    let options = plan.confinement.variables.iter_mut().filter(|(name, _)| name == "RES_OPTIONS");
    options.filter(|_| duties.guards).for_each(|(_, value)| value.push(" use-vc"));
    process::set_child_subreaper(Some(process::getpid()))?;
    linux::drop_privileges().context("cannot drop privileges")?;
    fence::raise(&plan).context("cannot apply Landlock")?;
    calls::filter(broker, &duties, kept, !plan.confinement.real_paths.is_empty())?;
    if !plan.network {
        sockets::refuse_other_networks(duties.guards)?;
    }

    if !notify::can_read_callers() {
        let notice = "kernel.yama.ptrace_scope is above 1, so the command cannot change the mode or times of any file";
        link.send(&Report::Notice(notice.into()))?;
    }
    let inside = plan.go_inside(processes::kill_children)?;
    link.send(&Report::Done)?;
    Ok(inside)
}
