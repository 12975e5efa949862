//! Backing stores: where the files of the view really are.
//!
//! A store takes no bare path. Each method takes a [`Permit`], which only the policy makes, and
//! gets the path from it by saying what for.

mod host;
mod scratch;
pub mod stage;
mod stores;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, New, Stat, Tree};
use fusejail_policy::engine::Permit;
use parking_lot::RwLock;
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};

pub use host::HostStore;
pub use scratch::ScratchStore;
pub use stores::Stores;

/// An open regular file. A store that later copies the file can point this at the copy.
#[derive(Debug)]
pub struct OpenFile(RwLock<Arc<File>>);

impl OpenFile {
    pub fn new(file: File) -> Arc<Self> {
        Arc::new(Self(RwLock::new(Arc::new(file))))
    }

    pub fn file(&self) -> Arc<File> {
        Arc::clone(&self.0.read())
    }

    pub fn redirect(&self, to: File) {
        *self.0.write() = Arc::new(to);
    }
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

pub type Stats<'a> = Box<dyn Fn(&Permit) -> io::Result<Stat> + 'a>;

/// A tree of files. No method follows a link, and each fails as the system call of its name does.
///
/// [`Stat::id`] must stay the same for a file while it exists, through changes and renames, and be
/// the same under each of its hard links: the filesystem tells files apart by it.
pub trait Store: Send + Sync {
    fn stat(&self, at: &Permit) -> io::Result<Stat>;

    /// A quicker [`Store::stat`] for the entries of one folder, to be used within one request.
    fn stats_in<'a>(&'a self, _folder: &Permit) -> io::Result<Stats<'a>> {
        Ok(Box::new(|at| self.stat(at)))
    }

    /// The names in a folder, in any order.
    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>>;

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf>;

    /// Opens a regular file. `flags` holds the access mode, and perhaps a flag for syncing.
    ///
    /// `TRUNC` in it says that the caller will empty the file, so its content need not be kept.
    /// The caller does so itself, once it has seen that the file is the one that was judged.
    fn open(&self, at: &Permit, flags: OFlags) -> io::Result<(Arc<OpenFile>, Stat)>;

    /// Makes a regular file where nothing is, and opens it.
    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)>;

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat>;

    /// Puts a new regular file there in one step, over whatever file is there.
    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat>;

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()>;

    /// Removes it, and says what it was.
    fn take(&self, at: &Permit, is_folder: bool) -> io::Result<Stat> {
        let stat = self.stat(at)?;
        self.remove(at, is_folder).map(|()| stat)
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()>;

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()>;

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()>;

    fn xattr(&self, at: &Permit, name: &OsStr) -> io::Result<Vec<u8>>;

    /// The names of the extended attributes, each followed by a NUL.
    fn xattr_names(&self, at: &Permit) -> io::Result<Vec<u8>>;

    /// Sets an extended attribute or, without a value, removes it.
    fn set_xattr(
        &self,
        at: &Permit,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()>;

    fn check_access(&self, at: &Permit, access: Access) -> io::Result<()>;

    fn volume(&self, at: &Permit) -> io::Result<StatVfs>;

    /// Makes the entries of a folder durable.
    fn sync_folder(&self, at: &Permit) -> io::Result<()>;

    /// Makes durable whatever the store needs, beyond a file's own data, to find that file again.
    fn sync_records(&self) -> io::Result<()> {
        Ok(())
    }

    /// The attributes to show for an open file that has lost its name, given those on disk.
    fn stat_of_open(&self, on_disk: Stat) -> Stat {
        on_disk
    }

    /// The tree in which this store keeps each file at its own path, if there is one. A rename or
    /// a link between two such stores can be left to the kernel.
    fn plain_tree(&self) -> Option<&Tree> {
        None
    }
}
