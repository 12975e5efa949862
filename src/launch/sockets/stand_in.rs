//! What a guarded command gets for a UDP socket under the sandbox launcher.
//!
//! A real one would be the host's. A *stand-in* is one end of a pair that the broker made, and
//! whatever is sent on it is taken for a lookup. Resolvers check where they are bound and where an
//! answer came from, so the broker fills in those addresses.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::{self, Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::address::{self, Address};
use super::{Request, Sockets, inode, socket_of, unix};
use crate::launch::notify::{Answer, Call};

/// By inode, the address that each was last given, or at first one of its family.
pub type StandIns = Mutex<HashMap<u64, SocketAddr>>;

impl Sockets {
    pub(super) fn make_stand_in(self: &Arc<Self>, call: &Call) -> Result<Answer> {
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (near, far) = net::socketpair(family, kind, SocketFlags::CLOEXEC, None)?;
        let inode = inode(&far)?;
        self.spawn(move |sockets| {
            sockets.answer_lookups(&near);
            sockets.stand_ins.lock().remove(&inode);
        })?;
        let is_v4 = call.args[0] as i32 == libc::AF_INET;
        self.stand_ins.lock().insert(inode, (address::loopback(is_v4), 0).into());
        unix::give(call, &far).map(Answer::Done)
    }

    fn answer_lookups(&self, socket: &OwnedFd) {
        let mut query = [0; 1500];
        while let Ok(length @ 1..) = io::read(socket, &mut query) {
            if let Ok((answer, _)) = self.supervisor.ask(&Request::Lookup(query[..length].into())) {
                let _ = net::send(socket, &answer, net::SendFlags::NOSIGNAL);
            }
        }
    }

    /// Has the next answers on the call's socket seem to come from `server`.
    pub(super) fn aim_stand_in(&self, call: &Call, server: SocketAddr) -> Result<()> {
        let inode = inode(&socket_of(call)?)?;
        self.stand_ins.lock().entry(inode).and_modify(|known| *known = server);
        Ok(())
    }

    /// Answers `bind`, `getsockname`, `recvfrom` or `recvmsg`.
    pub(super) fn act_as_udp(&self, call: &Call) -> Result<Answer> {
        let has_any = !self.stand_ins.lock().is_empty();
        let inode = has_any.then(|| inode(&socket_of(call)?)).and_then(Result::ok);
        let Some(server) = inode.and_then(|it| self.stand_ins.lock().get(&it).copied()) else {
            return Ok(Answer::GoOn);
        };
        let (caller, args) = (call.caller, call.args);
        let (place, length) = match call.number {
            libc::SYS_bind => {
                let on = Address::read(caller, args[1], args[2])?.internet().ok_or(Errno::INVAL)?;
                return if on.port() == 0 { Ok(Answer::Done(0)) } else { Err(Errno::ACCESS) };
            }
            libc::SYS_getsockname => {
                let own = (address::loopback(server.is_ipv4()), 0).into();
                return put(call, own, args[1], args[2]).map(|()| Answer::Done(0));
            }
            libc::SYS_recvfrom => (args[4], args[5]),
            // A `msghdr` starts with the address's place and length.
            _ => (u64::from_ne_bytes(caller.array(args[1])?), args[1].wrapping_add(8)),
        };
        // The kernel then finds no address to give, and leaves this one.
        if place != 0 {
            put(call, server, place, length)?;
        }
        Ok(Answer::GoOn)
    }
}

/// Writes `address` at `place` in the caller's memory. The number at `length` says how much fits,
/// and is set to its size.
fn put(call: &Call, address: SocketAddr, place: u64, length: u64) -> Result<()> {
    let (room, memory) =
        (u32::from_ne_bytes(call.caller.array(length)?), call.caller.memory(true)?);
    call.is_current()?;
    let address = Address::of(address);
    let bytes = address.bytes();
    (memory.write_all_at(&bytes[..bytes.len().min(room as usize)], place))
        .and_then(|()| memory.write_all_at(&(bytes.len() as u32).to_ne_bytes(), length))
        .map_err(|_| Errno::FAULT)
}
