//! System calls that seccomp holds up until the *broker* has answered them.
//!
//! The broker is the init's parent, and is not confined. Its working folder is the host's `/proc`,
//! which it so keeps even when the root folder changes under it.

mod caller;
mod sys;

use std::io::ErrorKind;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{self, Errno};
use serde::Serialize;

pub use caller::{Caller, Volume, can_read_callers, can_take_descriptors};

use super::Link;
use super::seccomp::Calls;

/// How many threads may wait at once, in the command's place. Past that, calls fail with EAGAIN.
const MAX_THREADS: usize = 2048;

pub enum Answer {
    /// The broker has done it in the caller's place, and it returns this.
    Done(i32),
    /// The kernel may do it. The caller can have changed its memory and descriptors by then, so
    /// this is sound only if those had no say, or if the kernel confines the call anyway.
    GoOn,
}

/// A call that waits for its answer.
#[derive(Clone)]
pub struct Call {
    pub number: i64,
    pub args: [u64; 6],
    pub caller: Caller,
    id: u64,
    listener: Arc<OwnedFd>,
}

impl Call {
    /// Fails unless the caller still waits, and so unless its process id still means it.
    pub fn is_current(&self) -> io::Result<()> {
        sys::is_waiting(&self.listener, self.id).then_some(()).ok_or(Errno::INTR)
    }

    /// Gives the caller a copy of `file`, under a new number or else in the place of `replaced`.
    pub fn give(&self, file: impl AsFd, replaced: Option<i32>, cloexec: bool) -> io::Result<i32> {
        sys::add_descriptor(&self.listener, self.id, file.as_fd(), replaced, cloexec)
    }

    pub fn reply(&self, answer: io::Result<Answer>) {
        sys::reply(&self.listener, self.id, answer);
    }

    /// For an answer that may take long, while other calls are answered.
    pub fn reply_later(&self, answer: impl FnOnce(&Self) -> io::Result<Answer> + Send + 'static) {
        let call = self.clone();
        spawn(move || call.reply(answer(&call))).unwrap_or_else(|errno| self.reply(Err(errno)));
    }
}

/// Runs `work` on a thread of its own, which has the privileges of this one.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    let leave = || _ = THREADS.fetch_sub(1, Ordering::Relaxed);
    let run = move || {
        work();
        leave();
    };
    let has_room = THREADS.fetch_add(1, Ordering::Relaxed) < MAX_THREADS;
    if has_room && thread::Builder::new().stack_size(256 << 10).spawn(run).is_ok() {
        return Ok(());
    }
    leave();
    Err(Errno::AGAIN)
}

/// In the init: has `calls` held from now on, and waits until the `broker`, which is sent
/// `message` and `passed`, is ready to answer them.
pub fn hold(
    calls: Calls,
    broker: &Link,
    message: &(impl Serialize + Sync),
    passed: Option<OwnedFd>,
) -> Result<()> {
    let filter = calls.compile(libc::SECCOMP_RET_USER_NOTIF)?;
    let (tell, told) = mpsc::channel::<OwnedFd>();
    thread::scope(|scope| {
        // The filter may hold `sendmsg`, but not in a thread that is older than it.
        let send = move || {
            let Ok(listener) = told.recv() else { return };
            let all: Vec<_> = [&listener].into_iter().chain(&passed).map(AsFd::as_fd).collect();
            broker.send_with(message, &all).unwrap_or_else(|_| broker.close());
        };
        thread::Builder::new().spawn_scoped(scope, send).context("cannot start a thread")?;
        let (listener, tell) = (sys::listen(&filter), tell);
        anyhow::Ok(tell.send(listener.context("cannot install a seccomp filter with a listener")?)?)
    })?;
    broker.expect::<Result<(), String>>()?.map_err(anyhow::Error::msg)
}

/// In the broker: answers on a thread that has first run `prepare`, and tells the `init` so.
pub fn serve<Handler: FnMut(&Call)>(
    listener: OwnedFd,
    init: Link,
    prepare: impl FnOnce() -> Result<Handler> + Send + 'static,
) {
    let init = Arc::new(init);
    let waiting = Arc::clone(&init);
    let started = thread::Builder::new().spawn(move || {
        let prepared = prepare().map_err(|error| format!("{error:#}"));
        let _ = waiting.send(&prepared.as_ref().map(drop));
        drop(waiting);
        prepared.map(|handler| receive(&Arc::new(listener), handler))
    });
    if let Err(error) = started {
        let _ = init.send(&Err::<(), _>(format!("cannot start a thread: {error}")));
    }
}

/// Once this returns, every held call fails.
fn receive(listener: &Arc<OwnedFd>, mut handle: impl FnMut(&Call)) {
    loop {
        match sys::receive(listener) {
            Ok(call) => handle(&Call {
                number: call.data.nr.into(),
                args: call.data.args,
                caller: Caller(call.pid),
                id: call.id,
                listener: Arc::clone(listener),
            }),
            // The caller was interrupted, or was the last one.
            Err(error) if error.kind() == ErrorKind::NotFound && has_callers(listener) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) => return,
        }
    }
}

fn has_callers(listener: &OwnedFd) -> bool {
    let mut watched = [PollFd::new(listener, PollFlags::empty())];
    let _ = poll(&mut watched, Some(&Timespec::default()));
    !watched[0].revents().contains(PollFlags::HUP)
}
