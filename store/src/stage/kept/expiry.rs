//! The register of plain runs that keep something, and the bounds on all of that together.
//!
//! It is a folder beside `runs`, with a file for each such run that holds its size in bytes, or
//! nothing until the run's end has been noted. So the cost does not grow with the number of logs.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fusejail_policy::disk::{Stat, Tree, found};

use super::authors::Author;
use super::end::{self, ALIVE, END, PULSE};
use super::history::History;
use super::{KEPT, MOST_BYTES, MOST_DAYS};
use crate::stage::apply::batch::Batch;
use crate::stage::folder::{Stage, Status};
use crate::stage::journal::JOURNAL;

const REGISTER: &str = "undoable";
/// In the folder of a run that changed files and keeps nothing, this file says why.
const UNKEPT: &str = "unkept";
/// Each run counts for at least this much, which bounds their number.
const LEAST_BYTES: u64 = 1 << 20;
/// The kernel's clock for files moves in steps of up to this.
const TICK: Duration = Duration::from_millis(10);

/// The folder of the register, given that of all runs.
fn register_of(runs: &Path) -> PathBuf {
    runs.with_file_name(REGISTER)
}

fn entry_of(run: &Path) -> PathBuf {
    register_of(run.parent().unwrap_or(run)).join(run.file_name().unwrap_or_default())
}

/// The folder of each registered run, and what the register says of it.
fn entries(runs: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let entries = fs::read_dir(register_of(runs)).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((runs.join(entry.file_name()), entry.metadata().ok()?)))
}

/// `None` while the run lives, or another process is at work on it.
fn lock(run: &Path) -> Option<File> {
    File::open(run).ok().filter(|folder| folder.try_lock().is_ok())
}

pub fn register(run: &Path) -> io::Result<()> {
    let entry = entry_of(run);
    DirBuilder::new().recursive(true).mode(0o700).create(entry.parent().unwrap_or(run))?;
    File::create(entry).map(drop)
}

/// Notes how much a run keeps or, with `None`, removes all of it.
pub fn conclude(run: &Path, bytes: Option<u64>) -> io::Result<()> {
    let Some(bytes) = bytes else {
        // Without its journal it is nothing, however far the removal gets.
        found(fs::remove_file(run.join(KEPT).join(JOURNAL)))?;
        found(Tree::at(run).and_then(|run| run.remove_all(KEPT.as_ref())))?;
        return found(fs::remove_file(entry_of(run))).map(drop);
    };
    let records =
        [JOURNAL, END].map(|name| run.join(KEPT).join(name).metadata().map_or(0, |it| it.len()));
    fs::write(entry_of(run), (bytes + records[0] + records[1]).to_string())
}

/// Notes that a run's changes cannot be undone. `why` goes on from "as".
pub fn note_unkept(run: &Path, why: &str) {
    let _ = fs::write(run.join(UNKEPT), why);
}

pub fn why_unkept(run: &Path) -> Option<String> {
    fs::read_to_string(run.join(UNKEPT)).ok().map(fusejail_policy::text::printable)
}

/// Removes what a run keeps. If its changes are in the project, they are there for good.
pub fn forget(run: &Path, why: &str) -> io::Result<()> {
    let is_in_project = Stage::status_of(run).is_some_and(|status| status != Status::Pending);
    conclude(run, None).map(|()| is_in_project.then(|| note_unkept(run, why))).map(drop)
}

/// The bytes that a run keeps, once it has ended.
pub fn noted_size(run: &Path) -> Option<u64> {
    fs::read_to_string(entry_of(run)).ok()?.parse().ok()
}

/// What a run counts for. Most entries have too few digits to be worth reading.
fn counted_size(run: &Path, entry: &fs::Metadata) -> u64 {
    match entry.len() {
        0 => 0,
        digits if digits <= LEAST_BYTES.ilog10().into() => LEAST_BYTES,
        _ => noted_size(run).map_or(0, |bytes| bytes.max(LEAST_BYTES)),
    }
}

/// Measures again what a run keeps, after an undo or a redo.
pub fn note_size(run: &Path) -> io::Result<()> {
    conclude(run, Stage::size_of(run))
}

/// Notes the end of a run that was killed, if that is still to do. The caller holds its lock.
pub fn settle(run: &Path) -> io::Result<()> {
    let (host, folder) = (Tree::host()?, run.canonicalize()?.join(KEPT));
    if folder.join(END).exists() {
        return Ok(());
    }
    let Some(history) = found(History::read(&folder, &host, true))? else {
        return conclude(run, None);
    };
    let last_change = folder.join(ALIVE).metadata()?.modified()? + PULSE + TICK;
    let author = |stat: &Stat| if stat.changed > last_change { Author::Other } else { Author::Run };
    let outcome = end::write(&history, &host, &folder, &author)?;
    conclude(run, Stage::size_of(run).filter(|_| outcome.can_undo))
}

/// Notes the end of each killed run in `runs`, before anything else changes its files.
pub fn settle_killed(runs: &Path) {
    for (run, _) in entries(runs).filter(|(_, entry)| entry.len() == 0) {
        if let Some(Err(cause)) = lock(&run).map(|_lock| settle(&run)) {
            tracing::warn!(?run, %cause, "cannot note the end of a killed run");
        }
    }
}

/// Removes what the plain runs in `runs` keep past the bounds, oldest first.
pub fn expire(runs: &Path) {
    let now = SystemTime::now();
    let is_old =
        |time| now.duration_since(time).is_ok_and(|it| it.as_secs() > MOST_DAYS * 24 * 3600);
    let mut entries = Vec::from_iter(entries(runs).filter_map(|(run, entry)| {
        Some((entry.modified().ok()?, counted_size(&run, &entry), run))
    }));
    // Every run ends with this, and nearly always nothing is due.
    let all = entries.iter().fold(0u64, |all, (_, bytes, _)| all.saturating_add(*bytes));
    if all <= MOST_BYTES && !entries.iter().any(|(time, ..)| is_old(*time)) {
        return;
    }
    entries.sort_unstable_by(|a, b| (b.0, &b.2).cmp(&(a.0, &a.2)));
    let mut total = 0u64;
    for (time, bytes, run) in entries {
        if !run.exists() {
            let _ = fs::remove_file(entry_of(&run));
            continue;
        }
        let (is_old, is_newest) = (is_old(time), total == 0);
        total = total.saturating_add(bytes);
        if (is_old || total > MOST_BYTES && !is_newest)
            && let Some(_lock) = lock(&run)
            // Half way through an undo, it holds files of the project.
            && Batch::last(&run.join(KEPT)).is_ok_and(|last| last.is_none_or(|it| it.is_done()))
            && let Err(cause) = forget(&run, if is_old { "they have expired" } else { "newer runs needed the room" })
        {
            tracing::warn!(?run, %cause, "cannot remove what a run kept");
        }
    }
}
