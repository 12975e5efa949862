//! Output for a terminal, which goes to the user's pager once it is longer than the screen.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

enum Sink {
    /// It still fits.
    Held(Vec<u8>),
    Paged(Child),
    Direct,
}

struct Pager<'a> {
    sink: Sink,
    rows_left: usize,
    project: &'a Path,
}

/// Has `write` write to stdout, through the pager if that is a terminal and needs one.
pub fn paged(project: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let is_capable =
        io::stdout().is_terminal() && std::env::var_os("TERM").is_some_and(|it| it != "dumb");
    let rows = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_row);
    if !is_capable || rows == 0 || crate::is_ci() || !super::question::can_ask() {
        return write(&mut io::stdout().lock());
    }
    let mut pager =
        Pager { sink: Sink::Held(Vec::new()), rows_left: usize::from(rows) - 1, project };
    let written = write(&mut pager);
    match pager.sink {
        Sink::Held(text) => io::stdout().write_all(&text)?,
        Sink::Paged(mut child) => drop(child.wait()?),
        Sink::Direct => {}
    }
    // The user has left the pager.
    written.or_else(|error| if crate::is_broken_pipe(&error) { Ok(()) } else { Err(error) })
}

impl Pager<'_> {
    /// It runs unconfined, so it is never one that a command has put into the project.
    fn start(&self) -> Option<Child> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_safe = |folder: &PathBuf| {
            let is_writable = |real: PathBuf| {
                real.starts_with(self.project) || real.ends_with("node_modules/.bin")
            };
            folder.is_absolute() && folder.canonicalize().is_ok_and(|real| !is_writable(real))
        };
        let folders = Vec::from_iter(std::env::split_paths(&path).filter(is_safe));
        let has_less = || folders.iter().any(|folder| folder.join("less").is_file());
        let pager = std::env::var_os("PAGER").or_else(|| has_less().then(|| "less".into()))?;
        let options = std::env::var_os("LESS").unwrap_or(OsString::from("FRX"));
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(&pager).env("PATH", std::env::join_paths(&folders).ok()?);
        command.env("LESS", options).current_dir("/").stdin(Stdio::piped());
        (!pager.is_empty() && !folders.is_empty()).then(|| command.spawn().ok()).flatten()
    }
}

impl Write for Pager<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let held = match &mut self.sink {
            Sink::Paged(Child { stdin: Some(pipe), .. }) => return pipe.write(bytes),
            Sink::Paged(_) | Sink::Direct => return io::stdout().write(bytes),
            Sink::Held(held) => held,
        };
        held.extend_from_slice(bytes);
        match self.rows_left.checked_sub(bytes.iter().filter(|byte| **byte == b'\n').count()) {
            Some(left) => self.rows_left = left,
            None => {
                let held = std::mem::take(held);
                self.sink = self.start().map_or(Sink::Direct, Sink::Paged);
                self.write_all(&held)?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
