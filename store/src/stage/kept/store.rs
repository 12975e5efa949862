//! The store of a plain run: the host itself, with the means to take each change back.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use fusejail_policy::disk::{Attributes, New, Stat, Time};
use fusejail_policy::engine::Permit;
use parking_lot::{Mutex, RwLock};
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};

use super::authors::Authors;
use super::end::{self, ALIVE, Outcome, PULSE};
use super::history::Record;
use super::recorder::Recorder;
use super::rescue::rescue;
use super::{KEPT, expiry};
use crate::open_file::{Observer, is_full};
use crate::stage::walk::walk;
use crate::{At, HostStore, OpenFile, Stats, Store, Transfer};

struct Shared {
    recorder: RwLock<Recorder>,
    authors: Mutex<Authors>,
    rescued: Mutex<Vec<PathBuf>>,
    /// The time of this file follows the run's last change, as a kill leaves no other sign of it.
    alive: File,
    pulsed: Mutex<Option<Instant>>,
}

pub struct UndoableStore {
    host: HostStore,
    shared: Arc<Shared>,
    run: PathBuf,
    lock: File,
}

impl Shared {
    fn pulse(&self) {
        let mut pulsed = self.pulsed.lock();
        if pulsed.is_none_or(|last| last.elapsed() > PULSE / 2) {
            *pulsed = Some(Instant::now());
            let now = Some(Time::Now);
            let _ = Attributes { accessed: now, modified: now, ..Default::default() }
                .apply(&self.alive);
        }
    }
}

impl Observer for Shared {
    fn before(&self, file: &File, _: u64) -> io::Result<()> {
        self.pulse();
        let mut authors = self.authors.lock();
        Stat::of(file).map(|stat| authors.begin(&stat))
    }

    fn after(&self, file: &File) {
        self.pulse();
        let mut authors = self.authors.lock();
        let _ = Stat::of(file).map(|stat| authors.end(&stat));
    }

    fn frees_room(&self) -> bool {
        self.recorder.write().give_way()
    }
}

impl UndoableStore {
    /// Starts to keep what the run with this folder changes.
    pub fn create(run: &Path) -> io::Result<Self> {
        let (run, lock) = (run.canonicalize()?, File::open(run)?);
        lock.lock()?;
        expiry::register(&run)?;
        let recorder = RwLock::new(Recorder::create(&run.join(KEPT))?);
        let alive = File::create(run.join(KEPT).join(ALIVE))?;
        let (authors, rescued, pulsed) = Default::default();
        let shared = Shared { recorder, authors, rescued, alive, pulsed };
        Ok(Self { host: HostStore::new()?, shared: Arc::new(shared), run, lock })
    }

    /// The folder that holds what is kept.
    pub fn folder(&self) -> PathBuf {
        self.run.join(KEPT)
    }

    /// Notes how the run has left things, once the command is gone.
    pub fn finish(&self) -> Outcome {
        let mut recorder = self.shared.recorder.write();
        recorder.note_intact();
        let authors = std::mem::take(&mut *self.shared.authors.lock());
        let outcome = match recorder.failure.take() {
            Some(cause) => Err(cause),
            None => end::write(&recorder.history, &recorder.host, &recorder.folder, &|stat| {
                authors.of(stat)
            }),
        };
        let rescued = std::mem::take(&mut *self.shared.rescued.lock());
        let outcome = Outcome { rescued, ..outcome.unwrap_or_else(Outcome::failed) };
        let _ = expiry::conclude(&self.run, outcome.can_undo.then_some(recorder.bytes));
        // A request that comes late must not add to the journal.
        recorder.failure = Some(io::Error::other("the run has ended"));
        let _ = self.lock.unlock();
        outcome
    }

    /// Makes a change, again if freeing what is kept may help. `is_plain` says whether `act` can do
    /// without a record; if not, `recorded` is to call it.
    fn change<T>(
        &self,
        is_plain: impl Fn(&Recorder) -> bool,
        act: impl Fn() -> io::Result<T>,
        recorded: impl Fn(&mut Recorder, &dyn Fn() -> io::Result<T>) -> io::Result<T>,
    ) -> io::Result<T> {
        let attempt = || {
            let recorder = self.shared.recorder.read();
            if is_plain(&recorder) {
                return act();
            }
            drop(recorder);
            recorded(&mut self.shared.recorder.write(), &act)
        };
        self.shared.pulse();
        let done = match attempt() {
            Err(error) if is_full(&error) && self.shared.frees_room() => attempt(),
            done => done,
        };
        self.shared.pulse();
        done
    }

