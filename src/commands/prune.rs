//! `fusejail prune`

use std::process::ExitCode;

use fusejail_policy::audit::{self, Retention, Run};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::counted;
use fusejail_store::stage::Stage;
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
        let dirs = Dirs::from_env()?;
        // A run that was killed before its first change has left a stage with nothing in it.
        let is_unused = |run: &Run| {
            !run.is_running() && run.stage().is_dir() && Stage::status_of(&run.dir).is_none()
        };
        for run in audit::list(&dirs)?.filter(is_unused) {
            if let Ok(Some(stage)) = Stage::open(&run.dir) {
                let _ = stage.discard();
            }
        }
        let pruned = audit::prune(&dirs, keep)?;
        for (id, reason) in &pruned.spared {
            say(format_args!("fusejail: kept {id}: {reason}"));
        }
        say(format_args!("fusejail: pruned {}", counted(pruned.removed, "run")));
        Ok(ExitCode::SUCCESS)
    }
}
