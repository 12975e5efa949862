//! UDP on the guarded network: lookups are answered, and nothing else leaves.
//!
//! These calls are held to log them and to give a clear error. A datagram that gets past them has
//! nowhere to go: a network namespace has no way out, and under the sandbox launcher the command
//! gets no UDP socket, only a *stand-in*, which is one end of a pair that the broker made.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{self, Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use super::address::{self, Address};
use super::{Request, Sockets, errno_of, socket_of, sys, unix};
use crate::launch::notify::{Answer, Call};

const DNS: u16 = 53;
/// How many name servers a run may turn to.
const MAX_RESOLVERS: usize = 32;

/// The addresses in the jail's network at which lookups are answered.
pub type Resolvers = Mutex<HashSet<IpAddr>>;

impl Sockets {
    pub(super) fn make_stand_in(self: &Arc<Self>, call: &Call) -> Result<Answer> {
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (near, far) = net::socketpair(family, kind, SocketFlags::CLOEXEC, None)?;
        self.spawn(move |sockets| {
            let mut query = [0; 1500];
            while let Ok(length @ 1..) = io::read(&near, &mut query) {
                let question = Request::Lookup(query[..length].into());
                if let Ok((answer, _)) = sockets.supervisor.ask(&question) {
                    let _ = net::send(&near, &answer, net::SendFlags::NOSIGNAL);
                }
            }
        })?;
        unix::give(call, &far).map(Answer::Done)
    }

    pub(super) fn connect_datagram(&self, call: &Call, to: SocketAddr) -> Result<Answer> {
        self.judge_datagram(call, to)?;
        Ok(if self.duties.sandbox.is_some() { Answer::Done(0) } else { Answer::GoOn })
    }

    pub(super) fn send(&self, call: &Call) -> Result<Answer> {
        let to = target(call).ok().and_then(|address| address.internet());
        let kind = || socket_of(call).and_then(sockopt::socket_type);
        if let Some(to) = to.filter(|_| kind().is_ok_and(|kind| kind != SocketType::STREAM)) {
            self.judge_datagram(call, address::destination(to))?;
        }
        Ok(Answer::GoOn)
    }

    fn judge_datagram(&self, call: &Call, to: SocketAddr) -> Result<()> {
        let is_sandbox = self.duties.sandbox.is_some();
        match to.port() {
            DNS if is_sandbox => Ok(()),
            DNS => self.resolve_at(to),
            _ if !is_sandbox && address::is_own(to.ip()) => Ok(()),
            _ => {
                let only_connects = call.number == libc::SYS_connect;
                self.supervisor.ask(&Request::Datagram {
                    to,
                    pid: call.caller.0,
                    only_connects,
                })?;
                Err(Errno::ACCESS)
            }
        }
    }

    /// Has the supervisor answer at the address of whichever name server the command turns to.
    fn resolve_at(&self, server: SocketAddr) -> Result<()> {
        let mut resolvers = self.resolvers.lock();
        if !resolvers.contains(&server.ip()) {
            if resolvers.len() == MAX_RESOLVERS {
                return Err(Errno::NETUNREACH);
            }
            if !address::is_own(server.ip()) {
                sys::add_address(server.ip())?;
            }
            let socket = UdpSocket::bind(server).map_err(errno_of)?;
            self.supervisor.tell(&Request::Resolve, &[socket.as_fd()])?;
            resolvers.insert(server.ip());
        }
        Ok(())
    }
}

/// Where a call sends its first message.
fn target(call: &Call) -> Result<Address> {
    if call.number == libc::SYS_sendto {
        return Address::read(call.caller, call.args[4], call.args[5]);
    }
    // A `msghdr` starts with the address's place and length.
    let header = call.caller.bytes(call.args[1], 12)?;
    let (place, length) = header.first_chunk().zip(header.last_chunk()).ok_or(Errno::FAULT)?;
    match u64::from_ne_bytes(*place) {
        0 => Err(Errno::DESTADDRREQ),
        place => Address::read(call.caller, place, u32::from_ne_bytes(*length).into()),
    }
}
