//! `fusejail undo`

use std::process::ExitCode;

use fusejail_policy::audit;
use fusejail_policy::dirs::Dirs;
use fusejail_store::stage::{Stage, Status};

use crate::review::{Review, is_at_hand};

/// Take back an apply, and restore what it replaced
///
/// If a file has changed since, nothing is undone. The run's changes become staged again.
#[derive(clap::Args)]
pub struct Args {
    /// The run, or the start of its name [default: the one applied last]
    run: Option<String>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let run = match self.run {
            Some(named) => Some(named),
            None => applied_last()?,
        };
        let is_applied = |status| status != Status::Pending;
        let Some(mut review) = Review::pick(run.as_deref(), "undo", is_applied)? else {
            return Ok(ExitCode::FAILURE);
        };
        Ok(if review.undo()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Runs can be applied in any order.
fn applied_last() -> anyhow::Result<Option<String>> {
    let dirs = Dirs::from_env()?;
    let applied = audit::list(&dirs)?
        .filter_map(|run| Some((is_at_hand(&run), Stage::applied_at(&run.dir)?, run.id)));
    Ok(applied.max().map(|(.., id)| id))
}
