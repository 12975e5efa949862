//! `fusejail completions`

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;

/// Print a script that completes fusejail's commands in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        let mut command = crate::cli::Cli::command();
        clap_complete::generate(self.shell, &mut command, "fusejail", &mut script);
        io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}
