//! The command's own listeners: knowing them, and keeping them to the host's loopback.

use std::collections::{HashMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};
use rustix::io::{Errno, Result};
use rustix::net::{self, SocketAddrUnix, SocketType, sockopt};

use super::address::{self, Address};
use super::{Request, Sockets, inode, socket_of, sys};
use crate::launch::notify::{Answer, Call};

/// How long a port stays taken on the host after the command has closed it, at most.
const LINGER: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// The first port that a new network namespace picks for a program that names none.
const FIRST_EPHEMERAL: u16 = 32768;

#[derive(PartialEq)]
enum Place {
    /// One address, or all of a family.
    Internet(SocketAddr),
    Abstract(Vec<u8>),
}

pub struct Listeners {
    /// Has each listener registered. Unlike a descriptor, that does not keep it open.
    registry: OwnedFd,
    /// By inode.
    places: Mutex<HashMap<u64, Vec<Place>>>,
    /// Where the host listens in the command's place.
    published: Mutex<HashSet<SocketAddr>>,
}

impl Listeners {
    pub fn new() -> Result<Self> {
        let registry = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        Ok(Self { registry, places: Mutex::default(), published: Mutex::default() })
    }

    /// Whether a connection to `to` is meant for the command itself.
    pub fn has(&self, to: SocketAddr) -> bool {
        let is_published = || self.published.lock().iter().any(|on| reaches(to, *on));
        to.ip().is_loopback() && (self.is_listening(to) || is_published())
    }

    pub fn has_abstract(&self, name: &[u8]) -> bool {
        self.any(|place| matches!(place, Place::Abstract(own) if own == name))
    }

    /// For a socket that is about to be used for something else.
    pub fn forget(&self, socket: &OwnedFd) -> Result<()> {
        if sockopt::socket_acceptconn(socket)? {
            return Err(Errno::ISCONN);
        }
        self.places.lock().remove(&inode(socket)?);
        Ok(())
    }

    fn is_listening(&self, to: SocketAddr) -> bool {
        self.any(|place| matches!(place, Place::Internet(on) if reaches(to, *on)))
    }

    fn any(&self, test: impl Fn(&Place) -> bool) -> bool {
        let mut places = self.places.lock();
        if places.values().flatten().any(&test) {
            let living = self.living().unwrap_or_default();
            places.retain(|inode, _| living.contains(inode));
        }
        places.values().flatten().any(test)
    }

    /// The kernel lists those that are still open, and reports those that have been shut down.
    fn living(&self) -> Option<HashSet<u64>> {
        let listing = format!("self/fdinfo/{}", self.registry.as_raw_fd());
        let listing = std::fs::read_to_string(listing).ok()?;
        let inodes = listing.lines().filter_map(|line| line.split_once("data:"));
        let inodes = inodes.filter_map(|(_, rest)| rest.split_whitespace().next());
        let mut open: HashSet<_> =
            inodes.filter_map(|inode| u64::from_str_radix(inode, 16).ok()).collect();
        let mut shut = Vec::with_capacity(open.len() + 1);
        let space = rustix::buffer::spare_capacity(&mut shut);
        epoll::wait(&self.registry, space, Some(&Timespec::default())).ok()?;
        shut.iter().for_each(|event| _ = open.remove(&event.data.u64()));
        Some(open)
    }

    fn add(&self, socket: &OwnedFd, found: Vec<Place>) -> Result<()> {
        let (inode, mut places) = (inode(socket)?, self.places.lock());
        let data = epoll::EventData::new_u64(inode);
        match epoll::add(&self.registry, socket, data, epoll::EventFlags::empty()) {
            Ok(()) | Err(Errno::EXIST) => drop(places.insert(inode, found)),
            Err(errno) => return Err(errno),
        }
        Ok(())
    }
}

impl Sockets {
    /// Under the namespace launcher, has a port that is taken on the host be taken inside too.
    pub(super) fn bind(&self, call: &Call) -> Result<Answer> {
        let asked = Address::read(call.caller, call.args[1], call.args[2]).ok();
        if let Some(on) = asked.and_then(|it| it.internet()).filter(|on| on.port() != 0)
            && let Ok(socket) = socket_of(call)
            && sockopt::socket_type(&socket) == Ok(SocketType::STREAM)
        {
            for on in addresses(&socket, SocketAddr::new(on.ip().to_canonical(), on.port())) {
                let published = self.listeners.published.lock();
                let is_ours =
                    |it: &SocketAddr| it.port() == on.port() && it.is_ipv4() == on.is_ipv4();
                if let Some(face) = self.face(on).filter(|_| !published.iter().any(is_ours)) {
                    self.supervisor.ask(&Request::Bind(face))?;
                }
            }
        }
        Ok(Answer::GoOn)
    }

