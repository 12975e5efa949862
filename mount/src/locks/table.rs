//! The locks that the command's processes hold on one file.

/// The two kinds of lock, which never conflict with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Family {
    /// POSIX and OFD locks.
    Record,
    Flock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Shared,
    Exclusive,
}

impl Mode {
    pub fn from_raw(kind: i32) -> Option<Self> {
        [Self::Shared, Self::Exclusive].into_iter().find(|mode| Self::to_raw(Some(*mode)) == kind)
    }

    pub fn to_raw(mode: Option<Self>) -> i32 {
        match mode {
            Some(Self::Shared) => libc::F_RDLCK,
            Some(Self::Exclusive) => libc::F_WRLCK,
            None => libc::F_UNLCK,
        }
    }
}

/// Bytes of a file, up to and with `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Range {
    pub start: u64,
    pub last: u64,
}

impl Range {
    pub const ALL: Self = Self { start: 0, last: i64::MAX as u64 };

    fn overlaps(self, other: Self) -> bool {
        self.start <= other.last && other.start <= self.last
    }

    /// What is left of it on each side of `other`, which overlaps it.
    fn without(self, other: Self) -> impl Iterator<Item = Self> {
        let before = (self.start < other.start).then(|| Self { last: other.start - 1, ..self });
        let after = (other.last < self.last).then(|| Self { start: other.last + 1, ..self });
        before.into_iter().chain(after)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lock {
    /// The kernel's name for a process or, for `flock` and OFD locks, an open file.
    pub owner: u64,
    pub pid: u32,
    /// The handle that it was taken through, which it does not outlive.
    pub handle: u64,
    pub range: Range,
    pub mode: Mode,
}

#[derive(Default)]
pub(super) struct Table(pub Vec<Lock>);

impl Table {
    pub fn obstacle(&self, wanted: &Lock) -> Option<Lock> {
        let conflicts = |held: &&Lock| {
            held.owner != wanted.owner
                && held.range.overlaps(wanted.range)
                && held.mode.max(wanted.mode) == Mode::Exclusive
        };
        self.0.iter().find(conflicts).copied()
    }

    /// Puts it in the place of what its owner has there, and joins it to like neighbours.
    pub fn add(&mut self, mut new: Lock) {
        self.remove(new.range, |held| held.owner == new.owner);
        self.0.retain(|held| {
            let (ours, theirs) = (new.range, held.range);
            let adjoins = theirs.last + 1 == ours.start || ours.last + 1 == theirs.start;
            let joins = adjoins && *held == Lock { range: theirs, ..new };
            if joins {
                new.range =
                    Range { start: ours.start.min(theirs.start), last: ours.last.max(theirs.last) };
            }
            !joins
        });
        self.0.push(new);
    }

    /// Takes `range` out of the chosen locks, and says whether any had some of it.
    pub fn remove(&mut self, range: Range, is_chosen: impl Fn(&Lock) -> bool) -> bool {
        let cut: Vec<_> =
            self.0.extract_if(.., |it| is_chosen(it) && it.range.overlaps(range)).collect();
        for lock in &cut {
            self.0.extend(lock.range.without(range).map(|range| Lock { range, ..*lock }));
        }
        !cut.is_empty()
    }

    /// The parts of `range` that nobody holds.
    pub fn gaps(&self, range: Range) -> Vec<Range> {
        let mut held: Vec<_> =
            self.0.iter().map(|it| it.range).filter(|it| it.overlaps(range)).collect();
        held.sort_unstable();
        let (mut gaps, mut start) = (Vec::new(), range.start);
        for held in held {
            gaps.extend((start < held.start).then(|| Range { start, last: held.start - 1 }));
            start = start.max(held.last + 1);
        }
        gaps.extend((start <= range.last).then_some(Range { start, ..range }));
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lock(owner: u64, start: u64, last: u64, mode: Mode) -> Lock {
        Lock { owner, pid: 0, handle: 0, range: Range { start, last }, mode }
    }

    #[test]
    fn ranges_are_split_and_joined_and_only_what_nobody_holds_is_free() {
        let mut table = Table::default();
        table.add(lock(1, 0, 99, Mode::Shared));
        table.add(lock(2, 40, 49, Mode::Shared));
        table.add(lock(1, 10, 19, Mode::Exclusive));
        assert_eq!(
            table.obstacle(&lock(2, 0, 50, Mode::Shared)),
            Some(lock(1, 10, 19, Mode::Exclusive))
        );
        table.add(lock(1, 10, 19, Mode::Shared));
        assert_eq!(
            table.obstacle(&lock(2, 5, 5, Mode::Exclusive)),
            Some(lock(1, 0, 99, Mode::Shared))
        );
        let freed = Range { start: 30, last: 59 };
        assert!(table.remove(freed, |held| held.owner == 1));
        assert_eq!(
            table.gaps(freed),
            [Range { start: 30, last: 39 }, Range { start: 50, last: 59 }]
        );
    }
}
