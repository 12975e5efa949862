//! Kept homes: the private space of a project's runs, when it lasts.
//!
//! Each is a folder in `homes`, with a record and with `files`, which holds every file at its own
//! path. Runs hold a shared lock on the folder, and whoever removes it an exclusive one.

mod draft;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fusejail_policy::dirs::{Dirs, create_private};
use fusejail_policy::disk::{Tree, found};
use fusejail_policy::text::lossless;
use serde::{Deserialize, Serialize};

pub use draft::{Draft, apply_draft, drop_draft};

const VERSION: u32 = 1;
const RECORD: &str = "home.json";
const FILES: &str = "files";

/// Whose home it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    version: u32,
    #[serde(with = "lossless")]
    pub project: PathBuf,
    /// The tokens, sockets and grants of its runs, by name and in order. No other run sees this home.
    pub holds: Vec<String>,
}

impl Owner {
    pub fn new(project: &Path, mut holds: Vec<String>) -> Self {
        holds.sort();
        holds.dedup();
        Self { version: VERSION, project: project.to_owned(), holds }
    }

    fn folder(&self, dirs: &Dirs) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.project.as_os_str().as_encoded_bytes());
        for held in &self.holds {
            hasher.update(b"\0").update(held.as_bytes());
        }
        dirs.state().join("homes").join(&hasher.finalize().to_hex()[..32])
    }
}

/// A home that is in use.
pub struct Home {
    folder: PathBuf,
    _lock: File,
}

impl Home {
    /// Opens the home, which is made if it is missing.
    pub fn open(dirs: &Dirs, owner: &Owner) -> Result<Self> {
        let folder = owner.folder(dirs);
        let cannot = || format!("cannot open the kept home in {}", dirs.show(&folder));
        // Until it is locked, it may be pruned.
        loop {
            create_private(&folder)?;
            let locked = File::open(&folder).and_then(|lock| lock.lock_shared().map(|()| lock));
            let locked = found(locked).with_context(cannot)?;
            if let Some(lock) = locked.filter(|lock| lock.metadata().is_ok_and(|m| m.nlink() > 0)) {
                create_private(&folder.join(FILES))?;
                let record = folder.join(RECORD);
                // Replacing a file makes some filesystems write it out at once.
                match fs::read(&record).ok() == serde_json::to_vec(owner).ok() {
                    true => lock.set_modified(SystemTime::now()),
                    false => write_json(&record, owner),
                }
                .with_context(cannot)?;
                return Ok(Self { folder, _lock: lock });
            }
        }
    }

    pub fn files(&self) -> PathBuf {
        self.folder.join(FILES)
    }
}

/// A home on disk.
pub struct Listed {
    folder: PathBuf,
    /// Missing if the record is damaged.
    pub owner: Option<Owner>,
    /// When a run last opened it.
    pub used: jiff::Timestamp,
}

/// Every home, the last used first.
pub fn list(dirs: &Dirs) -> Vec<Listed> {
    let describe = |folder: PathBuf| {
        let used = folder.metadata().and_then(|stat| stat.modified()).ok()?.try_into().ok()?;
        let record = fs::read(folder.join(RECORD)).unwrap_or_default();
        Some(Listed { folder, owner: serde_json::from_slice(&record).ok(), used })
    };
    let entries = fs::read_dir(dirs.state().join("homes")).into_iter().flatten().flatten();
    let mut homes: Vec<_> = entries.filter_map(|entry| describe(entry.path())).collect();
    homes.sort_by_key(|home| std::cmp::Reverse(home.used));
    homes
}

impl Listed {
    pub fn is_of(&self, project: &Path) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.project == project)
    }

    /// The bytes that it takes on disk.
    pub fn size(&self) -> u64 {
        let entries = Tree::at(&self.folder).map(|tree| draft::walk(&tree)).unwrap_or_default();
        entries.iter().map(|(_, stat)| stat.blocks * 512).sum()
    }

    /// Its project, and what its runs hold.
    pub fn name(&self, dirs: &Dirs) -> String {
        match &self.owner {
            None => dirs.show(&self.folder),
            Some(Owner { project, holds, .. }) if holds.is_empty() => dirs.show(project),
            Some(Owner { project, holds, .. }) => {
                let holds = fusejail_policy::text::printable(holds.join(", "));
                format!("{} (with {holds})", dirs.show(project))
            }
        }
    }

    /// Gives `false` if a run is using it.
    pub fn remove(&self) -> io::Result<bool> {
        remove_unused(&self.folder)
    }
}

fn remove_unused(folder: &Path) -> io::Result<bool> {
    let Some(lock) = found(File::open(folder))? else { return Ok(true) };
    if lock.try_lock().is_err() {
        return Ok(false);
    }
    remove_all(folder).map(|()| true)
}

fn remove_all(folder: &Path) -> io::Result<()> {
    let Some((above, name)) = folder.parent().zip(folder.file_name()) else { return Ok(()) };
    Tree::at(above)?.remove_all(name.as_ref())
}

fn write_json(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    new.write_all(&serde_json::to_vec(value)?)?;
    Ok(new.persist(file).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_of_version_1_is_found_again() {
        let record = r#"{"version":1,"project":"/code/app","holds":["token KEY=a.example"]}"#;
        let owner: Owner = serde_json::from_str(record).unwrap();
        assert_eq!(owner, Owner::new("/code/app".as_ref(), vec!["token KEY=a.example".into()]));
        let name = blake3::hash(b"/code/app\0token KEY=a.example").to_hex();
        assert!(owner.folder(&Dirs::under("/none".as_ref()).unwrap()).ends_with(&name[..32]));
    }
}