    fn add<T>(&self, at: &Permit, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
        let path = at.to_change()?;
        self.change(|kept| kept.is_inside_new(path), make, |kept, make| kept.make(path, make))
    }

    /// Keeps what is about to change in the file at `path`.
    fn alter(&self, path: &Path, stat: &Stat, content: bool, xattrs: bool) {
        if !self.shared.recorder.read().is_new_file(path, stat) {
            self.shared.recorder.write().alter(path, stat, content, xattrs);
        }
        self.shared.pulse();
    }

    /// The file at `path`, if the run has written there and someone else has since.
    fn meddled_with(&self, path: &Path) -> Option<Stat> {
        if !self.shared.recorder.read().has_written(path) {
            return None;
        }
        let authors = self.shared.authors.lock();
        self.host.0.stat(path).ok().filter(|stat| stat.is_file() && authors.has_others_work(stat))
    }

    /// Comes before the file at `path` is removed, replaced or emptied. Says if it needed saving.
    fn rescue(&self, path: &Path) -> bool {
        let rescued = &self.shared.rescued;
        let save = |stat| rescue(&self.host.0, path, &stat, &self.run, &mut rescued.lock());
        self.meddled_with(path).map(save).is_some()
    }

    fn writer(&self, file: File, stat: Stat) -> (Arc<OpenFile>, Stat) {
        (OpenFile::observed(file, Arc::<Shared>::clone(&self.shared)), self.shown(stat))
    }

    fn made(&self, stat: &Stat) {
        if !stat.is_folder() {
            self.shared.authors.lock().made(stat);
        }
    }

    /// Counts all that is at `path` as the run's own work.
    fn adopt_all(&self, path: &Path) {
        let _ = walk(&self.host.0, path, |_, stat| {
            (!stat.is_folder()).then(|| self.shared.authors.lock().adopt(stat));
            Ok(())
        });
    }

    fn shown(&self, stat: Stat) -> Stat {
        if stat.links == 1 || stat.is_folder() { stat } else { self.stat_of_open(stat) }
    }
}

impl Store for UndoableStore {
    fn stat(&self, at: &Permit) -> io::Result<Stat> {
        self.host.stat(at).map(|stat| self.shown(stat))
    }

