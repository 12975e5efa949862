//! Relaying HTTP one request at a time, each judged, and given its credential on the way.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use fusejail_policy::hosts::{
    Destination, Greeted, HEAD_LIMIT, HostReason, HttpRequest, QUERY_BODY_LIMIT, Reach, Registry,
};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use crate::body::{Meter, Relayed};
use crate::connection::PATIENCE;
use crate::credentials;
use crate::guard::Shared;
use crate::seats::Seat;
use crate::upstream::{Server, Unreached};

/// How long a server may take to start its reply.
const REPLY_PATIENCE: Duration = Duration::from_secs(3600);
/// Headers that are about one hop, and so are not passed on.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "te",
    "trailer",
    "expect",
];

struct Relay<'a> {
    seat: &'a Seat<'a>,
    shared: Arc<Shared>,
    open: Vec<Destination>,
    is_encrypted: bool,
    /// The connection that the last request used.
    kept: Mutex<Option<(Destination, Server)>>,
    /// Both ends, once they have agreed on another protocol.
    upgrades: Mutex<Option<(OnUpgrade, OnUpgrade)>>,
}

pub async fn serve(
    shared: &Arc<Shared>,
    seat: &Seat<'_>,
    client: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    open: Vec<Destination>,
    is_encrypted: bool,
) -> io::Result<()> {
    let (kept, upgrades) = Default::default();
    let relay = Relay { seat, shared: Arc::clone(shared), open, is_encrypted, kept, upgrades };
    let service =
        service_fn(|request| async { Ok::<_, Infallible>(Box::pin(relay.answer(request)).await) });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(HEAD_LIMIT + 4096);
    builder.half_close(true).auto_date_header(false).preserve_header_case(true);
    let served = builder.serve_connection(TokioIo::new(client), service).with_upgrades().await;
    served.map_err(|error| {
        if error.is_parse() {
            let reason =
                if error.is_parse_too_large() { HostReason::Excess } else { HostReason::NotHttp };
            let _ = shared.refuse(&relay.open[0], reason);
        }
        io::Error::other(error)
    })?;
    // This goes on here, so that it still counts as one of the run's connections.
    let Some((client, server)) = relay.upgrades.lock().take() else { return Ok(()) };
    let _busy = seat.busy();
    let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
    let (mut client, mut server) = (TokioIo::new(client), TokioIo::new(server));
    Box::pin(tokio::io::copy_bidirectional(&mut client, &mut server)).await.map(drop)
}

