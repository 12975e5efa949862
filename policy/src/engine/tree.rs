//! The tree of paths that rules mention. A decision costs one step a name, however many rules.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashMap;

use super::fold::{Volumes, fold};
use crate::settings::Format;

/// What a rule says about a path. Up to `Quiet`, a mark also covers all below the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    SessionWrite,
    SessionRead,
    SavedWrite,
    SavedRead,
    Project,
    Toolchain,
    Settings,
    System,
    Own,
    /// `/proc` and `/dev`, which the launcher provides and the filesystem never serves.
    Kernel,
    Credentials,
    RunsLater,
    SavedDeny,
    SavedDenyWrite,
    SessionDeny,
    SessionDenyWrite,
    /// The user was asked and said no.
    Declined,
    DeclinedWrite,
    Quiet,
    /// All below is private, until `Closed` or `Home`.
    Private,
    Closed,
    /// Dot-entries directly below are private.
    Home,
    /// A repository's folder that is not called `.git`.
    GitDir,
    /// On the way to something visible.
    Ancestor,
    /// On the way to a protected path, which a link here would lead elsewhere.
    Pinned,
    /// The root here is one file.
    File,
    /// Holds a file that is granted for writing.
    SavesBeside,
    Unprotected,
    ProjectParent,
    /// A missing folder above the project, which may be made.
    ToBeMade,
}

impl Mark {
    /// The marks up to this one make a root.
    pub const LAST_ROOT: Self = Self::System;
    /// How many marks cover what is below.
    pub const INHERITED: usize = Self::Quiet as usize + 1;

    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Default)]
pub(super) struct PathTree {
    pub name: OsString,
    pub marks: u32,
    /// How the settings file here is served without its credentials.
    pub format: Option<Format>,
    /// By folded name.
    children: HashMap<OsString, Vec<PathTree>>,
}

/// The names in an absolute path without `.`, `..` or doubled slashes, each with its folder.
pub(super) fn steps(path: &Path) -> impl Iterator<Item = (&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    let mut start = 0;
    bytes.split(|byte| *byte == b'/').filter_map(move |name| {
        let folder = bytes.get(..start.max(2) - 1).unwrap_or_default();
        start += name.len() + 1;
        (!name.is_empty()).then(|| (Path::new(OsStr::from_bytes(folder)), OsStr::from_bytes(name)))
    })
}

fn find(alike: &[PathTree], folder: &Path, name: &OsStr, volumes: &Volumes) -> Option<usize> {
    let exact = alike.iter().position(|node| node.name == name);
    exact.or_else(|| alike.iter().position(|node| volumes.confuses(folder, name, &node.name)))
}

impl PathTree {
    pub fn has(&self, mark: Mark) -> bool {
        self.marks & mark.bit() != 0
    }

    /// Whether this node or any below it has the mark.
    pub fn holds(&self, mark: Mark) -> bool {
        self.has(mark) || self.children().any(|child| child.holds(mark))
    }

    pub fn set(&mut self, mark: Mark) -> &mut Self {
        self.marks |= mark.bit();
        self
    }

    pub fn children(&self) -> impl Iterator<Item = &PathTree> {
        self.children.values().flatten()
    }

    /// The node for `name` in this one, which stands for `folder`.
    pub fn child(&self, folder: &Path, name: &OsStr, volumes: &Volumes) -> Option<&PathTree> {
        if self.children.is_empty() {
            return None;
        }
        let alike = self.children.get(&*fold(name))?;
        alike.get(find(alike, folder, name, volumes)?)
    }

    /// The node for `path`, made if need be. Each node above it gets the marks `above`.
    pub fn reach(&mut self, path: &Path, above: u32, volumes: &Volumes) -> &mut PathTree {
        steps(path).fold(self, |node, (folder, name)| {
            node.marks |= above;
            let alike = node.children.entry(fold(name).into_owned()).or_default();
            let index = find(alike, folder, name, volumes).unwrap_or_else(|| {
                alike.push(PathTree { name: name.to_owned(), ..PathTree::default() });
                alike.len() - 1
            });
            &mut alike[index]
        })
    }
}
