//! The list of all runs, which shows a log that was removed or cut short.
//!
//! It is a chain like a log, with two differences. Each line repeats the hash before it, so that
//! it can be checked alone and damage in one place does not void the rest. And the last line is
//! always a `head`, which the next entry overwrites: no shortened copy of the file ends in one.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::VERSION;
use super::chain::{Chain, Lines, Mac, is_type, last_line};
use super::key::Key;
use crate::dirs::Dirs;
use crate::{Error, Result};

pub const STARTED: &str = "started";
pub const SEALED: &str = "sealed";
pub const PRUNED: &str = "pruned";
const HEAD: &str = "head";

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(skip_serializing)]
    r#type: String,
    #[serde(skip_serializing)]
    seq: u64,
    version: u32,
    prev: Mac,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    /// The hash of the log's newest line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    log: Option<Mac>,
}

/// What the ledger says of one run.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// The hash of its log's first line.
    pub started: Option<Mac>,
    /// The hash of its log's last line.
    pub sealed: Option<Mac>,
    pub pruned: bool,
}

/// All that is authentic in the ledger.
#[derive(Default)]
pub struct Contents {
    pub runs: BTreeMap<String, Known>,
    /// The first line that is wrong or missing.
    pub broken_at: Option<u64>,
}

/// The ledger's file, locked for as long as this lives.
pub struct Ledger {
    file: File,
    path: PathBuf,
}

impl Ledger {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.state().join("ledger.jsonl")
    }

    /// Opens or creates it, and waits until no one else is using it.
    pub fn for_writing(path: PathBuf) -> Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        match options.open(&path).and_then(|file| file.lock().map(|()| file)) {
            Ok(file) => Ok(Self { file, path }),
            Err(cause) => Err(Error::io("write the ledger", &path, cause)),
        }
    }

    /// Opens it if it exists, and waits until no one is writing to it.
    pub fn for_reading(path: PathBuf) -> Result<Option<Self>> {
        match File::open(&path).and_then(|file| file.lock_shared().map(|()| file)) {
            Ok(file) => Ok(Some(Self { file, path })),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::io("read the ledger", &path, cause)),
        }
    }

    /// The place of each run among those that have started. Nothing is verified.
    pub fn order(dirs: &Dirs) -> HashMap<String, usize> {
        #[derive(Deserialize)]
        struct Started {
            run: String,
        }
        let mut order = HashMap::default();
        let Ok(Some(ledger)) = Self::for_reading(Self::path(dirs)) else { return order };
        let mut lines = Lines::new(&ledger.file);
        while let Ok(Some(line)) = lines.read() {
            if let Some(Ok(Started { run })) =
                is_type(line, STARTED).then(|| serde_json::from_slice(line))
            {
                order.insert(run, order.len());
            }
        }
        order
    }

    /// Adds an entry. The cost does not depend on how many there are.
    pub fn append(&self, key: &Key, r#type: &str, run: &str, log: Option<Mac>) -> Result<()> {
        self.replace_head(key.for_ledger(), r#type, run, log)
            .map_err(|cause| Error::io("write the ledger", &self.path, cause))
    }

    fn replace_head(&self, key: Key, r#type: &str, run: &str, log: Option<Mac>) -> io::Result<()> {
        let (offset, old) = last_line(&self.file)?;
        let mut new = Vec::new();
        let mut chain = match authentic(key, &old) {
            Some((head, _)) if head.r#type == HEAD => before(key, &head),
            // The ledger is new or damaged. Damage stays in place, for `verify` to report.
            _ => {
                new.extend_from_slice(&old);
                new.extend(old.last().filter(|last| **last != b'\n').map(|_| b'\n'));
                Chain::new(key)
            }
        };
        for (r#type, run, log) in [(r#type, Some(run.to_owned()), log), (HEAD, None, None)] {
            let (seq, prev) = (chain.count + 1, chain.last);
            let entry = Entry { r#type: r#type.into(), seq, version: VERSION, prev, run, log };
            chain.append(&mut new, r#type, &entry)?;
        }
        self.file.write_all_at(&new, offset).inspect_err(|_| {
            // A full disk must not look like tampering.
            let _ = self.file.set_len(offset + old.len() as u64);
            let _ = self.file.write_all_at(&old, offset);
        })
    }

    /// Reads and checks every line.
    pub fn read(&self, key: &Key) -> Result<Contents> {
        let key = key.for_ledger();
        let failed = |cause| Error::io("read the ledger", &self.path, cause);
        let mut contents = Contents::default();
        let mut lines = Lines::new(&self.file);
        let (mut number, mut last, mut ended) = (0, Chain::new(key).last, false);
        while let Some(line) = lines.read().map_err(failed)? {
            number += 1;
            let Some((entry, mac)) = authentic(key, line) else {
                contents.broken_at.get_or_insert(number);
                continue;
            };
            super::check_version(entry.version, &self.path)?;
            if ended || entry.seq != number || entry.prev != last {
                contents.broken_at.get_or_insert(number);
            }
            (last, ended) = (mac, entry.r#type == HEAD);
            let Some(run) = entry.run else { continue };
            let known = contents.runs.entry(run).or_default();
            match entry.r#type.as_str() {
                STARTED => known.started = entry.log,
                SEALED => known.sealed = entry.log,
                PRUNED => known.pruned = true,
                _ => {}
            }
        }
        if !ended || lines.ended_midway() {
            contents.broken_at.get_or_insert(number + 1);
        }
        Ok(contents)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread forked shares the descriptor.
        let _ = self.file.unlock();
    }
}

/// The entry in `line` and its hash, if it was written with `key`.
fn authentic(key: Key, line: &[u8]) -> Option<(Entry, Mac)> {
    let entry = serde_json::from_slice(line).ok()?;
    let mut chain = before(key, &entry);
    chain.accept(line).then_some((entry, chain.last))
}

/// The place at which `entry` claims to have been added.
fn before(key: Key, entry: &Entry) -> Chain {
    Chain { key, count: entry.seq.saturating_sub(1), last: entry.prev }
}
