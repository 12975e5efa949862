//! From a list of changes to the host, and back.

pub(super) mod batch;
mod check;
pub(super) mod execute;
pub(super) mod inverse;
pub(super) mod judge;
pub(super) mod plan;
mod preview;
mod room;
pub(super) mod select;
mod skip;
mod slots;
mod step;
mod swap;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fusejail_policy::disk::Tree;
use fusejail_policy::engine::Reason;

/// Told what is being done, once for each file that it is done to, and `""` after each step.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Towards what the run made of the files.
    Apply,
    /// Towards what they were before it.
    Undo,
}

impl Direction {
    pub fn opposite(self) -> Self {
        if self == Self::Apply { Self::Undo } else { Self::Apply }
    }
}

/// Why an apply or an undo cannot go ahead.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Conflict {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    Changed,
    Missing,
    /// Something new is in the way, or in a folder that is to go.
    Appeared,
    BecameLink,
    /// Another program has it open for writing.
    InUse,
    Refused(Reason),
    /// The host does not let the user do it; the text is the system's.
    Inaccessible(String),
}

pub type Conflicts = BTreeSet<Conflict>;

/// The host, and the stage's folder on it. Every access goes through `tree`, and follows no link.
pub struct Disk {
    pub tree: Tree,
    pub stage: PathBuf,
}

impl Disk {
    /// The absolute form of a stored path.
    pub fn at(&self, path: &Path) -> PathBuf {
        self.stage.join(path)
    }
}
