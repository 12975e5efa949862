//! The tree of paths that rules mention. A decision costs one step a name, however many rules.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bitflags::Flags;
use foldhash::HashMap;

use super::fold::{Volumes, fold};
use crate::settings::Format;

bitflags::bitflags! {
    /// What rules say about a path. Bits 0 to 11 make a root, and up to 31 cover all below it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Mark: u64 {
        const SessionWrite = 1 << 0;
        const SessionRead = 1 << 1;
        const SavedWrite = 1 << 2;
        const SavedRead = 1 << 3;
        const Project = 1 << 4;
        const Toolchain = 1 << 5;
        const Settings = 1 << 6;
        const System = 1 << 7;
        const Own = 1 << 12;
        /// `/proc` and `/dev`, which the launcher provides and the filesystem never serves.
        const Kernel = 1 << 13;
        const Credentials = 1 << 14;
        const RunsLater = 1 << 15;
        const SavedDeny = 1 << 16;
        const SavedDenyWrite = 1 << 17;
        const SessionDeny = 1 << 18;
        const SessionDenyWrite = 1 << 19;
        /// The user was asked and said no.
        const Declined = 1 << 20;
        const DeclinedWrite = 1 << 21;
        const Quiet = 1 << 22;
        /// A toolchain that is somebody's sources, and so may hold secrets.
        const Checkout = 1 << 23;
        /// A root in which the search for links with a protected name was short of descriptors.
        const Unsearched = 1 << 24;
        /// New folders may be made here, and nothing that is below is asked about.
        const TakesNew = 1 << 30;
        /// All below is private, until `Closed` or `Home`.
        const Private = 1 << 32;
        const Closed = 1 << 33;
        /// Dot-entries directly below are private.
        const Home = 1 << 34;
        /// A git folder that was there before the run.
        const GitDir = 1 << 35;
        /// On the way to something visible.
        const Ancestor = 1 << 36;
        /// On the way to a protected path, which a link here would lead elsewhere.
        const Pinned = 1 << 37;
        /// The root here is one file.
        const File = 1 << 38;
        /// Holds a file that is granted for writing.
        const SavesBeside = 1 << 39;
        const Unprotected = 1 << 40;
        const ProjectParent = 1 << 41;
        /// A missing folder above the project, which may be made.
        const ToBeMade = 1 << 42;
        /// A package manager's cache.
        const Packages = 1 << 43;
        /// What else a repository from before the run takes code from, whatever it is called.
        const GitFile = 1 << 60;
        const GitConfig = 1 << 61;
        const GitHooks = 1 << 62;
        /// A git folder that would take code from other files if it were moved.
        const Fixed = 1 << 63;
    }
}

impl Mark {
    pub const ROOTS: usize = 12;
    pub const INHERITED: usize = 32;

    pub const fn index(self) -> usize {
        self.bits().trailing_zeros() as usize
    }
}

// No two marks share a bit.
const _: () = assert!(Mark::all().bits().count_ones() as usize == Mark::FLAGS.len());

#[derive(Clone, Default)]
pub(super) struct PathTree {
    pub name: OsString,
    pub marks: Mark,
    /// How the settings file here is served without its credentials.
    pub format: Option<Format>,
    /// The protected names of the links that lead here.
    pub aliases: Vec<OsString>,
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
        self.marks.intersects(mark)
    }

    /// Whether this node or any below it has the mark.
    pub fn holds(&self, mark: Mark) -> bool {
        self.has(mark) || self.children().any(|child| child.holds(mark))
    }

    pub fn set(&mut self, mark: Mark) -> &mut Self {
        self.marks |= mark;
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
    pub fn reach(&mut self, path: &Path, above: Mark, volumes: &Volumes) -> &mut PathTree {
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
