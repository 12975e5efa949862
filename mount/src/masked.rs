//! The content of an open file that is shown through a filter, which all its handles share.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use fusejail_policy::content::{SCAN_LIMIT, dotenv};
use fusejail_policy::engine::Filter;
use fusejail_store::read_at;
use rustix::io::Errno;

/// A write of a multiple of this is likely a full buffer, which may end anywhere in a line.
const BLOCK: usize = 512;

pub(crate) struct Masked {
    filter: Filter,
    /// What the file held before these handles changed it.
    original: Vec<u8>,
    /// What it held when it was last read or written here.
    stored: Vec<u8>,
    shown: Vec<u8>,
    /// What was shown before the edit that is under way, to go back to if that is refused.
    before: Vec<u8>,
    /// Whether the file was cut short to be written again, which is one edit however many writes.
    is_rewritten: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stored,
    /// What is shown cannot be stored until the rest of it has come.
    Unfinished,
    /// A rewrite was taken back, and the rest of it has no place to go.
    Refused,
}

impl Masked {
    pub fn new(filter: Filter) -> Self {
        let [original, stored, shown, before] = Default::default();
        Self { filter, original, stored, shown, before, is_rewritten: false, state: State::Stored }
    }

    /// Makes it ready for one more handle.
    pub fn load(&mut self, file: &File) -> io::Result<()> {
        if self.state == State::Refused {
            self.state = State::Stored;
        }
        self.follow(file)
    }

    /// Starts again from the file, if someone else has changed it.
    fn follow(&mut self, file: &File) -> io::Result<()> {
        let stored = read_at(file, 0, SCAN_LIMIT)?;
        if stored != self.stored {
            let shown = self.filter.apply(&stored);
            let (original, before) = (stored.clone(), shown.clone());
            *self = Self { original, stored, shown, before, ..Self::new(self.filter) };
        }
        Ok(())
    }

    pub fn read(&self, file: &File, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let shown = self.shown.get(offset as usize..).unwrap_or_default();
        let mut data = shown[..size.min(shown.len())].to_vec();
        // Only a file that is masked by its content goes on past the scanned part.
        if self.filter == Filter::Redact && self.shown.len() == SCAN_LIMIT {
            data.extend(read_at(file, offset + data.len() as u64, size - data.len())?);
        }
        Ok(data)
    }

    /// Writes at `offset` or, without one, at the end.
    pub fn write(&mut self, file: &File, offset: Option<u64>, data: &[u8]) -> io::Result<()> {
        self.follow(file)?;
        if self.state == State::Refused {
            return Err(Errno::ACCESS.into());
        }
        let known = self.shown.len() as u64;
        let start = offset.unwrap_or(known);
        let end = start.saturating_add(data.len() as u64);
        let mut edited = self.resized(file, end.max(known))?;
        edited[start as usize..end as usize].copy_from_slice(data);
        let whole = self.filter.restore(&self.original, &edited);
        // What is left of the old text may yet be cut off.
        let may_go_on = || {
            data.len().is_multiple_of(BLOCK)
                || start == 0 && end < known
                || dotenv::may_go_on(&self.original, &edited)
        };
        if whole.is_none() && self.filter == Filter::Dotenv && may_go_on() {
            (self.shown, self.state) = (edited, State::Unfinished);
            return Ok(());
        }
        self.take(file, edited, whole)
    }

    pub fn truncate(&mut self, file: &File, length: u64) -> io::Result<()> {
        self.follow(file)?;
        let edited = self.resized(file, length)?;
        self.is_rewritten |= edited.len() < self.shown.len();
        let whole = self.filter.restore(&self.original, &edited);
        self.take(file, edited, whole)
    }

    /// Empties it to be written again. If it cannot be empty, it waits for what is to come.
    pub fn empty(&mut self, file: &File) -> io::Result<()> {
        self.follow(file)?;
        if self.filter.restore(&self.original, b"").is_some() {
            return self.truncate(file, 0);
        }
        (self.shown, self.is_rewritten, self.state) = (Vec::new(), true, State::Unfinished);
        Ok(())
    }

    pub fn is_unfinished(&self) -> bool {
        self.state == State::Unfinished
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Refuses an unfinished edit, now that no more of it is coming.
    pub fn flush(&mut self, file: &File) -> io::Result<()> {
        self.follow(file)?;
        if self.is_unfinished() { self.refuse(file) } else { Ok(()) }
    }

    /// Ends a rewrite, as the handle that made it is closed.
    pub fn release(&mut self) {
        if self.state == State::Stored {
            (self.before, self.is_rewritten) = (self.shown.clone(), false);
        }
    }

    /// A copy of what is shown, to edit. A file that is not known to its end takes no edit.
    fn resized(&self, file: &File, length: u64) -> io::Result<Vec<u8>> {
        if length.max(file.metadata()?.len()) > SCAN_LIMIT as u64 {
            return Err(Errno::FBIG.into());
        }
        let mut edited = self.shown.clone();
        edited.resize(length as usize, 0);
        Ok(edited)
    }

    /// `whole` is `edited` with the credentials put back, if that could be done.
    fn take(&mut self, file: &File, edited: Vec<u8>, whole: Option<Vec<u8>>) -> io::Result<()> {
        let Some(whole) = whole else { return self.refuse(file) };
        self.store(file, whole)?;
        if !self.is_rewritten {
            self.before.clone_from(&edited);
        }
        (self.shown, self.state) = (edited, State::Stored);
        Ok(())
    }

    fn refuse(&mut self, file: &File) -> io::Result<()> {
        let whole = self.filter.restore(&self.original, &self.before).ok_or(Errno::ACCESS)?;
        self.store(file, whole)?;
        self.shown.clone_from(&self.before);
        self.state = if self.is_rewritten { State::Refused } else { State::Stored };
        self.is_rewritten = false;
        Err(Errno::ACCESS.into())
    }

    fn store(&mut self, file: &File, whole: Vec<u8>) -> io::Result<()> {
        if whole == self.stored {
            return Ok(());
        }
        // It grows first, so that a full disk leaves it as it was.
        let (over, beyond) = whole.split_at(self.stored.len().min(whole.len()));
        if let Err(error) = file.write_all_at(beyond, over.len() as u64) {
            return file.set_len(self.stored.len() as u64).and(Err(error));
        }
        file.write_all_at(over, 0)?;
        file.set_len(whole.len() as u64)?;
        self.stored = whole;
        Ok(())
    }
}
