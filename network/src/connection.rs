//! One connection: passed through as it is, or ended here so that its requests can be judged.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fusejail_policy::hosts::{Destination, Greeted, Host, Reach};
use rustls::AlertDescription;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::server::StartHandshake;

use crate::greeting::{self, Greeting};
use crate::guard::Shared;
use crate::seats::Seat;
use crate::upstream::Unreached;
use crate::{http, splice};

/// How long a client may stay silent, or take over TLS, where it has to speak first.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// How long to wait for the client before taking it that the server speaks first, as in SSH.
const TURN: Duration = Duration::from_millis(50);

/// Serves a connection that is meant for one of `open`. There are several where /etc/hosts gives
/// an address several names.
pub async fn serve(
    shared: &Arc<Shared>,
    client: TcpStream,
    open: Vec<Destination>,
) -> io::Result<()> {
    let Some(first) = open.first() else { return Ok(()) };
    if open.iter().all(|to| is_passed(shared, to))
        && timeout(TURN, greeting::is_tls(&client)).await.is_err()
    {
        return pass_unheard(shared, client, &open).await;
    }
    let Some(is_tls) = timeout(PATIENCE, greeting::is_tls(&client)).await?? else { return Ok(()) };
    if !is_tls && open.iter().all(|to| is_passed(shared, to)) {
        return pass(shared, &client, first, None).await;
    }
    let seat = shared.seats.take().await?;
    if !is_tls {
        return seat.hold(Box::pin(http::serve(shared, &seat, client, open, false))).await;
    }
    let mut greeting = seat.hold(greeting::read(&client)).await?;
    let to = named(shared, &greeting, &open).inspect_err(|_| splice::abort(&client))?;
    if is_passed(shared, to) {
        let bytes = std::mem::take(&mut greeting.bytes);
        drop((seat, greeting));
        return pass(shared, &client, to, Some(bytes)).await;
    }
    seat.hold(Box::pin(end_tls(shared, &seat, client, greeting, to))).await
}

/// Whether nothing about the requests to `to` needs judging or changing.
fn is_passed(shared: &Shared, to: &Destination) -> bool {
    match shared.gate.decide(to).reach {
        Reach::Anything => shared.registries_at(to).is_empty(),
        // An audit looks into the web's requests, to tell downloads from uploads.
        Reach::Nothing => !to.is_web(),
        Reach::Download | Reach::Https => false,
    }
}

/// The destination that a TLS greeting names. Only an address needs no name.
fn named<'a>(
    shared: &Shared,
    greeting: &Greeting,
    open: &'a [Destination],
) -> io::Result<&'a Destination> {
    let is_named = |to: &&Destination| match &greeting.name {
        Some(name) => to.host.is(name),
        None => matches!(to.host, Host::Address(_)) || to.host.is_localhost(),
    };
    let audited = || {
        open.first().filter(|first| {
            let (to, why) = shared.misnamed(first, greeting.name.clone());
            shared.refuse(&to, why)
        })
    };
    open.iter().find(is_named).or_else(audited).ok_or(io::ErrorKind::PermissionDenied.into())
}

async fn end_tls(
    shared: &Arc<Shared>,
    seat: &Seat<'_>,
    client: TcpStream,
    greeting: Box<Greeting>,
    to: &Destination,
) -> io::Result<()> {
    shared.gate.greeted(to, Greeted::Left);
    let start = StartHandshake::from_parts(greeting.accepted, client);
    let client = timeout(PATIENCE, start.into_stream(shared.authority.server(&to.host)?)).await?;
    let client = client.inspect_err(|error| {
        use AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA};
        if let Some(rustls::Error::AlertReceived(BadCertificate | CertificateUnknown | UnknownCA)) =
            error.get_ref().and_then(|cause| cause.downcast_ref())
        {
            shared.gate.greeted(to, Greeted::Rejected);
        }
    })?;
    http::serve(shared, seat, client, vec![to.clone()], true).await
}

/// Passes on a connection whose client has spoken. `greeting` is what was read of it, if it is TLS.
async fn pass(
    shared: &Shared,
    client: &TcpStream,
    to: &Destination,
    greeting: Option<Vec<u8>>,
) -> io::Result<()> {
    let passed = async {
        let server = reach(shared, to, greeting.is_some()).await?;
        splice::send(&greeting.unwrap_or_default(), &server).await?;
        splice::both_ways(client, &server).await.inspect_err(|_| splice::abort(&server))
    };
    passed.await.inspect_err(|_| splice::abort(client))
}

/// Passes on a connection whose client waits for the server. If it then starts TLS after all, the
/// greeting is still checked.
async fn pass_unheard(shared: &Shared, client: TcpStream, open: &[Destination]) -> io::Result<()> {
    let to = &open[0];
    let passed = async {
        let server = reach(shared, to, to.port == 443).await?;
        let outward = async {
            if greeting::is_tls(&client).await? == Some(true) {
                let greeting = shared.seats.take().await?.hold(greeting::read(&client)).await?;
                named(shared, &greeting, open)?;
                splice::send(&greeting.bytes, &server).await?;
            }
            splice::one_way(&client, &server).await
        };
        let both = tokio::try_join!(outward, splice::one_way(&server, &client));
        both.map(drop).inspect_err(|_| splice::abort(&server))
    };
    passed.await.inspect_err(|_| splice::abort(&client))
}

async fn reach(shared: &Shared, to: &Destination, is_tls: bool) -> io::Result<TcpStream> {
    // Tools use no proxy for what is not the web, such as a database.
    let proxy = shared.upstream.proxy(to, is_tls).filter(|_| is_tls || to.port == 80);
    Box::pin(shared.upstream.stream(to, proxy)).await.map_err(|unreached| {
        match unreached {
            Unreached::Refused(reason) => _ = shared.refuse(to, reason),
            Unreached::Failed(cause) => shared.gate.failed(to, cause.to_string()),
        }
        io::ErrorKind::HostUnreachable.into()
    })
}
