//! Open files, and the content that each one shows.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use foldhash::HashMap;
use fusejail_policy::content::SCAN_LIMIT;
use fusejail_policy::engine::Filter;
use fusejail_policy::settings;
use parking_lot::Mutex;
use rustix::io::Errno;

use fusejail_store::{OpenFile, read_at};

pub(crate) struct Handle {
    pub node: u64,
    pub file: Arc<OpenFile>,
    pub reads: bool,
    pub writes: bool,
    /// Whether the file is in private space.
    pub is_private: bool,
    /// Where it was opened, by which it is judged once it has no name.
    pub opened_at: PathBuf,
    /// The revision of the policy that last allowed it.
    pub allowed_at: AtomicU64,
    pub masked: Option<Mutex<Masked>>,
}

/// A file that is shown through a filter.
pub(crate) struct Masked {
    filter: Filter,
    original: Vec<u8>,
    shown: Vec<u8>,
}

impl Masked {
    pub fn new(filter: Filter, file: &File) -> io::Result<Self> {
        let original = read_at(file, 0, SCAN_LIMIT)?;
        Ok(Self { filter, shown: filter.apply(&original), original })
    }

    /// Edits what is shown, and saves it with the credentials put back.
    fn edit(&mut self, file: &File, length: u64, change: impl FnOnce(&mut [u8])) -> io::Result<()> {
        let Filter::Strip(format) = self.filter else { return Err(Errno::ACCESS.into()) };
        if length > SCAN_LIMIT as u64 {
            return Err(Errno::FBIG.into());
        }
        let mut edited = self.shown.clone();
        edited.resize(length as usize, 0);
        change(&mut edited);
        let whole = settings::restore(format, &self.original, &edited).ok_or(Errno::ACCESS)?;
        file.write_all_at(&whole, 0)?;
        file.set_len(whole.len() as u64)?;
        self.shown = edited;
        Ok(())
    }
}

impl Handle {
    pub fn read(&self, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        let Some(masked) = &self.masked else { return read_at(&self.file.file(), offset, size) };
        let masked = masked.lock();
        let shown = masked.shown.get(offset as usize..).unwrap_or_default();
        let mut data = shown[..size.min(shown.len())].to_vec();
        // Only a file that is masked by its content goes on past the scanned part.
        if masked.filter == Filter::Redact && masked.shown.len() == SCAN_LIMIT {
            data.extend(read_at(&self.file.file(), offset + data.len() as u64, size - data.len())?);
        }
        Ok(data)
    }

    /// Writes at `offset` or, when appending, at whatever is the end now. Gives the count written.
    pub fn write(&self, offset: u64, data: &[u8], appends: bool) -> io::Result<usize> {
        let file = self.file.file();
        if let Some(masked) = &self.masked {
            let mut masked = masked.lock();
            let known = masked.shown.len() as u64;
            let start = if appends { known } else { offset };
            let end = start.saturating_add(data.len() as u64);
            let put = |shown: &mut [u8]| shown[start as usize..end as usize].copy_from_slice(data);
            return masked.edit(&file, end.max(known), put).map(|()| data.len());
        }
        #[cfg(target_os = "linux")]
        if appends {
            let (data, at_end) = ([io::IoSlice::new(data)], rustix::io::ReadWriteFlags::APPEND);
            return Ok(rustix::io::pwritev2(&file, &data, offset, at_end)?);
        }
        file.write_at(data, offset)
    }

    pub fn truncate(&self, size: u64) -> io::Result<()> {
        match &self.masked {
            Some(masked) => masked.lock().edit(&self.file.file(), size, |_| ()),
            None => self.file.file().set_len(size),
        }
    }

    /// The descriptor, for calls that would get around a filter.
    pub fn unfiltered(&self) -> io::Result<Arc<File>> {
        if self.masked.is_some() { Err(Errno::OPNOTSUPP.into()) } else { Ok(self.file.file()) }
    }
}

#[derive(Default)]
pub(crate) struct Handles {
    open: HashMap<u64, Arc<Handle>>,
    last: u64,
}

impl Handles {
    pub fn insert(&mut self, handle: Handle) -> u64 {
        self.last += 1;
        self.open.insert(self.last, Arc::new(handle));
        self.last
    }

    /// Puts another in the place of a handle that is still open.
    pub fn replace(&mut self, number: u64, handle: &Arc<Handle>) {
        self.open.entry(number).and_modify(|open| *open = Arc::clone(handle));
    }

    pub fn get(&self, number: u64) -> Option<Arc<Handle>> {
        self.open.get(&number).cloned()
    }

    pub fn remove(&mut self, number: u64) -> Option<Arc<Handle>> {
        self.open.remove(&number)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Handle>> {
        self.open.values()
    }

    /// Those that are open on `node`, the writable ones first.
    pub fn on(&self, node: u64) -> Vec<Arc<Handle>> {
        let mut found: Vec<_> = self.all().filter(|handle| handle.node == node).cloned().collect();
        found.sort_by_key(|handle| !handle.writes);
        found
    }
}
