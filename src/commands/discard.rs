//! `fusejail discard`

use std::process::ExitCode;

use crate::review::{Review, is_pending};

/// Drop a staged run's changes
///
/// Given the name of a run that is applied, this frees the space kept for undoing it.
#[derive(clap::Args)]
pub struct Args {
    /// The run, or the start of its name [default: the newest with staged changes]
    run: Option<String>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let fits = if self.run.is_some() { |_| true } else { is_pending };
        let Some(review) = Review::pick(self.run.as_deref(), "discard", fits)? else {
            return Ok(ExitCode::FAILURE);
        };
        review.discard().map(|()| ExitCode::SUCCESS)
    }
}
