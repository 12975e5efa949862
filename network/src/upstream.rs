//! Reaching the real server, directly or through the user's proxy.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use fusejail_policy::hosts::{Destination, Gate, HostPattern, HostReason};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::body::Relayed;
use crate::{Certificate, trust};

/// How long it may take to find a server, connect to it and finish TLS.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long one address has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
/// The most of a reply that is read ahead of the command.
const READ_AHEAD: usize = 128 << 10;

/// Why a server was not reached.
pub enum Unreached {
    Refused(HostReason),
    Failed(io::Error),
}

impl From<io::Error> for Unreached {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

/// An HTTP connection to a server.
pub struct Server {
    pub sender: SendRequest<Relayed>,
    /// Set if it leads to a proxy, which must be given whole URLs, and perhaps a login.
    pub proxy: Option<Option<HeaderValue>>,
}

pub struct Upstream {
    gate: Arc<Gate>,
    proxies: Matcher,
    /// The entries of `NO_PROXY`, as `proxies` does not know those with a port or a `*`.
    unproxied: Vec<String>,
    trusted: Vec<Certificate>,
    folders: Vec<PathBuf>,
    /// Made at the first use, since reading the certificates takes longer than starting a run.
    tls: OnceCell<Arc<ClientConfig>>,
}

impl Upstream {
    pub fn new(gate: Arc<Gate>, trusted: Vec<Certificate>, folders: Vec<PathBuf>) -> Self {
        let unproxied = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
        let unproxied = unproxied.split(',').map(|it| it.trim().to_owned()).collect();
        Self {
            gate,
            proxies: Matcher::from_env(),
            unproxied,
            trusted,
            folders,
            tls: OnceCell::new(),
        }
    }

    /// The proxy that the user's variables name for `to`.
    pub fn proxy(&self, to: &Destination, is_encrypted: bool) -> Option<Intercept> {
        let scheme = if is_encrypted { "https" } else { "http" };
        let url: Uri = format!("{scheme}://{to}").parse().ok()?;
        let exempts =
            |it: &String| it == "*" || it.parse().is_ok_and(|it: HostPattern| it.forbids(to));
        self.proxies
            .intercept(&url)
            .filter(|_| !to.host.is_localhost() && !self.unproxied.iter().any(exempts))
    }

    /// A connection that carries the command's bytes to `to` as they are.
    pub async fn stream(
        &self,
        to: &Destination,
        proxy: Option<Intercept>,
    ) -> Result<TcpStream, Unreached> {
        let connect = async {
            match proxy {
                Some(proxy) => Ok(tunnel(&proxy, to).await?),
                None => self.direct(to).await,
            }
        };
        timeout(PATIENCE, connect).await.map_err(io::Error::from)?
    }

    pub async fn server(&self, to: &Destination, is_encrypted: bool) -> Result<Server, Unreached> {
        let proxy = self.proxy(to, is_encrypted);
        if let Some(proxy) = proxy.as_ref().filter(|_| !is_encrypted) {
            let sender = speak_http(reach_proxy(proxy).await?).await?;
            return Ok(Server { sender, proxy: Some(proxy.basic_auth().cloned()) });
        }
        let stream = self.stream(to, proxy).await?;
        if !is_encrypted {
            return Ok(Server { sender: speak_http(stream).await?, proxy: None });
        }
        let config = self
            .tls
            .get_or_try_init(|| async { trust::client(&self.trusted, &self.folders) })
            .await?;
        let connector = TlsConnector::from(Arc::clone(config));
        let name = ServerName::try_from(to.host.to_string()).map_err(io::Error::other)?;
        let stream =
            timeout(PATIENCE, connector.connect(name, stream)).await.map_err(io::Error::from)?;
        Ok(Server { sender: speak_http(stream.map_err(trust::with_advice)?).await?, proxy: None })
    }

    /// The addresses that are judged are the ones that are used, so a name cannot change between.
    async fn direct(&self, to: &Destination) -> Result<TcpStream, Unreached> {
        let (mut allowed, mut refusal) = (Vec::new(), None);
        for address in lookup_host(to.to_string()).await? {
            match self.gate.rules().decide_address(to, address, &is_own) {
                Err(reason) if !self.gate.is_audit() => refusal = Some(reason),
                _ => allowed.push(address),
            }
        }
        match refusal {
            Some(reason) if allowed.is_empty() => Err(Unreached::Refused(reason)),
            _ => Ok(first_to_answer(allowed).await?),
        }
    }
}

/// Whether the kernel would route to `address` from itself. No packet is sent.
fn is_own(address: IpAddr) -> bool {
    let any = if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
    let source =
        UdpSocket::bind(any).and_then(|it| it.connect((address, 9)).and_then(|()| it.local_addr()));
    source.is_ok_and(|source| source.ip() == address)
}

async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (mut ahead, mut attempts) = (addresses.into_iter(), JoinSet::new());
    let mut failure = io::ErrorKind::HostUnreachable.into();
    loop {
        ahead.next().map(|address| attempts.spawn(TcpStream::connect(address)));
        match timeout(HEAD_START, attempts.join_next()).await {
            Ok(Some(ended)) => match ended? {
                Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
                Err(error) => failure = error,
            },
            Ok(None) => return Err(failure),
            Err(_) => {}
        }
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> io::Result<SendRequest<Relayed>> {
    let mut builder = http1::Builder::new();
    builder.max_buf_size(READ_AHEAD).preserve_header_case(true).title_case_headers(true);
    let (sender, connection) =
        builder.handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

async fn reach_proxy(proxy: &Intercept) -> io::Result<TcpStream> {
    let url = proxy.uri();
    if url.scheme_str() != Some("http") {
        return Err(io::Error::other("only a proxy whose address starts with http:// can be used"));
    }
    let at = format!("{}:{}", url.host().unwrap_or_default(), url.port_u16().unwrap_or(80));
    let connect = async { first_to_answer(lookup_host(&at).await?.collect()).await };
    let connected = timeout(PATIENCE, connect).await.unwrap_or_else(|late| Err(late.into()));
    connected.map_err(|cause| io::Error::other(format!("cannot reach your proxy {at}: {cause}")))
}

async fn tunnel(proxy: &Intercept, to: &Destination) -> io::Result<TcpStream> {
    let mut request = Request::connect(to.to_string()).header(HOST, to.to_string());
    if let Some(login) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request.body(Relayed::default()).map_err(io::Error::other)?;
    let mut sender = speak_http(reach_proxy(proxy).await?).await?;
    let reply = sender.send_request(request).await.map_err(io::Error::other)?;
    if !reply.status().is_success() {
        return Err(io::Error::other(format!("your proxy answered {}", reply.status())));
    }
    let upgraded = hyper::upgrade::on(reply).await.map_err(io::Error::other)?;
    match upgraded.downcast::<TokioIo<TcpStream>>() {
        Ok(parts) if parts.read_buf.is_empty() => Ok(parts.io.into_inner()),
        _ => Err(io::Error::other("the server spoke first through your proxy")),
    }
}
