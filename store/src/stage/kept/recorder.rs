//! Putting old versions aside and writing the journal, around each change to the host.
//!
//! Nothing here makes a change fail. What cannot be kept is noted as lost, and if the journal
//! cannot be written, keeping ends.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{FileId, New, Stat, Tree, found};
use rustix::fs::RenameFlags;
use rustix::io::Errno;

use super::MOST_BYTES;
use super::history::{self, History, Origin, Place, Record, Was};
use crate::quota::{ENTRY, spare_room};
use crate::stage::copy;
use crate::stage::fingerprint::is_in_packages;
use crate::stage::journal::{FILES, JOURNAL, Traits, VERSION};
use crate::stage::walk::walk;

/// A larger file would hold the command up for too long while it is copied.
const LARGEST_COPY: u64 = 512 << 20;
/// The last of the room is for files up to [`SMALL`] outside `node_modules`, which people wrote.
const FOR_SOURCES: u64 = MOST_BYTES / 4;
const SMALL: u64 = 1 << 20;

pub struct Recorder {
    pub host: Tree,
    pub folder: PathBuf,
    kept: Tree,
    top: OwnedFd,
    /// The disk of `folder`, from which a file is put aside by a rename.
    device: u32,
    journal: File,
    end: u64,
    /// Lines that have been learnt, and are written with the next change.
    notes: Vec<u8>,
    pub history: History,
    /// The first origin of each file.
    by_id: HashMap<FileId, usize>,
    /// How many links of a file are here, and must not show.
    held: HashMap<FileId, u32>,
    /// The first origins that were copied in order to be written.
    written: HashSet<usize>,
    pub bytes: u64,
    /// Why keeping has ended.
    pub failure: Option<io::Error>,
}

fn push_line(text: &mut Vec<u8>, records: &[Record]) {
    if !records.is_empty() && serde_json::to_writer(&mut *text, records).is_ok() {
        text.push(b'\n');
    }
}

