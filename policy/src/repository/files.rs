//! The files in which repositories are looked for: the host's, or the host's as a stage leaves them.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType, OFlags};
use rustix::io::Errno;

use crate::disk::{Stat, Tree};
use crate::engine::EntryKind;
use crate::path::{Resolved, resolve_with};

/// The most that is read of one file.
pub const READ_LIMIT: usize = 4 << 20;

/// A tree of files. The required methods take resolved paths, and follow no link.
pub trait FileTree {
    fn stat(&self, path: &Path) -> Option<Stat>;

    /// All of a regular file, or one byte more than [`READ_LIMIT`].
    fn content(&self, path: &Path) -> Option<Vec<u8>>;

    fn target(&self, link: &Path) -> Option<PathBuf>;

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, EntryKind)>>;

    /// Where an absolute path leads, unless its links loop.
    fn resolve(&self, path: &Path) -> Option<Resolved> {
        resolve_with(path, |at| self.target(at)).ok()
    }

    /// The content of the file that a path leads to.
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.content(&self.resolve(path)?.path)
    }
}

/// The host as it is now.
pub struct Host {
    tree: Option<Tree>,
    mountpoint: Option<PathBuf>,
}

impl Host {
    /// Nothing at or below `mountpoint` is looked at: a daemon must not wait for its own mount.
    pub fn new(mountpoint: Option<&Path>) -> Self {
        Self { tree: Tree::host().ok(), mountpoint: mountpoint.map(Path::to_owned) }
    }

    fn tree(&self, path: &Path) -> Option<&Tree> {
        let is_ours = self.mountpoint.as_ref().is_some_and(|top| path.starts_with(top));
        self.tree.as_ref().filter(|_| !is_ours)
    }
}

impl FileTree for Host {
    fn stat(&self, path: &Path) -> Option<Stat> {
        self.tree(path)?.stat(path).ok()
    }

    fn content(&self, path: &Path) -> Option<Vec<u8>> {
        // Merely opening a device can do something.
        self.stat(path).filter(Stat::is_file)?;
        let (file, stat) = self.tree(path)?.open(path, OFlags::RDONLY).ok()?;
        let mut content = Vec::with_capacity((stat.size as usize).min(READ_LIMIT) + 1);
        file.take(READ_LIMIT as u64 + 1).read_to_end(&mut content).ok()?;
        Some(content)
    }

    fn target(&self, link: &Path) -> Option<PathBuf> {
        let tree = self.tree(link)?;
        // One call does for a path that is not too long for the system.
        match std::fs::read_link(link) {
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => {
                tree.read_link(link).ok()
            }
            read => read.ok(),
        }
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        let mut entries = Vec::new();
        for entry in Dir::new(self.tree(folder).ok_or(Errno::NOENT)?.open_folder(folder)?)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let kind = match entry.file_type() {
                _ if name == "." || name == ".." => None,
                FileType::Unknown => self.stat(&folder.join(name)).map(|stat| stat.kind),
                kind => Some(kind),
            };
            entries.extend(kind.map(|kind| (name.to_owned(), kind.into())));
        }
        Ok(entries)
    }
}
