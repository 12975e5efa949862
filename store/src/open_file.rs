//! A file that a store has opened, and the one way to change its content.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parking_lot::RwLock;

/// Follows the changes to an open file.
pub(crate) trait Observer: Send + Sync {
    /// Comes before a change that may take `adds` more bytes on disk, and can refuse it.
    fn before(&self, file: &File, adds: u64) -> io::Result<()>;

    fn after(&self, _file: &File) {}

    /// The disk is full. Says whether it has freed something, so that another try may succeed.
    fn frees_room(&self) -> bool {
        false
    }
}

/// An open regular file. A store that later copies the file can point this at the copy.
pub struct OpenFile {
    file: RwLock<Arc<File>>,
    observer: Option<Arc<dyn Observer>>,
    successor: RwLock<Option<Arc<OpenFile>>>,
}

impl OpenFile {
    pub fn new(file: File) -> Arc<Self> {
        Arc::new(Self {
            file: RwLock::new(Arc::new(file)),
            observer: None,
            successor: RwLock::default(),
        })
    }

    pub(crate) fn observed(file: File, observer: Arc<dyn Observer>) -> Arc<Self> {
        Arc::new(Self {
            file: RwLock::new(Arc::new(file)),
            observer: Some(observer),
            successor: RwLock::default(),
        })
    }

    /// The descriptor, for all but what [`OpenFile::change`] is for.
    pub fn file(&self) -> Arc<File> {
        Arc::clone(&self.file.read())
    }

    /// Goes on as `copy`, which another store has opened after a rename that had to copy the file.
    pub fn follow(&self, copy: Arc<Self>) {
        *self.file.write() = copy.file();
        *self.successor.write() = Some(copy);
    }

    pub(crate) fn redirect(&self, to: File) {
        *self.file.write() = Arc::new(to);
    }

    /// Writes, truncates or allocates through `act`, which takes at most `adds` more bytes on disk.
    /// After it has met a full disk, it may be called once more.
    pub fn change<T>(
        &self,
        adds: u64,
        mut act: impl FnMut(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        if let Some(copy) = &*self.successor.read() {
            return copy.change(adds, act);
        }
        let file = self.file();
        let Some(observer) = &self.observer else { return act(&file) };
        observer.before(&file, adds)?;
        let done = match act(&file) {
            Err(error) if is_full(&error) && observer.frees_room() => act(&file),
            done => done,
        };
        observer.after(&file);
        done
    }
}

pub(crate) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Reads `size` bytes, or fewer at the end of the file.
pub fn read_at(file: &File, offset: u64, size: usize) -> io::Result<Vec<u8>> {
    let mut data = Vec::with_capacity(size);
    while data.len() < size {
        let at = offset.saturating_add(data.len() as u64);
        if rustix::io::pread(file, rustix::buffer::spare_capacity(&mut data), at)? == 0 {
            break;
        }
    }
    data.truncate(size);
    Ok(data)
}
