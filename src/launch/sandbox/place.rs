//! The private folder of one run, which holds its mount point and its control socket.
//!
//! It is not below the home folder, because tools search the folders above their own for markers
//! such as `package.json`, and above the mount point those folders are the real ones.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fusejail_policy::dirs::create_private;
use fusejail_policy::text::printable;
use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Place(OsString);

/// The folders in which this user's runs may be mounted, best first. No run may see into them.
pub fn places() -> Vec<PathBuf> {
    let is_ours = |folder: &PathBuf| {
        folder.is_absolute() && fs::metadata(folder).is_ok_and(|it| it.uid() == geteuid().as_raw())
    };
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(is_ours);
    let shared = PathBuf::from(format!("/tmp/fusejail-{}", geteuid().as_raw()));
    runtime.map(|folder| folder.join("fusejail")).into_iter().chain([shared]).collect()
}

impl Place {
    /// Gives the lock too, by which later runs know that this one lives.
    pub fn create(project: &Path) -> Result<(Self, File)> {
        let all = places().swap_remove(0);
        create_private(&all)?;
        let found = fs::symlink_metadata(&all)?;
        ensure!(
            found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0,
            "{} is not a folder of yours alone; remove it, or set XDG_RUNTIME_DIR to one",
            printable(&all)
        );
        Self::create_in(&all, project)
            .with_context(|| format!("cannot make a mount point in {}", printable(&all)))
    }

    fn create_in(all: &Path, project: &Path) -> std::io::Result<(Self, File)> {
        let all = all.canonicalize()?;
        let turn = File::open(&all)?;
        turn.lock()?;
        for left in fs::read_dir(&all)?.flatten().map(|entry| entry.path()) {
            if File::open(&left).is_ok_and(|folder| folder.try_lock().is_ok()) {
                Self(left.into()).clear();
            }
        }
        // Tools name what they keep by the project's path, so that stays the same where it can.
        let mut folder =
            all.join(&blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex()[..6]);
        if fs::create_dir(&folder).is_err() {
            folder = tempfile::Builder::new().prefix("").tempdir_in(&all)?.keep();
        }
        let lock = File::open(&folder)?;
        lock.lock()?;
        let place = Self(folder.into());
        fs::create_dir(place.top())?;
        Ok((place, lock))
    }

    pub fn top(&self) -> PathBuf {
        Path::new(&self.0).join("view")
    }

    pub fn control(&self) -> PathBuf {
        Path::new(&self.0).join("control")
    }

    /// Unmounts and removes it, name by name: a recursive removal could reach into the view.
    pub fn clear(&self) {
        let top = self.top();
        if fs::remove_dir(&top).is_err_and(|error| error.kind() != std::io::ErrorKind::NotFound) {
            let _ = fusejail_mount::take_down(&top, true);
            let _ = fs::remove_dir(&top);
        }
        let _ = fs::remove_file(self.control());
        let _ = fs::remove_dir(&self.0);
    }
}
