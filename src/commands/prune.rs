//! `fusejail prune`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fusejail_policy::audit::{self, Retention, Run};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;
use fusejail_policy::text::counted;
use fusejail_store::stage::Stage;
use jiff::{SignedDuration, Timestamp};

use super::grants::absolute;
use crate::{homes, say};

/// Remove old runs, in a way that `verify` can tell from deletion, or kept homes
///
/// With --keep and --older-than, a run goes only if both say so. A run stays while it is running, holds
/// staged changes, or has a broken log.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Args {
    /// Keep the newest N runs
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Remove only runs that started more than this many days ago
    #[arg(long, value_name = "DAYS")]
    older_than: Option<u32>,
    /// Remove kept homes instead of runs: all, or those that the limits leave out
    #[arg(long)]
    homes: bool,
    /// Remove the kept homes of this project
    #[arg(long, value_name = "DIR", conflicts_with_all = ["homes", "keep", "older_than"])]
    home: Option<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let since = self.older_than.map_or(Timestamp::MAX, |days| {
            let age = SignedDuration::from_hours(24 * i64::from(days));
            Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN)
        });
        let keep = Retention { newest: self.keep.unwrap_or(0), since };
        let dirs = Dirs::from_env()?;
        if self.homes || self.home.is_some() {
            return prune_homes(&dirs, self.home.as_deref(), keep).map(|()| ExitCode::SUCCESS);
        }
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
        if let count @ 1.. = homes::list(&dirs).len() {
            say(format_args!(
                "  to remove {} too: fusejail prune --homes",
                counted(count, "kept home")
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn prune_homes(dirs: &Dirs, project: Option<&Path>, keep: Retention) -> anyhow::Result<()> {
    let project =
        project.map(|named| anyhow::Ok(resolve(&absolute(named, dirs)?)?.path)).transpose()?;
    let mut removed = 0_usize;
    for home in homes::list(dirs).iter().skip(keep.newest).filter(|home| home.used < keep.since) {
        match project.as_ref().is_none_or(|it| home.is_of(it)).then(|| home.remove()).transpose()? {
            Some(true) => removed += 1,
            Some(false) => {
                say(format_args!("fusejail: kept the home of {}: it is in use", home.name(dirs)))
            }
            None => {}
        }
    }
    say(format_args!("fusejail: pruned {}", counted(removed, "kept home")));
    Ok(())
}
