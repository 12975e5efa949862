//! The config files that git reads for a repository, with all that they include.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FileTree, Repository};
use crate::dirs::Dirs;
use crate::engine::places;
use crate::settings::{GitEntry, git_entries, git_includes};

/// The most files that are followed from the user's config, and from that of one repository.
pub const MAX_INCLUDES: usize = 256;

const OF_USER: [&str; 5] = [
    "/etc/gitconfig",
    "$GIT_CONFIG_SYSTEM",
    "$CONFIG/git/config",
    "~/.gitconfig",
    "$GIT_CONFIG_GLOBAL",
];

/// Every include is followed, whatever its condition, and also to a file that is still to be made.
#[derive(Default)]
pub struct Config {
    /// The included files, as they are named.
    pub includes: Vec<PathBuf>,
    pub entries: Vec<GitEntry>,
    /// Whether there were more than [`MAX_INCLUDES`].
    pub is_cut_short: bool,
}

impl Config {
    /// What the system and the user set for all repositories.
    pub fn of_user(files: &dyn FileTree, dirs: &Dirs) -> Self {
        Self::read(files, dirs, &user_files(dirs))
    }

    /// What the repository itself sets.
    pub fn of(files: &dyn FileTree, dirs: &Dirs, repository: &Repository) -> Self {
        Self::read(files, dirs, &repository.config_files())
    }

    fn read(files: &dyn FileTree, dirs: &Dirs, first: &[PathBuf]) -> Self {
        let mut config = Self::default();
        let mut ahead: Vec<_> = first.iter().rev().cloned().collect();
        let mut seen = Vec::new();
        while let Some(file) = ahead.pop() {
            // What a file includes depends on the folder in which it is named, even as a link.
            let Some(folder) = file.parent().and_then(|folder| files.resolve(folder)) else {
                continue;
            };
            let file = folder.path.join(file.file_name().unwrap_or_default());
            let content = files.read(&file).filter(|_| !seen.contains(&file)).unwrap_or_default();
            config.entries.extend(git_entries(&content).unwrap_or_default());
            for written in git_includes(&content) {
                let included = path_from(written.as_os_str().as_bytes(), &folder.path, dirs);
                config.is_cut_short |= config.includes.len() == MAX_INCLUDES;
                if !config.is_cut_short {
                    config.includes.push(included.clone());
                    ahead.push(included);
                }
            }
            seen.push(file);
        }
        config
    }

    /// Every value of a key, which is given in lower case.
    pub fn values<'c>(&'c self, key: &'c str) -> impl Iterator<Item = &'c [u8]> {
        self.entries.iter().filter(move |entry| entry.is(key)).map(GitEntry::value)
    }
}

/// The files in which the system and the user keep git's config.
pub(super) fn user_files(dirs: &Dirs) -> Vec<PathBuf> {
    OF_USER.iter().flat_map(|written| places(written, dirs)).collect()
}

/// The path that a value stands for, where a relative one starts at `base`.
pub(super) fn path_from(value: &[u8], base: &Path, dirs: &Dirs) -> PathBuf {
    let value = value.strip_prefix(b":(optional)").unwrap_or(value);
    dirs.expand(Path::new(OsStr::from_bytes(value)), base)
}

impl Repository {
    pub(super) fn config_files(&self) -> [PathBuf; 2] {
        [self.common_dir.join("config"), self.git_dir.join("config.worktree")]
    }

    /// The folders in which git may run this repository's hooks and filters.
    pub(super) fn working_folders(&self, own: &Config) -> Vec<PathBuf> {
        let named = own.values("core.worktree").map(|it| self.git_dir.join(OsStr::from_bytes(it)));
        self.work_tree.iter().cloned().chain(named).chain([self.git_dir.clone()]).collect()
    }

    /// The folders that `core.hooksPath` may stand for.
    pub(super) fn hooks_paths(&self, user: &Config, own: &Config, dirs: &Dirs) -> Vec<PathBuf> {
        let bases = self.working_folders(own);
        let values = user.values("core.hookspath").chain(own.values("core.hookspath"));
        let values = values.filter(|value| (1..4096).contains(&value.len()));
        let paths = values.flat_map(|value| bases.iter().map(|base| path_from(value, base, dirs)));
        let mut paths: Vec<_> = paths.take(MAX_INCLUDES).collect();
        paths.dedup();
        paths
    }
}
