//! `fusejail apply`

use std::process::ExitCode;

use crate::review::{Verb, WhichPaths, WhichRun};

/// Make a staged run's changes to the real files, or redo what `undo` took back
///
/// By default this takes the newest run with staged changes. Everything is checked first: if there
/// is a conflict, nothing changes. An apply that was stopped is finished by running it again.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
    #[command(flatten)]
    paths: WhichPaths,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Some(mut review) = self.run.open(Verb::Apply)? else { return Ok(ExitCode::FAILURE) };
        let chosen = review.locate(&self.paths)?;
        Ok(if review.apply(&chosen)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
