//! The broker's answers to the command's calls on sockets.
//!
//! Under the namespace launcher the kernel is the boundary: the command's sockets belong to a
//! network that leads nowhere, so a call that changes after it was read gains nothing. Under the
//! sandbox launcher they are the host's, so the broker makes each `connect` and `listen` itself,
//! on its own copy of the socket and of the address.

mod address;
mod datagram;
mod filter;
mod listeners;
mod nscd;
mod stand_in;
mod stream;
mod supervisor;
mod sys;
mod unix;

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use rustix::io::Result;
use rustix::process::{self, Resource, Rlimit};
use serde::{Deserialize, Serialize};

pub use filter::refuse_other_networks;
pub use supervisor::{Reply, Request};
pub use sys::raise_loopback;

use self::address::Address;
use self::supervisor::Supervisor;
use super::notify::{self, Answer, Call, Volume};
use super::sys::errno_of;
use super::{Accounts, Confinement, Link};

/// What the broker has to do for a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Duties {
    /// Hand connections and lookups to the supervisor, and keep listeners to the host's loopback.
    pub guards: bool,
    /// The ports whose listeners are open to the local network too.
    pub published: Vec<u16>,
    /// The paths by which the command may name a socket of the host's, each with the real one.
    pub named: Vec<(OsString, OsString)>,
    /// Make Unix sockets in an empty network, where the host's abstract names do not exist.
    pub separates: bool,
    /// Set under the sandbox launcher.
    pub sandbox: Option<Sandbox>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sandbox {
    /// Where the view is mounted.
    pub top: OsString,
    /// The supervisor's socket.
    pub control: Option<OsString>,
    /// Whether nothing but the broker keeps a `connect` from the host's sockets.
    pub is_boundary: bool,
    /// To be served as the name service cache would.
    pub accounts: Option<Accounts>,
}

impl Duties {
    /// Those that the user has asked for.
    pub fn of(confinement: &Confinement) -> Self {
        let (published, named) = (confinement.published.clone(), confinement.sockets.clone());
        Self { guards: confinement.is_guarded, published, named, ..Self::default() }
    }

    /// Whether the run may not go on without them.
    pub fn are_required(&self) -> bool {
        self.guards || !self.named.is_empty()
    }

    /// Fails, with the cause, if this machine keeps the broker from doing them.
    pub fn check(&self) -> anyhow::Result<()> {
        if self.are_required() {
            let what = if self.guards { "the guarded network" } else { "--socket" };
            can_act(self.sandbox.is_some())
                .with_context(|| format!("{what} cannot be enforced"))?;
        }
        Ok(())
    }

    fn is_boundary(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.is_boundary)
    }
}

/// Fails unless a broker can act on the command's sockets.
pub fn can_act(is_sandbox: bool) -> anyhow::Result<()> {
    ensure!(
        notify::can_take_descriptors(),
        "the system call pidfd_getfd is refused (start a container with --cap-add SYS_PTRACE)"
    );
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    ensure!(
        if is_sandbox { notify::can_read_callers() } else { scope.trim() != "3" },
        "kernel.yama.ptrace_scope is {} (set it to 1)",
        scope.trim()
    );
    Ok(())
}

pub struct Sockets {
    duties: Duties,
    supervisor: Supervisor,
    /// The view's volume, under the sandbox launcher.
    view: Option<Volume>,
    listeners: listeners::Listeners,
    relay: stream::Relay,
    resolvers: datagram::Resolvers,
    stand_ins: stand_in::StandIns,
    /// Whether the thread that answers has moved to an empty network.
    separated: OnceLock<bool>,
}

impl Sockets {
    pub fn new(duties: Duties, supervisor: Option<OwnedFd>) -> anyhow::Result<Arc<Self>> {
        if duties.guards && duties.sandbox.is_none() {
            // A kernel may have IPv6 switched off.
            let [v4, _] = address::OWN.map(sys::add_address);
            v4.context("cannot give the jail's network an address")?;
        }
        let maximum = process::getrlimit(Resource::Nofile).maximum;
        let _ = process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let view = duties.sandbox.as_ref().map(|sandbox| Volume::at(sandbox.top.as_ref()));
        Ok(Arc::new(Self {
            view: view.transpose().context("the mount is gone")?,
            duties,
            supervisor: Supervisor::new(supervisor.map(Link::from)),
            listeners: listeners::Listeners::new()?,
            relay: Default::default(),
            resolvers: Default::default(),
            stand_ins: Default::default(),
            separated: OnceLock::new(),
        }))
    }

    /// Answers `call`, now or later. Gives `false` if it is no call on a socket.
    pub fn answer(self: &Arc<Self>, call: &Call) -> bool {
        let answer = match call.number {
            libc::SYS_socket if self.duties.separates => self.make(call),
            libc::SYS_socketpair => self.make_pair(call),
            libc::SYS_socket => self.make_stand_in(call),
            libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => self.send(call),
            libc::SYS_bind if self.duties.sandbox.is_none() => self.bind(call),
            libc::SYS_bind | libc::SYS_getsockname | libc::SYS_recvfrom | libc::SYS_recvmsg => {
                self.act_as_udp(call)
            }
            libc::SYS_listen => self.listen(call),
            libc::SYS_connect => {
                // It may wait for the user, or for a server.
                let sockets = Arc::clone(self);
                call.reply_later(move |call| sockets.connect(call));
                return true;
            }
            _ => return false,
        };
        call.reply(answer);
        true
    }

    fn connect(self: &Arc<Self>, call: &Call) -> Result<Answer> {
        let address = match Address::read(call.caller, call.args[1], call.args[2]) {
            Err(_) if !self.duties.is_boundary() => return Ok(Answer::GoOn),
            read => read?,
        };
        match (address.internet(), address.unix()) {
            (Some(to), _) if self.duties.guards => self.connect_guarded(call, to),
            (_, Some(name)) => self.connect_unix(call, name, &address),
            _ => self.connect_as_asked(call, &address),
        }
    }

    /// Lets a `connect` take its course, to the address that was judged.
    fn connect_as_asked(&self, call: &Call, address: &Address) -> Result<Answer> {
        if !self.duties.is_boundary() {
            return Ok(Answer::GoOn);
        }
        let socket = socket_of(call)?;
        self.listeners.forget(&socket)?;
        sys::connect(&socket, address.bytes()).map(|()| Answer::Done(0))
    }

    /// Runs `work` on a thread of its own.
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) -> Result<()> {
        let sockets = Arc::clone(self);
        notify::spawn(move || work(&sockets))
    }
}

/// A copy of the socket in the call's first argument.
fn socket_of(call: &Call) -> Result<OwnedFd> {
    let socket = call.caller.take(call.args[0])?;
    call.is_current().map(|()| socket)
}

fn inode(socket: &OwnedFd) -> Result<u64> {
    Ok(rustix::fs::fstat(socket)?.st_ino)
}
