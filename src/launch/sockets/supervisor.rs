//! What the broker asks of the supervisor, which has the rules, the log and the host's network.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use parking_lot::Mutex;
use rustix::io::{Errno, Result};
use serde::{Deserialize, Serialize};

use super::errno_of;
use crate::launch::Link;

/// A *question* comes with a link of its own, on which one [`Reply`] is sent.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// A question: may this process connect?
    Connect { to: SocketAddr, pid: u32 },
    /// With the other end of a connection that the command meant for this address.
    Serve(SocketAddr),
    /// With a UDP socket on which lookups arrive.
    Resolve,
    /// A question: a lookup, to which the reply is the answer.
    Lookup(Vec<u8>),
    /// A question: a datagram, or only a `connect` for one, is refused, and has to be logged.
    Datagram { to: SocketAddr, pid: u32, only_connects: bool },
    /// A question: is this address free on the host?
    Bind(SocketAddr),
    /// A question, to which the reply comes with a listener on this address of the host.
    Publish(SocketAddr),
    /// A question: a listener is about to be reachable here, and has to be logged.
    Listen { on: SocketAddr, pid: u32 },
    /// With two connections, to be joined.
    Join,
    /// A question, to which the reply comes with a handle on this socket of the host's.
    Socket { path: OsString, pid: u32 },
}

/// What was asked for, or an errno.
pub type Reply = std::result::Result<Vec<u8>, i32>;

pub(super) struct Supervisor(Option<Mutex<Link>>);

impl Supervisor {
    pub fn new(link: Option<Link>) -> Self {
        Self(link.map(Mutex::new))
    }

    pub fn tell(&self, request: &Request, passed: &[BorrowedFd]) -> Result<()> {
        self.0.as_ref().ok_or(Errno::ACCESS)?.lock().send_with(request, passed).map_err(errno_of)
    }

    pub fn ask(&self, question: &Request) -> Result<(Vec<u8>, Option<OwnedFd>)> {
        let [near, far] = Link::pair().map_err(errno_of)?;
        self.tell(question, &[far.as_fd()])?;
        drop(far);
        let (reply, mut passed) =
            near.receive::<Reply>().map_err(errno_of)?.ok_or(Errno::ACCESS)?;
        Ok((reply.map_err(Errno::from_raw_os_error)?, passed.pop()))
    }
}
