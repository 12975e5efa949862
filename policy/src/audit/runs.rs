//! The runs on this machine: their folders, their names, and picking one.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use jiff::civil::DateTime;
use jiff::{Timestamp, tz::Offset};

use super::chain::{Lines, is_type, last_line};
use super::ledger::Ledger;
use super::record::{END, End, Header, START};
use super::{Evidence, Integrity, Records, Time};
use crate::dirs::Dirs;
use crate::text::printable;
use crate::{Error, Result};

pub const LOG_FILE: &str = "audit.jsonl";

/// A run is named by when it started, in UTC to the microsecond, so names mostly sort by age.
const ID_FORMAT: &str = "%Y%m%d-%H%M%S-%6f";

/// A run as its folder presents it. Nothing here has been verified.
#[derive(Clone, Debug)]
pub struct Run {
    pub id: String,
    pub dir: PathBuf,
    /// When it started.
    pub time: Time,
    /// The log's first line, unless that is missing or damaged.
    pub start: Option<Header>,
    pub state: RunState,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Running,
    /// Its log has an end, with the command's status if there was one.
    Sealed(Option<i32>),
    /// Nothing is writing its log, which has no end.
    Unsealed,
}

impl Run {
    fn load(dirs: &Dirs, id: String) -> Option<Self> {
        let (time, dir) = (time_of(&id)?, folder(dirs).join(&id));
        let file = File::open(dir.join(LOG_FILE)).ok();
        let state = file.as_ref().and_then(state_of).unwrap_or(RunState::Unsealed);
        Some(Self { id, dir, time, start: file.and_then(header_of), state })
    }

    pub fn is_running(&self) -> bool {
        self.state == RunState::Running
    }

    /// The folder in which a staged run keeps its changes. It need not exist.
    pub fn stage(&self) -> PathBuf {
        self.dir.join("stage")
    }

    /// Its accesses, in order.
    pub fn records(&self) -> Result<Records> {
        Records::open(self)
    }
}

/// Every run, newest first by the order of the ledger, which no clock can upset. Each is read only
/// when the iterator gets to it.
pub fn list(dirs: &Dirs) -> Result<impl Iterator<Item = Run>> {
    let mut ids = ids(dirs)?;
    let order = Ledger::order(dirs);
    ids.sort_by_cached_key(|id| order.get(id).copied());
    Ok(ids.into_iter().rev().filter_map(|id| Run::load(dirs, id)))
}

/// The run with exactly this id.
pub fn named(dirs: &Dirs, id: &str) -> Option<Run> {
    Run::load(dirs, id.into()).filter(|run| run.dir.is_dir())
}

/// The run that the user named by its id or a unique start of it, whether or not it `fits`.
/// Without a name: the newest that `fits`, if any does.
pub fn pick(
    dirs: &Dirs,
    name: Option<&str>,
    fits: impl FnMut(&Run) -> bool,
) -> Result<Option<Run>> {
    match name {
        Some(name) => {
            let ids = ids(dirs)?;
            let is_known = ids.iter().any(|id| id.starts_with(name));
            let id = complete(name, &ids).map_err(|error| {
                (!is_known).then(|| pruned(dirs, name)).flatten().unwrap_or(error)
            })?;
            Ok(Run::load(dirs, id.clone()))
        }
        None => Ok(list(dirs)?.find(fits)),
    }
}

/// The error for a name that only a pruned run had.
fn pruned(dirs: &Dirs, name: &str) -> Option<Error> {
    let evidence = Evidence::gather(dirs).ok()?;
    let id = evidence.complete(name).ok()?;
    let message = format!("run {id} was pruned, so its log and its changes are gone");
    (evidence.verify(id).ok()? == Integrity::Pruned).then(|| Error::invalid(message))
}

/// The one id that starts with `name`. The name itself never becomes part of a path.
pub(super) fn complete<'a>(
    name: &str,
    ids: impl IntoIterator<Item = &'a String>,
) -> Result<&'a String> {
    let matches: Vec<_> =
        ids.into_iter().filter(|id| !name.is_empty() && id.starts_with(name)).collect();
    let name = printable(name);
    match matches[..] {
        [id] => Ok(id),
        [] => Err(Error::invalid(format!("there is no run `{name}`; `fusejail runs` lists them"))),
        _ => Err(Error::invalid(format!(
            "{} runs start with `{name}`; give more of the name that `fusejail runs` shows",
            matches.len()
        ))),
    }
}

/// The folder that holds every run's.
pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state().join("runs")
}

/// The names of the runs' folders, oldest first.
pub(super) fn ids(dirs: &Dirs) -> Result<Vec<String>> {
    let folder = folder(dirs);
    let failed = |cause| Error::io("list", &folder, cause);
    let entries = match fs::read_dir(&folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(failed)?,
    };
    let mut ids = Vec::new();
    for entry in entries {
        let entry = entry.map_err(failed)?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            ids.extend(entry.file_name().into_string().ok().filter(|id| time_of(id).is_some()));
        }
    }
    ids.sort_unstable();
    Ok(ids)
}

/// Makes the folder of a new run, and gives its id and its path.
pub(super) fn create_folder(dirs: &Dirs) -> Result<(String, PathBuf)> {
    let mut time = Timestamp::now();
    loop {
        let id = time.strftime(ID_FORMAT).to_string();
        let dir = folder(dirs).join(&id);
        match DirBuilder::new().mode(0o700).create(&dir) {
            Ok(()) => return Ok((id, dir)),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                time += jiff::SignedDuration::from_micros(1);
            }
            Err(cause) => return Err(Error::io("create", &dir, cause)),
        }
    }
}

fn time_of(id: &str) -> Option<Time> {
    let plain = id.len() == 22 && id.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let time = DateTime::strptime(ID_FORMAT, id).ok().filter(|_| plain)?;
    Offset::UTC.to_timestamp(time).ok().map(Time)
}

/// Whether a live process is writing this log.
pub(super) fn is_being_written(log: &File) -> bool {
    matches!(log.try_lock_shared(), Err(TryLockError::WouldBlock))
}

fn state_of(log: &File) -> Option<RunState> {
    if is_being_written(log) {
        return Some(RunState::Running);
    }
    let (_, line) = last_line(log).ok().filter(|(_, line)| is_type(line, END))?;
    serde_json::from_slice(&line).ok().map(|End { status }| RunState::Sealed(status))
}

fn header_of(log: File) -> Option<Header> {
    let mut lines = Lines::new(log);
    serde_json::from_slice(lines.read().ok()?.filter(|line| is_type(line, START))?).ok()
}
