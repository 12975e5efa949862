//! The init's way into its namespaces.

use std::ffi::OsString;
use std::fs;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;

use anyhow::{Context, Result, anyhow};
use fusejail_policy::text::printable;
use landlock::{AccessFs, PathBeneath, PathFd, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::thread::UnshareFlags;

use super::{Opening, mounts};
use crate::launch::init::Inside;
use crate::launch::seccomp::{Calls, UnixSockets};
use crate::launch::sockets::{self, Duties, Sockets};
use crate::launch::{Confinement, Link, Report, linux, notify, seccomp, sys};

/// Where the in-process APIs find the supervisor.
const CONTROL: &str = "/dev/fusejail";

/// # Safety
///
/// It forks, so the process must have one thread.
#[allow(unsafe_code)]
pub unsafe fn enter(link: &Link) -> Result<Inside> {
    let Opening { network, only_trying } = link.expect()?;
    make_namespaces(network)?;
    // Mounted before the fork, the filesystem learns the ids that its callers have outside.
    let mounted = (!only_trying).then(mounts::mount_view).transpose()?;
    let [near, broker] = Link::pair()?;
    process::chdir("/proc")?;
    // SAFETY: the caller vouches for it, and no thread has been started since.
    let first = unsafe { sys::fork_as_first() };
    if let Some(first) = first.context("cannot start the jail's first process")? {
        drop((mounted, broker));
        serve_sockets(near);
        while process::waitpid(Some(first), WaitOptions::empty())
            .is_err_and(|e| e == rustix::io::Errno::INTR)
        {}
        std::process::exit(0);
    }
    drop(near);
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    let proc = mounts::mount_proc().map_err(|cause| {
        anyhow!("a fresh /proc cannot be mounted, as in a container that masks its own ({cause})")
    })?;
    // Up to here, a failure leaves the supervisor free to try another launcher.
    link.send_with(&Report::Done, mounted.as_ref().map(|(_, device)| device.as_fd()).as_slice())?;
    let (view, device) = mounted.context("there is nothing to run")?;
    // Were it open here too, the jail would hang instead of failing when the supervisor dies.
    drop(device);

    let ((layout, terminal), supervisor) = link.expect_with::<(Confinement, Option<OsString>)>()?;
    mounts::make_root(view, proc, &layout, terminal.as_deref())?;
    process::chdir(&layout.cwd).with_context(|| {
        format!(
            "the current folder {} is denied or protected; start from another",
            printable(&layout.cwd)
        )
    })?;
    linux::drop_privileges().context("cannot drop privileges")?;
    restrict(layout.is_enforced).context("cannot apply Landlock")?;
    // Made after Landlock is applied, this counts as the command's own socket.
    let mut control = Some(UnixListener::bind(CONTROL)?);

    // Without a network of its own, the command shares the host's abstract sockets.
    let separates = layout.is_enforced && network && !linux::can_scope();
    let mut kept = if separates { UnixSockets::Separated } else { UnixSockets::All };
    let (duties, mut held) = (Duties { separates, ..Duties::of(&layout) }, Calls::default());
    duties.check()?;
    duties.pick_calls(&mut held);
    if !held.is_empty()
        && let Err(cause) = notify::hold(held, &broker, &duties, supervisor)
    {
        if duties.are_required() {
            return Err(cause);
        }
        (kept, control) = (UnixSockets::Pairs, None);
        link.send(&Report::Notice(seccomp::no_sockets_notice(cause)))?;
    }
    seccomp::ways_out(kept).refuse(libc::EACCES)?;
    if !network {
        sockets::refuse_other_networks(true)?;
    }
    link.send_with(&Report::Done, control.as_ref().map(AsFd::as_fd).as_slice())?;
    let mut variables = layout.variables;
    variables.push((fusejail_policy::control::VARIABLE.into(), CONTROL.into()));
    Ok(Inside { variables, end_all, holds_view: true })
}

/// The broker's part, if the init has one for it.
fn serve_sockets(init: Link) {
    let Ok(Some((duties, passed))) = init.receive() else { return };
    let mut passed = passed.into_iter();
    let Some(listener) = passed.next() else { return };
    notify::serve(listener, init, move || {
        let sockets = Sockets::new(duties, passed.next())?;
        Ok(move |call: &notify::Call| _ = sockets.answer(call))
    });
}

/// To the first process of a pid namespace, process -1 is every other one in it.
fn end_all() {
    if process::getpid() == Pid::INIT {
        let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
    }
}

fn make_namespaces(network: bool) -> Result<()> {
    let (uid, gid) = (process::geteuid().as_raw(), process::getegid().as_raw());
    let mut namespaces = UnshareFlags::NEWNS | UnshareFlags::NEWIPC;
    namespaces.set(UnshareFlags::NEWNET, !network);
    let forbidden = |cause: std::io::Error| anyhow!("user namespaces are not available ({cause})");
    match sys::unshare(namespaces | UnshareFlags::NEWUSER) {
        Ok(()) => fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{uid} {uid} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{gid} {gid} 1")))
            .map_err(forbidden)?,
        // Root in a container may be allowed the other namespaces alone.
        Err(errno) => sys::unshare(namespaces).map_err(|_| forbidden(errno.into()))?,
    }
    mounts::make_private().and_then(|()| mounts::try_changing_root()).map_err(forbidden)?;
    if !network {
        sockets::raise_loopback().context("cannot bring up the loopback interface")?;
    }
    Ok(())
}

/// Closes what the namespaces leave open: host sockets, and reopening an inherited file to write.
fn restrict(refuses_sockets: bool) -> Result<()> {
    // A Landlock that cannot allow renames between folders would refuse them all.
    if linux::supported(AccessFs::Refer).is_empty() {
        return Ok(());
    }
    let changes = linux::supported(AccessFs::Refer | AccessFs::WriteFile | AccessFs::Truncate);
    let mut ruleset = linux::exact_ruleset().handle_access(changes)?;
    if refuses_sockets && linux::can_refuse_named_sockets() {
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
    }
    if refuses_sockets && linux::can_scope() {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?;
    }
    let rules = ruleset.create()?.add_rule(PathBeneath::new(PathFd::new("/")?, changes))?;
    linux::allow_standard_streams(rules, changes)?.restrict_self()?;
    Ok(())
}
