//! A run's stage after the run: reviewing, applying, undoing and discarding it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use fusejail_policy::disk::Tree;
use fusejail_policy::engine::Policy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::apply::batch::Batch;
use super::apply::{Conflict, Disk, Progress, judge, select};
use super::change::{Change, What};
use super::journal::{JOURNAL, VERSION, check_version};
use super::listing::{self, Entry};
use super::walk::walk;
use super::{RunRules, read};

/// The folder's name while anything in it is pending, for which `prune` spares the run.
const PENDING: &str = "stage";
/// Its name once it serves only to undo.
const APPLIED: &str = "undo";
/// Its name while it is being deleted.
const DISCARDED: &str = "discarded";
/// In a stage that is kept for an undo, this file says that the rest is not wanted.
const REST_DISCARDED: &str = "rest-discarded";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pending,
    /// Some changes are applied, and the others pending.
    PartlyApplied,
    /// An apply or an undo was stopped on its way.
    Interrupted,
    Applied,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug)]
pub enum Error {
    /// Nothing was changed.
    Conflicts(BTreeSet<Conflict>),
    /// A path was chosen at which nothing is staged.
    NothingAt(PathBuf),
    /// Only one end of a rename or a hard link was chosen.
    Tied { from: PathBuf, to: PathBuf },
    /// Another process is at work on the stage.
    Busy,
    /// An apply or an undo has to be finished first.
    Unfinished,
    /// Some steps were taken. Applying again finishes them, and an undo takes them back.
    Interrupted(io::Error),
    /// Nothing was changed.
    Failed(io::Error),
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Failed(cause)
    }
}

/// A stage whose run has ended. No other process can open it meanwhile.
pub struct Stage {
    disk: Disk,
    _lock: File,
}

impl Stage {
    /// The folder of the stage, whether it is pending or applied, in the folder of a run.
    fn folder(run: &Path) -> Option<PathBuf> {
        [PENDING, APPLIED].map(|name| run.join(name)).into_iter().find(|folder| folder.is_dir())
    }

    /// What the run with this folder has staged, if anything. It takes no lock and reads little.
    pub fn status_of(run: &Path) -> Option<Status> {
        let folder = Self::folder(run)?;
        let is_unused = |journal| BufReader::new(journal).split(b'\n').nth(1).is_none();
        match Batch::last(&folder) {
            Ok(None) if File::open(folder.join(JOURNAL)).is_ok_and(is_unused) => None,
            Ok(None) => Some(Status::Pending),
            Ok(Some(batch)) if batch.is_done() && folder.ends_with(APPLIED) => {
                Some(Status::Applied)
            }
            Ok(Some(batch)) if batch.is_done() => Some(Status::PartlyApplied),
            _ => Some(Status::Interrupted),
        }
    }

    /// When the last apply of a run that is not undone began.
    pub fn applied_at(run: &Path) -> Option<std::time::SystemTime> {
        let folder = Self::folder(run)?;
        Batch::last(&folder).ok()??.began(&folder).ok()
    }

    /// The bytes that a run's stage takes on disk, as far as they can be counted.
    pub fn size_of(run: &Path) -> Option<u64> {
        let tree = Tree::at(&Self::folder(run)?).ok()?;
        let (mut bytes, mut counted) = (0, foldhash::HashSet::default());
        let _ = walk(&tree, Path::new(""), |_, stat| {
            let is_new = stat.links == 1 || counted.insert(stat.id);
            bytes += stat.blocks * 512 * u64::from(is_new);
            Ok(())
        });
        Some(bytes)
    }

