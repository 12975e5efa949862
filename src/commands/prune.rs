//! `fusejail prune`

use std::process::ExitCode;

use fusejail_policy::audit::{self, Retention};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::counted;
use jiff::{SignedDuration, Timestamp};

use crate::say;

/// Remove old runs, in a way that `verify` can tell from deletion
///
/// With both options, a run goes only if both say so. A run stays while it is running, holds
/// staged changes, or has a broken log.
#[derive(clap::Args)]
#[group(required = true)]
pub struct Args {
    /// Keep the newest N runs
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Remove only runs that started more than this many days ago
    #[arg(long, value_name = "DAYS")]
    older_than: Option<u32>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let since = self.older_than.map_or(Timestamp::MAX, |days| {
            let age = SignedDuration::from_hours(24 * i64::from(days));
            Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN)
        });
        let keep = Retention { newest: self.keep.unwrap_or(0), since };
        let pruned = audit::prune(&Dirs::from_env()?, keep)?;
        for (id, reason) in &pruned.spared {
            say(format_args!("fusejail: kept {id}: {reason}"));
        }
        say(format_args!("fusejail: pruned {}", counted(pruned.removed, "run")));
        Ok(ExitCode::SUCCESS)
    }
}
