//! The end of the control socket that is inside the run.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use super::{Ask, Message, Reply, VARIABLE, read_line, write_line};
use crate::text::printable;
use crate::{Error, Result};

type Connection = BufReader<UnixStream>;

pub struct Client {
    socket: PathBuf,
    /// For what is answered at once. It is `None` once the client is closed.
    quick: Mutex<Option<Connection>>,
    /// Held while a question is open, so that parallel ones take a single connection.
    turn: Arc<async_lock::Mutex<()>>,
}

impl Client {
    pub fn connect(socket: &Path) -> Result<Self> {
        let quick = Mutex::new(Some(connect(socket).map_err(|cause| unreachable(socket, cause))?));
        let client = Self { socket: socket.to_owned(), quick, turn: Arc::default() };
        match client.call(&Message::new(None, Ask::Hello))? {
            Reply::Failed(message) => Err(Error::invalid(message)),
            _ => Ok(client),
        }
    }

    /// Sends a message that the user is not asked about.
    pub fn call(&self, message: &Message) -> Result<Reply> {
        let mut quick = self.quick.lock();
        let connection = quick.as_mut().ok_or_else(Error::closed)?;
        exchange(connection, message).map_err(|cause| unreachable(&self.socket, cause))
    }

    /// Sends a message that may wait for the user. A thread does the waiting, as there may be no
    /// runtime to do it.
    pub async fn ask(&self, message: Message) -> Result<Reply> {
        let turn = self.turn.lock_arc().await;
        if self.quick.lock().is_none() {
            return Err(Error::closed());
        }
        let slot = Arc::new(async_lock::Mutex::new(Err(io::ErrorKind::Interrupted.into())));
        let (mut filling, socket) = (slot.lock_arc().await, self.socket.clone());
        let wait = move || {
            *filling = connect(&socket).and_then(|mut own| exchange(&mut own, &message));
            drop(turn);
        };
        let started = thread::Builder::new().name("fusejail-question".into()).spawn(wait);
        let reply = std::mem::replace(&mut *slot.lock().await, Ok(Reply::Done));
        started.and(reply).map_err(|cause| unreachable(&self.socket, cause))
    }

    pub fn close(&self) {
        self.quick.lock().take();
    }
}

fn connect(socket: &Path) -> io::Result<Connection> {
    UnixStream::connect(socket).map(BufReader::new)
}

fn exchange(connection: &mut Connection, message: &Message) -> io::Result<Reply> {
    match write_line(connection.get_ref(), message) {
        // A supervisor that turns a connection away says why first.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {}
        sent => sent?,
    }
    let line = read_line(connection)?.ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(serde_json::from_slice(&line)?)
}

fn unreachable(socket: &Path, cause: io::Error) -> Error {
    let message = format!(
        "cannot reach the supervisor of this run at {}: {cause}; \
         outside `fusejail run`, unset {VARIABLE}",
        printable(socket)
    );
    Error::stopped(message, cause)
}
