//! What the launchers hand lookups and connections to.

use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io, thread};

use foldhash::HashMap;
use fusejail_policy::hosts::{
    Destination, Gate, Host, HostReason, HostVerdict, Reach, Registry, Token,
};
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

use crate::names::Names;
use crate::seats::Seats;
use crate::upstream::Upstream;
use crate::{Authority, Certificate, connection, dns, splice};

const DNS_PORT: u16 = 53;
/// The most connections at once. One more is reset.
const MOST_CONNECTIONS: u64 = 2048;
/// A connection takes up to six descriptors, and half of all are left to the filesystem.
const DESCRIPTORS_EACH: u64 = 12;
/// The most destinations whose last program is remembered.
const REMEMBERED: usize = 4096;

/// Gives the user, or the learning of registries, a chance to change the rules before a refusal.
pub trait Asker: Send + Sync {
    /// `pid` wants to do at `to` what takes `reach`. Call or drop `done` once the rules are final.
    fn ask(&self, to: &Destination, reach: Reach, pid: Option<u32>, done: Box<dyn FnOnce() + Send>);
}

pub struct Options {
    pub gate: Arc<Gate>,
    pub asker: Arc<dyn Asker>,
    pub authority: Authority,
    pub registries: Vec<Registry>,
    pub tokens: Vec<Token>,
    /// The certificates that the user trusts.
    pub trusted: Vec<Certificate>,
    /// Folders with more of them, laid out for OpenSSL.
    pub trusted_folders: Vec<PathBuf>,
}

pub(crate) struct Shared {
    pub gate: Arc<Gate>,
    pub authority: Authority,
    registries: Vec<Registry>,
    pub tokens: Vec<Token>,
    pub upstream: Upstream,
    pub seats: Seats,
    asker: Arc<dyn Asker>,
    names: Mutex<Names>,
    /// Who last connected to each destination, for what is logged of its requests.
    programs: Mutex<HashMap<Destination, Arc<str>>>,
    room: Semaphore,
}

/// The far side of a guarded run's network. It works on a thread of its own, until the last clone
/// is dropped, and none of its methods waits.
#[derive(Clone)]
pub struct Guard {
    shared: Arc<Shared>,
    runtime: Handle,
    _alive: Arc<oneshot::Sender<()>>,
}

impl Guard {
    pub fn start(options: Options) -> io::Result<Self> {
        let Options { gate, asker, authority, registries, tokens, trusted, trusted_folders } =
            options;
        let descriptors = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
        let shared = Arc::new(Shared {
            upstream: Upstream::new(Arc::clone(&gate), trusted, trusted_folders),
            names: Mutex::new(Names::new(&fs::read_to_string("/etc/hosts").unwrap_or_default())),
            programs: Mutex::default(),
            seats: Seats::default(),
            room: Semaphore::new(MOST_CONNECTIONS.min(descriptors / DESCRIPTORS_EACH) as usize),
            gate,
            asker,
            authority,
            registries,
            tokens,
        });
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().max_blocking_threads(16).build()?;
        let (handle, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
        thread::Builder::new().name("network".into()).spawn(move || {
            let _ = runtime.block_on(dropped);
            runtime.shutdown_background();
        })?;
        Ok(Self { shared, runtime: handle, _alive: Arc::new(alive) })
    }

    /// Judges and logs a TCP `connect` by `pid`, asking first where that is possible.
    pub fn admit(
        &self,
        to: SocketAddr,
        pid: u32,
        done: impl FnOnce(Result<(), Errno>) + Send + 'static,
    ) {
        if to.port() == DNS_PORT {
            return done(Ok(()));
        }
        let (shared, program) = (Arc::clone(&self.shared), program_of(pid));
        let finish = move |shared: &Shared| {
            done(shared.enter(to, program).then_some(()).ok_or(Errno::ACCESS));
        };
        let (destination, verdict) = shared.best(to);
        if !verdict.reason.is_unlisted() {
            return finish(&shared);
        }
        self.runtime.spawn(async move {
            let is_web = destination.is_web() || verdict.reason == HostReason::UnlistedLogin;
            let reach = if is_web { Reach::Download } else { Reach::Anything };
            shared.ask(&destination, reach, Some(pid)).await;
            finish(&shared);
        });
    }

    /// Takes the far end of a connection that the command made to `to`. It is judged again here.
    pub fn serve(&self, stream: TcpStream, to: SocketAddr) {
        let shared = Arc::clone(&self.shared);
        self.runtime.spawn(async move { shared.serve(adopt(stream)?, to).await });
    }

    /// The reply to one DNS query.
    pub fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        dns::answer(query, &self.shared.names)
    }

    /// Answers the DNS queries that arrive at `socket`.
    pub fn resolve(&self, socket: UdpSocket) {
        let shared = Arc::clone(&self.shared);
        self.runtime.spawn(async move {
            socket.set_nonblocking(true)?;
            dns::serve_datagrams(tokio::net::UdpSocket::from_std(socket)?, &shared.names).await;
            io::Result::Ok(())
        });
    }

    /// Logs that `pid` was kept from sending a datagram.
    pub fn refuse_udp(&self, to: SocketAddr, pid: u32) {
        let (to, _) = self.shared.best(to);
        let _ = self.shared.gate.refuse(&to, HostReason::Datagram, program_of(pid).as_deref());
    }