    fn stats_in<'a>(&'a self, folder: &Permit) -> io::Result<Stats<'a>> {
        let stats = self.host.stats_in(folder)?;
        Ok(Box::new(move |at| stats(at).map(|stat| self.shown(stat))))
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.host.names(at)
    }

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf> {
        self.host.read_link(at)
    }

    fn open(&self, at: &Permit, flags: OFlags) -> io::Result<(Arc<OpenFile>, Stat)> {
        if !flags.intersects(OFlags::WRONLY | OFlags::RDWR) {
            return self.host.open(at, flags).map(|(file, stat)| (file, self.shown(stat)));
        }
        let (file, stat) = self.host.0.open(at.to_change()?, flags - OFlags::TRUNC)?;
        let is_mixed = match flags.contains(OFlags::TRUNC) {
            true => self.rescue(at.path()),
            false => self.meddled_with(at.path()).is_some(),
        };
        self.alter(at.path(), &stat, true, false);
        let mut authors = self.shared.authors.lock();
        authors.opened(&stat);
        is_mixed.then(|| authors.mix(&stat));
        drop(authors);
        Ok(self.writer(file, stat))
    }

    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)> {
        let (file, stat) = self.add(at, || self.host.0.create(at.to_change()?, flags, mode))?;
        self.made(&stat);
        Ok(self.writer(file, stat))
    }

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat> {
        self.add(at, || self.host.make(at, new)).inspect(|stat| self.made(stat))
    }

    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        let (path, put) = (at.to_change()?, || self.host.replace(at, content, mode));
        self.rescue(path);
        let made = self.shared.recorder.write().replace(path, Record::Made(path.into()), put);
        self.shared.pulse();
        made.inspect(|stat| self.made(stat))
    }

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()> {
        self.take(at, is_folder).map(drop)
    }

    fn take(&self, at: &Permit, is_folder: bool) -> io::Result<Stat> {
        let path = at.to_change()?;
        self.rescue(path);
        let take = || self.host.take(at, is_folder).map(|stat| (stat, false));
        let recorded =
            |kept: &mut Recorder, _: &dyn Fn() -> _| Ok((kept.remove(path, is_folder)?, true));
        let (stat, is_recorded) = self.change(|kept| kept.is_inside_new(path), take, recorded)?;
        if !is_recorded && stat.links == 1 {
            self.shared.authors.lock().forget(&stat);
        }
        Ok(if is_recorded { stat } else { self.shown(stat) })
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()> {
        let (old, new) = (from.to_change()?, to.to_change()?);
        let is_mixed = flags.is_empty() && self.rescue(new);
        self.change(
            |kept| kept.is_inside_new(old) && kept.is_inside_new(new),
            || self.host.rename(from, to, flags),
            |kept, rename| kept.rename((old, new), flags, rename),
        )?;
        // A file that is saved through a temporary one carries on what was in it.
        if let Some(Ok(saved)) = is_mixed.then(|| self.host.stat(to)) {
            self.shared.authors.lock().mix(&saved);
        }
        Ok(())
    }

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        // Under its new name it must still be known as old.
        let stat = self.host.stat(from)?;
        self.shared.recorder.write().origin(from.to_change()?, &stat);
        self.shared.authors.lock().adopt(&stat);
        self.add(to, || self.host.link(from, to))
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        let stat = self.host.stat(at)?;
        self.alter(at.to_change()?, &stat, false, false);
        let changes_stamp = change.modified.is_some() && !stat.is_folder();
        changes_stamp.then(|| self.shared.authors.lock().begin(&stat));
        let done = self.host.set_attributes(at, change);
        self.shared.pulse();
        if changes_stamp {
            self.shared.authors.lock().end(&self.host.stat(at).unwrap_or(stat));
        }
        done
    }

    fn xattr(&self, at: &Permit, name: &OsStr) -> io::Result<Vec<u8>> {
        self.host.xattr(at, name)
    }

    fn xattr_names(&self, at: &Permit) -> io::Result<Vec<u8>> {
        self.host.xattr_names(at)
    }

    fn set_xattr(
        &self,
        at: &Permit,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> io::Result<()> {
        self.alter(at.to_change()?, &self.host.stat(at)?, false, true);
        self.host.set_xattr(at, name, value)
    }

    fn check_access(&self, at: &Permit, access: Access) -> io::Result<()> {
        self.host.check_access(at, access)
    }

    fn volume(&self, at: &Permit) -> io::Result<StatVfs> {
        self.host.volume(at)
    }

    fn sync_folder(&self, at: &Permit) -> io::Result<()> {
        self.host.sync_folder(at)
    }

    fn stat_of_open(&self, on_disk: Stat) -> Stat {
        self.shared.recorder.read().shown(on_disk)
    }

    fn bring_in(&self, from: At, to: &Permit, how: Transfer) -> io::Result<()> {
        let (path, bring) = (to.to_change()?, || self.host.bring_in(from, to, how));
        let recorded = |kept: &mut Recorder, bring: &dyn Fn() -> _| match how {
            Transfer::Link => kept.make(path, bring),
            _ if how.exchanges() => kept.send_away(path, true, bring),
            _ => kept.replace(path, Record::Made(path.into()), bring),
        };
        (how == Transfer::Rename(RenameFlags::empty())).then(|| self.rescue(path));
        self.change(|kept| kept.is_inside_new(path), bring, recorded)?;
        if let Some(Ok(stat)) = (how == Transfer::Link).then(|| self.host.stat(to)) {
            // It can be changed through private space.
            self.shared.authors.lock().begin(&stat);
        }
        self.adopt_all(path);
        Ok(())
    }

    fn send_out(&self, from: &Permit, to: At, how: Transfer) -> io::Result<()> {
        let (path, send) = (from.to_change()?, || self.host.send_out(from, to, how));
        if how == Transfer::Link {
            // It can then be changed through private space, where nothing is kept.
            let stat = self.host.stat(from)?;
            self.alter(path, &stat, stat.is_file(), true);
            self.shared.authors.lock().begin(&stat);
            return send();
        }
        let recorded =
            |kept: &mut Recorder, send: &dyn Fn() -> _| kept.send_away(path, how.exchanges(), send);
        self.change(|kept| kept.is_inside_new(path), send, recorded)?;
        self.adopt_all(path);
        Ok(())
    }
}
