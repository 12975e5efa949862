//! The journal of a stage: what the run did to the host's entries, one JSON line for each fact.
//!
//! What the run made is not in it. That lies in the folder `files`, under the number of the host
//! folder in which it was made, so making a file costs no record and no crash can orphan one.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fusejail_policy::disk::Stat;
use fusejail_policy::text::lossless;
use serde::{Deserialize, Serialize};

use super::fingerprint::{Fingerprint, Moment};

/// The version of every file in a stage.
pub const VERSION: u32 = 1;
pub const JOURNAL: &str = "journal.jsonl";
pub const FILES: &str = "files";

/// The attributes that a copy may differ in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub modified: Moment,
}

impl Traits {
    pub fn of(stat: &Stat) -> Self {
        Self { mode: stat.mode, uid: stat.uid, gid: stat.gid, modified: stat.modified.into() }
    }

    /// `self`, with whatever has changed from `made` to `now`.
    ///
    /// A copy cannot always have the owner of its original, and that is no change by the run.
    pub fn updated(self, made: Self, now: Self) -> Self {
        fn pick<T: PartialEq>(original: T, made: T, now: T) -> T {
            if made == now { original } else { now }
        }
        Self {
            mode: pick(self.mode, made.mode, now.mode),
            uid: pick(self.uid, made.uid, now.uid),
            gid: pick(self.gid, made.gid, now.gid),
            modified: pick(self.modified, made.modified, now.modified),
        }
    }
}

/// An entry of the host as it was when the run first touched it. They are numbered from 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    pub was: Fingerprint,
    pub traits: Traits,
    /// The device and inode, if it had other names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<(u32, u64)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    /// The first line. A link whose target is `pointer` and a number stands for that origin.
    Stage {
        version: u32,
        pointer: String,
    },
    Touched(Origin),
    /// `files/N` now stands for origin N: as a file's copy, or to hold a folder's new entries.
    Copied(usize, Traits),
    /// The copy was opened for writing.
    Written(usize),
    /// The copy's extended attributes were changed.
    Xattrs(usize),
    /// The origin is no longer under its own name: it was deleted, replaced or moved.
    Taken(usize),
    /// This path in `files` had a mode that shut its owner out, until the stage was read.
    Locked(#[serde(with = "lossless")] PathBuf, u32),
}

pub struct Journal {
    file: File,
    /// Where the last whole line ends. The next is written there, over any torn one.
    end: u64,
}

impl Journal {
    pub fn create(stage: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create_new(stage.join(JOURNAL))?, end: 0 })
    }

    /// Opens it to add more, and has `learn` take each record in it.
    pub fn open(stage: &Path, mut learn: impl FnMut(Record) -> Option<()>) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(stage.join(JOURNAL))?;
        let (mut lines, mut line, mut end) = (BufReader::new(&file), Vec::new(), 0);
        for number in 1.. {
            line.clear();
            lines.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }
            let record = serde_json::from_slice(&line).map_err(|_| damaged(JOURNAL, number))?;
            if let Record::Stage { version, .. } = record {
                check_version(version)?;
            }
            learn(record).ok_or_else(|| damaged(JOURNAL, number))?;
            end += line.len() as u64;
        }
        Ok(Self { file, end })
    }

    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.file.write_all_at(&line, self.end)?;
        self.end += line.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

pub fn damaged(file: &str, line: usize) -> io::Error {
    io::Error::other(format!("line {line} of {file} is damaged"))
}

pub fn check_version(version: u32) -> io::Result<()> {
    if version == VERSION {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it has format version {version}, and this fusejail reads version {VERSION}; use a newer one"
    )))
}

/// The place in `files` of an origin's copy.
pub fn copy_of(origin: usize) -> PathBuf {
    origin.to_string().into()
}

/// The origin that a link with this target stands for, if it is no ordinary link.
pub fn pointed_at(pointer: &str, target: &Path) -> Option<usize> {
    target.to_str()?.strip_prefix(pointer)?.parse().ok()
}
