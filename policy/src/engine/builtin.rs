//! The built-in lists of paths and names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::dirs::Dirs;
use crate::settings::Format;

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
    pub dotenv_names: Names,
    project_settings: Vec<ProjectSettings>,
    pub package_trees: Names,
    pub machine: Vec<PathBuf>,
    pub system: Vec<PathBuf>,
    pub macos_system: Vec<PathBuf>,
    pub quiet: Vec<PathBuf>,
    pub markers: Names,
    pub not_markers: Names,
    pub optional_stores: Vec<OptionalStore>,
    pub optional_writes: Names,
    executed: Vec<Ending>,
}

impl Builtin {
    /// The format of a file in a root, if its name makes it a package manager's settings.
    pub fn settings_format(&self, path: &Path) -> Option<Format> {
        let names = last_names(path);
        let is_one =
            |known: &&ProjectSettings| known.files.iter().any(|it| fits(&it.names, &names));
        self.project_settings.iter().find(is_one).map(|known| known.format)
    }
}

#[derive(Deserialize)]
struct ProjectSettings {
    format: Format,
    files: Vec<Ending>,
}

#[derive(Deserialize)]
pub(super) struct OptionalStore {
    pub programs: Names,
    pub paths: Vec<String>,
}

/// The places that a built-in path stands for: `$CONFIG` is the usual folder and the chosen one.
/// Any other variable stands for its value, if that is an absolute path.
pub(crate) fn places(written: &str, dirs: &Dirs) -> Vec<PathBuf> {
    let Some(named) = written.strip_prefix('$') else {
        return vec![dirs.expand(Path::new(written), Path::new("/"))];
    };
    let (variable, rest) = named.split_once('/').unwrap_or((named, ""));
    if variable != "CONFIG" {
        return Vec::from_iter(
            dirs.variable(variable).map(|top| top.iter().chain(Path::new(rest)).collect()),
        );
    }
    let mut places = vec![dirs.home().join(".config").join(rest), dirs.user_config().join(rest)];
    places.dedup();
    places
}

/// Whether tools will execute a file at `path`, or take from it what to execute.
pub fn is_executed(path: &Path) -> bool {
    let names = last_names(path);
    let lengths = u32::from_le_bytes(names.map(|name| name.len() as u8));
    BUILTIN.executed.iter().any(|it| lengths & it.exact == it.lengths && fits(&it.names, &names))
        && !path.as_os_str().as_bytes().ends_with(b".sample")
        && !path.iter().any(is_package_tree)
}

/// Whether a folder at `path` can hold files that tools execute for being in it.
pub(crate) fn holds_executed(path: &Path) -> bool {
    let names = last_names(path);
    BUILTIN
        .executed
        .iter()
        .any(|it| (1..it.names.len()).any(|skipped| fits(&it.names[skipped..], &names)))
}

/// Whether `path` is in a cache that tools try to write, and do without.
pub(crate) fn is_optional_write(path: &Path) -> bool {
    path.iter().any(|name| BUILTIN.optional_writes.contains(name))
}

pub(crate) fn is_package_tree(name: &OsStr) -> bool {
    BUILTIN.package_trees.contains(name)
}

/// As many names as an [`Ending`] can have, last first.
fn last_names(path: &Path) -> [&OsStr; 4] {
    let mut names = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/');
    [(); 4].map(|()| OsStr::from_bytes(names.next().unwrap_or_default()))
}

/// Whether the names fit in any case, since the volume may ignore that.
fn fits(wanted: &[Name], names: &[&OsStr]) -> bool {
    wanted.iter().zip(names).all(|(want, name)| want.matches_in_any_case(name.as_bytes()))
}

#[derive(Deserialize)]
pub(super) struct Names(Vec<Name>);

impl Names {
    pub fn contains(&self, name: &OsStr) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

/// A name, in which one `*` stands for any text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Name {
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

impl From<Name> for String {
    fn from(name: Name) -> Self {
        match name {
            Name::Exact(text) => text,
            Name::Around(start, end) => format!("{start}*{end}"),
        }
    }
}

impl Name {
    fn matches_in_any_case(&self, name: &[u8]) -> bool {
        match self {
            Self::Exact(exact) => name.eq_ignore_ascii_case(exact.as_bytes()),
            Self::Around(start, end) => {
                name.len() >= start.len() + end.len()
                    && name[..start.len()].eq_ignore_ascii_case(start.as_bytes())
                    && name[name.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
            }
        }
    }

    pub(crate) fn matches(&self, name: &OsStr) -> bool {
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
struct Ending {
    names: Vec<Name>,
    /// A byte for each name: all ones if it has no `*`, and then its length. These rule out most
    /// paths at once, and a survey asks about every file.
    exact: u32,
    lengths: u32,
}

impl From<String> for Ending {
    fn from(text: String) -> Self {
        let (mut exact, mut lengths) = ([0; 4], [0; 4]);
        for (place, name) in text.rsplit('/').enumerate().filter(|(_, name)| !name.contains('*')) {
            (exact[place], lengths[place]) = (u8::MAX, name.len() as u8);
        }
        let names = text.rsplit('/').map(|name| name.to_owned().into()).collect();
        Self { names, exact: u32::from_le_bytes(exact), lengths: u32::from_le_bytes(lengths) }
    }
}
