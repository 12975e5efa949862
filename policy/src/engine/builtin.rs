//! The built-in lists of paths and names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::dirs::Dirs;

pub(super) static BUILTIN: LazyLock<Builtin> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/protected.toml")).expect("the built-in lists parse")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Builtin {
    pub credentials: Vec<String>,
    pub system_credentials: Vec<PathBuf>,
    pub runs_later: Vec<String>,
    pub secret_names: Names,
    pub example_names: Names,
    pub package_trees: Names,
    pub system: Vec<PathBuf>,
    pub macos_system: Vec<PathBuf>,
    pub quiet: Vec<PathBuf>,
    pub markers: Names,
    pub not_markers: Names,
    pub optional_stores: Vec<OptionalStore>,
    pub optional_writes: Names,
    executed: Vec<Ending>,
}

#[derive(Deserialize)]
pub(super) struct OptionalStore {
    pub programs: Names,
    pub paths: Vec<String>,
}

/// The places that a built-in path stands for: `$CONFIG` is the usual folder and the chosen one.
pub(super) fn places(written: &str, dirs: &Dirs) -> Vec<PathBuf> {
    let Some(rest) = written.strip_prefix("$CONFIG/") else {
        return vec![dirs.expand(Path::new(written), Path::new("/"))];
    };
    let mut places = vec![dirs.home().join(".config").join(rest), dirs.user_config().join(rest)];
    places.dedup();
    places
}

/// Whether tools will execute a file at `path`, or take from it what to execute.
pub fn is_executed(path: &Path) -> bool {
    BUILTIN.executed.iter().any(|ending| ending.matches(path))
        && !path.as_os_str().as_bytes().ends_with(b".sample")
        && !path.iter().any(|name| BUILTIN.package_trees.contains(name))
}

/// Whether a file's being inside a folder called `name` can make it one that tools execute.
pub(super) fn holds_executed(name: &OsStr) -> bool {
    let mut folders = BUILTIN.executed.iter().flat_map(|ending| ending.0.iter().skip(1));
    folders.any(|folder| folder.matches(name))
}

#[derive(Deserialize)]
pub(super) struct Names(Vec<Name>);

impl Names {
    pub fn contains(&self, name: &OsStr) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

/// A name, in which one `*` stands for any text.
#[derive(Deserialize)]
#[serde(from = "String")]
enum Name {
    Exact(String),
    Around(String, String),
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        match text.split_once('*') {
            Some((start, end)) => Self::Around(start.into(), end.into()),
            None => Self::Exact(text),
        }
    }
}

impl Name {
    fn matches(&self, name: &OsStr) -> bool {
        let name = name.as_bytes();
        match self {
            Self::Exact(exact) => name == exact.as_bytes(),
            Self::Around(start, end) => {
                name.strip_prefix(start.as_bytes()).is_some_and(|r| r.ends_with(end.as_bytes()))
            }
        }
    }
}

/// The last names of a path, last first.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Ending(Vec<Name>);

impl From<String> for Ending {
    fn from(text: String) -> Self {
        Self(text.rsplit('/').map(|name| name.to_owned().into()).collect())
    }
}

impl Ending {
    fn matches(&self, path: &Path) -> bool {
        let mut names = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/');
        self.0.iter().all(|want| names.next().is_some_and(|n| want.matches(OsStr::from_bytes(n))))
    }
}
