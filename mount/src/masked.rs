//! The content of an open file that is shown through a filter, which all its handles share.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use fusejail_policy::content::SCAN_LIMIT;
use fusejail_policy::engine::Filter;
use fusejail_store::read_at;
use rustix::io::Errno;

pub(crate) struct Masked {
    filter: Filter,
    /// What the file held before these handles changed it.
    original: Vec<u8>,
    /// What it held when it was last read or written here.
    stored: Vec<u8>,
    shown: Vec<u8>,
}

impl Masked {
    pub fn new(filter: Filter) -> Self {
        Self { filter, original: Vec::new(), stored: Vec::new(), shown: Vec::new() }
    }

    /// Starts again from the file, if someone else has changed it.
    pub fn load(&mut self, file: &File) -> io::Result<()> {
        let stored = read_at(file, 0, SCAN_LIMIT)?;
        if stored != self.stored {
            self.shown = self.filter.apply(&stored);
            (self.original, self.stored) = (stored.clone(), stored);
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
        self.load(file)?;
        let known = self.shown.len() as u64;
        let start = offset.unwrap_or(known);
        let end = start.saturating_add(data.len() as u64);
        self.edit(file, end.max(known), |it| it[start as usize..end as usize].copy_from_slice(data))
    }

    pub fn truncate(&mut self, file: &File, length: u64) -> io::Result<()> {
        self.load(file).and_then(|()| self.edit(file, length, |_| ()))
    }

    /// Edits what is shown, and saves it with the credentials put back.
    fn edit(&mut self, file: &File, length: u64, change: impl FnOnce(&mut [u8])) -> io::Result<()> {
        if length > SCAN_LIMIT as u64 {
            return Err(Errno::FBIG.into());
        }
        let mut edited = self.shown.clone();
        edited.resize(length as usize, 0);
        change(&mut edited);
        let whole = self.filter.restore(&self.original, &edited).ok_or(Errno::ACCESS)?;
        file.write_all_at(&whole, 0)?;
        file.set_len(whole.len() as u64)?;
        (self.shown, self.stored) = (edited, whole);
        Ok(())
    }
}
