//! Telling the run's work on a file from what the user does to it meanwhile.
//!
//! The size and time of a file are noted after each of the run's changes. If they are different
//! before the next, or at the end, someone else has been at it.

use std::time::SystemTime;

use foldhash::HashMap;
use fusejail_policy::disk::{FileId, Stat};

/// Who has changed a file since the run first touched it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Run,
    /// Someone else, whether or not the run has too.
    Other,
    /// Whoever it was, it was not the run, which only opened it.
    NotRun,
}

#[derive(Default)]
struct Written {
    /// The changes that are under way, or that nothing would tell of.
    changing: u32,
    stamp: Option<(u64, SystemTime)>,
    is_only_opened: bool,
    is_mixed: bool,
}

impl Written {
    fn is_outdated(&self, stat: &Stat) -> bool {
        self.changing == 0 && self.stamp.is_some_and(|stamp| stamp != (stat.size, stat.modified))
    }
}

#[derive(Default)]
pub struct Authors(HashMap<FileId, Written>);

impl Authors {
    pub fn of(&self, stat: &Stat) -> Author {
        match self.0.get(&stat.id) {
            Some(known) if known.is_only_opened => Author::NotRun,
            Some(known) if !known.is_mixed && !known.is_outdated(stat) => Author::Run,
            _ => Author::Other,
        }
    }

    /// Whether the file is no longer as the run last saw it, or is one that it has never seen.
    pub fn has_others_work(&self, stat: &Stat) -> bool {
        self.0.get(&stat.id).is_none_or(|known| known.is_mixed || known.is_outdated(stat))
    }

    pub fn made(&mut self, stat: &Stat) {
        let stamp = Some((stat.size, stat.modified));
        self.0.insert(stat.id, Written { stamp, ..Written::default() });
    }

    /// The file was opened for writing.
    pub fn opened(&mut self, stat: &Stat) {
        let stamp = Some((stat.size, stat.modified));
        self.0.entry(stat.id).or_insert(Written {
            stamp,
            is_only_opened: true,
            ..Written::default()
        });
    }

    /// Counts a file as the run's own work, whatever it is like at its next change.
    pub fn adopt(&mut self, stat: &Stat) {
        self.0.entry(stat.id).or_default();
    }

    pub fn mix(&mut self, stat: &Stat) {
        self.0.entry(stat.id).or_default().is_mixed = true;
    }

    /// Comes before a change. Without [`end`](Self::end), all later changes count as the run's.
    pub fn begin(&mut self, stat: &Stat) {
        let known = self.0.entry(stat.id).or_default();
        known.is_mixed |= known.is_outdated(stat);
        (known.changing, known.is_only_opened) = (known.changing + 1, false);
    }

    pub fn end(&mut self, stat: &Stat) {
        self.0.entry(stat.id).and_modify(|known| {
            known.changing = known.changing.saturating_sub(1);
            known.stamp = Some((stat.size, stat.modified));
        });
    }

    pub fn forget(&mut self, stat: &Stat) {
        self.0.remove(&stat.id);
    }
}
