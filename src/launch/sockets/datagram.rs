//! UDP on the guarded network: lookups are answered, and nothing else leaves.
//!
//! These calls are held to log them and to give a clear error. A datagram that gets past them has
//! nowhere to go: a network namespace has no way out, and under the sandbox launcher the command
//! gets no UDP socket, only a [stand-in](super::stand_in).

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::AsFd;

use fusejail_network::is_stand_in;
use parking_lot::Mutex;
use rustix::io::{Errno, Result};
use rustix::net::{SocketType, sockopt};

use super::address::{self, Address};
use super::{Request, Sockets, errno_of, socket_of, sys};
use crate::launch::notify::{Answer, Call};

const DNS: u16 = 53;
/// How many name servers a run may turn to.
const MAX_RESOLVERS: usize = 32;

/// The addresses in the jail's network at which lookups are answered.
pub type Resolvers = Mutex<HashSet<IpAddr>>;

impl Sockets {
    pub(super) fn connect_datagram(&self, call: &Call, written: SocketAddr) -> Result<Answer> {
        self.judge_datagram(call, written)?;
        Ok(if self.duties.sandbox.is_some() { Answer::Done(0) } else { Answer::GoOn })
    }

    pub(super) fn send(&self, call: &Call) -> Result<Answer> {
        let to = target(call).ok().and_then(|address| address.internet());
        let kind = || socket_of(call).and_then(sockopt::socket_type);
        if let Some(to) = to.filter(|_| kind().is_ok_and(|kind| kind != SocketType::STREAM)) {
            self.judge_datagram(call, to)?;
        }
        Ok(Answer::GoOn)
    }

    fn judge_datagram(&self, call: &Call, written: SocketAddr) -> Result<()> {
        let (to, is_sandbox) = (address::destination(written), self.duties.sandbox.is_some());
        // Go sorts the addresses of a name by connecting to this port of each.
        if to.port() == DNS && !is_stand_in(to.ip()) {
            return if is_sandbox { self.aim_stand_in(call, written) } else { self.resolve_at(to) };
        }
        if !is_sandbox && address::is_own(to.ip()) {
            return Ok(());
        }
        let (pid, only_connects) = (call.caller.0, call.number == libc::SYS_connect);
        self.supervisor.ask(&Request::Datagram { to, pid, only_connects })?;
        Err(Errno::ACCESS)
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
