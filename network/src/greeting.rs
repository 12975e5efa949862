//! The first bytes of a connection: whether they are TLS, and for which name.

use std::io;
use std::time::Duration;

use fusejail_policy::hosts::Host;
use rustls::server::{Accepted, Acceptor};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::time::timeout;

/// Greetings with post-quantum keys come to 2 KiB.
const LONGEST: usize = 12 << 10;
/// How long the rest of a TLS greeting may take, once it has begun.
const PATIENCE: Duration = Duration::from_secs(30);
const HANDSHAKE_RECORD: u8 = 0x16;

pub struct Greeting {
    /// The server's name, which a client leaves out when it has only an address.
    pub name: Option<Host>,
    /// All that was read.
    pub bytes: Vec<u8>,
    pub accepted: Accepted,
}

/// Puts a TLS greeting together from its pieces.
#[derive(Default)]
pub struct Reader {
    acceptor: Acceptor,
    bytes: Vec<u8>,
}

impl Reader {
    /// Gives the greeting once it is whole.
    pub fn feed(&mut self, mut piece: &[u8]) -> io::Result<Option<Greeting>> {
        self.bytes.extend(piece);
        if self.bytes.len() > LONGEST {
            return Err(io::ErrorKind::InvalidData.into());
        }
        while !piece.is_empty() {
            self.acceptor.read_tls(&mut piece)?;
        }
        let accepted = self.acceptor.accept().map_err(|(error, _)| io::Error::other(error))?;
        Ok(accepted.map(|accepted| {
            let name = accepted.client_hello().server_name().and_then(Host::parse);
            Greeting { name, bytes: std::mem::take(&mut self.bytes), accepted }
        }))
    }
}

/// Waits for the client to speak, at no cost in memory, and reads nothing. `None` if it hangs up.
pub async fn is_tls(client: &TcpStream) -> io::Result<Option<bool>> {
    let mut first = [0];
    Ok((client.peek(&mut first).await? > 0).then_some(first[0] == HANDSHAKE_RECORD))
}

pub async fn read(client: &TcpStream) -> io::Result<Box<Greeting>> {
    let whole = async {
        let (mut reader, mut piece) = (Reader::default(), vec![0; 2048]);
        loop {
            let read = || Ok(rustix::io::read(client, &mut piece[..])?);
            let length = client.async_io(Interest::READABLE, read).await?;
            if length == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            if let Some(greeting) = reader.feed(&piece[..length])? {
                return Ok(Box::new(greeting));
            }
        }
    };
    timeout(PATIENCE, Box::pin(whole)).await?
}
