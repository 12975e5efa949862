//! Copies of what the user saved during a run, and the run then removed or replaced.
//!
//! An undo brings back what was there before the run, so these would otherwise be nowhere.

use std::path::{Path, PathBuf};

use fusejail_policy::disk::{Stat, Tree};

use crate::stage::copy;

/// The folder's name in that of the run.
pub const RESCUED: &str = "rescued";
const MOST_FILES: usize = 100;
const LARGEST: u64 = 16 << 20;

/// Copies the file at `path` into the folder of `run`, and adds it to `rescued`.
pub fn rescue(host: &Tree, path: &Path, stat: &Stat, run: &Path, rescued: &mut Vec<PathBuf>) {
    // What changes there is the work of other tools.
    let is_routine = path.iter().any(|name| name == ".git" || name == "node_modules");
    if is_routine || stat.size > LARGEST || rescued.len() >= MOST_FILES {
        return;
    }
    let folder = run.join(RESCUED).join(rescued.len().to_string());
    let copy = folder.join(path.file_name().unwrap_or_default());
    match host
        .make_folders(&folder, 0o700)
        .and_then(|()| copy::entry((host, path), stat, (host, &copy), true))
    {
        Ok(()) => rescued.push(path.to_owned()),
        Err(cause) => tracing::warn!(?path, %cause, "cannot keep what was saved during the run"),
    }
}
