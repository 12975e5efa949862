//! What a run has changed and been refused, for its summary. No decision rests on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::engine::{Intent, Reason, Rule};

/// The most paths of one kind that are kept for the summary. The log has them all.
pub(super) const KEPT: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Denial {
    pub intent: Intent,
    pub rule: Rule,
    pub probe: bool,
    pub folder: bool,
}

/// The counts are of files and links on the host, outside `.git`.
#[derive(Default)]
pub struct Tally {
    pub created: u64,
    pub changed: u64,
    pub deleted: u64,
    pub wrote_in_project: bool,
    pub wrote_outside_project: bool,
    /// The refusals worth telling of, one for each path.
    pub denials: BTreeMap<PathBuf, Denial>,
    /// Whether anything was refused other than a probe.
    pub any_denied: bool,
    /// New links on the host with absolute targets, by target.
    pub link_targets: BTreeMap<PathBuf, PathBuf>,
    pub masks: super::Masks,
}

impl Tally {
    /// Whether there were more refusals than are kept.
    pub fn is_full(&self) -> bool {
        self.denials.len() >= KEPT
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
