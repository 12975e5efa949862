//! `fusejail discard`

use std::process::ExitCode;

use crate::review::{Verb, WhichRun};

/// Drop a staged run's changes
///
/// By default this takes the newest run with staged changes. Given a run whose changes are in the
/// project, it frees the space kept for undoing them.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: WhichRun,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let Some(review) = self.run.open(Verb::Discard)? else { return Ok(ExitCode::FAILURE) };
        review.discard().map(|()| ExitCode::SUCCESS)
    }
}
