//! Checking logs against their hashes and the ledger.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::{fmt, io};

use super::chain::{Chain, Lines, is_type};
use super::key::Key;
use super::ledger::{Contents, Known, Ledger};
use super::record::END;
use super::runs::{self, LOG_FILE};
use crate::dirs::Dirs;
use crate::text::counted;
use crate::{Error, Result};

/// What a run's log is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integrity {
    /// It is complete and unchanged.
    Intact { records: u64 },
    /// Its records so far are unchanged.
    Running { records: u64 },
    /// Its records are unchanged, but it never ended, so there may have been more.
    Unsealed { records: u64 },
    /// This record, counted from 1, and those after it cannot be trusted.
    Broken { record: u64, fault: Fault },
    /// `fusejail prune` removed it.
    Pruned,
}

/// How a log is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Changed,
    CutShort,
    Removed,
    NotInLedger,
    NoKey,
}

/// What the ledger is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LedgerIntegrity {
    Intact,
    Broken { record: u64 },
    Missing,
}

/// The key, the ledger and the runs' folders, as they were at one moment.
pub struct Evidence {
    folder: PathBuf,
    key: Option<Key>,
    ledger: LedgerIntegrity,
    runs: BTreeMap<String, Trace>,
}

/// All that is known of a run without reading its log.
#[derive(Default)]
struct Trace {
    known: Known,
    has_folder: bool,
    running: bool,
}

impl Evidence {
    pub fn gather(dirs: &Dirs) -> Result<Self> {
        // No run starts or ends while the ledger is locked.
        let locked = Ledger::for_reading(Ledger::path(dirs))?;
        let key = Key::load(dirs)?;
        let contents = match (&locked, &key) {
            (Some(ledger), Some(key)) => ledger.read(key)?,
            _ => Contents { broken_at: Some(1), ..Contents::default() },
        };
        let folder = runs::folder(dirs);
        let mut runs: BTreeMap<String, Trace> = BTreeMap::new();
        for (id, known) in contents.runs {
            runs.entry(id).or_default().known = known;
        }
        for id in runs::ids(dirs)? {
            let log = folder.join(&id).join(LOG_FILE);
            let trace = runs.entry(id).or_default();
            trace.has_folder = true;
            trace.running = trace.known.sealed.is_none()
                && File::open(log).is_ok_and(|log| runs::is_being_written(&log));
        }
        let ledger = match (&locked, contents.broken_at) {
            (None, _) if key.is_none() && runs.is_empty() => LedgerIntegrity::Intact,
            (None, _) => LedgerIntegrity::Missing,
            (_, Some(record)) => LedgerIntegrity::Broken { record },
            (_, None) => LedgerIntegrity::Intact,
        };
        Ok(Self { folder, key, ledger, runs })
    }

    pub fn ledger(&self) -> LedgerIntegrity {
        self.ledger
    }

    /// Every run that has a folder or is in the ledger, oldest first.
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.runs.keys()
    }

    /// The id among those that starts with `name`.
    pub fn complete(&self, name: &str) -> Result<&String> {
        runs::complete(name, self.ids())
    }

    /// Reads one run's log through.
    pub fn verify(&self, id: &str) -> Result<Integrity> {
        let broken = |fault| Ok(Integrity::Broken { record: 1, fault });
        let Some(trace) = self.runs.get(id) else { return broken(Fault::NotInLedger) };
        let Some(key) = self.key else { return broken(Fault::NoKey) };
        let path = self.folder.join(id).join(LOG_FILE);
        let log =
            if trace.has_folder { File::open(&path) } else { Err(io::ErrorKind::NotFound.into()) };
        match log.and_then(|log| self.follow(Chain::new(key.for_run(id)), log, trace)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io("read", &path, cause))
            }
            Err(_) if trace.known.pruned => Ok(Integrity::Pruned),
            Err(_) if self.never_started(trace) => Ok(Integrity::Unsealed { records: 0 }),
            Err(_) => broken(Fault::Removed),
            Ok(integrity) => Ok(integrity),
        }
    }

    /// A run makes its folder and its first record before it enters the ledger, and may be killed
    /// in between. It has then accessed nothing.
    fn never_started(&self, trace: &Trace) -> bool {
        self.ledger == LedgerIntegrity::Intact && trace.known.started.is_none()
    }

    fn follow(&self, mut chain: Chain, log: File, trace: &Trace) -> io::Result<Integrity> {
        let broken = |record, fault| Ok(Integrity::Broken { record, fault });
        let mut lines = Lines::new(log);
        let mut ended = false;
        while let Some(line) = lines.read()? {
            if !chain.accept(line) {
                return broken(chain.count + 1, Fault::Changed);
            }
            let is_vouched_for = match chain.count {
                1 => trace.known.started == Some(chain.last) || self.never_started(trace),
                _ => trace.known.started.is_some(),
            };
            if !is_vouched_for {
                return broken(1, Fault::NotInLedger);
            }
            ended = is_type(line, END);
        }
        let records = chain.count;
        match trace.known.sealed {
            _ if ended && lines.ended_midway() => broken(records + 1, Fault::Changed),
            Some(last) if last == chain.last => Ok(Integrity::Intact { records }),
            Some(_) => broken(records + 1, Fault::CutShort),
            None if records == 0 && !self.never_started(trace) => broken(1, Fault::CutShort),
            None if trace.running => Ok(Integrity::Running { records }),
            None if ended && self.ledger != LedgerIntegrity::Intact => {
                broken(records, Fault::NotInLedger)
            }
            None => Ok(Integrity::Unsealed { records }),
        }
    }
}

impl fmt::Display for Integrity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |records: &u64| counted(*records, "record");
        match self {
            Self::Intact { records } => write!(f, "intact: {}", count(records)),
            Self::Running { records } => {
                write!(f, "unsealed: still running, {} so far", count(records))
            }
            Self::Unsealed { records } => {
                write!(f, "unsealed: stopped without an end, after {}", count(records))
            }
            Self::Broken { record, fault } => write!(f, "broken at record {record}: {fault}"),
            Self::Pruned => f.write_str("pruned"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Changed => "it is not the record that was written there",
            Self::CutShort => "the log was cut short",
            Self::Removed => "the log was removed, and not by `fusejail prune`",
            Self::NotInLedger => "the ledger does not vouch for it",
            Self::NoKey => "the key, audit.key, is missing",
        })
    }
}

impl fmt::Display for LedgerIntegrity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Intact => f.write_str("intact"),
            Self::Broken { record } => write!(f, "broken at record {record}"),
            Self::Missing => f.write_str("broken: it was removed"),
        }
    }
}
