//! Which files a run has made, by which a secret of its own making is served back to it.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::MutexGuard;

use super::tally::{KEPT, Tally};
use crate::disk::{FileId, Stat};
use crate::engine::{EntryKind, Move, Permit};
use crate::path::Clean;

#[derive(Clone, Copy, PartialEq, Eq)]
enum History {
    Made,
    /// Was there before, but was emptied, so that it holds only what the run wrote.
    Rewritten,
    Edited,
    /// The run made it, and someone else has written to it since.
    Shared,
}

/// A tree, which for a million files takes much less memory than a table that doubles.
#[derive(Default)]
pub(super) struct Authorship(BTreeMap<FileId, History>);

impl Authorship {
    pub fn is_changed(&self, id: FileId) -> bool {
        self.0.contains_key(&id)
    }

    pub fn is_created(&self, id: FileId) -> bool {
        self.0.get(&id).is_some_and(|history| matches!(history, History::Made | History::Rewritten))
    }
}

/// Is told of each change, and keeps both the authorship and the tally.
pub struct Changes<'a> {
    pub(super) authorship: MutexGuard<'a, Authorship>,
    pub(super) tally: MutexGuard<'a, Tally>,
    pub(super) project: Option<&'a Path>,
}

fn is_counted(at: &Permit) -> bool {
    !at.is_private() && !at.path().names().any(|name| name == ".git")
}

impl Changes<'_> {
    fn touched(&mut self, at: &Permit) {
        let is_inside = self.project.is_some_and(|top| at.path().is_within(top));
        self.tally.wrote_in_project |= !at.is_private() && is_inside;
        self.tally.wrote_outside_project |= !at.is_private() && !is_inside;
    }

    fn is_made(&self, stat: &Stat) -> bool {
        matches!(self.authorship.0.get(&stat.id), Some(History::Made | History::Shared))
    }

    pub fn made(&mut self, at: &Permit, stat: &Stat) {
        self.authorship.0.insert(stat.id, History::Made);
        self.linked(at, stat);
    }

    /// A file got one more name.
    pub fn linked(&mut self, at: &Permit, stat: &Stat) {
        if !stat.is_folder() {
            self.tally.created += u64::from(is_counted(at));
            self.touched(at);
        }
    }

    pub fn made_link(&mut self, at: &Permit, target: &Path) {
        if !at.is_private() && target.is_absolute() && self.tally.link_targets.len() < KEPT {
            self.tally
                .link_targets
                .entry(target.to_owned())
                .or_insert_with(|| at.path().to_owned());
        }
    }

    /// A file was opened for writing, or its mode was changed.
    pub fn edited(&mut self, at: &Permit, stat: &Stat, emptied: bool) {
        let history = self.authorship.0.entry(stat.id).or_insert_with(|| {
            self.tally.changed += u64::from(is_counted(at));
            History::Edited
        });
        match history {
            History::Edited if emptied => *history = History::Rewritten,
            History::Shared if emptied => *history = History::Made,
            _ => {}
        }
        self.touched(at);
    }

    /// A process on the host has written to the file, perhaps a secret.
    pub fn written_by_another(&mut self, id: FileId) {
        self.authorship.0.entry(id).and_modify(|history| match history {
            History::Made | History::Shared => *history = History::Shared,
            History::Rewritten | History::Edited => *history = History::Edited,
        });
    }

    /// A copy stands for a file that could not be moved between volumes.
    pub fn copied(&mut self, original: &Stat, copy: &Stat) {
        if let Some(history) = self.authorship.0.get(&original.id).copied() {
            self.authorship.0.insert(copy.id, history);
        }
    }

    /// `stat` is from before the removal.
    pub fn removed(&mut self, at: &Permit, stat: &Stat) {
        if !stat.is_folder() && is_counted(at) {
            match self.authorship.0.get(&stat.id) {
                Some(History::Made | History::Shared) => {
                    self.tally.created = self.tally.created.saturating_sub(1)
                }
                history => {
                    self.tally.changed =
                        self.tally.changed.saturating_sub(history.is_some().into());
                    self.tally.deleted += 1;
                }
            }
        }
        self.forget(stat);
        self.touched(at);
    }

    fn forget(&mut self, stat: &Stat) {
        if stat.is_folder() || stat.links <= 1 {
            self.authorship.0.remove(&stat.id);
        }
    }

    /// `moved` and `replaced` are from before the rename.
    pub fn renamed(&mut self, rename: &Move, moved: &Stat, replaced: Option<&Stat>) {
        let (from, to) = (&rename.from, &rename.to);
        let files = if rename.kind == EntryKind::Folder { rename.arrivals.files } else { 1 };
        match (is_counted(from), is_counted(to)) {
            (false, true) => self.tally.created += files,
            (true, false) if self.is_made(moved) => {
                self.tally.created = self.tally.created.saturating_sub(files)
            }
            (true, false) => self.tally.deleted += files,
            (true, true) if !self.authorship.0.contains_key(&moved.id) => self.tally.changed += 1,
            _ => {}
        }
        if let Some(replaced) = replaced {
            if !replaced.is_folder() && is_counted(to) {
                // Saving through a temporary file is one change, not a new file and a deleted one.
                self.tally.created = self.tally.created.saturating_sub(1);
                self.tally.changed += u64::from(!self.authorship.0.contains_key(&replaced.id));
            }
            self.forget(replaced);
        }
        self.touched(to);
    }
}
