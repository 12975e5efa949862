//! The system calls on sockets that have no safe wrapper, and setting up a loopback interface.
#![allow(unsafe_code)]

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::errno_of;
use crate::launch::sys::checked;

/// The loopback interface is the first of every network namespace.
const LOOPBACK: i32 = 1;

/// Connects to a `sockaddr` of any family.
pub fn connect(socket: &OwnedFd, address: &[u8]) -> Result<()> {
    let (start, length) = (address.as_ptr().cast(), address.len() as libc::socklen_t);
    // SAFETY: the kernel only reads the address, and no further than its length.
    checked(unsafe { libc::connect(socket.as_raw_fd(), start, length) }).map(drop).map_err(errno_of)
}

/// Has a socket take only what comes over loopback. It takes a capability to undo that.
pub fn keep_to_loopback(socket: &OwnedFd) -> Result<()> {
    let (socket, option) = (socket.as_raw_fd(), libc::SO_BINDTOIFINDEX);
    let (mut index, mut size) = (LOOPBACK, size_of::<i32>() as libc::socklen_t);
    // SAFETY: both calls take a number of that size, which outlives them.
    unsafe {
        // This fails for a socket that is bound to an interface already, which may be this one.
        libc::setsockopt(socket, libc::SOL_SOCKET, option, (&raw const index).cast(), size);
        checked(libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            option,
            (&raw mut index).cast(),
            &mut size,
        ))
        .map_err(errno_of)?;
    }
    if index == LOOPBACK { Ok(()) } else { Err(Errno::ACCESS) }
}

pub fn raise_loopback() -> io::Result<()> {
    // struct ifinfomsg: a family and a type, the interface, its new flags, and which of them count.
    let up = libc::IFF_UP;
    Ok(route(libc::RTM_NEWLINK, [0, LOOPBACK, up, up].map(i32::to_ne_bytes).as_flattened())?)
}

/// Gives the loopback interface one more address.
pub fn add_address(ip: IpAddr) -> Result<()> {
    let (family, octets) = match ip {
        IpAddr::V4(ip) => (libc::AF_INET, ip.octets().to_vec()),
        IpAddr::V6(ip) => (libc::AF_INET6, ip.octets().to_vec()),
    };
    // struct ifaddrmsg, and one attribute.
    let head = [family as u8, octets.len() as u8 * 8, libc::IFA_F_NODAD as u8, 0];
    let attribute = [4 + octets.len() as u16, libc::IFA_LOCAL].map(u16::to_ne_bytes);
    let body = [&head[..], &LOOPBACK.to_ne_bytes(), attribute.as_flattened(), &octets].concat();
    route(libc::RTM_NEWADDR, &body)
        .or_else(|errno| if errno == Errno::EXIST { Ok(()) } else { Err(errno) })
}

/// Makes one request of the kernel's routing service.
fn route(kind: u16, body: &[u8]) -> Result<()> {
    let socket =
        net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    let (length, flags) = (16 + body.len() as u32, (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16);
    let header = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
    rustix::io::write(&socket, &[&header.concat(), body].concat())?;
    // The reply has the same header, and then the result.
    let mut reply = [[0; 4]; 5];
    rustix::io::read(&socket, reply.as_flattened_mut())?;
    match i32::from_ne_bytes(reply[4]) {
        0 => Ok(()),
        failure => Err(Errno::from_raw_os_error(-failure)),
    }
}