impl Recorder {
    pub fn create(folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join(FILES))?;
        let kept = Tree::at(folder)?;
        let top = kept.folder("".as_ref())?;
        let mut recorder = Self {
            host: Tree::host()?,
            folder: folder.to_owned(),
            device: Stat::of(&top)?.id.device,
            journal: File::create_new(folder.join(JOURNAL))?,
            kept,
            top,
            end: 0,
            notes: Vec::new(),
            history: History::default(),
            by_id: HashMap::default(),
            held: HashMap::default(),
            written: HashSet::default(),
            bytes: 0,
            failure: None,
        };
        recorder.note(Record::Version(VERSION));
        Ok(recorder)
    }

    /// Whether what is done at `path` needs no record.
    pub fn is_inside_new(&self, path: &Path) -> bool {
        self.failure.is_some()
            || matches!(self.history.locate(path), Place::New { is_noted: false })
    }

    /// Whether the run has made or written what is at `path`.
    pub fn has_written(&self, path: &Path) -> bool {
        match self.history.locate(path) {
            Place::New { .. } => true,
            Place::Old(origin) => self.written.contains(&self.history.first_name(origin)),
            Place::Untouched { .. } => false,
        }
    }

    /// Whether the run made this file, so that no old content is lost by changing it.
    pub fn is_new_file(&self, path: &Path, stat: &Stat) -> bool {
        let is_new = || matches!(self.history.locate(path), Place::New { .. });
        self.failure.is_some() || !self.by_id.contains_key(&stat.id) && is_new()
    }

    /// Without the links that are only kept for an undo.
    pub fn shown(&self, stat: Stat) -> Stat {
        let held = self.held.get(&stat.id).copied().unwrap_or(0);
        Stat { links: stat.links.saturating_sub(held), ..stat }
    }

    /// For what stays true whether or not the change succeeds.
    fn note(&mut self, record: Record) {
        push_line(&mut self.notes, std::slice::from_ref(&record));
        self.history.learn(record);
    }

    /// Writes `records`, then makes the change. They are taken back if that fails.
    fn commit<T>(
        &mut self,
        records: Vec<Record>,
        change: impl FnOnce(&Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let start = self.end + self.notes.len() as u64;
        push_line(&mut self.notes, &records);
        if self.failure.is_none() && !self.notes.is_empty() {
            let written = self.journal.write_all_at(&self.notes, self.end);
            self.end += self.notes.len() as u64;
            written.unwrap_or_else(|cause| self.give_up(cause));
        }
        self.notes.clear();
        let done = change(self);
        if done.is_ok() {
            records.into_iter().for_each(|record| _ = self.history.learn(record));
        } else if self.failure.is_none() && self.end > start {
            self.end = start;
            self.journal.set_len(start).unwrap_or_else(|cause| self.give_up(cause));
        }
        done
    }

    fn flush(&mut self) {
        let _ = self.commit(Vec::new(), |_| Ok(()));
    }

    /// Notes the files that were too large to copy, and that the run only opened.
    pub fn note_intact(&mut self) {
        let is_intact = |(_, it): &(usize, &Origin)| {
            let is_same = |now: Stat| (now.size, Traits::of(&now)) == (it.was.size, it.was.traits);
            it.is_lost && !it.is_gone && self.host.stat(&it.path).is_ok_and(is_same)
        };
        let intact = Vec::from_iter(
            self.history.origins.iter().enumerate().filter(is_intact).map(|it| it.0),
        );
        intact.into_iter().for_each(|origin| self.note(Record::Intact(origin)));
        self.flush();
    }

    pub fn give_up(&mut self, cause: io::Error) {
        let _ = self.host.remove_all(&self.folder);
        self.held.clear();
        self.failure.get_or_insert(cause);
    }

    /// Frees all that is kept, if the disk that it is on is full. Says if there was any.
    pub fn give_way(&mut self) -> bool {
        if self.failure.is_some() || self.bytes == 0 || spare_room(&self.folder) > 0 {
            return false;
        }
        for origin in 0..self.history.origins.len() {
            if self.history.origins[origin].is_held || self.history.origins[origin].is_copied {
                let _ = self.kept.remove(&history::held(origin), false);
                let _ = self.kept.remove(&history::copy(origin), false);
                self.note(Record::Lost(origin));
            }
        }
        self.held.clear();
        self.bytes = 0;
        self.flush();
        true
    }

    /// The origin that is at `path`, unless the run made that name.
    pub fn origin(&mut self, path: &Path, stat: &Stat) -> Option<usize> {
        match self.history.locate(path) {
            _ if self.failure.is_some() => return None,
            Place::New { .. } => return None,
            Place::Old(origin) => {
                let first = self.history.first_name(origin);
                let Origin { was, is_copied, is_lost, .. } = &self.history.origins[first];
                if stat.is_file() && was.size != stat.size && !is_copied && !is_lost {
                    self.note(Record::Sized(first, stat.size));
                }
                return Some(origin);
            }
            Place::Untouched { .. } => {}
        }
        let origin = self.history.origins.len();
        if origin > 0 && origin.is_multiple_of(history::BUCKET) {
            // Without it, its origins are noted as lost.
            let _ = self.kept.make(&history::bucket(origin), New::Folder { mode: 0o700 });
        }
        let first = (!stat.is_folder()).then(|| *self.by_id.entry(stat.id).or_insert(origin));
        let (kind, traits, same_as) =
            (stat.kind.into(), Traits::of(stat), first.filter(|first| *first != origin));
        let was = Was { kind, traits, size: stat.size, links: stat.links, same_as };
        self.note(Record::Found(path.into(), was));
        Some(origin)
    }

    fn has_room(&self, path: &Path, stat: &Stat) -> bool {
        let bytes = stat.blocks * 512;
        let is_source = || bytes <= SMALL && !is_in_packages(path);
        let after = self.bytes + bytes;
        after <= MOST_BYTES - FOR_SOURCES || after <= MOST_BYTES && is_source()
    }

    /// Whether the origin has a copy now. What the command does next may depend on room as well.
    fn copy(&mut self, origin: usize, path: &Path, stat: &Stat) -> bool {
        let known = &self.history.origins[origin];
        if known.is_copied || known.is_lost {
            return known.is_copied;
        }
        let (bytes, copy) = (stat.blocks * 512, history::copy(origin));
        let (from, to) = ((&self.host, path), (&self.kept, copy.as_path()));
        let is_copied = bytes <= LARGEST_COPY
            && self.has_room(path, stat)
            && bytes * 2 <= spare_room(&self.folder)
            && copy::entry(from, stat, to, true)
                .and_then(|()| copy::attributes(from, stat, to))
                .is_ok();
        if is_copied {
            self.bytes += bytes.max(ENTRY);
            self.note(Record::Copied(origin));
        } else {
            let _ = self.kept.remove(&copy, false);
        }
        is_copied
    }

    /// Comes before a change to what is at `path`, under whatever name it was there before the run.
    pub fn alter(&mut self, path: &Path, stat: &Stat, content: bool, xattrs: bool) {
        let origin = self.origin(path, stat).map(|origin| self.history.first_name(origin));
        let Some(origin) = origin.or(self.by_id.get(&stat.id).copied()) else { return };
        let known = &self.history.origins[origin];
        let (is_altered, is_lost, has_xattrs) =
            (known.is_altered, known.is_lost, known.xattrs.is_some());
        if !is_altered {
            self.note(Record::Altered(origin));
        }
        if xattrs && !has_xattrs {
            self.note(Record::Xattrs(origin, copy::xattrs((&self.host, path))));
        }
        if content && !is_lost && self.failure.is_none() {
            match self.copy(origin, path, stat) {
                true => _ = self.written.insert(origin),
                false => self.note(Record::Lost(origin)),
            }
        }
        self.flush();
    }

    /// Whether the file itself is worth putting aside, and can be.
    fn may_hold(&self, origin: usize, path: &Path, stat: &Stat) -> bool {
        let first = &self.history.origins[self.history.first_name(origin)];
        let has_copy = (first.is_copied || first.is_lost) && first.was.links == 1;
        !stat.is_folder() && !has_copy && stat.id.device == self.device && self.has_room(path, stat)
    }

    fn count_held(&mut self, stat: &Stat) {
        *self.held.entry(stat.id).or_default() += 1;
        self.bytes += (stat.blocks * 512).max(ENTRY);
    }

    /// The records for an entry that goes without being held.
    fn farewell(&mut self, path: &Path, stat: &Stat, records: &mut Vec<Record>) {
        if let Some(origin) = self.origin(path, stat) {
            let first = self.history.first_name(origin);
            if !stat.is_folder() {
                let is_kept =
                    self.held.contains_key(&stat.id) && !self.history.origins[first].is_altered;
                records.extend(
                    (!is_kept && !self.copy(first, path, stat)).then_some(Record::Lost(first)),
                );
            } else if self.history.origins[origin].xattrs.is_none() {
                self.note(Record::Xattrs(origin, copy::xattrs((&self.host, path))));
            }
        }
        records.push(Record::Gone(path.into(), stat.id.inode));
    }

    /// After a name has gone without being held. The inode may then be given to another file.
    fn forget(&mut self, stat: &Stat) {
        if stat.links == 1 {
            self.by_id.remove(&stat.id);
        }
    }

    pub fn make<T>(&mut self, path: &Path, make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        // After a kill, the record alone must not make a file that was there seem new.
        if found(self.host.stat(path))?.is_some() {
            return Err(Errno::EXIST.into());
        }
        self.commit(vec![Record::Made(path.into())], |_| make())
    }

    pub fn remove(&mut self, path: &Path, is_folder: bool) -> io::Result<Stat> {
        let (folder, name) = self.host.parent(path)?;
        let stat = Stat::at(&folder, name)?;
        let shown = self.shown(stat);
        if stat.is_folder() != is_folder {
            return Err(if is_folder { Errno::NOTDIR } else { Errno::ISDIR }.into());
        }
        let origin = self.origin(path, &stat);
        if let Some(origin) = origin.filter(|origin| self.may_hold(*origin, path, &stat)) {
            let records = vec![Record::Held(origin), Record::Gone(path.into(), stat.id.inode)];
            let hold = |kept: &Self| {
                Ok(rustix::fs::renameat(&folder, name, &kept.top, history::held(origin))?)
            };
            if self.commit(records, hold).is_ok() {
                self.count_held(&stat);
                return Ok(shown);
            }
        }
        let mut records = Vec::new();
        self.farewell(path, &stat, &mut records);
        self.commit(records, |kept| kept.host.remove(path, is_folder))?;
        self.forget(&stat);
        Ok(shown)
    }

    /// Has `put` replace whatever is at `path`. `arrival` is the record of what comes there.
    pub fn replace<T>(
        &mut self,
        path: &Path,
        arrival: Record,
        put: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(stat) = found(self.host.stat(path))? else {
            return self.commit(vec![arrival], |_| put());
        };
        let held = self.origin(path, &stat).filter(|origin| {
            self.may_hold(*origin, path, &stat)
                && self.host.link(path, &self.kept, &history::held(*origin)).is_ok()
        });
        let mut records = Vec::new();
        match held {
            Some(origin) => {
                records.extend([Record::Held(origin), Record::Gone(path.into(), stat.id.inode)]);
            }
            None => self.farewell(path, &stat, &mut records),
        }
        records.push(arrival);
        let done = self.commit(records, |_| put());
        match (held, &done) {
            (Some(_), Ok(_)) => self.count_held(&stat),
            (Some(origin), Err(_)) => drop(self.kept.remove(&history::held(origin), false)),
            (None, Ok(_)) => self.forget(&stat),
            (None, Err(_)) => {}
        }
        done
    }

    pub fn rename(
        &mut self,
        (from, to): (&Path, &Path),
        flags: RenameFlags,
        rename: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let (moved, there) = (self.host.stat(from)?, found(self.host.stat(to))?);
        // Between two names of one file, a rename does nothing.
        if there.is_some_and(|there| there.id == moved.id) {
            return rename();
        }
        self.origin(from, &moved);
        let exchanges = flags.contains(RenameFlags::EXCHANGE);
        let (inode, old, new) = (moved.id.inode, from.into(), to.into());
        let record = Record::Renamed { from: old, to: new, inode, exchanges };
        if !exchanges {
            return self.replace(to, record, rename);
        }
        there.and_then(|there| self.origin(to, &there));
        self.commit(vec![record], |_| rename())
    }

    /// Has `send` take all at `path` to where it may be changed unseen, after copying what is old.
    /// If it `exchanges`, something new comes in its place.
    pub fn send_away(
        &mut self,
        path: &Path,
        exchanges: bool,
        send: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut entries = Vec::new();
        // What cannot be listed stays unknown.
        let _ = walk(&self.host, path, |path, stat| {
            entries.push((path.to_owned(), *stat));
            Ok(())
        });
        let mut records = Vec::new();
        for (path, stat) in entries.iter().rev() {
            if stat.is_file() && stat.links > 1 {
                self.alter(path, stat, true, false);
            }
            if !self.is_inside_new(path) {
                self.farewell(path, stat, &mut records);
            }
        }
        records.extend(exchanges.then(|| Record::Made(path.into())));
        self.commit(records, |_| send())?;
        entries.iter().for_each(|(_, stat)| self.forget(stat));
        Ok(())
    }
}
