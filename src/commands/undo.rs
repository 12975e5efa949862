//! `fusejail undo`

use std::process::ExitCode;

use crate::review::{Verb, WhichPaths, WhichRun};

/// Take back a run or an apply, and restore what it replaced
///
/// By default this takes the stage that was applied last. Repeating `undo --last` goes back through
/// the project's runs, staged or not. If a file has changed since, nothing is undone.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    paths: WhichPaths,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Some(mut review) = self.run.open(Verb::Undo)? else { return Ok(ExitCode::FAILURE) };
        let chosen = review.locate(&self.paths)?;
        Ok(if review.undo(&chosen)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
