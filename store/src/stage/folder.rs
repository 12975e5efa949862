//! What a run has left in its folder: a stage, or the means to undo a plain run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use fusejail_policy::disk::Tree;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::apply::batch::Batch;
use super::apply::{Conflict, Direction, Disk, Progress, execute};
use super::change::{Change, What};
use super::journal::{JOURNAL, VERSION, check_version};
use super::kept::{self, KEPT};
use super::listing::{self, Entry};
use super::walk::walk;
use super::{RunRules, read, seal};

/// The folder's name while anything in it is pending, for which `prune` spares the run.
pub(super) const PENDING: &str = "stage";
/// Its name once it serves only to undo.
const APPLIED: &str = "undo";
/// Its name while it is being deleted.
const DISCARDED: &str = "discarded";
/// In a stage that is kept for an undo, this file says that the rest is not wanted.
pub(super) const REST_DISCARDED: &str = "rest-discarded";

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

impl Status {
    /// Whether there is anything to do in this direction.
    pub fn allows(self, direction: Direction) -> bool {
        self != if direction == Direction::Apply { Self::Applied } else { Self::Pending }
    }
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
    /// Some steps were taken, and then files changed, so that they could not be taken back.
    Stuck(BTreeSet<Conflict>),
    /// Nothing was changed.
    Failed(io::Error),
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Failed(cause)
    }
}

impl Error {
    /// For when some steps have been taken.
    pub(super) fn midway(self) -> Self {
        match self {
            Self::Failed(cause) => Self::Interrupted(cause),
            Self::Conflicts(conflicts) => Self::Stuck(conflicts),
            other => other,
        }
    }

    pub(super) fn about(self, path: &Path) -> Self {
        if let Self::Failed(cause) = self { execute::about(path, cause).into() } else { self }
    }
}

/// The changes of a run that has ended. No other process can open them meanwhile.
pub struct Stage {
    pub(super) disk: Disk,
    /// Whether this process has removed the seal, and owes a new one.
    pub(super) is_unsealed: bool,
    _lock: File,
}

impl Stage {
    /// The folder with the changes, in the folder of a run.
    fn folder(run: &Path) -> Option<PathBuf> {
        let staged =
            [PENDING, APPLIED].map(|name| run.join(name)).into_iter().find(|it| it.is_dir());
        staged.or_else(|| Some(run.join(KEPT)).filter(|kept| kept.join(JOURNAL).exists()))
    }

    /// Whether the run with this folder was a plain one that keeps the means to undo it.
    pub fn is_kept(run: &Path) -> bool {
        Self::folder(run).is_some_and(|folder| folder.ends_with(KEPT))
    }

    /// How far the changes of the run with this folder are in the project, if it has any.
    /// It takes no lock and reads little.
    pub fn status_of(run: &Path) -> Option<Status> {
        Self::status_in(&Self::folder(run)?)
    }

    fn status_in(folder: &Path) -> Option<Status> {
        let is_unused = |journal| BufReader::new(journal).split(b'\n').nth(1).is_none();
        let is_rest_gone = || folder.ends_with(APPLIED) || folder.join(REST_DISCARDED).exists();
        Some(match Batch::last(folder) {
            Ok(None) if File::open(folder.join(JOURNAL)).is_ok_and(is_unused) => return None,
            Ok(None) if folder.ends_with(KEPT) => Status::Applied,
            Ok(None) => Status::Pending,
            Ok(Some(batch)) if batch.is_done() => match (batch.direction, batch.is_last) {
                (Direction::Undo, true) => Status::Pending,
                (Direction::Apply, true) => Status::Applied,
                _ if is_rest_gone() => Status::Applied,
                _ => Status::PartlyApplied,
            },
            _ => Status::Interrupted,
        })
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
        let run = run.canonicalize()?;
        if Self::is_kept(&run) {
            kept::settle(&run)?;
        }
        let Some(stage) = Self::folder(&run) else { return Ok(None) };
        Ok(Some(Self {
            disk: Disk { tree: Tree::host()?, stage },
            is_unsealed: false,
            _lock: lock,
        }))
    }

    pub fn is_staged(&self) -> bool {
        !self.disk.stage.ends_with(KEPT)
    }

    /// The folder of the run.
    pub(super) fn run(&self) -> &Path {
        self.disk.stage.parent().unwrap_or(&self.disk.stage)
    }

