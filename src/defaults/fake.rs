//! A home folder with fake installations, for tests. The project is `~/code/app`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fusejail_policy::dirs::Dirs;
use tempfile::TempDir;

use super::finder::Finder;

pub struct Machine {
    dirs: Dirs,
    variables: HashMap<String, OsString>,
    _home: TempDir,
}

impl Machine {
    /// A machine with these empty files.
    pub fn with(files: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(home.path()).unwrap();
        let machine = Self { dirs, variables: HashMap::new(), _home: home };
        files.iter().for_each(|file| machine.write(file, ""));
        machine
    }

    /// `text` with the home folder for each `~`.
    pub fn long(&self, text: &str) -> String {
        text.replace('~', self.dirs.home().to_str().unwrap())
    }

    /// A path in the home folder, written with `~`.
    pub fn short(&self, path: &Path) -> Option<String> {
        path.starts_with(self.dirs.home()).then(|| self.dirs.show(path))
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.into(), self.long(value).into());
        self
    }

    /// Writes a file, which is executable unless its name ends in `.txt` or `.js`.
    pub fn write(&self, file: &str, content: &str) {
        let mode = if file.ends_with(".txt") || file.ends_with(".js") { 0o644 } else { 0o755 };
        let file = self.place(file);
        fs::write(&file, content).unwrap();
        fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
    }

    pub fn link(&self, link: &str, target: &str) {
        symlink(self.long(target), self.place(link)).unwrap();
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = PathBuf::from(self.long(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn with_finder<T>(&self, search: impl FnOnce(Finder) -> T) -> T {
        let project = self.dirs.home().join("code/app");
        search(Finder::new(&project, &self.dirs, &|name| self.variables.get(name).cloned()))
    }
}
