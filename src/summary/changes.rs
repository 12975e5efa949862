//! What a plain run took of the user's, and how to get it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fusejail_store::Shortage;
use fusejail_store::stage::kept;
use indicatif::HumanBytes;

use super::Summary;
use crate::review::fold;

impl Summary<'_> {
    /// Where the command met a limit, and what cannot be undone.
    pub(super) fn limits(&self) -> Vec<String> {
        let (jail, mut warnings) = (self.jail, Vec::new());
        let place = if jail.is_staged { "private space and the stage" } else { "private space" };
        warnings.extend(jail.stores.quota.shortage().map(|shortage| match shortage {
            Shortage::Limit(limit) => format!(
                "the command was told that the disk is full, as {place} reached --max-disk {}; raise that",
                HumanBytes(limit)
            ),
            Shortage::Disk => format!(
                "the command was told that the disk is full, as {place} filled the disk of {}; free some of it",
                jail.dirs.show(jail.dirs.state())
            ),
        }));
        let outcome = jail.outcome();
        warnings.extend(
            outcome.failure.as_ref().map(|cause| format!("this run cannot be undone: {cause}")),
        );
        let lost = self.list(self.folded(&outcome.lost, |_| true));
        warnings.extend(lost.map(|lost| {
            format!("cannot be undone, being too large to keep or unreadable: {lost}")
        }));
        let rescued = self.list(outcome.rescued.iter().map(|path| self.show(path)).collect());
        warnings.extend(rescued.map(|names| {
            let folder = jail.dirs.show(&jail.session.log().dir().join(kept::RESCUED));
            format!("the command removed or replaced what was saved to {names} during the run; that is kept in {folder}")
        }));
        warnings
    }

    /// The files that were there before and are no longer as they were, and the command to undo that.
    pub(super) fn losses(&self) -> Vec<String> {
        let outcome = self.jail.outcome();
        // What tools do within their own trees is routine.
        let deleted = self.list(self.folded(&outcome.deleted, |tree| !tree.exists()));
        let overwritten = self.list(self.folded(&outcome.overwritten, |_| false));
        let is_here = self.jail.cwd.starts_with(&self.jail.project)
            || self.jail.project.starts_with(&self.jail.cwd);
        let run = if is_here { "--last" } else { self.jail.session.log().id() };
        let lines = [
            deleted.map(|names| format!("deleted: {names}")),
            overwritten.map(|names| format!("overwrote: {names}")),
            outcome.can_undo.then(|| format!("undo: fusejail undo {run}")),
        ];
        lines.into_iter().flatten().collect()
    }

    /// The names of `paths`, with one for each package tree that `is_named`. Those come last.
    fn folded(&self, paths: &[PathBuf], is_named: impl Fn(&Path) -> bool) -> Vec<String> {
        let (mut names, mut trees) = (Vec::new(), BTreeSet::new());
        for path in paths {
            match fold::tree_of(path, &self.jail.project, &[]) {
                Some(tree) => drop(trees.insert(tree)),
                None => names.push(self.show(path)),
            }
        }
        names.extend(
            trees.into_iter().filter(|tree| is_named(tree)).map(|tree| self.show(tree) + "/"),
        );
        names
    }
}