    pub(super) fn listen(self: &Arc<Self>, call: &Call) -> Result<Answer> {
        let socket = socket_of(call)?;
        let is_tcp = address::local(&socket).is_some()
            && sockopt::socket_type(&socket)? == SocketType::STREAM;
        let name = net::getsockname(&socket).ok().and_then(|it| SocketAddrUnix::try_from(it).ok());
        let name = name.as_ref().and_then(SocketAddrUnix::abstract_name);
        if is_tcp && self.duties.guards {
            // A second call only changes the length of the queue.
            if !sockopt::socket_acceptconn(&socket)? {
                self.listen_guarded(call, &socket)?;
            }
        } else if self.duties.is_boundary() && (self.duties.guards || name.is_some()) {
            net::listen(&socket, call.args[1] as i32)?;
            name.map_or(Ok(()), |name| {
                self.listeners.add(&socket, vec![Place::Abstract(name.into())])
            })?;
        } else {
            return Ok(Answer::GoOn);
        }
        Ok(Answer::Done(0))
    }

    fn listen_guarded(self: &Arc<Self>, call: &Call, socket: &OwnedFd) -> Result<()> {
        let local = || address::local(socket).ok_or(Errno::INVAL);
        let asked = local()?;
        let is_sandbox = self.duties.sandbox.is_some();
        if is_sandbox && !self.is_open_to_all(asked) {
            sys::keep_to_loopback(socket)?;
        }
        net::listen(socket, call.args[1] as i32)?;
        let register = || {
            let bound = local()?;
            // Another thread of the command's may have moved it.
            if asked.port() != 0 && self.is_open_to_all(asked) && bound != asked {
                return Err(Errno::ACCESS);
            }
            let all = addresses(socket, bound);
            self.listeners.add(socket, all.iter().copied().map(Place::Internet).collect())?;
            let faces: Vec<_> = all.into_iter().filter_map(|on| self.face(on)).collect();
            if let Some(&on) = faces.first() {
                self.supervisor.ask(&Request::Listen { on, pid: call.caller.0 })?;
            }
            for face in faces.into_iter().filter(|_| !is_sandbox) {
                // A port that the kernel picked in here may be in passing use on the host.
                if self.publish(face) == Err(Errno::ADDRINUSE) && face.port() < FIRST_EPHEMERAL {
                    return Err(Errno::ADDRINUSE);
                }
            }
            Ok(())
        };
        register().inspect_err(|_| _ = net::shutdown(socket, net::Shutdown::Read))
    }

    fn is_open_to_all(&self, on: SocketAddr) -> bool {
        self.duties.published.contains(&on.port())
    }

    /// Where the host reaches a listener that is `on` this address.
    fn face(&self, on: SocketAddr) -> Option<SocketAddr> {
        match on.ip() {
            _ if self.is_open_to_all(on) && !address::OWN.contains(&on.ip()) => Some(on),
            ip if ip.is_loopback() || ip.is_unspecified() => Some(address::destination(on)),
            _ => None,
        }
    }

    /// Has the host listen on `face`, for as long as the command does.
    fn publish(self: &Arc<Self>, face: SocketAddr) -> Result<()> {
        let mut published = self.listeners.published.lock();
        if !published.contains(&face) {
            let listener = self.supervisor.ask(&Request::Publish(face))?.1.ok_or(Errno::IO)?;
            self.spawn(move |sockets| sockets.forward(listener.into(), face))?;
            published.insert(face);
        }
        Ok(())
    }

    fn forward(&self, listener: TcpListener, face: SocketAddr) {
        let inside = address::destination(face);
        loop {
            let _ = poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&LINGER));
            let mut published = self.listeners.published.lock();
            if !self.listeners.is_listening(inside) {
                drop(listener);
                published.remove(&face);
                return;
            }
            drop(published);
            match listener.accept() {
                Ok((outer, _)) => {
                    if let Ok(inner) = TcpStream::connect_timeout(&inside, Duration::from_secs(10))
                    {
                        let _ = (outer.set_nodelay(true), inner.set_nodelay(true));
                        let _ =
                            self.supervisor.tell(&Request::Join, &[outer.as_fd(), inner.as_fd()]);
                    }
                }
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                // Out of descriptors, the listener stays ready.
                Err(_) => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }
}

/// Whether a connection `to` an address of this host arrives at a listener `on` another.
fn reaches(to: SocketAddr, on: SocketAddr) -> bool {
    to == on || on.ip().is_unspecified() && (to.port(), to.is_ipv4()) == (on.port(), on.is_ipv4())
}

/// What `socket` listens on if it is bound to `on`: all of IPv6 may take in all of IPv4.
fn addresses(socket: &OwnedFd, on: SocketAddr) -> Vec<SocketAddr> {
    let has_both =
        on.is_ipv6() && on.ip().is_unspecified() && sockopt::ipv6_v6only(socket) == Ok(false);
    has_both.then_some((Ipv4Addr::UNSPECIFIED, on.port()).into()).into_iter().chain([on]).collect()
}
