//! The files in which repositories are looked for: the host's, or the host's as a stage leaves them.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::disk::{Attributes, Shortage, Stat, Tree};
use crate::engine::{Backing, EntryKind, Intent, Permit};
use crate::path::{Resolved, resolve_with};

/// The most that is read of one file.
pub const READ_LIMIT: usize = 4 << 20;

/// A tree of files. The required methods take resolved paths, and follow no link.
pub trait FileTree {
    fn stat(&self, path: &Path) -> Option<Stat>;

    /// The first `most` bytes of a regular file.
    fn start_of(&self, path: &Path, most: usize) -> Option<Vec<u8>>;

    fn target(&self, link: &Path) -> Option<PathBuf>;

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, EntryKind)>>;

    /// Renames an entry within its folder, even one that its owner has made read-only.
    fn set_aside(&self, path: &Path, aside: &Path) -> io::Result<()>;

    /// All of a regular file, or one byte more than [`READ_LIMIT`].
    fn content(&self, path: &Path) -> Option<Vec<u8>> {
        self.start_of(path, READ_LIMIT + 1)
    }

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
    shortage: Shortage,
}

impl Host {
    /// Nothing at or below `mountpoint` is looked at: a daemon must not wait for its own mount.
    pub fn new(mountpoint: Option<&Path>) -> Self {
        let shortage = Shortage::default();
        Self {
            tree: shortage.noting(Tree::host()).ok(),
            mountpoint: mountpoint.map(Path::to_owned),
            shortage,
        }
    }

    /// Fails if something has seemed to be missing only because of a lack of descriptors or memory.
    pub fn saw_all(&self) -> Result<(), Errno> {
        self.shortage.check()
    }

    fn tree(&self, path: &Path) -> Option<&Tree> {
        let is_ours = self.mountpoint.as_ref().is_some_and(|top| path.starts_with(top));
        self.tree.as_ref().filter(|_| !is_ours)
    }
}

impl FileTree for Host {
    fn stat(&self, path: &Path) -> Option<Stat> {
        self.shortage.noting(self.tree(path)?.stat(path)).ok()
    }

    fn start_of(&self, path: &Path, most: usize) -> Option<Vec<u8>> {
        // Merely opening a device can do something.
        self.stat(path).filter(Stat::is_file)?;
        let (file, stat) =
            self.shortage.noting(self.tree(path)?.open(path, OFlags::RDONLY)).ok()?;
        let mut content = Vec::with_capacity((stat.size as usize).min(most) + 1);
        self.shortage.noting(file.take(most as u64).read_to_end(&mut content)).ok()?;
        Some(content)
    }

    fn target(&self, link: &Path) -> Option<PathBuf> {
        let tree = self.tree(link)?;
        // One call does for a path that is not too long for the system.
        let read = match std::fs::read_link(link) {
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => tree.read_link(link),
            read => read,
        };
        self.shortage.noting(read).ok()
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        let mut entries = Vec::new();
        let opened =
            self.shortage.noting(self.tree(folder).ok_or(Errno::NOENT)?.open_folder(folder))?;
        for entry in Dir::new(opened)? {
            let entry = self.shortage.noting(entry.map_err(Into::into))?;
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

    fn set_aside(&self, path: &Path, aside: &Path) -> io::Result<()> {
        let (tree, folder) = self.tree(path).zip(path.parent()).ok_or(Errno::NOENT)?;
        tree.set_attributes(folder, &Attributes::mode(tree.stat(folder)?.mode | 0o700))?;
        tree.rename(path, tree, aside, RenameFlags::empty())
    }
}

/// Gives the attributes of the entries of one folder.
pub type Stats<'a> = Box<dyn Fn(&Permit) -> io::Result<Stat> + 'a>;

/// What the policy needs of a stage, which like any store takes no bare path.
pub trait Overlay {
    fn stat(&self, at: &Permit) -> io::Result<Stat>;
    fn stats_in<'a>(&'a self, folder: &Permit) -> io::Result<Stats<'a>>;
    fn start_of(&self, at: &Permit, most: usize) -> io::Result<Vec<u8>>;
    fn read_link(&self, at: &Permit) -> io::Result<PathBuf>;
    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>>;
    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()>;
    fn rename(&self, from: &Permit, to: &Permit) -> io::Result<()>;
}

/// The host as a stage leaves it.
pub struct Staged<T> {
    pub overlay: T,
    /// As for [`Host::new`].
    pub mountpoint: Option<PathBuf>,
}

impl<T> Staged<T> {
    fn permit<'p>(&self, path: &'p Path, intent: Intent) -> io::Result<Permit<'p>> {
        let is_ours = self.mountpoint.as_ref().is_some_and(|top| path.starts_with(top));
        if is_ours {
            Err(Errno::NOENT.into())
        } else {
            Ok(Permit::new(path, intent, Backing::Host))
        }
    }
}

impl<T: Overlay> FileTree for Staged<T> {
    fn stat(&self, path: &Path) -> Option<Stat> {
        self.overlay.stat(&self.permit(path, Intent::Lookup).ok()?).ok()
    }

    fn start_of(&self, path: &Path, most: usize) -> Option<Vec<u8>> {
        self.stat(path).filter(Stat::is_file)?;
        self.overlay.start_of(&self.permit(path, Intent::Read).ok()?, most).ok()
    }

    fn target(&self, link: &Path) -> Option<PathBuf> {
        self.overlay.read_link(&self.permit(link, Intent::Lookup).ok()?).ok()
    }

    fn entries(&self, folder: &Path) -> io::Result<Vec<(OsString, EntryKind)>> {
        let listed = self.permit(folder, Intent::List)?;
        let (names, stats) = (self.overlay.names(&listed)?, self.overlay.stats_in(&listed)?);
        let entry = |name| {
            let stat = stats(&self.permit(&folder.join(&name), Intent::Lookup).ok()?).ok()?;
            Some((name, stat.kind.into()))
        };
        Ok(names.into_iter().filter_map(entry).collect())
    }

    fn set_aside(&self, path: &Path, aside: &Path) -> io::Result<()> {
        let folder = self.permit(path.parent().ok_or(Errno::NOENT)?, Intent::Attributes)?;
        self.overlay
            .set_attributes(&folder, &Attributes::mode(self.overlay.stat(&folder)?.mode | 0o700))?;
        self.overlay
            .rename(&self.permit(path, Intent::Delete)?, &self.permit(aside, Intent::Write)?)
    }
}
