//! The supervisor's answers to the broker, about connections, listeners and the host's sockets.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fusejail_network::{Guard, is_stand_in};
use fusejail_policy::audit::{Op, Outcome, Subject};
use fusejail_policy::session::{Actor, Session};
use rustix::fs::{Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use super::Listening;
use crate::jail::Jail;
use crate::launch::sockets::{Reply, Request};
use crate::launch::{Confinement, Link};

/// Resolvers would otherwise try a suffix first, and every name gets an address.
const RESOLVER_OPTIONS: &str = "ndots:0";

impl Jail {
    /// Describes the run's network and sockets, and starts the thread that looks after them.
    pub(super) fn serve_sockets(
        &self,
        into: &mut Confinement,
        listening: &Listening,
    ) -> Result<()> {
        for named in &self.options.socket {
            let (named, shown) = (self.dirs.expand(named, &self.cwd), self.dirs.show(named));
            let real = named.canonicalize().with_context(|| format!("--socket {shown}"))?;
            ensure!(
                fs::metadata(&real)?.file_type().is_socket(),
                "--socket takes a Unix socket, and {shown} is none; grant a file with --read"
            );
            self.session.policy().check_socket(&real)?;
            let is_plain = !named.components().any(|part| part == Component::ParentDir);
            let names = [real.clone()].into_iter().chain(is_plain.then_some(named));
            into.sockets.extend(names.map(|name| (name.into(), real.clone().into())));
        }
        into.is_guarded = self.guard().is_some();
        into.published = self.options.publish.clone();
        if into.is_guarded {
            into.variables.push(("RES_OPTIONS".into(), RESOLVER_OPTIONS.into()));
            into.variables.push(("LOCALDOMAIN".into(), "".into()));
        } else if into.sockets.is_empty() {
            return Ok(());
        }
        let [near, far] = Link::pair()?;
        into.supervisor = Some(far.into());
        let host = Host {
            session: Arc::clone(&self.session),
            guard: self.guard().cloned(),
            sockets: into.sockets.iter().map(|(_, real)| real.into()).collect(),
            listening: Arc::clone(listening),
        };
        let serve = move || {
            while let Ok(Some((request, passed))) = near.receive() {
                host.answer(request, passed);
            }
        };
        std::thread::Builder::new().name("sockets".into()).spawn(serve)?;
        Ok(())
    }
}

struct Host {
    session: Arc<Session>,
    guard: Option<Guard>,
    sockets: Vec<PathBuf>,
    listening: Listening,
}

impl Host {
    /// Never waits. A question that is dropped counts as refused.
    fn answer(&self, request: Request, mut passed: Vec<OwnedFd>) -> Option<()> {
        let (last, guard) = (passed.pop()?, self.guard.as_ref());
        match request {
            Request::Serve(to) => guard?.serve(last.into(), to),
            Request::Resolve => guard?.resolve(last.into()),
            Request::Join => guard?.splice(passed.pop()?.into(), last.into()),
            // A program that waits for its own server to come up is denied nothing.
            Request::Connect { to, .. }
                if to.ip().is_loopback() && to.port() != 53 && !is_taken(to) =>
            {
                reply(last, Err(Errno::CONNREFUSED));
            }
            Request::Connect { to, pid } => {
                guard?.admit(to, pid, |verdict| reply(last, verdict.map(|()| None)));
            }
            Request::Lookup(query) => {
                Link::from(last).send(&Reply::Ok(guard?.answer(&query)?)).ok()?
            }
            // Resolvers connect to each address that they were given, only to sort them.
            Request::Datagram { to, only_connects: true, .. }
                if is_stand_in(to.ip()) || to.ip().is_loopback() => {}
            Request::Datagram { to, pid, .. } => guard?.refuse_udp(to, pid),
            Request::Bind(on) => {
                reply(last, if is_taken(on) { Err(Errno::ADDRINUSE) } else { Ok(None) })
            }
            Request::Publish(on) => reply(last, listen(on).map(Some)),
            Request::Listen { on, pid } => {
                let is_open = !on.ip().is_loopback();
                let subject = Subject::Host { name: &on.ip().to_string(), port: on.port() };
                let reason = if is_open { "publish" } else { "loopback" };
                self.record(Op::Listen, subject, Outcome::Allowed, reason, pid)?;
                *self.listening.lock().entry(on.port()).or_default() |= is_open;
                reply(last, Ok(None));
            }
            Request::Socket { path, pid } => {
                reply(last, self.open_socket(path.as_ref(), pid).map(Some))
            }
        }
        Some(())
    }

    fn open_socket(&self, path: &Path, pid: u32) -> io::Result<OwnedFd> {
        // It may have been denied since the run began.
        let is_allowed = self.sockets.iter().any(|named| named == path)
            && self.session.policy().check_socket(path).is_ok();
        let (result, reason) =
            if is_allowed { (Outcome::Allowed, "socket") } else { (Outcome::Denied, "deny") };
        self.record(Op::Connect, path.into(), result, reason, pid)
            .filter(|()| is_allowed)
            .ok_or(Errno::ACCESS)?;
        // If it lies where the command can write, a link in its place could lead to any other.
        let (flags, no_links) =
            (OFlags::PATH | OFlags::CLOEXEC, rustix::fs::ResolveFlags::NO_SYMLINKS);
        rustix::fs::openat2(rustix::fs::CWD, path, flags, Mode::empty(), no_links)
    }

    fn record(
        &self,
        op: Op,
        subject: Subject,
        result: Outcome,
        reason: &str,
        pid: u32,
    ) -> Option<()> {
        let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let program = program.file_name().map(fusejail_policy::text::encode);
        let actor = Actor { program: program.as_deref(), ..Actor::default() };
        self.session.record(op, subject, result, reason, actor).ok()
    }
}

fn reply(link: OwnedFd, answer: io::Result<Option<OwnedFd>>) {
    let message: Reply = answer.as_ref().map(|_| Vec::new()).map_err(|errno| errno.raw_os_error());
    let passed = answer.ok().flatten();
    let _ = Link::from(link).send_with(&message, passed.as_ref().map(AsFd::as_fd).as_slice());
}

fn listen(on: SocketAddr) -> io::Result<OwnedFd> {
    let family = if on.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(family, SocketType::STREAM, flags, None)?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    if on.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    net::bind(&socket, &on)?;
    net::listen(&socket, libc::SOMAXCONN).map(|()| socket)
}

/// Whether something on the host listens where a connection to `address` would arrive.
fn is_taken(address: SocketAddr) -> bool {
    let overlaps = |(ip, port): (IpAddr, u16)| {
        let is_same_family = ip.is_ipv4() == address.is_ipv4();
        // The table does not say whether all of IPv6 takes in IPv4.
        port == address.port()
            && (ip == address.ip()
                || ip.is_unspecified() && (is_same_family || ip.is_ipv6())
                || address.ip().is_unspecified() && is_same_family)
    };
    ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(File::open).any(|table| {
        // The listeners come first.
        let rows = BufReader::new(table).lines().skip(1).map_while(Result::ok);
        rows.map_while(|row| listener_in(&row)).any(overlaps)
    })
}

fn listener_in(row: &str) -> Option<(IpAddr, u16)> {
    let [_, local, _, "0A"] = row.split_whitespace().take(4).collect::<Vec<_>>()[..] else {
        return None;
    };
    let (ip, port) = local.split_once(':')?;
    let word = |start| u32::from_str_radix(ip.get(start..start + 8)?, 16).ok();
    let octets: Vec<_> =
        (0..ip.len()).step_by(8).map_while(word).flat_map(u32::to_ne_bytes).collect();
    let v6 = <[u8; 16]>::try_from(&octets[..]).map(|ip| IpAddr::from(ip).to_canonical());
    Some((
        v6.ok().or_else(|| Some((*octets.first_chunk::<4>()?).into()))?,
        u16::from_str_radix(port, 16).ok()?,
    ))
}
