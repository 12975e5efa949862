//! The command's own terminal, and the relay between it and the user's.
//!
//! The command never has the user's terminal, so it can neither read nor type an answer.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::termios::{self, OptionalActions, OutputModes, Termios, isatty};
use rustix::{pty, stdio};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::Notify;

use super::ready::{Watched, is_readable, register};

const CHUNK: usize = 16 * 1024;

pub struct Terminal {
    /// The user's terminal, to write to.
    screen: File,
    master: OwnedFd,
    /// The user's settings, while the terminal is raw.
    cooked: RefCell<Option<Termios>>,
    engaged: Notify,
    hung_up: Cell<bool>,
}

/// Gives the user's terminal back when dropped.
pub struct Engaged<'t>(&'t Terminal);

impl Drop for Engaged<'_> {
    fn drop(&mut self) {
        self.0.flush(usize::MAX);
        self.0.release();
    }
}

fn is_foreground() -> bool {
    isatty(stdio::stdin())
        && !termios::tcgetpgrp(stdio::stdin())
            .is_ok_and(|group| group != rustix::process::getpgrp())
}

impl Terminal {
    /// A new terminal and its end for the command, if any standard stream is a terminal.
    pub fn open() -> Result<Option<(Self, OwnedFd)>> {
        let streams = [stdio::stderr(), stdio::stdout(), stdio::stdin()];
        let user = streams.into_iter().find(|stream| isatty(stream));
        user.map(Self::beside).transpose().context("cannot open a terminal for the command")
    }

    fn beside(user: BorrowedFd) -> io::Result<(Self, OwnedFd)> {
        let master = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        let mut settings = termios::tcgetattr(user)?;
        // Unless the user's terminal is made raw, it still ends the lines itself.
        settings.output_modes.set(
            OutputModes::OPOST,
            is_foreground() && settings.output_modes.contains(OutputModes::OPOST),
        );
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let screen = user.try_clone_to_owned()?.into();
        let terminal = Self {
            screen,
            master,
            cooked: RefCell::new(None),
            engaged: Notify::new(),
            hung_up: Cell::new(false),
        };
        terminal.copy_size();
        Ok((terminal, slave))
    }

    /// Whether there is a user at the keyboard to ask.
    pub fn can_ask(&self) -> bool {
        is_foreground() && !self.hung_up.get()
    }

    pub fn engage(&self) -> Engaged<'_> {
        self.take();
        Engaged(self)
    }

    /// Makes the user's terminal raw and starts passing keys on, unless in the background.
    pub fn take(&self) {
        let Some(cooked) = termios::tcgetattr(stdio::stdin()).ok().filter(|_| is_foreground())
        else {
            return;
        };
        let mut raw = cooked.clone();
        raw.make_raw();
        // The rest of a pipeline writes to this terminal too, and needs its lines ended.
        if !isatty(stdio::stdout()) || !isatty(stdio::stderr()) {
            raw.output_modes = cooked.output_modes;
        }
        if termios::tcsetattr(stdio::stdin(), OptionalActions::Now, &raw).is_ok() {
            self.cooked.borrow_mut().get_or_insert(cooked);
            self.copy_size();
            self.engaged.notify_one();
        }
    }

    pub fn release(&self) {
        if let Some(cooked) = self.cooked.take() {
            let _ = termios::tcsetattr(stdio::stdin(), OptionalActions::Drain, &cooked);
        }
    }

    pub fn is_engaged(&self) -> bool {
        self.cooked.borrow().is_some()
    }

    /// Gives the command's terminal the user's size. Says whether the kernel tells the command so.
    pub fn copy_size(&self) -> bool {
        let size = termios::tcgetwinsize(&self.screen);
        size.and_then(|size| termios::tcsetwinsize(&self.master, size)).is_ok()
            && isatty(stdio::stdin())
    }

    pub fn columns(&self) -> usize {
        termios::tcgetwinsize(&self.screen)
            .ok()
            .filter(|size| size.ws_col > 0)
            .map_or(80, |size| size.ws_col.into())
    }

    /// Writes to the user's terminal. Once that is gone there is nobody to tell.
    pub fn show(&self, bytes: &[u8]) {
        let _ = (&self.screen).write_all(bytes);
    }

    /// Shows what the command has written so far, up to about `most` bytes.
    pub fn flush(&self, most: usize) {
        let mut chunk = [0; CHUNK];
        for _ in 0..most / CHUNK {
            match rustix::io::read(&self.master, &mut chunk) {
                Ok(count @ 1..) => self.show(&chunk[..count]),
                _ => break,
            }
        }
    }

    pub fn relay(&self) -> io::Result<Relay<'_>> {
        let keyboard = isatty(stdio::stdin()).then(|| Watched::new(stdio::stdin())).transpose()?;
        Ok(Relay {
            terminal: self,
            master: register(self.master.as_fd(), Interest::READABLE | Interest::WRITABLE)?,
            keyboard,
            typed: Vec::new(),
        })
    }
}

/// Carries bytes both ways, and can be paused for a question without losing any.
pub struct Relay<'t> {
    pub terminal: &'t Terminal,
    master: AsyncFd<OwnedFd>,
    keyboard: Option<Watched>,
    /// Keys that the command's terminal has not taken yet.
    typed: Vec<u8>,
}

impl Relay<'_> {
    /// Relays until the user's terminal is closed.
    pub async fn run(&mut self) -> io::Result<()> {
        let mut chunk = [0; CHUNK];
        loop {
            tokio::select! {
                ready = self.master.readable() => {
                    match ready?.try_io(|master| Ok(rustix::io::read(master, &mut chunk)?)) {
                        Ok(count) => self.terminal.show(&chunk[..count?]),
                        Err(_would_block) => {}
                    }
                    tokio::task::coop::consume_budget().await;
                }
                ready = self.master.writable(), if !self.typed.is_empty() => {
                    if let Ok(count) = ready?.try_io(|master| Ok(rustix::io::write(master, &self.typed)?)) {
                        self.typed.drain(..count?);
                    }
                }
                keys = self.keys(), if self.typed.len() < CHUNK && !self.terminal.hung_up.get() => {
                    match keys {
                        Some(keys) => self.typed.extend(keys),
                        None => return Ok(()),
                    }
                }
            }
        }
    }

    /// The next bytes that the user's terminal sends, or `None` once it is closed.
    pub async fn keys(&self) -> Option<Vec<u8>> {
        let Some(keyboard) = &self.keyboard else { return std::future::pending().await };
        let mut chunk = [0; 1024];
        while !self.terminal.hung_up.get() {
            while !self.terminal.is_engaged() {
                self.terminal.engaged.notified().await;
            }
            keyboard.readable().await.ok()?;
            if !self.terminal.is_engaged() || !is_readable(stdio::stdin()) {
                continue;
            }
            match rustix::io::read(stdio::stdin(), &mut chunk) {
                Ok(count @ 1..) => return Some(chunk[..count].to_vec()),
                Err(Errno::INTR | Errno::AGAIN) => {}
                _ => self.terminal.hung_up.set(true),
            }
        }
        None
    }
}
