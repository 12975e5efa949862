//! Serving the control socket, through which the APIs inside the run can ask, and only ask.

use std::convert::Infallible;
use std::io::{self, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use fusejail_mount::FactSource;
use fusejail_policy::Package;
use fusejail_policy::asking::Topic;
use fusejail_policy::control::{self, Desk, Message, Reply, read_line, write_line};
use fusejail_policy::engine::Facts;
use fusejail_policy::session::Session;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::Supervisor;
use super::questions::Questions;

const MAX_CONNECTIONS: usize = 64;
/// Messages and new connections together take turns of this length: 20,000 a second.
const TURN: Duration = Duration::from_micros(50);
/// How much unused time may be made up for at once.
const BURST: Duration = Duration::from_millis(50);

/// What the connections share. Each has a thread, so that a slow one holds up nothing else.
struct Control {
    session: Arc<Session>,
    package: Option<Package>,
    facts: FactSource,
    questions: Questions,
    runtime: Handle,
    next_turn: Mutex<Instant>,
}

impl Supervisor<'_> {
    pub(super) async fn serve_control(&self, socket: Option<&UnixListener>) -> Result<Infallible> {
        let Some(socket) = socket else { return std::future::pending().await };
        socket.set_nonblocking(true)?;
        let socket = tokio::net::UnixListener::from_std(socket.try_clone()?)?;
        let control = Arc::new(Control {
            session: Arc::clone(&self.jail.session),
            package: self.jail.package.clone(),
            facts: self.served.fact_source(),
            questions: self.questions.clone(),
            runtime: Handle::current(),
            next_turn: Mutex::new(Instant::now()),
        });
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let accepted = socket.accept().await.and_then(|(stream, _)| stream.into_std());
            match (accepted, Arc::clone(&places).try_acquire_owned()) {
                (Ok(stream), Ok(place)) => {
                    let control = Arc::clone(&control);
                    let converse = move || drop((control.converse(&stream), place));
                    let _ = thread::Builder::new().name("control".into()).spawn(converse);
                }
                (Ok(stream), Err(_)) => {
                    let full = format!(
                        "this run has {MAX_CONNECTIONS} access controls open; close one, or share it"
                    );
                    let _ = write_line(&stream, &Reply::Failed(full));
                }
                // Such as a lack of descriptors, which may pass.
                (Err(_), _) => tokio::time::sleep(BURST).await,
            }
            tokio::time::sleep(control.take_turn()).await;
        }
    }
}

impl Control {
    /// Answers until the other end closes, or sends what is no message.
    fn converse(&self, stream: &UnixStream) -> io::Result<()> {
        stream.set_nonblocking(false)?;
        let desk =
            Desk { session: &self.session, package: self.package.as_ref(), supervisor: self };
        let mut lines = BufReader::new(stream);
        while let Some(line) = read_line(&mut lines)? {
            thread::sleep(self.take_turn());
            match Message::parse(&line) {
                Ok(message) => write_line(stream, &desk.answer(message))?,
                Err(why) => return write_line(stream, &Reply::Failed(why)),
            }
        }
        Ok(())
    }

    /// How long to wait before going on.
    fn take_turn(&self) -> Duration {
        let (now, mut next) = (Instant::now(), self.next_turn.lock());
        *next = (*next).max(now.checked_sub(BURST).unwrap_or(now)) + TURN;
        next.saturating_duration_since(now)
    }
}

impl control::Supervisor for Control {
    fn with_facts<T>(&self, look: impl FnOnce(&dyn Facts) -> T) -> T {
        self.facts.with(look)
    }

    fn ask(&self, topic: Box<dyn Topic>) {
        self.runtime.block_on(self.questions.put(topic));
    }
}
