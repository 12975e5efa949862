//! The store of a plain run: the host itself, with the means to take each change back.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use foldhash::HashMap;
use fusejail_policy::disk::{Attributes, FileId, New, Stat, Time};
use fusejail_policy::engine::Permit;
use parking_lot::{Mutex, RwLock};
use rustix::fs::{Access, OFlags, RenameFlags, StatVfs, XattrFlags};

use super::end::{self, ALIVE, Outcome, PULSE};
use super::history::Record;
use super::recorder::Recorder;
use super::{KEPT, expiry};
use crate::open_file::{Observer, is_full};
use crate::stage::walk::walk;
use crate::{At, HostStore, OpenFile, Stats, Store, Transfer};

/// How the run left a file that it made or wrote, which tells its work from the user's meanwhile.
#[derive(Default)]
struct Written {
    writers: u32,
    /// The size and time that it had, if they are known.
    stamp: Option<(u64, SystemTime)>,
    /// Whether someone else changed it between two changes of the run's.
    is_mixed: bool,
}

/// Whether a file that the run made or wrote has someone else's work in it.
fn is_foreign(written: &HashMap<FileId, Written>, stat: &Stat) -> bool {
    written.get(&stat.id).is_none_or(|known| {
        let has_changed = known.stamp.is_some_and(|stamp| stamp != (stat.size, stat.modified));
        known.is_mixed || known.writers == 0 && has_changed
    })
}

struct Shared {
    recorder: RwLock<Recorder>,
    written: Mutex<HashMap<FileId, Written>>,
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
    fn before(&self, _: u64) -> io::Result<()> {
        self.pulse();
        Ok(())
    }

    fn after(&self) {
        self.pulse();
    }

    fn frees_room(&self) -> bool {
        self.recorder.write().give_way()
    }

    fn closed(&self, file: &File) {
        let mut all = self.written.lock();
        let Ok(stat) = Stat::of(file) else { return };
        if let Some(written) = all.get_mut(&stat.id) {
            written.writers = written.writers.saturating_sub(1);
            written.stamp = Some((stat.size, stat.modified));
        }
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
        let shared =
            Shared { recorder, written: Mutex::default(), alive, pulsed: Mutex::default() };
        Ok(Self { host: HostStore::new()?, shared: Arc::new(shared), run, lock })
    }

    /// The folder that holds what is kept.
    pub fn folder(&self) -> PathBuf {
        self.run.join(KEPT)
    }