    /// Opens the stage in the folder of a run, if there is one.
    pub fn open(run: &Path) -> Result<Option<Self>, Error> {
        let lock = File::open(run)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Busy,
            TryLockError::Error(cause) => cause.into(),
        })?;
        let Some(stage) = Self::folder(&run.canonicalize()?) else { return Ok(None) };
        Ok(Some(Self { disk: Disk { tree: Tree::host()?, stage }, _lock: lock }))
    }

    pub fn rules(&self) -> Result<RunRules, Error> {
        Ok(RunRules::load(&self.disk.stage)?)
    }

    /// The changes that are not applied.
    pub fn pending(&self) -> Result<Vec<Change>, Error> {
        let stage = &self.disk.stage;
        Ok(match Batch::last(stage)? {
            Some(batch) if !batch.is_done() => return Err(Error::Unfinished),
            _ if stage.join(REST_DISCARDED).exists() => Vec::new(),
            Some(batch) => batch.plan(stage)?.remaining,
            None => read::changes(stage)?,
        })
    }

    /// The pending changes by path. `file_by_file` spells out what is in a moved folder.
    pub fn list(&self, file_by_file: bool) -> Result<BTreeMap<PathBuf, Entry>, Error> {
        Ok(listing::list(&self.disk.tree, &self.disk.stage, &self.pending()?, file_by_file)?)
    }

    /// The files that the run changed or deleted, and that the host has changed since.
    pub fn outdated(&self) -> Result<Vec<PathBuf>, Error> {
        let tree = &self.disk.tree;
        let is_outdated = |Change { path, what }: &Change| {
            let was = match what {
                What::Edit(edit) => &edit.was,
                What::Remove { was } => was,
                _ => return false,
            };
            tree.stat(path).is_ok_and(|now| !was.matches(tree, path, &now))
        };
        Ok(self.pending()?.into_iter().filter(is_outdated).map(|change| change.path).collect())
    }

    /// Applies the changes at or below the paths in `only`, or else all, and gives them.
    ///
    /// If an earlier apply was stopped, this finishes that one instead.
    pub fn apply(
        &mut self,
        policy: &Policy,
        only: &[PathBuf],
        progress: Progress,
    ) -> Result<Vec<Change>, Error> {
        let disk = &self.disk;
        let plan = match Batch::last(&disk.stage)?.filter(|batch| !batch.is_done()) {
            Some(batch) => {
                let plan = batch.plan(&disk.stage)?;
                let refused = judge::refusals_by_path(policy, plan.paths());
                if !refused.is_empty() {
                    return Err(Error::Conflicts(refused));
                }
                batch.resume(disk, &plan, progress)?;
                plan
            }
            None => {
                let chosen = select::select(disk, self.pending()?, only)?;
                if chosen.0.is_empty() {
                    return Ok(self.tidy().map(|()| Vec::new())?);
                }
                let refused = judge::refusals(policy, disk, &chosen.0)?;
                Batch::start(disk, chosen, refused, progress)?
            }
        };
        if plan.remaining.is_empty() || self.disk.stage.join(REST_DISCARDED).exists() {
            self.rename(APPLIED).map_err(Error::Interrupted)?;
        }
        Ok(plan.applied)
    }

    /// Takes back the last apply, whose changes are then pending again, and gives them.
    pub fn undo(&mut self, progress: Progress) -> Result<Vec<Change>, Error> {
        let Some(batch) = Batch::last(&self.disk.stage)? else { return Ok(Vec::new()) };
        let mut plan = batch.plan(&self.disk.stage)?;
        // Half way, the stage holds files of the host's, and must not be pruned.
        let was_applied = self.disk.stage.ends_with(APPLIED);
        self.rename(PENDING)?;
        match batch.undo(&self.disk, &mut plan, progress) {
            Err(Error::Conflicts(conflicts)) if was_applied => {
                self.rename(APPLIED)?;
                return Err(Error::Conflicts(conflicts));
            }
            undone => undone?,
        }
        if self.disk.stage.join(REST_DISCARDED).exists() {
            self.tidy()?;
        }
        Ok(plan.applied)
    }

    /// Drops the pending changes or, if there are none, the means to undo. Says if there were any.
    pub fn discard(mut self) -> Result<bool, Error> {
        // It is not read first, so that a damaged stage can be got rid of too.
        if Batch::last(&self.disk.stage)?.is_none() {
            return Ok(self.delete().map(|()| true)?);
        }
        let pending = self.pending()?;
        if pending.is_empty() {
            return Ok(self.delete().map(|()| false)?);
        }
        File::create(self.disk.stage.join(REST_DISCARDED))?;
        for change in &pending {
            if let What::Add { source } = &change.what {
                self.disk.tree.remove_all(&self.disk.at(source))?;
            }
        }
        Ok(self.rename(APPLIED).map(|()| true)?)
    }

    /// Puts away a stage in which nothing is pending.
    pub fn tidy(&mut self) -> io::Result<()> {
        match Batch::last(&self.disk.stage)? {
            Some(_) => self.rename(APPLIED),
            None => self.delete(),
        }
    }

    fn rename(&mut self, name: &str) -> io::Result<()> {
        let renamed = self.disk.stage.with_file_name(name);
        fs::rename(&self.disk.stage, &renamed)?;
        self.disk.stage = renamed;
        Ok(())
    }

    fn delete(&mut self) -> io::Result<()> {
        // On a full disk there may be no room for the new name.
        let _ = self.rename(DISCARDED);
        self.disk.tree.remove_all(&self.disk.stage)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

/// Writes a file in one step, and gives it so that it can be synced.
pub(super) fn write_json(path: &Path, content: &impl Serialize) -> io::Result<File> {
    let draft = path.with_extension("draft");
    let mut out = BufWriter::new(File::create(&draft)?);
    serde_json::to_writer(&mut out, &Versioned { version: VERSION, content })?;
    let file = out.into_inner().map_err(io::IntoInnerError::into_error)?;
    fs::rename(draft, path).map(|()| file)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    let name = path.file_name().unwrap_or_default().display();
    let failed = |cause: &dyn std::fmt::Display| io::Error::other(format!("{name}: {cause}"));
    let bytes = fs::read(path).map_err(|cause| failed(&cause))?;
    match serde_json::from_slice::<Versioned<T>>(&bytes) {
        Ok(stored) => check_version(stored.version).map(|()| stored.content),
        Err(cause) => {
            let other = serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(&bytes);
            other.map_or(Ok(()), |other| check_version(other.version))?;
            Err(failed(&cause))
        }
    }
}
