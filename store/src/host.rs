//! The store that is a real tree of files.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, New, Stat, Tree};
use fusejail_policy::engine::Permit;
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};

use super::{At, OpenFile, Stats, Store, Transfer};

/// Each file is at its own path in a [`Tree`], which is why no link can redirect an access.
pub struct HostStore(pub(super) Tree);

impl HostStore {
    /// The real files of the machine.
    pub fn new() -> io::Result<Self> {
        Tree::host().map(Self)
    }
}

impl Store for HostStore {
    fn stat(&self, at: &Permit) -> io::Result<Stat> {
        self.0.stat(at.path())
    }

    fn stats_in<'a>(&'a self, folder: &Permit) -> io::Result<Stats<'a>> {
        let folder = self.0.folder(folder.path())?;
        Ok(Box::new(move |at| Stat::at(&folder, at.path().file_name().unwrap_or_default())))
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.0.names(at.to_open()?)
    }

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf> {
        self.0.read_link(at.path())
    }

    fn open(&self, at: &Permit, flags: OFlags) -> io::Result<(Arc<OpenFile>, Stat)> {
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let path = if writes { at.to_change() } else { at.to_open() }?;
        let (file, stat) = self.0.open(path, flags - OFlags::TRUNC)?;
        Ok((OpenFile::new(file), stat))
    }

    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)> {
        let (file, stat) = self.0.create(at.to_change()?, flags, mode)?;
        Ok((OpenFile::new(file), stat))
    }

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat> {
        self.0.make(at.to_change()?, new)
    }

    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        self.0.replace(at.to_change()?, content, mode)
    }

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()> {
        self.0.remove(at.to_change()?, is_folder)
    }

    fn take(&self, at: &Permit, is_folder: bool) -> io::Result<Stat> {
        self.0.take(at.to_change()?, is_folder)
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()> {
        self.0.rename(from.to_change()?, &self.0, to.to_change()?, flags)
    }

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        self.0.link(from.to_change()?, &self.0, to.to_change()?)
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        self.0.set_attributes(at.to_change()?, change)
    }

    fn xattr(&self, at: &Permit, name: &OsStr) -> io::Result<Vec<u8>> {
        self.0.xattr(at.to_open()?, name)
    }

    fn xattr_names(&self, at: &Permit) -> io::Result<Vec<u8>> {
        self.0.xattr_names(at.path())
    }

    fn set_xattr(
        &self,
        at: &Permit,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()> {
        self.0.set_xattr(at.to_change()?, name, value)
    }

    fn check_access(&self, at: &Permit, access: Access) -> io::Result<()> {
        self.0.check_access(at.path(), access)
    }

    fn volume(&self, at: &Permit) -> io::Result<StatVfs> {
        self.0.volume(at.path())
    }

    fn sync_folder(&self, at: &Permit) -> io::Result<()> {
        Ok(rustix::fs::fsync(self.0.open_folder(at.to_open()?)?)?)
    }

    fn bring_in(&self, from: At, to: &Permit, how: Transfer) -> io::Result<()> {
        how.make(from, (&self.0, to.to_change()?))
    }

    fn send_out(&self, from: &Permit, to: At, how: Transfer) -> io::Result<()> {
        how.make((&self.0, from.to_change()?), to)
    }
}
