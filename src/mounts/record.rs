//! The file by which `unmount` finds a mount's daemon, tells it to end, and gets its summary.
//!
//! The daemon keeps the file locked for as long as it lives, and ends when the file is removed.
//! So no process id is ever trusted to still be the daemon's.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fusejail_policy::dirs::{Dirs, create_private};
use fusejail_policy::disk::found;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub run: String,
    /// Only ever shown to the user.
    pub pid: u32,
    /// Set when the mount ends in good order.
    pub summary: Option<String>,
    /// Why the log could not be sealed.
    pub failure: Option<String>,
}

impl Record {
    pub fn new(run: &str) -> Self {
        let (run, pid) = (run.to_owned(), std::process::id());
        Self { version: VERSION, run, pid, summary: None, failure: None }
    }

    /// `None` for what a daemon left that never got as far as mounting.
    fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let Ok(record) = serde_json::from_slice::<Self>(bytes) else { return Ok(None) };
        if record.version != VERSION {
            bail!("a newer fusejail made this mount; unmount it with that one");
        }
        Ok(Some(record))
    }
}

pub struct RecordFile {
    path: PathBuf,
    file: File,
}

fn path_for(dirs: &Dirs, mountpoint: &Path) -> PathBuf {
    let name = blake3::hash(mountpoint.as_os_str().as_bytes()).to_hex();
    dirs.state().join("mounts").join(&name[..32])
}

impl RecordFile {
    /// Takes the mount point for this process. `None` if a daemon has it.
    pub fn claim(dirs: &Dirs, mountpoint: &Path) -> Result<Option<Self>> {
        create_private(&dirs.state().join("mounts"))?;
        let path = path_for(dirs, mountpoint);
        let cannot = || format!("cannot write {}", dirs.show(&path));
        loop {
            let file = File::options().write(true).create(true).truncate(false).open(&path);
            let claimed = Self { path: path.clone(), file: file.with_context(cannot)? };
            match claimed.file.try_lock() {
                Ok(()) if claimed.is_withdrawn() => {}
                Ok(()) => return Ok(Some(claimed)),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
            }
        }
    }

    pub fn find(dirs: &Dirs, mountpoint: &Path) -> Result<Option<Self>> {
        let path = path_for(dirs, mountpoint);
        let file = found(File::open(&path));
        let file = file.with_context(|| format!("cannot read {}", dirs.show(&path)))?;
        Ok(file.map(|file| Self { path, file }))
    }

    pub fn write(&self, record: &Record) -> io::Result<()> {
        self.file.set_len(0)?;
        self.file.write_all_at(&serde_json::to_vec(record)?, 0)
    }

    pub fn read(&self) -> Result<Option<Record>> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        Record::parse(&bytes)
    }

    /// Whether the daemon lives.
    pub fn is_held(&self) -> bool {
        self.file.try_lock().is_err()
    }

    pub fn is_withdrawn(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    pub fn remove(&self) -> io::Result<()> {
        // Once it is gone, its name may be another daemon's.
        if self.is_withdrawn() { Ok(()) } else { found(fs::remove_file(&self.path)).map(drop) }
    }

    /// Tells the daemon to end, waits until it has, and gives what it left.
    pub fn withdraw(self) -> Result<Option<Record>> {
        self.remove().and_then(|()| self.file.lock())?;
        self.read()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_the_first_format_and_refuses_a_later_one() {
        let stored = include_str!("mount-v1.json");
        let record = Record::parse(stored.as_bytes()).unwrap().unwrap();
        assert_eq!((record.run.as_str(), record.pid), ("20261225-175012-481516", 2342));
        assert!(record.summary.unwrap().contains("created 1 file"));
        assert!(Record::parse(stored.replace(":1,", ":2,").as_bytes()).is_err());
    }
}
