//! What a run has made, changed and been refused: for later decisions, and for its summary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::disk::{FileId, Stat};
use crate::engine::{EntryKind, Intent, Move, Permit, Reason, Rule, is_executed};

/// The most paths of one kind that are kept for the summary. The log has them all.
const KEPT: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Denial {
    pub intent: Intent,
    pub rule: Rule,
    pub probe: bool,
    pub folder: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum History {
    Made,
    /// Was there before, but was emptied, so that it holds only what the run wrote.
    Rewritten,
    Edited,
}

/// The counts are of files and links on the host, outside `.git`.
#[derive(Default)]
pub struct Tally {
    /// A tree, which for a million files takes much less memory than a table that doubles.
    histories: BTreeMap<FileId, History>,
    pub created: u64,
    pub changed: u64,
    pub deleted: u64,
    project: Option<PathBuf>,
    pub wrote_in_project: bool,
    pub wrote_outside_project: bool,
    /// The refusals worth telling of, one for each path.
    pub denials: BTreeMap<PathBuf, Denial>,
    /// Whether anything was refused other than a probe.
    pub any_denied: bool,
    /// New or changed files that tools will execute.
    pub executed: BTreeSet<PathBuf>,
    /// New links on the host with absolute targets, by target.
    pub link_targets: BTreeMap<PathBuf, PathBuf>,
}

fn is_counted(at: &Permit) -> bool {
    !at.is_private() && !at.path().iter().any(|name| name == ".git")
}

impl Tally {
    pub(super) fn new(project: Option<PathBuf>) -> Self {
        Self { project, ..Self::default() }
    }

    /// Whether there were more refusals than are kept.
    pub fn is_full(&self) -> bool {
        self.denials.len() >= KEPT
    }

    fn touched(&mut self, at: &Permit) {
        let is_inside = self.project.as_ref().is_some_and(|top| at.path().starts_with(top));
        self.wrote_in_project |= !at.is_private() && is_inside;
        self.wrote_outside_project |= !at.is_private() && !is_inside;
    }

    /// Whether the run made this file, or all that is in it.
    pub fn is_created(&self, id: FileId) -> bool {
        self.histories.get(&id).is_some_and(|history| *history != History::Edited)
    }

    fn is_made(&self, stat: &Stat) -> bool {
        self.histories.get(&stat.id) == Some(&History::Made)
    }

    pub fn made(&mut self, at: &Permit, stat: &Stat) {
        self.histories.insert(stat.id, History::Made);
        self.linked(at, stat);
    }

    /// A file got one more name.
    pub fn linked(&mut self, at: &Permit, stat: &Stat) {
        if !stat.is_folder() {
            self.created += u64::from(is_counted(at));
            self.flag(at);
        }
    }

    pub fn made_link(&mut self, at: &Permit, target: &Path) {
        if !at.is_private() && target.is_absolute() && self.link_targets.len() < KEPT {
            self.link_targets.entry(target.to_owned()).or_insert_with(|| at.path().to_owned());
        }
    }

    /// A file was opened for writing, or its mode was changed.
    pub fn edited(&mut self, at: &Permit, stat: &Stat, emptied: bool) {
        let history = self.histories.entry(stat.id).or_insert_with(|| {
            self.changed += u64::from(is_counted(at));
            History::Edited
        });
        if emptied && *history == History::Edited {
            *history = History::Rewritten;
        }
        self.flag(at);
    }

    /// A copy stands for a file that could not be moved between volumes.
    pub fn copied(&mut self, original: &Stat, copy: &Stat) {
        if let Some(history) = self.histories.get(&original.id).copied() {
            self.histories.insert(copy.id, history);
        }
    }

    /// `stat` is from before the removal.
    pub fn removed(&mut self, at: &Permit, stat: &Stat) {
        if !stat.is_folder() && is_counted(at) {
            match self.histories.get(&stat.id) {
                Some(History::Made) => self.created = self.created.saturating_sub(1),
                history => {
                    self.changed = self.changed.saturating_sub(history.is_some().into());
                    self.deleted += 1;
                }
            }
        }
        self.forget(stat);
        self.touched(at);
        self.executed.remove(at.path());
    }

    fn forget(&mut self, stat: &Stat) {
        if stat.is_folder() || stat.links <= 1 {
            self.histories.remove(&stat.id);
        }
    }

    /// `moved` and `replaced` are from before the rename.
    pub fn renamed(&mut self, rename: &Move, moved: &Stat, replaced: Option<&Stat>) {
        let (from, to) = (&rename.from, &rename.to);
        let files = if rename.kind == EntryKind::Folder { rename.arrivals.files } else { 1 };
        match (is_counted(from), is_counted(to)) {
            (false, true) => self.created += files,
            (true, false) if self.is_made(moved) => {
                self.created = self.created.saturating_sub(files)
            }
            (true, false) => self.deleted += files,
            (true, true) if !self.histories.contains_key(&moved.id) => self.changed += 1,
            _ => {}
        }
        if let Some(replaced) = replaced {
            if !replaced.is_folder() && is_counted(to) {
                // Saving through a temporary file is one change, not a new file and a deleted one.
                self.created = self.created.saturating_sub(1);
                self.changed += u64::from(!self.histories.contains_key(&replaced.id));
            }
            self.forget(replaced);
        }

        let below = self.executed.range(from.path().to_owned()..);
        let old: Vec<_> = below.take_while(|path| path.starts_with(from.path())).cloned().collect();
        for path in &old {
            self.executed.remove(path);
        }
        if rename.kind != EntryKind::Folder {
            self.flag(to);
        } else if !to.is_private() {
            let new = old
                .iter()
                .filter_map(|path| Some(to.path().join(path.strip_prefix(from.path()).ok()?)));
            let room = KEPT.saturating_sub(self.executed.len());
            let arrived = new
                .filter(|path| is_executed(path))
                .chain(rename.arrivals.executed.iter().cloned());
            self.executed.extend(arrived.take(room));
        }
    }

    fn flag(&mut self, at: &Permit) {
        self.touched(at);
        if !at.is_private() && self.executed.len() < KEPT && is_executed(at.path()) {
            self.executed.insert(at.path().to_owned());
        }
    }

    pub(super) fn refused(&mut self, path: &Path, denial: Denial) {
        self.any_denied |= !denial.probe;
        let is_telling =
            !denial.probe || matches!(denial.rule.reason, Reason::Marker | Reason::Private);
        let weight = |denial: &Denial| (!denial.probe, denial.intent.changes());
        let room = if denial.probe { KEPT / 2 } else { KEPT };
        let has_room = self.denials.len() < room;
        match self.denials.get_mut(path) {
            Some(known) if weight(&denial) > weight(known) => *known = denial,
            None if is_telling && has_room => {
                self.denials.insert(path.to_owned(), denial);
            }
            _ => {}
        }
    }
}
