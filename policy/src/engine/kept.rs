//! Which part of private space lasts, when a run keeps its home.

use std::path::{Path, PathBuf};

use super::Policy;
use super::builtin::{BUILTIN, places};
use super::tree::Mark;

impl Policy {
    /// Whether what is written at `path` is kept: it is private, no start-up file, and not in one
    /// of the resolved `temporary` folders.
    pub fn lasts(&self, path: &Path, temporary: &[PathBuf]) -> bool {
        let at = self.locate(path);
        let begins_at = |depth: usize| {
            temporary.iter().any(|top| path.starts_with(top) && top.iter().count() > depth)
        };
        at.met(Mark::RunsLater).is_none() && at.private.is_some_and(|depth| !begins_at(depth))
    }

    /// The files that shells and git start from. A kept home never brings one along.
    pub fn start_up_files(&self) -> impl Iterator<Item = PathBuf> {
        BUILTIN.runs_later.iter().flat_map(|written| places(written, &self.setup.dirs))
    }
}
