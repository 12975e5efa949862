//! Writing a run's log.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::chain::Chain;
use super::key::Key;
use super::ledger::{Ledger, SEALED, STARTED};
use super::record::{ACCESS, END, End, Header, REPEATS, START, Written};
use super::repeats::{Repeats, Secret, fingerprint};
use super::runs::{self, LOG_FILE};
use super::{Event, Op, Outcome, Start};
use crate::dirs::{Dirs, create_private};
use crate::{Error, Result};

/// A record waits in memory for no longer than this,
const MAX_DELAY: Duration = Duration::from_millis(100);
/// and only until this many bytes are waiting.
const MAX_PENDING: usize = 64 << 10;

/// The log of a run in progress. Dropping it seals it, without a status.
///
/// The first record that has to wait starts a thread, so a process that forks to become a daemon
/// must do so before it records.
pub struct Log {
    id: String,
    dir: PathBuf,
    ledger: PathBuf,
    key: Key,
    secret: Secret,
    shared: Arc<Shared>,
}

struct Shared {
    writer: Mutex<Writer>,
    /// Tells the flushing thread that a record is waiting, or that the log is closed.
    wake: Condvar,
}

struct Writer {
    /// Locked until the log is sealed or its process dies, which is how others see it running.
    file: File,
    chain: Chain,
    repeats: Repeats,
    pending: Vec<u8>,
    has_flusher: bool,
    sealed: bool,
    /// The first failure, after which nothing more is written.
    failure: Option<io::Error>,
}

