//! What a run did that bears on the code that runs after it. Nothing is dropped from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Change;
use super::walk::{marks_repository, may_be_executed};
use crate::engine::{EntryKind, Intent};
use crate::path::Clean;

/// The most refused changes that are kept for the summary.
const KEPT: usize = 64;

#[derive(Clone, Default)]
pub struct Trail {
    /// Names to look at when the run is over.
    pub(super) leads: BTreeSet<PathBuf>,
    /// Paths whose content the run has chosen, with all below them.
    pub(super) arrivals: BTreeSet<PathBuf>,
    /// The changes to repositories that it was refused.
    pub refused: BTreeSet<Change>,
    /// Whether it was refused a hook by a program that gives up before it has tried the others.
    pub wants_more_hooks: bool,
    /// Hooks that an installer was told it had removed, and has yet to write again.
    pub(crate) spared: BTreeSet<PathBuf>,
    /// The worktrees whose records it has read. Git goes on to look for each.
    pub(crate) listed_worktrees: BTreeSet<PathBuf>,
    /// The git folder of a commit that got as far as its message, and no further.
    pub unfinished_commit: Option<PathBuf>,
}

impl Trail {
    /// Whether an access can be of interest, which takes no lock to tell.
    pub(crate) fn concerns(path: &Path, intent: Intent) -> bool {
        let kind = match intent {
            Intent::Lookup | Intent::List | Intent::Read | Intent::Delete => return false,
            Intent::Create(kind) | Intent::Replace(kind) => kind,
            Intent::Write | Intent::Attributes => EntryKind::File,
        };
        marks_repository(path) || may_be_executed(path, kind) || ends_commit(path)
    }

    /// Notes a change that was allowed on the host.
    pub fn note(&mut self, path: &Path, intent: Intent) {
        if !Self::concerns(path, intent) {
            return;
        }
        match intent {
            _ if ends_commit(path) => self.unfinished_commit = None,
            Intent::Attributes | Intent::Create(EntryKind::Folder) => {
                self.leads.insert(path.to_owned());
            }
            _ => self.moved_to(path),
        }
    }

    /// Notes that a file or a folder was given the name `path`.
    pub fn moved_to(&mut self, path: &Path) {
        self.leads.insert(path.to_owned());
        self.arrivals.insert(path.to_owned());
    }

    pub(crate) fn refuse(&mut self, changes: &[Change]) {
        let room = KEPT.saturating_sub(self.refused.len());
        self.refused.extend(changes.iter().take(room).cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.leads.is_empty()
    }

    pub(super) fn has_arrived(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.arrivals.contains(above))
    }
}

/// Whether git takes this lock to move `HEAD`, with refs in files or in a table.
fn ends_commit(path: &Path) -> bool {
    ["HEAD.lock", "tables.list.lock"].iter().any(|lock| path.last_name() == *lock)
}