    /// Whether there may be anything to do in this direction.
    pub fn can(&self, direction: Direction) -> bool {
        let is_dropped =
            direction == Direction::Apply && self.disk.stage.join(REST_DISCARDED).exists();
        let status = Self::status_in(&self.disk.stage).filter(|_| self.disk.stage.exists());
        !is_dropped && status.is_some_and(|status| status.allows(direction))
    }

    pub fn rules(&self) -> Result<RunRules, Error> {
        Ok(RunRules::load(&self.disk.stage)?)
    }

    /// Notes what a stage holds when its run has ended, so that later damage shows.
    pub fn seal(&self, progress: Progress) -> Result<(), Error> {
        // Reading it opens up what the run has locked.
        read::changes(&self.disk.stage)?;
        Ok(seal::make(&self.disk.stage, progress)?)
    }

    pub fn verify(&self, progress: Progress) -> Result<(), Error> {
        Ok(seal::verify(&self.disk.stage, progress)?)
    }

    /// The files of a plain run whose old content could not be kept.
    pub fn lost(&self) -> Vec<PathBuf> {
        let lost = (!self.is_staged()).then(|| kept::lost(&self.disk.tree, &self.disk.stage));
        lost.and_then(Result::ok).unwrap_or_default()
    }

    /// What the run did, by path, as far as `changes` in this `direction` tell of it.
    /// `file_by_file` spells out what is in a moved folder.
    pub fn list(
        &self,
        changes: &[Change],
        direction: Direction,
        file_by_file: bool,
    ) -> Result<BTreeMap<PathBuf, Entry>, Error> {
        let entries = listing::list(&self.disk.tree, &self.disk.stage, changes, file_by_file)?;
        Ok(if direction == Direction::Undo { listing::reverse(entries) } else { entries })
    }

    /// The files that `changes` would change or delete, and that the host has changed since.
    pub fn outdated(&self, changes: Vec<Change>) -> Vec<PathBuf> {
        let tree = &self.disk.tree;
        let is_outdated = |Change { path, what }: &Change| {
            let was = match what {
                What::Edit(edit) => &edit.was,
                What::Remove { was } => was,
                _ => return false,
            };
            tree.stat(path).is_ok_and(|now| !was.matches(tree, path, &now))
        };
        changes.into_iter().filter(is_outdated).map(|change| change.path).collect()
    }

    /// Drops the pending changes or, if there are none, the means to undo. Says if there were any.
    pub fn discard(mut self) -> Result<bool, Error> {
        match Self::status_in(&self.disk.stage) {
            Some(Status::Interrupted) => return Err(Error::Unfinished),
            Some(Status::PartlyApplied) if self.is_staged() => {}
            // It is not read first, so that a damaged stage can be got rid of too.
            status => return Ok(self.delete().map(|()| status != Some(Status::Applied))?),
        }
        let pending = self.changes(Direction::Apply)?;
        seal::remove(&self.disk.stage)?;
        File::create(self.disk.stage.join(REST_DISCARDED))?;
        for change in &pending {
            if let What::Add { source } = &change.what {
                self.disk.tree.remove_all(&self.disk.at(source))?;
            }
        }
        Ok(self.rename(APPLIED).map(|()| true)?)
    }

    /// Puts away a stage in which nothing is pending.
    pub(super) fn tidy(&mut self) -> io::Result<()> {
        if self.can(Direction::Undo) { self.rename(APPLIED) } else { self.delete() }
    }

    pub(super) fn rename(&mut self, name: &str) -> io::Result<()> {
        let renamed = self.disk.stage.with_file_name(name);
        fs::rename(&self.disk.stage, &renamed)?;
        self.disk.stage = renamed;
        Ok(())
    }

    pub(super) fn delete(&mut self) -> io::Result<()> {
        if !self.is_staged() {
            return kept::forget(self.run(), "they were discarded");
        }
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
    let text = || File::open(path).map(BufReader::new).map_err(|cause| failed(&cause));
    match serde_json::from_reader::<_, Versioned<T>>(text()?) {
        Ok(stored) => check_version(stored.version).map(|()| stored.content),
        Err(cause) => {
            let other = serde_json::from_reader::<_, Versioned<serde::de::IgnoredAny>>(text()?);
            other.map_or(Ok(()), |other| check_version(other.version))?;
            Err(failed(&cause))
        }
    }
}
