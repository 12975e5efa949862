//! The store of private space, which is thrown away after the run unless a part of it lasts.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use fusejail_policy::disk::{Attributes, FileId, New, Stat, Tree, found};
use fusejail_policy::engine::{Backing, Lower, Permit};
use parking_lot::RwLock;
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};
use rustix::io::Errno;

use crate::quota::ENTRY;
use crate::{At, HostStore, Lasting, OpenFile, Quota, Store};

const FOLDER_MODE: u32 = 0o755;

/// Keeps each private file at its own path below one folder.
///
/// Where the permit says so, the host shows through. A host file is then copied before it is
/// changed, and cannot be removed unless it is in a cache.
pub struct ScratchStore {
    own: HostStore,
    lasting: Option<Lasting>,
    host: Arc<dyn Store>,
    folder: PathBuf,
    quota: Arc<Quota>,
    caches: Vec<PathBuf>,
    /// What the command has removed from those, and the host still has.
    whiteouts: RwLock<HashSet<PathBuf>>,
}

fn lower(at: &Permit) -> Lower {
    if let Backing::Scratch(lower) = at.backing() { lower } else { Lower::Nothing }
}

impl ScratchStore {
    pub fn new(folder: &Path, host: Arc<dyn Store>) -> io::Result<Self> {
        let own = HostStore(Tree::at(folder)?);
        let (folder, quota, (lasting, caches, whiteouts)) =
            (folder.to_owned(), Quota::new(None), Default::default());
        Ok(Self { own, lasting, host, folder, quota, caches, whiteouts })
    }

    /// Lets the command remove what shows through in these folders, as tools do to repair a cache.
    pub fn caching(self, caches: Vec<PathBuf>) -> Self {
        Self { caches, ..self }
    }

    fn is_whited_out(&self, path: &Path) -> bool {
        let whiteouts = self.whiteouts.read();
        !whiteouts.is_empty() && path.ancestors().any(|above| whiteouts.contains(above))
    }

    /// Keeps the files that last apart from the rest. Call it before [`within`](Self::within).
    pub fn keeping(self, lasting: Option<Lasting>) -> Self {
        Self { lasting, ..self }
    }

    fn store(&self, path: &Path) -> &HostStore {
        let lasting = self.lasting.as_ref().filter(|lasting| (lasting.lasts)(path));
        lasting.map_or(&self.own, |lasting| &lasting.store)
    }

    fn own(&self, at: &Permit) -> &HostStore {
        self.store(at.path())
    }

    /// Whether a file that left as it is could be changed where it is borrowed from.
    pub(crate) fn must_copy_out(&self) -> bool {
        self.lasting.as_ref().is_some_and(Lasting::has_borrowed)
    }

    /// Counts what is added here against `quota`.
    pub fn within(self, quota: Arc<Quota>) -> Self {
        quota.cover(&self.folder);
        self.lasting.iter().for_each(|lasting| quota.cover(&lasting.folder));
        Self { quota, ..self }
    }

    /// Where the file of a permit is, or would be, once it is private.
    pub(crate) fn place<'a>(&'a self, at: &'a Permit) -> io::Result<At<'a>> {
        Ok((&self.own(at).0, at.to_change()?))
    }

    pub(crate) fn quota(&self) -> &Quota {
        &self.quota
    }

    /// What the host shows at this path.
    fn beneath(&self, at: &Permit) -> io::Result<Option<Stat>> {
        match lower(at) {
            Lower::Nothing => Ok(None),
            Lower::Ancestor => {
                Ok(found(self.host.stat(at))?.filter(|s| s.is_folder() || s.is_link()))
            }
            Lower::Readable if self.is_whited_out(at.path()) => Ok(None),
            Lower::Readable => found(self.host.stat(at)),
        }
    }

    /// The store that has the file now.
    fn holder(&self, at: &Permit) -> io::Result<&dyn Store> {
        let is_own = lower(at) == Lower::Nothing || found(self.own(at).stat(at))?.is_some();
        Ok(if is_own || self.beneath(at)?.is_none() { self.own(at) } else { &*self.host })
    }

    /// Whether that very file is here, and not on the host.
    pub fn holds(&self, path: &Path, file: FileId) -> bool {
        self.store(path).0.stat(path).is_ok_and(|stat| stat.id == file)
    }

    /// Makes the folders above a path, which until now only seemed to be here.
    pub(crate) fn make_room(&self, at: &Permit) -> io::Result<()> {
        self.own(at).0.make_folders(at.to_change()?.parent().ok_or(Errno::ACCESS)?, FOLDER_MODE)
    }

    fn with_room<T>(&self, at: &Permit, put: impl Fn() -> io::Result<T>) -> io::Result<T> {
        found(put())?.map_or_else(|| self.make_room(at).and_then(|()| put()), Ok)
    }

    /// Refuses to take away a name that the host would go on showing.
    pub(crate) fn check_removable(&self, at: &Permit) -> io::Result<()> {
        self.beneath(at)?.map_or(Ok(()), |_| Err(Errno::ACCESS.into()))
    }

