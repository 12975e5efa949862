//! `fusejail diff`

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use crate::review::{Form, Review, is_pending};

/// Show what a staged run would change
///
/// On a terminal it is a diff to read. Anywhere else it is a patch for `git apply`.
#[derive(clap::Args)]
pub struct Args {
    /// The run, or the start of its name [default: the newest with staged changes]
    run: Option<String>,
    /// Show one line for each file
    #[arg(long)]
    stat: bool,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let form = match () {
            () if self.stat => Form::Stat,
            () if io::stdout().is_terminal() => Form::Screen,
            () => Form::Patch,
        };
        let Some(review) = Review::pick(self.run.as_deref(), "show", is_pending)? else {
            return Ok(ExitCode::FAILURE);
        };
        review.diff(form, &mut io::stdout().lock())?;
        Ok(ExitCode::SUCCESS)
    }
}
