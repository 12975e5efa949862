//! What the init, and so the command, is started with.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use fusejail_policy::disk::Stat;

use super::Init;

pub struct Surroundings {
    pub variables: Vec<(OsString, OsString)>,
    /// The command's own terminal, which stands in for each standard stream that is the user's.
    pub terminal: Option<OwnedFd>,
    pub network: bool,
}

impl Surroundings {
    /// Starts this program as an init in `role`.
    pub(super) fn start_init(&self, role: &str) -> Result<Init> {
        let (ours, theirs) = UnixStream::pair()?;
        rustix::io::fcntl_setfd(&theirs, rustix::io::FdFlags::empty())?;
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let process = Command::new(program)
            .arg0("fusejail")
            .args([role, &theirs.as_raw_fd().to_string()])
            .env_clear()
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .env_remove(super::HELPER_VARIABLE)
            .stdin(self.stream(io::stdin())?)
            .stdout(self.stream(io::stdout())?)
            .stderr(self.stream(io::stderr())?)
            // Signals from the user's terminal reach the command through the supervisor, once.
            .process_group(0)
            .spawn()
            .context("cannot start the launcher")?;
        Ok(Init { link: OwnedFd::from(ours).into(), process, _lock: None })
    }

    /// The host's name for the command's own terminal.
    pub(super) fn terminal_name(&self) -> Option<OsString> {
        let name = rustix::termios::ttyname(self.terminal.as_ref()?, Vec::new()).ok()?;
        Some(OsString::from_vec(name.into_bytes()))
    }

    fn stream(&self, ours: impl AsFd) -> Result<Stdio> {
        if Stat::of(&ours)?.is_folder() {
            bail!(
                "a standard stream is a folder, through which the command could leave; redirect it to a file"
            );
        }
        Ok(match &self.terminal {
            Some(terminal) if rustix::termios::isatty(&ours) => terminal.try_clone()?.into(),
            _ => Stdio::inherit(),
        })
    }
}