    /// Gives private space its own copy of what the host shows.
    fn copy_up(&self, at: &Permit) -> io::Result<()> {
        if let Some(lasting) = &self.lasting {
            self.quota.charge(lasting.unshare(&self.own(at).0, at.path())?)?;
        }
        if lower(at) == Lower::Nothing || found(self.own(at).stat(at))?.is_some() {
            return Ok(());
        }
        match self.beneath(at)? {
            Some(stat) if stat.is_folder() => {
                self.own(at).0.make_folders(at.to_change()?, FOLDER_MODE)
            }
            Some(stat) if stat.is_file() => {
                let (original, _) = self.host.open(at, OFlags::RDONLY)?;
                self.quota.charge(stat.size)?;
                self.replace(at, &mut &*original.file(), stat.mode & 0o777).map(drop)
            }
            Some(_) => Err(Errno::ACCESS.into()),
            None => Ok(()),
        }
    }
}

impl Store for ScratchStore {
    fn stat(&self, at: &Permit) -> io::Result<Stat> {
        match found(self.own(at).stat(at))? {
            Some(stat) => Ok(stat),
            None => Ok(self.beneath(at)?.ok_or(Errno::NOENT)?),
        }
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        let mut names = found(self.own.names(at))?.unwrap_or_default();
        if let Some(lasting) = &self.lasting {
            names.extend(found(lasting.store.names(at))?.unwrap_or_default());
        }
        if lower(at) == Lower::Readable {
            let shown = found(self.host.names(at))?.unwrap_or_default().into_iter();
            names.extend(shown.filter(|name| !self.is_whited_out(&at.path().join(name))));
        }
        Ok(names)
    }

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf> {
        self.holder(at)?.read_link(at)
    }

    fn open(&self, at: &Permit, flags: OFlags) -> io::Result<(Arc<OpenFile>, Stat)> {
        if !flags.intersects(OFlags::WRONLY | OFlags::RDWR) {
            return self.holder(at)?.open(at, flags);
        }
        self.copy_up(at)?;
        let (file, stat) = self.own(at).0.open(at.to_change()?, flags - OFlags::TRUNC)?;
        Ok((self.quota.open(file), stat))
    }

    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)> {
        self.quota.charge(ENTRY)?;
        let (file, stat) =
            self.with_room(at, || self.own(at).0.create(at.to_change()?, flags, mode))?;
        Ok((self.quota.open(file), stat))
    }

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat> {
        self.quota.charge(ENTRY)?;
        self.with_room(at, || self.own(at).make(at, new))
    }

    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        self.quota.charge(ENTRY)?;
        self.make_room(at)?;
        self.own(at).replace(at, content, mode)
    }

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()> {
        let is_cached = self.caches.iter().any(|cache| at.path().starts_with(cache));
        if !is_cached || self.beneath(at)?.is_none() {
            self.check_removable(at)?;
            return self.own(at).remove(at, is_folder);
        }
        if is_folder && !self.names(at)?.is_empty() {
            return Err(Errno::NOTEMPTY.into());
        }
        found(self.own(at).remove(at, is_folder))?;
        self.whiteouts.write().insert(at.to_change()?.to_owned());
        Ok(())
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()> {
        self.check_removable(from)?;
        if self.beneath(to)?.is_some_and(|covered| covered.is_folder()) {
            return Err(Errno::NOTEMPTY.into());
        }
        let (old, new) = (&self.own(from).0, &self.own(to).0);
        self.with_room(to, || old.rename(from.to_change()?, new, to.to_change()?, flags))
    }

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        self.copy_up(from)?;
        let (old, new) = (&self.own(from).0, &self.own(to).0);
        self.with_room(to, || old.link(from.to_change()?, new, to.to_change()?))
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        self.copy_up(at)?;
        self.own(at).set_attributes(at, change)
    }

    fn xattr(&self, at: &Permit, name: &OsStr) -> io::Result<Vec<u8>> {
        self.holder(at)?.xattr(at, name)
    }

    fn xattr_names(&self, at: &Permit) -> io::Result<Vec<u8>> {
        self.holder(at)?.xattr_names(at)
    }

    fn set_xattr(
        &self,
        at: &Permit,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()> {
        self.copy_up(at)?;
        self.own(at).set_xattr(at, name, value)
    }

    fn check_access(&self, at: &Permit, access: Access) -> io::Result<()> {
        // What the host shows here can always be written, as that makes a copy.
        found(self.own(at).check_access(at, access))?
            .map_or_else(|| self.holder(at)?.check_access(at, access - Access::WRITE_OK), Ok)
    }

    fn volume(&self, _: &Permit) -> io::Result<StatVfs> {
        self.own.0.volume(Path::new("/"))
    }

    fn sync_folder(&self, _: &Permit) -> io::Result<()> {
        Ok(())
    }
}
