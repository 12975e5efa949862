//! A `connect` on the guarded network.
//!
//! A connection that is allowed is made to a listener of the broker's, on loopback. The broker
//! accepts it, and the supervisor gets that end together with the address that was meant.

use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketType, sockopt};

use super::{Request, Sockets, address, errno_of, socket_of};
use crate::launch::notify::{Answer, Call};

/// A connection on loopback arrives at once, unless its socket is set up to go elsewhere.
const ARRIVES_WITHIN: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };

/// The broker's listeners, for IPv6 and for IPv4.
#[derive(Default)]
pub struct Relay([Mutex<Option<TcpListener>>; 2]);

impl Sockets {
    pub(super) fn connect_guarded(&self, call: &Call, written: SocketAddr) -> Result<Answer> {
        let (socket, to) = (socket_of(call)?, address::destination(written));
        if sockopt::socket_type(&socket)? != SocketType::STREAM {
            return self.connect_datagram(call, written);
        }
        let family = if written.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        if sockopt::socket_domain(&socket)? != family {
            return Err(Errno::AFNOSUPPORT);
        }
        if self.duties.sandbox.is_none() {
            if address::OWN.contains(&to.ip()) || self.listeners.has(to) {
                return Ok(Answer::GoOn);
            }
        } else if self.listeners.has(to) {
            self.listeners.forget(&socket)?;
            // What no address means depends on where the socket is bound, so it is spelled out.
            return net::connect(&socket, &address::spelled_like(written, to)).map(done);
        }
        // A program may call again, to learn how its first call has ended.
        let is_connected = net::getpeername(&socket).is_ok();
        if !is_connected {
            self.supervisor.ask(&Request::Connect { to, pid: call.caller.0 })?;
            call.is_current()?;
        }
        self.listeners.forget(&socket)?;

        let mut slot = self.relay.0[usize::from(to.is_ipv4())].lock();
        let relay = match &mut *slot {
            Some(relay) => relay,
            empty => empty.insert(open_relay(to.is_ipv4()).map_err(errno_of)?),
        };
        // Whoever else has connected to it gets nothing.
        while relay.accept().is_ok() {}
        let door = address::spelled_like(written, relay.local_addr().map_err(errno_of)?);
        let connected = net::connect(&socket, &door);
        if !is_connected && matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            let far_end = accept_from(relay, address::local(&socket))?;
            self.supervisor.tell(&Request::Serve(to), &[far_end.as_fd()])?;
        }
        connected.map(done)
    }
}

fn done(_: ()) -> Answer {
    Answer::Done(0)
}

fn open_relay(is_v4: bool) -> std::io::Result<TcpListener> {
    let relay = TcpListener::bind((address::loopback(is_v4), 0))?;
    relay.set_nonblocking(true).map(|()| relay)
}

fn accept_from(relay: &TcpListener, expected: Option<SocketAddr>) -> Result<OwnedFd> {
    loop {
        match relay.accept().map_err(errno_of) {
            Ok((stream, from)) if Some(from) == expected => return Ok(stream.into()),
            Ok(_) | Err(Errno::CONNABORTED) => {}
            Err(Errno::AGAIN) => {
                if poll(&mut [PollFd::new(relay, PollFlags::IN)], Some(&ARRIVES_WITHIN)) == Ok(0) {
                    return Err(Errno::TIMEDOUT);
                }
            }
            Err(errno) => return Err(errno),
        }
    }
}
