//! The supervisor: all that happens outside the jail while the command runs.

mod before;
mod changes;
mod control;
mod keys;
mod prompt;
pub mod questions;
mod ready;
mod signals;
pub mod terminal;

use std::cell::Cell;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use fusejail_mount::Served;
use parking_lot::Mutex;

pub use self::before::ask_before_run;
use self::questions::{Desk, Inbox, Questions};
use self::ready::Watched;
use self::signals::Signals;
use self::terminal::Terminal;
use crate::jail::{Jail, Launched};
use crate::launch::{Link, Order, Report};

pub struct Supervisor<'a> {
    pub jail: &'a Jail,
    pub served: &'a Served,
    pub questions: Questions,
    link: &'a Link,
    terminal: Option<&'a Terminal>,
    bound: Mutex<Vec<PathBuf>>,
    started: Cell<bool>,
    /// The status to end with, if the user gave up before the command started.
    cancelled: Cell<Option<u8>>,
}

/// Starts the command and looks after it until it ends. Gives its exit status.
pub fn supervise(
    jail: &Jail,
    launched: &Launched,
    terminal: Option<&Terminal>,
    (questions, inbox): (Questions, Inbox),
    command: &[OsString],
) -> Result<u8> {
    let (served, link, bound) =
        (&launched.served, &launched.init.link, Mutex::new(launched.bound.clone()));
    let supervisor = Supervisor {
        jail,
        served,
        questions,
        link,
        terminal,
        bound,
        started: Cell::default(),
        cancelled: Cell::default(),
    };
    let reload = || supervisor.refresh(jail.reload());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        let signals = Signals::catch()?;
        let _raw = terminal.map(Terminal::engage);
        tokio::select! {
            biased;
            status = supervisor.run(command) => status,
            status = signals.forward(&supervisor) => status,
            failure = Desk::new(&supervisor, inbox).serve() => failure.map(|never| match never {}),
            failure = supervisor.serve_control(launched.control.as_ref()) => failure.map(|never| match never {}),
            never = changes::on_each(jail.dirs.permissions(), reload) => match never {},
        }
    });
    runtime.shutdown_background();
    status
}

impl Supervisor<'_> {
    async fn run(&self, command: &[OsString]) -> Result<u8> {
        self.offer_declared_access().await?;
        if let Some(status) = self.cancelled.get() {
            return Ok(status);
        }
        self.link.send(&Order::Start { command: command.to_vec() })?;
        self.started.set(true);
        let reports = Watched::new(self.link)?;
        loop {
            reports.readable().await?;
            match self.link.receive()?.context("the jail was killed from outside")?.0 {
                Report::Exited(status) => return Ok(status),
                Report::Stopped => self.suspend(),
                Report::Failed(why) => bail!(why),
                Report::Done | Report::Notice(_) => {}
            }
        }
    }

    /// Stops as the command has, so that the user's shell takes over until `fg`.
    fn suspend(&self) {
        if let Some(terminal) = self.terminal.filter(|terminal| terminal.is_engaged()) {
            terminal.release();
            let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
            terminal.take();
            self.signal(libc::SIGCONT);
        }
    }

    fn signal(&self, number: i32) {
        // If the init is gone, its last report says why.
        let _ = self.link.send(&Order::Signal(number));
    }

    /// Makes a change of the rules at `paths` reach the kernel.
    pub fn refresh(&self, paths: Vec<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        let policy = self.jail.session.policy();
        let outdated = self
            .bound
            .lock()
            .extract_if(.., |folder| !policy.is_plainly_read_only(folder))
            .collect();
        self.served.refresh(paths, outdated);
    }
}
