//! Reading files, folders and attributes.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::OFlags;

use super::Files;
use crate::api::judge::Leave;
use crate::api::local::Local;
use crate::api::target::{Last, Opened, Target};
use crate::audit::{self, Event, Op, Outcome};
use crate::content::{SCAN_LIMIT, scan};
use crate::disk::Stat;
use crate::engine::{Backing, EntryKind, HostFacts, Intent, Policy, Setup};
use crate::{Error, Result};

/// The largest file that is read into memory, in MiB.
const MAX_MIB: u64 = 1024;

/// What kind of thing is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A socket, a FIFO or a device.
    Special,
}

impl FileKind {
    /// `file`, `folder`, `link` or `special`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Folder => "folder",
            Self::Link => "link",
            Self::Special => "special",
        }
    }
}

/// The attributes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// What it is.
    pub kind: FileKind,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits.
    pub mode: u32,
    /// When its content last changed.
    pub modified: SystemTime,
}

impl Metadata {
    fn of(stat: &Stat) -> Self {
        let kind = match stat.kind.into() {
            EntryKind::File => FileKind::File,
            EntryKind::Folder => FileKind::Folder,
            EntryKind::Link => FileKind::Link,
            EntryKind::Special => FileKind::Special,
        };
        Self { kind, size: stat.size, mode: stat.mode, modified: stat.modified }
    }
}

/// One name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirEntry {
    /// The name alone.
    pub name: OsString,
    /// The attributes of the entry itself, even if it is a link.
    pub metadata: Metadata,
}

impl Files {
    /// The content of a regular file of at most 1 GiB. A settings file comes without its
    /// credentials, and under [`Secrets::Redact`](crate::Secrets::Redact) secrets are masked.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        self.read_at_most(path.as_ref(), MAX_MIB)
    }

    /// [`read`](Self::read), with a lower limit.
    #[doc(hidden)]
    pub fn read_at_most(&self, path: &Path, max_mib: u64) -> Result<Vec<u8>> {
        self.content(&self.control.find(path, Last::Follow)?, max_mib)
    }

    /// The entries of a folder that may be seen, sorted by name. A folder above a root shows only
    /// the way down to it.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<DirEntry>> {
        let entries = self.entries(&self.control.find(folder.as_ref(), Last::Follow)?)?;
        let describe = |entry: &Target| {
            let metadata = Metadata::of(&entry.existing().ok()?);
            Some(DirEntry { name: entry.path.file_name()?.to_owned(), metadata })
        };
        Ok(entries.iter().filter_map(describe).collect())
    }

    /// The attributes of what `path` leads to. A secret has them like any other file.
    pub fn stat(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        let target = self.control.find(path.as_ref(), Last::Follow)?;
        self.allow(&target, Intent::Lookup)?;
        Ok(Metadata::of(&target.existing().map_err(|e| Error::io("look at", &target.path, e))?))
    }

    pub(super) fn content(&self, target: &Target, max_mib: u64) -> Result<Vec<u8>> {
        let tree = self.control.tree()?;
        let (leave, opened) = self.allow(target, Intent::Read)?;
        let was_scanned = opened.is_some();
        let limit = max_mib << 20;
        let too_large = || {
            io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {max_mib} MiB"))
        };
        let read = || {
            if target.existing()?.size > limit {
                return Err(too_large());
            }
            let (file, mut bytes) = match opened {
                // What has been appended since the scan was not judged.
                Some(Opened { head, .. }) if head.len() <= SCAN_LIMIT => return Ok(head.to_vec()),
                Some(Opened { file, head }) => (file, head.to_vec()),
                None => (target.open(tree, OFlags::RDONLY)?, Vec::new()),
            };
            file.take(limit + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
        };
        let bytes = read().map_err(|cause| Error::io("read", &target.path, cause))?;
        if let Some(local) =
            self.local().filter(|it| it.host != audit::RunKind::Api && !was_scanned)
        {
            record_class(local, &target.path, leave, &bytes)?;
        }
        Ok(match leave.filter {
            Some(filter) => filter.apply(&bytes),
            None => bytes,
        })
    }

    pub(super) fn entries(&self, folder: &Target) -> Result<Vec<Target>> {
        let tree = self.control.tree()?;
        let (leave, _) = self.allow(folder, Intent::List)?;
        let mut names = match self.local().filter(|_| leave.backing == Backing::Ancestor) {
            Some(local) => local.session.policy().mentioned_in(&folder.path),
            None => tree.names(&folder.path).map_err(|e| Error::io("list", &folder.path, e))?,
        };
        names.sort_unstable();
        let entries = names.into_iter().map(|name| Target::at(tree, folder.path.join(name)));
        Ok(entries.filter(|entry| entry.existing().is_ok() && self.shows(entry)).collect())
    }
}

/// A file command logs the class even of a file that the policy had no need to scan.
fn record_class(local: &Local, path: &Path, leave: Leave, content: &[u8]) -> Result<()> {
    let policy = local.session.policy();
    let if_protected = || {
        let setup = Setup { unprotected: Vec::new(), ..policy.setup().clone() };
        Policy::new(setup).decide(path, Intent::Read, &HostFacts).class
    };
    let class = (!policy.setup().unprotected.is_empty()).then(if_protected).flatten();
    let class = Some(class.unwrap_or_else(|| scan(content).class).as_str());
    let event = Event::new(Op::Read, path, Outcome::Allowed, leave.reason.id());
    local.session.log().record(&Event { class, ..event })
}
