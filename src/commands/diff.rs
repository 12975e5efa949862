//! `fusejail diff`

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use crate::review::{Form, Verb, WhichPaths, WhichRun};

/// Show what a run changed, or what a staged run would change
///
/// By default this takes the newest run with staged changes. On a terminal it is a diff to read,
/// with package trees folded. Anywhere else it is a whole patch for `git apply`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    paths: WhichPaths,
    /// Show one line for each file
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let form = match (self.stat, io::stdout().is_terminal()) {
            (true, true) => Form::ScreenStat,
            (true, false) => Form::Stat,
            (false, true) => Form::Screen,
            (false, false) => Form::Patch,
        };
        let Some(review) = self.run.open(Verb::Diff)? else { return Ok(ExitCode::FAILURE) };
        let chosen = review.locate(&self.paths)?;
        Ok(if review.diff(form, &chosen)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
