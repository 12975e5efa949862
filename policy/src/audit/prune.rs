//! Removing old runs, with a word in the ledger that tells it from deletion.

use std::{fmt, fs};

use jiff::Timestamp;

use super::key::Key;
use super::ledger::{Ledger, PRUNED};
use super::{Evidence, Integrity, Run, list};
use crate::dirs::Dirs;
use crate::disk::Tree;
use crate::{Error, Result};

/// Which runs stay: a run goes only if neither field keeps it.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// This many of the newest.
    pub newest: usize,
    /// Those that started at or after this.
    pub since: Timestamp,
}

/// What became of the runs that were old enough to go.
#[derive(Debug, Default)]
pub struct Pruned {
    pub removed: usize,
    pub spared: Vec<(String, Spared)>,
}

/// Why an old run stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spared {
    Running,
    Staged,
    /// Removing it would wipe out the evidence of tampering.
    Broken,
}

impl fmt::Display for Spared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "it is still running",
            Self::Staged => "it holds staged changes; see `fusejail diff`",
            Self::Broken => "its log is broken; see `fusejail verify`",
        })
    }
}

/// Removes the runs that `keep` does not cover.
pub fn prune(dirs: &Dirs, keep: Retention) -> Result<Pruned> {
    // Listed first, so that the ledger below knows every one of them.
    let old: Vec<Run> =
        list(dirs)?.skip(keep.newest).filter(|run| run.time.0 < keep.since).collect();
    let evidence = Evidence::gather(dirs)?;
    let key = Key::load(dirs)?;
    let mut pruned = Pruned::default();
    for run in old.into_iter().rev() {
        match (reason_to_spare(&run, &evidence)?, &key) {
            (None, Some(key)) => {
                // The ledger comes first: an interrupted prune must not look like a deletion.
                Ledger::for_writing(Ledger::path(dirs))?.append(key, PRUNED, &run.id, None)?;
                // What an apply replaced is kept here, and may be read-only.
                Tree::at(&run.dir)
                    .and_then(|run| {
                        run.names("".as_ref())?
                            .iter()
                            .try_for_each(|name| run.remove_all(name.as_ref()))
                    })
                    .and_then(|()| fs::remove_dir(&run.dir))
                    .map_err(|cause| Error::io("remove", &run.dir, cause))?;
                pruned.removed += 1;
            }
            (reason, _) => pruned.spared.push((run.id, reason.unwrap_or(Spared::Broken))),
        }
    }
    Ok(pruned)
}

fn reason_to_spare(run: &Run, evidence: &Evidence) -> Result<Option<Spared>> {
    if run.is_running() {
        return Ok(Some(Spared::Running));
    }
    if run.stage().symlink_metadata().is_ok() {
        return Ok(Some(Spared::Staged));
    }
    let is_broken = matches!(evidence.verify(&run.id)?, Integrity::Broken { .. });
    Ok(is_broken.then_some(Spared::Broken))
}
