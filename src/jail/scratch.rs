//! The folder on disk that holds a run's private space.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fusejail_policy::dirs::{Dirs, create_private};
use fusejail_policy::disk::Tree;

/// Locked while the run lives, so that a later run can tell what a killed one left.
pub struct Scratch {
    folder: PathBuf,
    /// By the clock that stamps files.
    pub created: SystemTime,
    _lock: File,
}

impl Scratch {
    pub fn create(dirs: &Dirs, run: &str) -> Result<Self> {
        let all = dirs.state().join("scratch");
        for left in fs::read_dir(&all).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if let Some(_lock) = File::open(&left).ok().filter(|folder| folder.try_lock().is_ok()) {
                remove(&left);
            }
        }
        let folder = all.join(run);
        // Until it is locked, another run that is starting may take it for a leftover.
        loop {
            create_private(&folder)?;
            let locked = File::open(&folder).and_then(|lock| lock.lock().map(|()| lock));
            let cannot = || format!("cannot lock {}", dirs.show(&folder));
            let locked = fusejail_policy::disk::found(locked).with_context(cannot)?;
            if let Some(lock) = locked.filter(|lock| lock.metadata().is_ok_and(|m| m.nlink() > 0)) {
                return Ok(Self { folder, created: lock.metadata()?.modified()?, _lock: lock });
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the private file that the command sees at `path` really is.
    pub fn real(&self, path: &Path) -> PathBuf {
        self.folder.join(path.strip_prefix("/").unwrap_or(path))
    }

    pub fn discard(&self) {
        remove(&self.folder);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.discard();
    }
}

fn remove(folder: &Path) {
    let Some((all, name)) = folder.parent().zip(folder.file_name()) else { return };
    if let Err(error) = Tree::at(all).and_then(|all| all.remove_all(name.as_ref())) {
        tracing::warn!(?folder, %error, "private space is left for the next run to remove");
    }
}
