//! Passing signals on to the command.

use std::future::poll_fn;
use std::task::Poll;

use anyhow::Result;
use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Supervisor;

const CAUGHT: [i32; 8] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGCONT];

pub struct Signals(Vec<(i32, Signal)>);

impl Signals {
    pub fn catch() -> Result<Self> {
        let catch = |number| Ok((number, signal(SignalKind::from_raw(number))?));
        CAUGHT.into_iter().map(catch).collect::<Result<_>>().map(Self)
    }

    /// Returns only for a signal that ends the run before the command has started.
    pub async fn forward(mut self, supervisor: &Supervisor<'_>) -> Result<u8> {
        loop {
            let number = poll_fn(|context| {
                let mut caught = self.0.iter_mut();
                let first = caught.find_map(|(number, signal)| {
                    signal.poll_recv(context).is_ready().then_some(*number)
                });
                first.map_or(Poll::Pending, Poll::Ready)
            });
            match (number.await, supervisor.terminal) {
                (SIGWINCH, Some(terminal)) if terminal.copy_size() => {}
                (SIGCONT, Some(terminal)) if !terminal.is_engaged() => terminal.take(),
                (number, _) if supervisor.started.get() => supervisor.signal(number),
                (SIGWINCH | SIGCONT, _) => {}
                (number, _) => return Ok(128 + number as u8),
            }
        }
    }
}
