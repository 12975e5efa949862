//! What a generator asks for, and what it is told.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::Intent;
use crate::{Access, Package};

/// What is about to be done to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Operation {
    /// Read a file, or list a folder.
    Read,
    /// Create or change a file.
    Write,
    /// Remove one entry. A link is removed itself.
    Delete,
    /// Remove a folder with all below it. It is refused whole if any part of it would be.
    DeleteRecursive,
}

impl Operation {
    /// `read`, `write`, `delete` or `delete-recursive`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Delete => "delete",
            Self::DeleteRecursive => "delete-recursive",
        }
    }

    pub(crate) fn of(intent: Intent) -> Self {
        if intent == Intent::Delete { Self::Delete } else { Self::needing(intent.access()) }
    }

    pub(crate) fn needing(access: Access) -> Self {
        if access == Access::Read { Self::Read } else { Self::Write }
    }

    pub(crate) fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One operation on one path. A relative path starts at the working folder, as in [`std::fs`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The path, which need not exist.
    pub path: PathBuf,
    /// What is to be done to it.
    pub operation: Operation,
}

impl Request {
    /// A request to do `operation` to `path`.
    pub fn new(path: impl Into<PathBuf>, operation: Operation) -> Self {
        Self { path: path.into(), operation }
    }

    /// A request for [`Operation::Read`].
    pub fn read(path: impl Into<PathBuf>) -> Self {
        Self::new(path, Operation::Read)
    }

    /// A request for [`Operation::Write`].
    pub fn write(path: impl Into<PathBuf>) -> Self {
        Self::new(path, Operation::Write)
    }
}

/// A folder with all below it, or one file, and how much may be done there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scope {
    /// The folder or file. A leading `~` is the home folder.
    pub path: PathBuf,
    /// Reading, or reading and changing.
    pub access: Access,
}

impl Scope {
    /// The scope of `access` at and below `path`.
    pub fn new(path: impl Into<PathBuf>, access: Access) -> Self {
        Self { path: path.into(), access }
    }

    /// A scope for reading.
    pub fn read(path: impl Into<PathBuf>) -> Self {
        Self::new(path, Access::Read)
    }

    /// A scope for reading and changing.
    pub fn write(path: impl Into<PathBuf>) -> Self {
        Self::new(path, Access::Write)
    }
}

/// How long the answer to a request may last. Inside `fusejail run` the user can always save it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remember {
    /// For this execution, whatever the answer is.
    Session,
    /// For later executions of the generator too, if the user answers "always" or "never".
    Saved,
}

/// Leave to go ahead with a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed {
    pub(crate) path: PathBuf,
    pub(crate) rule: &'static str,
    pub(crate) filtered: bool,
}

impl Allowed {
    /// The path that was judged: absolute, with its links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The rule that decided, as the audit log names it, such as `project`.
    pub fn rule(&self) -> &'static str {
        self.rule
    }

    /// Whether the file holds credentials that the generator must neither see nor lose, as a
    /// project's `.npmrc` may. If so, read and write it with [`Files`](crate::Files) only.
    pub fn is_filtered(&self) -> bool {
        self.filtered
    }
}

/// A grant in the user's permissions file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedGrant {
    /// What it opens.
    pub scope: Scope,
    /// The generator that it is for, or `None` if it serves every one.
    pub generator: Option<Package>,
}
