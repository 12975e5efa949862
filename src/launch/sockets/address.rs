//! The broker's own copy of an address that the command passed.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::AsFd;

use rustix::io::{Errno, Result};

use crate::launch::notify::Caller;

/// Given to the jail's loopback, since resolvers leave out a family that has no other address.
pub const OWN: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 8)),
    IpAddr::V6(Ipv6Addr::new(0xfd66, 0x6a01, 0, 0, 0, 0, 0, 1)),
];

/// Whether it is an address of the jail's own network.
pub fn is_own(ip: IpAddr) -> bool {
    ip.is_loopback() || OWN.contains(&ip)
}

pub fn loopback(is_v4: bool) -> IpAddr {
    if is_v4 { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}

/// A `sockaddr`.
pub struct Address(Vec<u8>);

/// The name of a Unix socket.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    Path(&'a [u8]),
    Abstract(&'a [u8]),
}

impl Address {
    pub fn read(caller: Caller, pointer: u64, length: u64) -> Result<Self> {
        match length as u32 as usize {
            length if length > size_of::<libc::sockaddr_storage>() => Err(Errno::INVAL),
            length => caller.bytes(pointer, length).map(Self),
        }
    }

    pub fn of(address: SocketAddr) -> Self {
        let (family, rest) = match address.ip() {
            IpAddr::V4(ip) => (libc::AF_INET, [&ip.octets()[..], &[0; 8]].concat()),
            IpAddr::V6(ip) => (libc::AF_INET6, [&[0; 4], &ip.octets()[..], &[0; 4]].concat()),
        };
        Self([&(family as u16).to_ne_bytes()[..], &address.port().to_be_bytes(), &rest].concat())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn field<const LENGTH: usize>(&self, start: usize) -> Option<[u8; LENGTH]> {
        self.0.get(start..)?.first_chunk().copied()
    }

    pub fn family(&self) -> Option<i32> {
        Some(u16::from_ne_bytes(self.field(0)?).into())
    }

    /// The address as written. One that is too short for this is too short for the kernel.
    pub fn internet(&self) -> Option<SocketAddr> {
        let ip = match self.family()? {
            libc::AF_INET => IpAddr::from(self.field::<4>(4)?),
            libc::AF_INET6 => IpAddr::from(self.field::<16>(8)?),
            _ => return None,
        };
        Some(SocketAddr::new(ip, u16::from_be_bytes(self.field(2)?)))
    }

    pub fn unix(&self) -> Option<Name<'_>> {
        match self.0.get(2..).filter(|_| self.family() == Some(libc::AF_UNIX))? {
            [0, name @ ..] => Some(Name::Abstract(name)),
            path => path.split(|byte| *byte == 0).next().map(Name::Path),
        }
    }
}

/// Where a connection to `written` goes: IPv4 is spelled one way, and no address means this host.
pub fn destination(written: SocketAddr) -> SocketAddr {
    let ip = written.ip().to_canonical();
    SocketAddr::new(if ip.is_unspecified() { loopback(ip.is_ipv4()) } else { ip }, written.port())
}

/// `to`, spelled for the kind of socket that `written` was meant for.
pub fn spelled_like(written: SocketAddr, to: SocketAddr) -> SocketAddr {
    match to.ip() {
        IpAddr::V4(ip) if written.is_ipv6() => (ip.to_ipv6_mapped(), to.port()).into(),
        _ => to,
    }
}

/// The address that an Internet socket is bound to.
pub fn local(socket: impl AsFd) -> Option<SocketAddr> {
    let found = SocketAddr::try_from(rustix::net::getsockname(socket).ok()?).ok()?;
    Some(SocketAddr::new(found.ip().to_canonical(), found.port()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_this_host_has_one_destination() {
        for (written, meant) in [
            ("0.0.0.0:80", "127.0.0.1:80"),
            ("[::ffff:0.0.0.0]:80", "127.0.0.1:80"),
            ("[::ffff:127.0.0.2]:80", "127.0.0.2:80"),
            ("[::]:80", "[::1]:80"),
        ] {
            assert_eq!(destination(written.parse().unwrap()).to_string(), meant);
        }
    }

    #[test]
    fn an_address_that_is_cut_short_is_none() {
        let whole = [&(libc::AF_INET6 as u16).to_ne_bytes()[..], &[0, 80], &[0; 19], &[1]].concat();
        assert_eq!(Address(whole.clone()).internet(), "[::1]:80".parse().ok());
        for length in 0..whole.len() {
            let cut = Address(whole[..length].to_vec());
            assert!(cut.internet().is_none() && cut.unix().is_none());
        }
    }
}