    /// Copies between two sockets until both have ended, judging nothing.
    pub fn splice(&self, one: TcpStream, other: TcpStream) {
        let shared = Arc::clone(&self.shared);
        self.runtime.spawn(async move {
            let _room = shared.room.try_acquire().map_err(io::Error::other)?;
            let ends = [adopt(one)?, adopt(other)?];
            splice::both_ways(&ends[0], &ends[1])
                .await
                .inspect_err(|_| ends.iter().for_each(splice::abort))
        });
    }

    /// Logs the lookups of hosts that are not allowed, where no connection followed to be logged.
    pub fn finish(&self) {
        let (unused, gate) = (self.shared.names.lock().unused(), &self.shared.gate);
        for host in unused.into_iter().filter(|host| !gate.rules().knows(host)) {
            let _ = gate.refuse(&Destination { host, port: DNS_PORT }, HostReason::Lookup, None);
        }
    }
}

impl Shared {
    /// The destinations that a connection to `to` may be meant for.
    fn candidates(&self, to: SocketAddr) -> Vec<(Destination, HostVerdict)> {
        let hosts = self.names.lock().meant_by(to.ip());
        let judge = |host| {
            let to = Destination { host, port: to.port() };
            let verdict = self.gate.decide(&to);
            (to, verdict)
        };
        hosts.into_iter().map(judge).collect()
    }

    /// The first of them that is allowed, or else the first that is denied, or else the first.
    fn best(&self, to: SocketAddr) -> (Destination, HostVerdict) {
        let mut all = self.candidates(to);
        all.sort_by_key(|(_, it)| (it.reach == Reach::Nothing, it.reason.is_unlisted()));
        all.swap_remove(0)
    }

    fn enter(&self, to: SocketAddr, program: Option<Arc<str>>) -> bool {
        let (to, verdict) = self.best(to);
        let goes_ahead = match verdict.reach {
            Reach::Nothing => self.gate.refuse(&to, verdict.reason, program.as_deref()),
            _ => self.gate.allow(&to, verdict.reason, program.as_deref()),
        };
        let mut programs = self.programs.lock();
        if programs.len() >= REMEMBERED {
            programs.clear();
        }
        programs.extend(program.map(|program| (to, program)));
        goes_ahead
    }

    async fn serve(
        self: Arc<Self>,
        stream: tokio::net::TcpStream,
        to: SocketAddr,
    ) -> io::Result<()> {
        let _room = self
            .room
            .try_acquire()
            .map_err(io::Error::other)
            .inspect_err(|_| splice::abort(&stream))?;
        stream.set_nodelay(true)?;
        if to.port() == DNS_PORT {
            return dns::serve_stream(stream, &self.names).await;
        }
        // A connection may have come here without being admitted, so it is logged here too.
        let (best, _) = self.best(to);
        let is_logged = self.gate.tally().reached.contains(&best);
        if !is_logged && !self.enter(to, self.program(&best)) {
            splice::abort(&stream);
            return Ok(());
        }
        let is_audit = self.gate.is_audit();
        let open = self
            .candidates(to)
            .into_iter()
            .filter(|(_, it)| is_audit || it.reach != Reach::Nothing);
        let served = connection::serve(&self, stream, open.map(|(to, _)| to).collect()).await;
        served.inspect_err(|error| tracing::debug!(%error, to = %best, "a connection has failed"))
    }

    pub async fn ask(&self, to: &Destination, reach: Reach, pid: Option<u32>) {
        let (done, answered) = oneshot::channel();
        self.asker.ask(to, reach, pid, Box::new(move || _ = done.send(())));
        let _ = answered.await;
    }

    /// The registries whose credentials may go to `to`.
    pub fn registries_at(&self, to: &Destination) -> Vec<Registry> {
        let mut all = Vec::from_iter(self.registries.iter().filter(|it| it.at.is(to)).cloned());
        if all.is_empty() {
            all.extend(self.gate.rules().netrc_registry(to));
        }
        all.retain(|registry| registry.serves(to));
        all
    }

    /// Whether the user's settings have a credential for some URL of `host`.
    pub fn has_login_for(&self, host: &Host) -> bool {
        self.registries.iter().any(|it| it.credential.is_some() && it.at.host.is(host))
    }

    /// What to refuse, and why, when a connection that was let through for `to` names `other`.
    pub fn misnamed(&self, to: &Destination, other: Option<Host>) -> (Destination, HostReason) {
        let alias = other.filter(|other| self.names.lock().share_address(&to.host, other));
        let alias = alias.map(|host| Destination { host, port: to.port });
        let judged = alias.map(|alias| (self.gate.decide(&alias), alias));
        match judged {
            Some((verdict, alias)) if verdict.reach == Reach::Nothing => (alias, verdict.reason),
            _ => (to.clone(), HostReason::WrongName),
        }
    }

    pub fn program(&self, to: &Destination) -> Option<Arc<str>> {
        self.programs.lock().get(to).cloned()
    }

    /// [`Gate::refuse`], in the name of the program that last connected to `to`.
    pub fn refuse(&self, to: &Destination, reason: HostReason) -> bool {
        self.gate.refuse(to, reason, self.program(to).as_deref())
    }
}

fn adopt(stream: TcpStream) -> io::Result<tokio::net::TcpStream> {
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    tokio::net::TcpStream::from_std(stream)
}

fn program_of(pid: u32) -> Option<Arc<str>> {
    let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    Some(fusejail_policy::text::encode(program.file_name()?).into())
}
