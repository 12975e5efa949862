//! Finding the file that a path names, and holding on to it while it is judged.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::disk::{Stat, Tree, found};
use crate::engine::{Entry, Facts, HostFacts, Permit};
use crate::path::resolve;
use crate::session::Session;
use crate::{Error, Result};

/// The longest path that is judged, in bytes. The system's own limit is 4,096.
pub const MAX_PATH: usize = 16 << 10;

/// Whether a link in the last place stands for its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Last {
    Follow,
    Itself,
}

/// A resolved path, and what was there when it was resolved.
pub struct Target {
    pub path: PathBuf,
    /// A failure is kept until the policy has spoken, since a refusal comes first.
    stat: Result<Option<Stat>, Errno>,
}

impl Target {
    pub fn find(tree: &Tree, name: &Path, last: Last) -> Result<Self> {
        let bytes = name.as_os_str().as_encoded_bytes();
        if bytes.is_empty() || bytes.len() > MAX_PATH || bytes.contains(&0) {
            return Err(Error::invalid(format!(
                "a path must have 1 to {MAX_PATH} bytes, and no NUL"
            )));
        }
        let mut whole = std::path::absolute(name).map_err(|e| Error::io("resolve", name, e))?;
        // Most paths hold no link, and one call that refuses links shows that.
        if !whole.components().any(|step| step == Component::ParentDir) {
            // `absolute` tidies all but a slash at the end, and two at the start.
            if bytes.ends_with(b"/") || bytes.starts_with(b"//") {
                whole = Path::new("/").join(whole.components().skip(1).collect::<PathBuf>());
            }
            let plain = Self::at(tree, whole);
            match plain.stat {
                Ok(Some(stat)) if stat.is_link() && last == Last::Follow => {}
                Ok(_) => return Ok(plain),
                Err(_) => {}
            }
            whole = plain.path;
        }
        let path = match (last, whole.parent(), whole.file_name()) {
            (Last::Itself, Some(folder), Some(name)) => resolve(folder)?.path.join(name),
            _ => resolve(&whole)?.path,
        };
        Ok(Self::at(tree, path))
    }

    /// For a path that is resolved already.
    pub fn at(tree: &Tree, path: PathBuf) -> Self {
        let stat = found(tree.stat(&path));
        Self { path, stat: stat.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO)) }
    }

    pub fn stat(&self) -> io::Result<Option<Stat>> {
        Ok(self.stat?)
    }

    pub fn existing(&self) -> io::Result<Stat> {
        Ok(self.stat?.ok_or(Errno::NOENT)?)
    }

    /// Opens the regular file that was found, and no other that has taken its place.
    pub fn open(&self, tree: &Tree, flags: OFlags) -> io::Result<File> {
        let expected = self.existing()?;
        if expected.is_folder() {
            return Err(Errno::ISDIR.into());
        }
        if !expected.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let (file, stat) = tree.open(&self.path, flags)?;
        if stat.id != expected.id {
            return Err(io::Error::other("it was replaced while it was being checked"));
        }
        Ok(file)
    }
}

/// The target's descriptor, just past the bytes that the policy saw.
pub struct Opened {
    pub file: File,
    pub head: Rc<[u8]>,
}

/// The facts of the host. Those about the target all come from one file.
pub struct Disk<'a> {
    tree: &'a Tree,
    session: &'a Session,
    target: &'a Target,
    pub opened: RefCell<Option<Opened>>,
}

impl<'a> Disk<'a> {
    pub fn new(tree: &'a Tree, session: &'a Session, target: &'a Target) -> Self {
        Self { tree, session, target, opened: RefCell::default() }
    }

    fn is_target(&self, at: &Permit) -> bool {
        at.path().as_os_str() == self.target.path.as_os_str()
    }
}

impl Facts for Disk<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        let stat =
            if self.is_target(at) { self.target.stat() } else { found(self.tree.stat(at.path())) };
        Ok(stat?.map(|stat| Entry {
            kind: stat.kind.into(),
            created: self.session.is_created(stat.id),
        }))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        let path = at.to_open()?;
        if !self.is_target(at) {
            let (file, stat) = self.tree.open(path, OFlags::RDONLY)?;
            return HostFacts::head_of(&file, stat.size);
        }
        if let Some(opened) = &*self.opened.borrow() {
            return Ok(Rc::clone(&opened.head));
        }
        let file = self.target.open(self.tree, OFlags::RDONLY)?;
        let head = HostFacts::head_of(&file, self.target.existing()?.size)?;
        self.opened.replace(Some(Opened { file, head: Rc::clone(&head) }));
        Ok(head)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.tree.names(at.to_open()?)
    }
}
