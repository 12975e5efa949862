//! `fusejail shell`

use std::io::{self, Write};
use std::process::ExitCode;

use crate::shell::Shell;

/// Print shell functions that run package managers and generators in the jail
///
/// For bash or zsh, add `eval "$(fusejail shell bash)"` to the start-up file; for fish,
/// `fusejail shell fish | source`. `command npm` then runs npm as before.
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        io::stdout().write_all(&self.shell.functions(&std::env::current_exe()?))?;
        Ok(ExitCode::SUCCESS)
    }
}