    /// Notes how the run has left things, once the command is gone.
    pub fn finish(&self) -> Outcome {
        let mut recorder = self.shared.recorder.write();
        recorder.flush();
        let written = std::mem::take(&mut *self.shared.written.lock());
        let outcome = match recorder.failure.take() {
            Some(cause) => Err(cause),
            None => end::write(&recorder.history, &recorder.host, &recorder.folder, &|stat| {
                is_foreign(&written, stat)
            }),
        };
        let outcome = outcome.unwrap_or_else(Outcome::failed);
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

    /// Whether someone else has changed the file at `path` since the run wrote it.
    fn is_meddled_with(&self, path: &Path, stat: impl FnOnce() -> io::Result<Stat>) -> bool {
        self.shared.recorder.read().has_written(path) && {
            let written = self.shared.written.lock();
            stat().is_ok_and(|stat| stat.is_file() && is_foreign(&written, &stat))
        }
    }

    fn writer(&self, file: File, stat: Stat) -> (Arc<OpenFile>, Stat) {
        self.shared.written.lock().entry(stat.id).or_default().writers += 1;
        (OpenFile::observed(file, Arc::<Shared>::clone(&self.shared)), self.shown(stat))
    }

    /// Counts a file as the run's own work, whatever it is like at the end.
    fn adopt(&self, stat: &Stat) {
        if !stat.is_folder() {
            self.shared.written.lock().entry(stat.id).or_default();
        }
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
        let is_mixed = self.is_meddled_with(at.path(), || Stat::of(&file));
        self.alter(at.path(), &stat, true, false);
        self.shared.written.lock().entry(stat.id).or_default().is_mixed |= is_mixed;
        Ok(self.writer(file, stat))
    }

    fn create(&self, at: &Permit, flags: OFlags, mode: u32) -> io::Result<(Arc<OpenFile>, Stat)> {
        let (file, stat) = self.add(at, || self.host.0.create(at.to_change()?, flags, mode))?;
        Ok(self.writer(file, stat))
    }

    fn make(&self, at: &Permit, new: New) -> io::Result<Stat> {
        self.add(at, || self.host.make(at, new)).inspect(|stat| self.adopt(stat))
    }

    fn replace(&self, at: &Permit, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        let (path, put) = (at.to_change()?, || self.host.replace(at, content, mode));
        let made = self.shared.recorder.write().replace(path, Record::Made(path.into()), put);
        self.shared.pulse();
        made.inspect(|stat| self.adopt(stat))
    }

    fn remove(&self, at: &Permit, is_folder: bool) -> io::Result<()> {
        self.take(at, is_folder).map(drop)
    }

    fn take(&self, at: &Permit, is_folder: bool) -> io::Result<Stat> {
        let path = at.to_change()?;
        let take = || self.host.take(at, is_folder).map(|stat| (stat, false));
        let recorded =
            |kept: &mut Recorder, _: &dyn Fn() -> _| Ok((kept.remove(path, is_folder)?, true));
        let stat = match self.change(|kept| kept.is_inside_new(path), take, recorded)? {
            (stat, true) => stat,
            (stat, false) => self.shown(stat),
        };
        if stat.links == 1 {
            self.shared.written.lock().remove(&stat.id);
        }
        Ok(stat)
    }

    fn rename(&self, from: &Permit, to: &Permit, flags: RenameFlags) -> io::Result<()> {
        let (old, new) = (from.to_change()?, to.to_change()?);
        let is_mixed = self.is_meddled_with(new, || self.host.stat(to));
        self.change(
            |kept| kept.is_inside_new(old) && kept.is_inside_new(new),
            || self.host.rename(from, to, flags),
            |kept, rename| kept.rename((old, new), flags, rename),
        )?;
        // A file that is saved through a temporary one carries on what was in it.
        if let Some(Ok(saved)) = is_mixed.then(|| self.host.stat(to)) {
            self.shared.written.lock().entry(saved.id).or_default().is_mixed = true;
        }
        Ok(())
    }

    fn link(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        // Under its new name it must still be known as old.
        let stat = self.host.stat(from)?;
        self.shared.recorder.write().origin(from.to_change()?, &stat);
        self.adopt(&stat);
        self.add(to, || self.host.link(from, to))
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        let stat = self.host.stat(at)?;
        self.alter(at.to_change()?, &stat, false, false);
        self.host.set_attributes(at, change)?;
        self.shared.pulse();
        let mut written = self.shared.written.lock();
        let closed = written.get_mut(&stat.id).filter(|written| written.writers == 0);
        if let Some(written) = closed.filter(|_| change.modified.is_some()) {
            written.stamp = self.host.stat(at).ok().map(|now| (now.size, now.modified));
        }
        Ok(())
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
        self.change(|kept| kept.is_inside_new(path), bring, recorded)?;
        let _ = walk(&self.host.0, path, |_, stat| {
            self.adopt(stat);
            Ok(())
        });
        Ok(())
    }

    fn send_out(&self, from: &Permit, to: At, how: Transfer) -> io::Result<()> {
        let (path, send) = (from.to_change()?, || self.host.send_out(from, to, how));
        if how == Transfer::Link {
            // It can then be changed through private space, where nothing is kept.
            let stat = self.host.stat(from)?;
            self.alter(path, &stat, stat.is_file(), true);
            self.shared.written.lock().entry(stat.id).or_default().writers += 1;
            return send();
        }
        let recorded =
            |kept: &mut Recorder, send: &dyn Fn() -> _| kept.send_away(path, how.exchanges(), send);
        self.change(|kept| kept.is_inside_new(path), send, recorded)?;
        let _ = walk(&self.host.0, path, |_, stat| {
            self.adopt(stat);
            Ok(())
        });
        Ok(())
    }
}
