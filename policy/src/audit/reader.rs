//! Reading a run's accesses back, in bounded memory.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;

use super::chain::{Lines, is_type};
use super::record::{ACCESS, Counts, END, REPEATS, START};
use super::runs::LOG_FILE;
use super::{Record, Run, check_version};
use crate::{Error, Result};

/// The accesses of a run, each with its count. Their hashes are not checked.
pub struct Records {
    id: String,
    path: PathBuf,
    lines: Lines<File>,
    number: u64,
    ahead: Lookahead,
}

/// A second place in the same log. Counts follow the records that they belong to, so this goes
/// ahead to the next line of them.
struct Lookahead {
    lines: Lines<File>,
    number: u64,
    found: Counts,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Records {
    pub(super) fn open(run: &Run) -> Result<Self> {
        let path = run.dir.join(LOG_FILE);
        let open =
            || File::open(&path).map(Lines::new).map_err(|cause| Error::io("read", &path, cause));
        let ahead = Lookahead { lines: open()?, number: 0, found: Counts::default() };
        Ok(Self { id: run.id.clone(), lines: open()?, number: 0, ahead, path })
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let failed = |cause| Error::io("read", &self.path, cause);
        while let Some(line) = self.lines.read().map_err(failed)? {
            self.number += 1;
            let damaged = || {
                let (id, number) = (&self.id, self.number);
                Error::invalid(format!(
                    "record {number} of run {id} is damaged; see `fusejail verify {id}`"
                ))
            };
            if is_type(line, ACCESS) {
                let mut record: Record = serde_json::from_slice(line).map_err(|_| damaged())?;
                record.count = self.ahead.count_of(self.number).map_err(failed)?;
                return Ok(Some(record));
            } else if is_type(line, START) {
                let Versioned { version } = serde_json::from_slice(line).map_err(|_| damaged())?;
                check_version(version, &self.path)?;
            } else if !is_type(line, REPEATS) && !is_type(line, END) {
                return Err(damaged());
            }
        }
        Ok(None)
    }
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

impl Lookahead {
    fn count_of(&mut self, number: u64) -> io::Result<u64> {
        while self.number < number {
            self.advance()?;
        }
        let counts = &self.found.counts;
        Ok(counts.binary_search_by_key(&number, |(seq, _)| *seq).map_or(1, |at| counts[at].1))
    }

    fn advance(&mut self) -> io::Result<()> {
        self.found = Counts::default();
        while let Some(line) = self.lines.read()? {
            self.number += 1;
            if is_type(line, REPEATS) {
                self.found = serde_json::from_slice(line)?;
                return Ok(());
            }
        }
        self.number = u64::MAX;
        Ok(())
    }
}
