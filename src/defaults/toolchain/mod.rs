//! The programs that a command may read and run: itself, what is on `PATH`, and their installations.
//!
//! Whatever a project holds may have been planted by an earlier run. So a path that a project had
//! any say in leads to one thing at most, the installation of an interpreter.

mod command;
mod installation;
mod kinds;
mod package;
#[cfg(test)]
mod tests;
mod xcode;

use std::collections::HashSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use fusejail_policy::path::Resolved;
use fusejail_policy::root::Root;

use self::command::Role;
use super::finder::{Finder, is_system};

/// How many entries of a folder are looked at.
const LISTING_LIMIT: usize = 1000;

/// Installations that tools find by a variable or at a usual place, rather than on `PATH`.
const HOMES: &[&str] = &[
    "$JAVA_HOME",
    "$GOROOT",
    "$CONDA_PREFIX",
    "$VIRTUAL_ENV",
    "$PYENV_ROOT",
    "$RUSTUP_HOME",
    "~/.rustup",
];

/// Folders that hold one installation an entry, and to which their manager must be able to add.
const COLLECTIONS: &[&str] =
    &["$UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python", "~/.local/share/uv/python"];

/// Lists of folders that hold nothing but libraries.
const LIBRARY_PATHS: &[&str] = &["NODE_PATH", "LD_LIBRARY_PATH"];

/// The links that are followed in the system's own `bin` folders, which are too big to list.
const OFTEN_STARTED: &[&str] = &["git", "java", "node", "npm", "python3"];

pub struct Toolchains {
    pub roots: Vec<Root>,
    /// The folders among them that are somebody's sources, and so may hold secrets.
    pub checkouts: Vec<PathBuf>,
}

/// The read-only roots that `command` needs in order to run, and to start other programs.
///
/// `package_dir` is the generator's installed folder, if that is known.
pub fn discover(
    command: &[OsString],
    package_dir: Option<&Path>,
    cwd: &Path,
    finder: Finder,
) -> Toolchains {
    Search::new(finder, cwd).run(command, package_dir)
}

struct Search<'a> {
    finder: Finder<'a>,
    cwd: &'a Path,
    roots: Vec<Root>,
    checkouts: Vec<PathBuf>,
    /// The folders already examined as a possible installation.
    examined: HashSet<PathBuf>,
}

impl<'a> Search<'a> {
    fn new(finder: Finder<'a>, cwd: &'a Path) -> Self {
        Self { finder, cwd, roots: vec![], checkouts: vec![], examined: HashSet::new() }
    }

    fn run(mut self, command: &[OsString], package_dir: Option<&Path>) -> Toolchains {
        for folder in self.path_list("PATH") {
            self.folder_on_path(&folder);
        }
        self.named_by_environment();
        for name in [".venv", "venv"] {
            self.base_of_venv(&self.finder.project.join(name));
            self.base_of_venv(&self.cwd.join(name));
        }
        self.command(command, Role::Generator, 0);
        if let Some(package) = package_dir {
            self.claimed_package(package, command);
        }
        if cfg!(target_os = "macos") {
            self.selected_xcode();
        }
        Toolchains { roots: merged(self.roots), checkouts: self.checkouts }
    }

    fn path_list(&self, variable: &str) -> Vec<PathBuf> {
        (self.finder.variables)(variable).iter().flat_map(env::split_paths).collect()
    }

    fn folder_on_path(&mut self, named: &Path) {
        let Some(found) = self.finder.trusted(named) else { return };
        let folder = found.path.clone();
        if self.finder.in_project(&folder) {
            return self.base_of_venv(folder.parent().unwrap_or(&folder));
        }
        if folder.ends_with("pnpm") || self.finder.expand("$PNPM_HOME").as_deref() == Some(named) {
            // pnpm keeps its store among its programs, and fails unless it can write to it.
            for entry in listing(&folder).filter(|entry| entry.file_name() != "store") {
                self.linked_program(&named.join(entry.file_name()));
                self.grant_unless_link(&entry);
            }
            return;
        }
        self.grant(found);
        if is_system(&folder) && !folder.starts_with("/usr/local") {
            let probed = OFTEN_STARTED.iter().filter(|_| named == Path::new("/usr/bin"));
            return probed.for_each(|name| self.linked_program(&folder.join(name)));
        }
        // The links in an installation's own `bin` stay inside it, and there may be thousands.
        if self.installation_around(&folder) {
            return;
        }
        let mut nearby = folder.ancestors().take(2).filter(|it| !self.finder.is_shared(it));
        if nearby.any(|it| it.join(".git").exists()) && self.is_granted(&folder) {
            self.checkouts.push(folder.clone());
        }
        if folder.ends_with("bin") {
            let links =
                listing(&folder).filter(|it| it.file_type().is_ok_and(|it| it.is_symlink()));
            links.for_each(|link| self.linked_program(&link.path()));
        }
    }

    fn named_by_environment(&mut self) {
        let mut homes: Vec<_> = HOMES.iter().filter_map(|it| self.finder.expand(it)).collect();
        homes.extend(self.finder.npm_setting("prefix"));
        for collection in COLLECTIONS.iter().filter_map(|it| self.finder.expand(it)) {
            homes.extend(listing(&collection).map(|entry| entry.path()));
        }
        for home in homes {
            let Some(found) = self.finder.trusted(&home) else { continue };
            if self.finder.in_project(&found.path) {
                self.base_of_venv(&found.path);
            } else if !found.links.is_empty() && is_system(&found.path) {
                self.grant(found);
            } else {
                self.installation_at(&found.path);
                if let Some(programs) = self.finder.trusted(&home.join("bin"))
                    && self.is_granted(&programs.path)
                {
                    self.grant(programs);
                }
            }
        }
        for folder in LIBRARY_PATHS.iter().flat_map(|it| self.path_list(it)).collect::<Vec<_>>() {
            if let Some(found) = self.finder.trusted(&folder) {
                self.grant(found);
            }
        }
    }

    /// Adds a root, unless it is in the project or too wide.
    fn grant(&mut self, found: Resolved) {
        if !self.finder.in_project(&found.path) {
            self.roots.extend(self.finder.roots(found));
        }
    }

    /// [`Self::grant`] for a path that is known to hold no link.
    fn grant_exactly(&mut self, path: &Path) {
        self.grant(Resolved { path: path.into(), links: vec![] });
    }

    fn grant_unless_link(&mut self, entry: &DirEntry) {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            self.grant_exactly(&entry.path());
        }
    }

    fn is_granted(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(&root.path))
    }
}

fn listing(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().take(LISTING_LIMIT)
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// Folds each root into the one that holds it, keeping the links that no root holds.
fn merged(mut roots: Vec<Root>) -> Vec<Root> {
    roots.sort_by(|a, b| a.path.cmp(&b.path));
    roots.dedup_by(|inner, outer| {
        let held = inner.path.starts_with(&outer.path);
        if held {
            outer.links.append(&mut inner.links);
        }
        held
    });
    let paths: Vec<PathBuf> = roots.iter().map(|root| root.path.clone()).collect();
    for root in &mut roots {
        root.links.sort();
        root.links.dedup();
        root.links.retain(|link| !paths.iter().any(|path| link.starts_with(path)));
    }
    roots
}
