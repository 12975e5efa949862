//! The store of a staged run: an overlay over the whole host, which is only ever read.

mod copy_up;
mod names;
mod state;

use std::ffi::{OsStr, OsString};
use std::fs::DirBuilder;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, New, Stat, Time, Tree};
use fusejail_policy::engine::Permit;
use parking_lot::RwLock;
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};

use super::journal::{FILES, Journal, Record, VERSION};
use crate::quota::ENTRY;
use crate::{At, OpenFile, Quota, Stats, Store, Transfer};
use state::{Overlay, Place, Source};

/// Shows the host with the run's changes, and keeps those in a folder of its own.
pub struct StagedStore(RwLock<Overlay>);

impl StagedStore {
    /// Starts an empty stage in `folder`, which it makes if need be.
    pub fn create(folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join(FILES))?;
        let random = || RandomState::new().hash_one(());
        let pointer = format!("origin-{:016x}{:016x}-", random(), random());
        let mut journal = Journal::create(folder)?;
        journal.append(&Record::Stage { version: VERSION, pointer: pointer.clone() })?;
        let files = Tree::at(&folder.join(FILES))?;
        Ok(Self(RwLock::new(Overlay {
            host: Tree::host()?,
            files_folder: files.open_folder(Path::new(""))?,
            files,
            journal,
            pointer,
            has_pointers: false,
            top: Default::default(),
            origins: Vec::new(),
            copies: Default::default(),
            links: Default::default(),
            readers: Default::default(),
            first_reads: Default::default(),
            folder: folder.join(FILES),
            quota: Quota::new(None),
        })))
    }

    /// Counts what is added here against `quota`.
    pub fn within(mut self, quota: Arc<Quota>) -> Self {
        quota.cover(&self.0.get_mut().folder);
        self.0.get_mut().quota = quota;
        self
    }

    /// Looks at the real file that shows at `path`.
    fn look<T>(
        &self,
        path: &Path,
        at: impl FnOnce(&Tree, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = self.0.read();
        state.at(&state.source(&state.resolve(path)?)?, at)
    }

    /// Makes something new. Inside a folder of the run's own, that needs no turn at the lock.
    fn add<T>(
        &self,
        at: &Permit,
        make: impl FnOnce(&Tree, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = at.to_change()?;
        let state = self.0.read();
        state.quota.charge(ENTRY)?;
        if let Place::Own(own) = state.resolve(path)? {
            return make(&state.files, &own);
        }
        drop(state);
        let mut state = self.0.write();
        let slot = state.vacancy(path)?;
        make(&state.files, &slot)
    }

    /// Changes the file at `path`, which `prepare` brings into the stage unless the run made it.
    fn change<T>(
        &self,
        path: &Path,
        prepare: impl FnOnce(&mut Overlay, &Place) -> io::Result<Source>,
        act: impl FnOnce(&Overlay, &Source) -> io::Result<T>,
    ) -> io::Result<T> {
        let state = self.0.read();
        if let Place::Own(own) = state.resolve(path)? {
            return act(&state, &Source::Own(own));
        }
        drop(state);
        let mut state = self.0.write();
        let place = state.resolve(path)?;
        let source = prepare(&mut state, &place)?;
        act(&state, &source)
    }
}

impl Store for StagedStore {
    fn stat(&self, at: &Permit) -> io::Result<Stat> {
        let state = self.0.read();
        state.stat(&state.resolve(at.path())?)
    }

    fn stats_in<'a>(&'a self, folder: &Permit) -> io::Result<Stats<'a>> {
        let state = self.0.read();
        let on_host = match state.resolve(folder.path())? {
            // The host may have removed a folder that the stage still shows.
            Place::Host(path) => state.host.folder(&path).ok().map(|opened| (opened, path)),
            _ => None,
        };
        let Some((opened, path)) = on_host else { return Ok(Box::new(|at| self.stat(at))) };
        let untouched = move |at: &Permit| {
            let (state, name) = (self.0.read(), at.path().file_name()?);
            let stat = state.node(&path).is_none().then(|| Stat::at(&opened, name))?.ok()?;
            let is_plain =
                !state.copies.contains_key(&stat.id) && !state.links.contains_key(&stat.id);
            is_plain.then_some(stat)
        };
        Ok(Box::new(move |at| untouched(at).map_or_else(|| self.stat(at), Ok)))
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        let state = self.0.read();
        state.names(&state.resolve(at.to_open()?)?)
    }

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf> {
        self.look(at.path(), Tree::read_link)
    }

    fn open(&self, at: &Permit, flags: OFlags) -> io::Result<(Arc<OpenFile>, Stat)> {
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let open = |state: &Overlay, source: &Source| {
            let (file, stat) = state.at(source, |tree, at| tree.open(at, flags - OFlags::TRUNC))?;
            let file = if writes { state.quota.open(file) } else { OpenFile::new(file) };
            if let Source::Host(path, _) = source {
                state.add_reader(path, &stat, &file);
            }
            Ok((file, state.shown(source, stat)))
        };
        if !writes {
            let state = self.0.read();
            return open(&state, &state.source(&state.resolve(at.to_open()?)?)?);
        }
        let prepare = |state: &mut Overlay, place: &Place| {
            let reads = if flags.contains(OFlags::RDWR) { Access::READ_OK } else { Access::EXISTS };
            let keeps = !flags.contains(OFlags::TRUNC);
            let source = state.changeable(place, Some(Access::WRITE_OK | reads), keeps)?;
            state.note_written(&source).map(|()| source)
        };
        self.change(at.to_change()?, prepare, open)
    }

    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)> {
        let (file, stat) = self.add(at, |files, own| files.create(own, flags, mode))?;
        Ok((self.0.read().quota.open(file), stat))
    }

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat> {
        self.add(at, |files, own| files.make(own, new))
    }

    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        self.0.write().replace(at.to_change()?, |state, slot| {
            // Written outside every folder of the view, so that a kill leaves no draft in one.
            let draft = Path::new("draft");
            let (files, flags) = (&state.files, RenameFlags::empty());
            files.replace(draft, content, mode)?;
            files.rename(draft, files, slot, flags).and_then(|()| files.stat(slot))
        })
    }

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()> {
        self.0.write().remove(at.to_change()?, is_folder)
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()> {
        self.0.write().rename(from.to_change()?, to.to_change()?, flags)
    }

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        self.0.write().link(from.to_change()?, to.to_change()?)
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        let now = Some(Time::Now);
        let only_touches =
            *change == Attributes { accessed: now, modified: now, ..Default::default() };
        let prepare = |state: &mut Overlay, place: &Place| {
            let is_enough_to_write = only_touches && !copy_up::is_owner(&state.stat(place)?);
            state.changeable(place, is_enough_to_write.then_some(Access::WRITE_OK), true)
        };
        self.change(at.to_change()?, prepare, |state, source| {
            state.at(source, |files, own| files.set_attributes(own, change))
        })
    }

    fn xattr(&self, at: &Permit, name: &OsStr) -> io::Result<Vec<u8>> {
        self.look(at.to_open()?, |tree, path| tree.xattr(path, name))
    }

    fn xattr_names(&self, at: &Permit) -> io::Result<Vec<u8>> {
        self.look(at.path(), Tree::xattr_names)
    }

    fn set_xattr(
        &self,
        at: &Permit,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()> {
        let prepare = |state: &mut Overlay, place: &Place| {
            let is_users = name.as_encoded_bytes().starts_with(b"user.");
            let source = state.changeable(place, is_users.then_some(Access::WRITE_OK), true)?;
            if let Source::Copy(origin) = source {
                state.journal.append(&Record::Xattrs(origin))?;
            }
            Ok(source)
        };
        self.change(at.to_change()?, prepare, |state, source| {
            state.at(source, |files, own| files.set_xattr(own, name, value))
        })
    }

    fn check_access(&self, at: &Permit, access: Access) -> io::Result<()> {
        let state = self.0.read();
        state.check_access(&state.source(&state.resolve(at.path())?)?, access)
    }

    /// Whatever is written fills the stage's disk.
    fn volume(&self, _: &Permit) -> io::Result<StatVfs> {
        self.0.read().files.volume(Path::new(""))
    }

    fn sync_folder(&self, at: &Permit) -> io::Result<()> {
        rustix::fs::fsync(self.look(at.to_open()?, Tree::open_folder)?)?;
        self.sync_records()
    }

    fn bring_in(&self, from: At, to: &Permit, how: Transfer) -> io::Result<()> {
        self.0.write().bring_in(from, to.to_change()?, how)
    }

    fn send_out(&self, from: &Permit, to: At, how: Transfer) -> io::Result<()> {
        self.0.write().send_out(from.to_change()?, to, how)
    }

    fn stat_of_open(&self, on_disk: Stat) -> Stat {
        self.0.read().shown(&Source::Own(PathBuf::new()), on_disk)
    }

    fn sync_records(&self) -> io::Result<()> {
        let state = self.0.read();
        rustix::fs::fsync(&state.files_folder)?;
        state.journal.sync()
    }
}