impl Log {
    /// Makes the run's folder, writes the first line and enters the run in the ledger.
    pub fn create(dirs: &Dirs, start: Start) -> Result<Self> {
        let mut header = Header::new("", start);
        create_private(&runs::folder(dirs))?;
        let ledger = Ledger::for_writing(Ledger::path(dirs))?;
        let key = Key::load(dirs)?.map_or_else(|| Key::create(dirs), Ok)?;
        let (id, dir) = runs::create_folder(dirs)?;
        header.run.clone_from(&id);

        let path = dir.join(LOG_FILE);
        let writer = Writer::begin(&path, key.for_run(&id), &header)
            .map_err(|cause| unwritable(&path, cause))
            .and_then(|writer| {
                ledger.append(&key, STARTED, &id, Some(writer.chain.last)).map(|()| writer)
            })
            .inspect_err(|_| drop(fs::remove_dir_all(&dir)))?;
        let shared = Arc::new(Shared { writer: Mutex::new(writer), wake: Condvar::new() });
        Ok(Self { id, dir, ledger: Ledger::path(dirs), key, secret: Secret::default(), shared })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The run's folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Logs `event`, or counts it if it is a repeat. A denial or a decision of the user's is in
    /// the file when this returns.
    ///
    /// Once the log is sealed or a write has failed, this always fails, and access must stop.
    pub fn record(&self, event: &Event) -> Result<()> {
        let fingerprint = fingerprint(&self.secret, event);
        let mut writer = self.shared.writer.lock();
        if writer.sealed {
            return Err(Error::invalid(format!(
                "run {} has ended, and its log is sealed",
                self.id
            )));
        }
        let was_idle = writer.pending.is_empty();
        self.attempt(&mut writer, |writer| {
            writer.add(event, fingerprint)?;
            match was_idle && !writer.pending.is_empty() {
                true => self.flush_soon(writer),
                false => Ok(()),
            }
        })
    }

    /// Ends the log with the command's status. Only the first call writes anything.
    pub fn seal(&self, status: Option<i32>) -> Result<()> {
        let mut writer = self.shared.writer.lock();
        if std::mem::replace(&mut writer.sealed, true) {
            return self.attempt(&mut writer, |_| Ok(()));
        }
        self.shared.wake.notify_one();
        let sealed = self.attempt(&mut writer, |writer| writer.end(status)).and_then(|()| {
            let ledger = Ledger::for_writing(self.ledger.clone())?;
            ledger.append(&self.key, SEALED, &self.id, Some(writer.chain.last))
        });
        let _ = writer.file.unlock();
        sealed
    }

    /// Takes `step` unless an earlier one failed, and reports whichever did.
    fn attempt(
        &self,
        writer: &mut Writer,
        step: impl FnOnce(&mut Writer) -> io::Result<()>,
    ) -> Result<()> {
        if writer.failure.is_none() {
            writer.failure = step(writer).err();
        }
        let Some(failure) = &writer.failure else { return Ok(()) };
        let cause =
            failure.raw_os_error().map_or(failure.kind().into(), io::Error::from_raw_os_error);
        Err(unwritable(&self.dir.join(LOG_FILE), cause))
    }

    fn flush_soon(&self, writer: &mut Writer) -> io::Result<()> {
        if !writer.has_flusher {
            let shared = Arc::clone(&self.shared);
            let spawned =
                thread::Builder::new().name("audit".into()).spawn(move || shared.flush_late());
            writer.has_flusher = spawned.is_ok();
        }
        self.shared.wake.notify_one();
        if writer.has_flusher { Ok(()) } else { writer.flush() }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.seal(None);
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Shared {
    /// Writes out records that have waited long enough. While there are none, it has no timer.
    fn flush_late(&self) {
        let mut writer = self.writer.lock();
        while !writer.sealed && writer.failure.is_none() {
            if writer.pending.is_empty() {
                self.wake.wait(&mut writer);
                continue;
            }
            MutexGuard::unlocked(&mut writer, || thread::sleep(MAX_DELAY));
            if writer.failure.is_none() {
                writer.failure = writer.flush().err();
            }
        }
    }
}

impl Writer {
    fn begin(path: &Path, key: Key, header: &Header) -> io::Result<Self> {
        let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(path)?;
        file.lock()?;
        let mut writer = Self {
            file,
            chain: Chain::new(key),
            repeats: Repeats::default(),
            pending: Vec::new(),
            has_flusher: false,
            sealed: false,
            failure: None,
        };
        writer.chain.append(&mut writer.pending, START, header)?;
        writer.flush().map(|()| writer)
    }

    fn add(&mut self, event: &Event, fingerprint: u64) -> io::Result<()> {
        let is_decision = matches!(event.op, Op::Answer | Op::Admit | Op::Unprotect);
        if !self.repeats.is_new(fingerprint, self.chain.count + 1) {
            return Ok(());
        }
        self.chain.append(&mut self.pending, ACCESS, &Written::from(event))?;
        if self.repeats.is_full() {
            self.add_counts()?;
        }
        if is_decision || event.result == Outcome::Denied || self.pending.len() >= MAX_PENDING {
            self.flush()?;
        }
        Ok(())
    }

    fn add_counts(&mut self) -> io::Result<()> {
        let counts = self.repeats.take();
        if counts.counts.is_empty() {
            return Ok(());
        }
        self.chain.append(&mut self.pending, REPEATS, &counts)
    }

    fn end(&mut self, status: Option<i32>) -> io::Result<()> {
        self.add_counts()?;
        self.chain.append(&mut self.pending, END, &End { status })?;
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.pending)?;
        self.pending.clear();
        self.pending.shrink_to(2 * MAX_PENDING);
        Ok(())
    }
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::io("write the audit log", path, cause)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Integrity;
    use crate::audit::tests::{Home, eventually, read};

    #[test]
    fn a_write_that_fails_in_the_background_stops_repeats_too() {
        let home = Home::new();
        let log = home.start();
        log.shared.writer.lock().file = File::open(log.dir().join(LOG_FILE)).unwrap();
        log.record(&read("/a")).unwrap();
        eventually(|| log.record(&read("/a")).is_err());

        let error = log.record(&read("/b")).unwrap_err().to_string();
        assert!(error.starts_with("cannot write the audit log"), "{error}");
        assert!(log.seal(Some(0)).is_err());
        assert_eq!(home.verify(log.id()), Integrity::Unsealed { records: 1 });
    }
}
