//! The broker's thread that answers the calls which seccomp holds up.

use std::fs;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::attributes::{self, Volume};
use super::processes;
use super::sys::{self, Answer};
use crate::launch::linux;

/// Answers for `init` and all that it starts, with no more privileges than they have.
pub fn start(listener: OwnedFd, top: &Path, init: Pid) -> Result<()> {
    let view = Volume::at(top).context("the mount is gone")?;
    let (tell, told) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let dropped = linux::drop_privileges();
        let is_ready = dropped.is_ok();
        if tell.send(dropped).is_ok() && is_ready {
            serve(&listener, view, init);
        }
    })?;
    told.recv()?
}

/// Whether a process may read the memory of those that it started, as Yama can forbid.
pub fn can_read_callers() -> bool {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    !matches!(scope.trim(), "2" | "3")
}

/// Once this returns, every such call fails.
fn serve(listener: &OwnedFd, view: Volume, init: Pid) {
    loop {
        let call = match sys::receive(listener) {
            Ok(call) => call,
            // The caller was interrupted, or was the last one.
            Err(error) if error.kind() == ErrorKind::NotFound && has_callers(listener) => continue,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(_) => return,
        };
        let answer = match attributes::Request::read(&call) {
            Some(_) if !sys::is_waiting(listener, call.id) => continue,
            Some(request) => request.and_then(|it| it.carry_out(view)).map(|()| Answer::Done),
            None => processes::judge(&call, init).map(|()| Answer::GoOn),
        };
        sys::reply(listener, call.id, answer);
    }
}

fn has_callers(listener: &OwnedFd) -> bool {
    let mut watched = [PollFd::new(listener, PollFlags::empty())];
    let _ = poll(&mut watched, Some(&Timespec::default()));
    !watched[0].revents().contains(PollFlags::HUP)
}
