//! What a decision may need to know about a file. It is asked only when the answer matters.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use rustix::fs::{FileType, Mode, OFlags};

use super::Permit;
use crate::content::SCAN_LIMIT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    Link,
    /// A socket, a FIFO or a device.
    Special,
}

impl From<FileType> for EntryKind {
    fn from(kind: FileType) -> Self {
        match kind {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Folder,
            FileType::Symlink => Self::Link,
            _ => Self::Special,
        }
    }
}

impl From<fs::FileType> for EntryKind {
    fn from(kind: fs::FileType) -> Self {
        match () {
            () if kind.is_file() => Self::File,
            () if kind.is_dir() => Self::Folder,
            () if kind.is_symlink() => Self::Link,
            () => Self::Special,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: EntryKind,
    /// Whether this run made it, or all of its content.
    pub created: bool,
}

/// The source of facts. No method follows a link.
pub trait Facts {
    /// What is at the path, if anything.
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>>;

    /// The start of a regular file: all of it, or one byte more than is ever scanned.
    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>>;

    /// Every name in a folder, whatever the policy says about it.
    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>>;

    /// What the file at `path` is about to hold, if the caller knows.
    fn proposed(&self, _path: &Path) -> Option<&[u8]> {
        None
    }
}

/// The host as it is before a run: nothing has been created, and private space is empty.
pub struct HostFacts;

impl HostFacts {
    /// Reads what [`Facts::head`] gives from a file opened at its start.
    pub fn head_of(file: &File, size: u64) -> io::Result<Rc<[u8]>> {
        let limit = SCAN_LIMIT as u64 + 1;
        let mut bytes = Vec::with_capacity(size.min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl Facts for HostFacts {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        if at.backing() == super::Backing::Scratch(super::Lower::Nothing) {
            return Ok(None);
        }
        match fs::symlink_metadata(at.path()) {
            Ok(found) => Ok(Some(Entry { kind: found.file_type().into(), created: false })),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self::head_of(&rustix::fs::open(at.to_open()?, flags, Mode::empty())?.into(), 0)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        fs::read_dir(at.to_open()?)?.map(|entry| Ok(entry?.file_name())).collect()
    }
}
