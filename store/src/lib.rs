//! Backing stores: where the files of the view really are.
//!
//! A store takes no bare path. Each method takes a [`Permit`], which only the policy makes, and
//! gets the path from it by saying what for.

mod host;
mod lasting;
mod open_file;
mod overlay;
mod quota;
mod scratch;
pub mod stage;
mod stores;
mod sys;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, New, Stat, Tree};
use fusejail_policy::engine::Permit;
pub use fusejail_policy::repository::Stats;
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};
use rustix::io::Errno;

pub use host::HostStore;
pub use lasting::Lasting;
pub use open_file::{OpenFile, read_at};
pub use overlay::AsOverlay;
pub use quota::{Quota, Shortage};
pub use scratch::ScratchStore;
pub use stores::Stores;

/// A path in a tree.
pub type At<'a> = (&'a Tree, &'a Path);

/// How a file gets a name in another store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Rename(RenameFlags),
    Link,
}

impl Transfer {
    fn make(self, (old, from): At, (new, to): At) -> io::Result<()> {
        match self {
            Self::Rename(flags) => old.rename(from, new, to, flags),
            Self::Link => old.link(from, new, to),
        }
    }

    fn exchanges(self) -> bool {
        matches!(self, Self::Rename(flags) if flags.contains(RenameFlags::EXCHANGE))
    }
}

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

    /// Has the kernel move or link a private file to this store. `EXDEV` says that it cannot.
    fn bring_in(&self, _from: At, _to: &Permit, _how: Transfer) -> io::Result<()> {
        Err(Errno::XDEV.into())
    }

    /// The same, from this store to private space.
    fn send_out(&self, _from: &Permit, _to: At, _how: Transfer) -> io::Result<()> {
        Err(Errno::XDEV.into())
    }
}
