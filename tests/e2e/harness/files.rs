//! Making and looking at the files of a world, from outside any jail.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Snapshot, World};

impl World {
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.home.join(rest).components().collect(),
            Err(_) => self.project.join(path).components().collect(),
        }
    }

    /// [`World::path`] as text, for an argument or a script.
    pub fn arg(&self, path: impl AsRef<Path>) -> String {
        self.path(path).into_os_string().into_string().unwrap()
    }

    pub fn mkdir(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(&path).unwrap();
        path
    }

    /// Writes a file, making the folders on the way.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        self.mkdir(path.parent().unwrap());
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_executable(&self, path: impl AsRef<Path>, content: &str) -> PathBuf {
        let path = self.write(path, content);
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Copies the folder `tests/templates/NAME` to `~/templates/NAME`, and returns that as text.
    pub fn template(&self, name: &str) -> String {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/templates").join(name);
        let copy = self.mkdir("~/templates").join(name);
        assert!(Command::new("cp").arg("-R").arg(source).arg(&copy).status().unwrap().success());
        self.arg(copy)
    }

    /// Makes a link at `path` whose text is exactly `target`.
    pub fn symlink(&self, target: impl AsRef<Path>, path: impl AsRef<Path>) {
        let path = self.path(path);
        self.mkdir(path.parent().unwrap());
        symlink(target, path).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Whether anything is there, a dangling link included.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn snapshot(&self, path: impl AsRef<Path>) -> Snapshot {
        Snapshot::of(&self.path(path), &[])
    }

    /// The home folder less the project and fusejail's own state: what a run must leave alone.
    pub fn surroundings(&self) -> Snapshot {
        let state = self.mkdir("~/.local/state").join("fusejail");
        Snapshot::of(&self.home, &[&self.project, &state])
    }
}