impl Relay<'_> {
    async fn answer(&self, request: Request<Incoming>) -> Response<Relayed> {
        let _busy = self.seat.busy();
        let (head, body) = request.into_parts();
        let named = self.named(&head);
        let asked = head.headers.get(header::HOST).and_then(|it| it.to_str().ok());
        let asked = asked.filter(|_| named.is_none()).and_then(|it| Destination::parse(it, 80));
        let (misnamed, why) = self.shared.misnamed(&self.open[0], asked.map(|it| it.host));
        let to = named.unwrap_or(&misnamed);
        if self.is_encrypted {
            self.shared.gate.greeted(to, Greeted::WentOn);
        }
        let judged = match named {
            Some(_) => self.judge(to, &head, &body).await,
            None => Err(why),
        };
        let reach = match judged {
            Ok(reach) => reach,
            Err(reason) if self.shared.refuse(to, reason) => Reach::Nothing,
            Err(reason) => return refusal(to, reason),
        };
        match self.forward(to, reach, head, body).await {
            Ok(reply) => reply,
            Err(Unreached::Refused(reason)) => {
                let _ = self.shared.refuse(to, reason);
                refusal(to, reason)
            }
            Err(Unreached::Failed(cause)) => {
                self.shared.gate.failed(to, cause.to_string());
                own_reply(StatusCode::BAD_GATEWAY, format!("cannot reach {to}: {cause}"))
            }
        }
    }

    /// The destination that the request names, if it names one, everywhere the same.
    fn named(&self, head: &Parts) -> Option<&Destination> {
        let mut hosts = head.headers.get_all(header::HOST).iter();
        let (host, None) = (hosts.next(), hosts.next()) else { return None };
        let Some(host) = host else {
            return self
                .open
                .first()
                .filter(|_| head.version == Version::HTTP_10 && head.uri.authority().is_none());
        };
        let names = [Some(host.to_str().ok()?), head.uri.authority().map(|it| it.as_str())];
        self.open.iter().find(|to| {
            names
                .iter()
                .flatten()
                .all(|name| Destination::parse(name, to.port).is_some_and(|it| it.is(to)))
        })
    }

    async fn judge(
        &self,
        to: &Destination,
        head: &Parts,
        body: &Incoming,
    ) -> Result<Reach, HostReason> {
        let decide = || {
            let verdict = self.shared.gate.decide(to);
            let reach = match verdict.reach {
                Reach::Nothing if self.shared.gate.is_audit() => Reach::Download,
                Reach::Nothing => return Err(verdict.reason),
                reach => reach,
            };
            self.describe(head, body, |request| {
                self.shared.gate.decide_request(to, reach, request)
            })?;
            let is_large = reach == Reach::Download && body.size_hint().lower() > QUERY_BODY_LIMIT;
            if is_large { Err(HostReason::Excess) } else { Ok(reach) }
        };
        match decide() {
            Err(HostReason::Upload) => self.shared.ask(to, Reach::Anything, None).await,
            decided => return decided,
        }
        decide()
    }

    fn describe<T>(&self, head: &Parts, body: &Incoming, to: impl FnOnce(&HttpRequest) -> T) -> T {
        let headers: Vec<_> =
            head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
        to(&HttpRequest {
            method: head.method.as_str(),
            path: head.uri.path(),
            query: head.uri.query(),
            headers: &headers,
            has_body: !body.is_end_stream(),
            is_encrypted: self.is_encrypted,
        })
    }

    async fn forward(
        &self,
        to: &Destination,
        reach: Reach,
        mut head: Parts,
        body: Incoming,
    ) -> Result<Response<Relayed>, Unreached> {
        let shared = &self.shared;
        let registries = shared.registries_at(to);
        let credential =
            self.describe(&head, &body, |it| Registry::credential_for(&registries, to, it));
        let takes_tokens = self.is_encrypted
            && reach != Reach::Nothing
            && shared.gate.decide(to).reason == HostReason::Token;
        let tokens = shared.tokens.iter().filter(|it| takes_tokens && it.host.covers(to));
        let mask = credentials::add(&mut head.headers, credential, tokens);
        if !mask.is_empty()
            && !shared.gate.allow(to, HostReason::Credential, shared.program(to).as_deref())
        {
            return Err(io::Error::other("the log cannot be written").into());
        }
        let upgrade = head.extensions.remove::<OnUpgrade>();
        drop_hop_headers(&mut head.headers);
        head.version = Version::HTTP_11;
        if let Ok(host) = HeaderValue::try_from(to.to_string()) {
            head.headers.entry(header::HOST).or_insert(host);
        }
        let meter = (reach == Reach::Download).then(|| self.meter(to));
        let claims_login = head.headers.contains_key(header::AUTHORIZATION);
        let mut reply = self.send(to, head, Relayed::metered(body, meter)).await?;
        let is_unwelcome =
            [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&reply.status());
        if is_unwelcome && claims_login && mask.is_empty() && shared.has_login_for(&to.host) {
            let fix = format!("to use it there, pass it with --token NAME={}", to.pattern());
            shared
                .gate
                .failed(to, format!("your registry login was not added to a request; {fix}"));
        }

        if let Some(client) = upgrade.filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS)
        {
            *self.upgrades.lock() = Some((client, hyper::upgrade::on(&mut reply)));
        }
        let (mut head, body) = reply.into_parts();
        drop_hop_headers(&mut head.headers);
        head.version = Version::HTTP_11;
        // It would send the tool to QUIC, which is not relayed.
        head.headers.remove(header::ALT_SVC);
        credentials::conceal(&mut head, &mask, credential.is_some());
        Ok(Response::from_parts(head, Relayed::masked(body, mask, self.seat.busy())))
    }

    /// Stops a `POST` that only reads once it has sent more than reading needs.
    fn meter(&self, to: &Destination) -> Meter {
        let (shared, to, mut total) = (Arc::clone(&self.shared), to.clone(), 0);
        Box::new(move |length| {
            total += length;
            total <= QUERY_BODY_LIMIT && shared.gate.spend(length).is_ok()
                || shared.refuse(&to, HostReason::Excess)
        })
    }

    async fn send(
        &self,
        to: &Destination,
        head: Parts,
        mut body: Relayed,
    ) -> Result<Response<Incoming>, Unreached> {
        let kept = self.kept.lock().take().filter(|(kept, _)| kept == to);
        if let Some((_, mut server)) = kept
            && server.sender.ready().await.is_ok()
        {
            // A server may close an idle connection just as it is used. A request that only reads is repeated.
            let can_repeat = head.method.is_safe() && body.is_end_stream();
            match self.exchange(to, server, head.clone(), std::mem::take(&mut body)).await {
                Err(_) if can_repeat => {}
                exchanged => return Ok(exchanged?),
            }
        }
        let server = Box::pin(self.shared.upstream.server(to, self.is_encrypted)).await?;
        Ok(self.exchange(to, server, head, body).await?)
    }

    async fn exchange(
        &self,
        to: &Destination,
        mut server: Server,
        mut head: Parts,
        body: Relayed,
    ) -> io::Result<Response<Incoming>> {
        let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
        let url =
            if server.proxy.is_some() { format!("http://{to}{path}") } else { path.to_owned() };
        head.uri = url.parse().map_err(io::Error::other)?;
        head.headers.extend(
            server.proxy.clone().flatten().map(|login| (header::PROXY_AUTHORIZATION, login)),
        );
        let reply = server.sender.send_request(Request::from_parts(head, body));
        let reply = timeout(REPLY_PATIENCE, reply).await?.map_err(io::Error::other)?;
        *self.kept.lock() = Some((to.clone(), server));
        Ok(reply)
    }
}

fn drop_hop_headers(headers: &mut HeaderMap) {
    HOP_BY_HOP.into_iter().for_each(|name| _ = headers.remove(HeaderName::from_static(name)));
    if headers.contains_key(header::UPGRADE) {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    }
    // With both, two servers could disagree on where the next request starts.
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
}

fn refusal(to: &Destination, reason: HostReason) -> Response<Relayed> {
    own_reply(StatusCode::FORBIDDEN, format!("{to}: {}", reason.advice(to)))
}

/// git shows such a text to its user, and npm the header.
fn own_reply(status: StatusCode, text: String) -> Response<Relayed> {
    let text = format!("fusejail: {text}");
    let mut reply = Response::new(Relayed::text(format!("{text}\n")));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    reply
        .headers_mut()
        .extend(HeaderValue::try_from(text).map(|it| (HeaderName::from_static("npm-notice"), it)));
    reply
}
