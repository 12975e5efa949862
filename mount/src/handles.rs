//! Open files: a handle for each opening, and one state for each inode.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use fusejail_policy::engine::Filter;
use fusejail_store::{OpenFile, read_at};
use parking_lot::Mutex;
use rustix::io::Errno;
use smallvec::SmallVec;

use crate::masked::Masked;
use crate::ops::draft::Draft;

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
    pub masked: Option<Arc<Mutex<Masked>>>,
    /// Set if its content decides whether it may be written.
    pub draft: Option<Draft>,
}

impl Handle {
    pub fn read(&self, offset: u64, size: usize) -> io::Result<Vec<u8>> {
        match &self.masked {
            Some(masked) => masked.lock().read(&self.file.file(), offset, size),
            None => read_at(&self.file.file(), offset, size),
        }
    }

    /// Writes at `offset` or, when appending, at whatever is the end now. Gives the count written.
    pub fn write(&self, offset: u64, data: &[u8], appends: bool) -> io::Result<usize> {
        self.file.change(data.len() as u64, |file| self.write_to(file, offset, data, appends))
    }

    fn write_to(&self, file: &File, offset: u64, data: &[u8], appends: bool) -> io::Result<usize> {
        if let Some(masked) = &self.masked {
            let offset = (!appends).then_some(offset);
            return masked.lock().write(file, offset, data).map(|()| data.len());
        }
        #[cfg(target_os = "linux")]
        if appends {
            let (data, at_end) = ([io::IoSlice::new(data)], rustix::io::ReadWriteFlags::APPEND);
            return Ok(rustix::io::pwritev2(file, &data, offset, at_end)?);
        }
        file.write_at(data, offset)
    }

    pub fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.change(0, |file| match &self.masked {
            Some(masked) => masked.lock().truncate(file, size),
            None => file.set_len(size),
        })
    }

    /// Truncates it as it is opened.
    pub fn empty(&self) -> io::Result<()> {
        match &self.masked {
            Some(masked) => self.file.change(0, |file| masked.lock().empty(file)),
            None => self.truncate(0),
        }
    }

    /// The file, for calls that would get around a filter.
    pub fn unfiltered(&self) -> io::Result<&OpenFile> {
        if self.masked.is_some() || self.draft.is_some() {
            Err(Errno::OPNOTSUPP.into())
        } else {
            Ok(&self.file)
        }
    }
}

/// What all handles on one node share.
#[derive(Default)]
struct OpenInode {
    handles: SmallVec<[Arc<Handle>; 1]>,
    masked: Option<(Filter, Weak<Mutex<Masked>>)>,
}

#[derive(Default)]
pub(crate) struct Handles {
    open: HashMap<u64, Arc<Handle>>,
    inodes: HashMap<u64, OpenInode>,
    last: u64,
}

impl Handles {
    pub fn insert(&mut self, handle: Handle) -> u64 {
        self.last += 1;
        self.put(self.last, Arc::new(handle));
        self.last
    }

    fn put(&mut self, number: u64, handle: Arc<Handle>) {
        self.inodes.entry(handle.node).or_default().handles.push(Arc::clone(&handle));
        self.open.insert(number, handle);
    }

    /// Puts another in the place of a handle that is still open.
    pub fn replace(&mut self, number: u64, handle: &Arc<Handle>) {
        if self.remove(number).is_some() {
            self.put(number, Arc::clone(handle));
        }
    }

    pub fn get(&self, number: u64) -> Option<Arc<Handle>> {
        self.open.get(&number).cloned()
    }

    pub fn remove(&mut self, number: u64) -> Option<Arc<Handle>> {
        let handle = self.open.remove(&number)?;
        let inode = self.inodes.get_mut(&handle.node)?;
        inode.handles.retain(|other| !Arc::ptr_eq(other, &handle));
        if inode.handles.is_empty()
            && inode
                .masked
                .as_ref()
                .is_none_or(|it| it.1.strong_count() <= usize::from(handle.masked.is_some()))
        {
            self.inodes.remove(&handle.node);
        }
        Some(handle)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Handle>> {
        self.open.values()
    }

    pub fn on(&self, node: u64) -> &[Arc<Handle>] {
        self.inodes.get(&node).map_or(&[], |inode| &inode.handles)
    }

    pub fn find(&self, node: u64, suits: impl Fn(&Handle) -> bool) -> Option<Arc<Handle>> {
        self.on(node).iter().find(|handle| suits(handle)).cloned()
    }

    /// The one content of `node` as `filter` shows it.
    pub fn content(&mut self, node: u64, filter: Filter) -> Arc<Mutex<Masked>> {
        let masked = &mut self.inodes.entry(node).or_default().masked;
        let known = masked.as_ref().filter(|it| it.0 == filter).and_then(|it| it.1.upgrade());
        let content = known.unwrap_or_else(|| Arc::new(Mutex::new(Masked::new(filter))));
        *masked = Some((filter, Arc::downgrade(&content)));
        content
    }
}
