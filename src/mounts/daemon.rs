//! Putting a mount in the background.
//!
//! The daemon is this program started again, since a process with threads cannot safely fork.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::IntoRawFd;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};

use crate::OWN_FAILURE;

/// Starts the daemon, and passes on the line that it prints once the mount is ready.
pub fn start() -> Result<ExitCode> {
    let (mut from_daemon, its_output) = io::pipe()?;
    let mut daemon = Command::new(std::env::current_exe()?)
        .args(["mount", "--daemon"])
        .args(std::env::args_os().skip(2))
        .stdin(Stdio::null())
        .stdout(its_output)
        .spawn()
        .context("cannot start the mount's daemon")?;
    let mut line = Vec::new();
    from_daemon.read_to_end(&mut line)?;
    if !line.is_empty() {
        io::stdout().write_all(&line)?;
        return Ok(ExitCode::SUCCESS);
    }
    match daemon.wait()? {
        // It has said why, on the same stderr.
        status if status.code() == Some(OWN_FAILURE.into()) => Ok(OWN_FAILURE.into()),
        status => bail!("the mount's daemon ended before it was ready ({status})"),
    }
}

/// The daemon's line to the process that started it.
pub struct Starter {
    line: File,
    null: File,
}

impl Starter {
    /// Leaves the starter's terminal and every descriptor of its but stderr.
    ///
    /// # Safety
    ///
    /// Nothing in the process may own a descriptor yet.
    #[allow(unsafe_code)]
    pub unsafe fn leave() -> Result<Self> {
        rustix::process::setsid()?;
        let line = rustix::io::dup(io::stdout())?.into_raw_fd();
        // SAFETY: the caller vouches for it, and the copy has just lost its owner.
        let line = unsafe { crate::launch::inherit_only(line) }?;
        let null = File::options().write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdout(&null)?;
        Ok(Self { line: line.into(), null })
    }

    /// Lets go of stderr as well, which whoever reads it would wait for, and has the starter end.
    pub fn release(mut self, line: &[u8]) -> io::Result<()> {
        rustix::stdio::dup2_stderr(&self.null)?;
        self.line.write_all(line)
    }
}
