//! Looking at what a run changed, and acting on it: what the commands and the end of a run share.

mod act;
mod binary;
mod diff;
pub mod fold;
mod masking;
mod overview;
mod pager;
mod patch;
mod pick;
mod question;
mod render;
mod stat;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::{counted, printable};
use fusejail_store::stage::{Direction, Error, Selection, Stage};

pub use overview::Overview;
pub use pager::paged;
pub use pick::{Verb, WhichPaths, WhichRun, last_run};
pub use question::at_end_of_run;
pub use render::Form;

use crate::say;

/// The most files that are named as not kept.
const LOST_SHOWN: usize = 10;

/// The changes of one run, open for this process alone.
pub struct Review {
    dirs: Dirs,
    id: String,
    stage: Stage,
    names: Names,
    /// What tools will execute, as the end of a staged run found.
    executed: Vec<PathBuf>,
}

/// Writes paths for the user: from the project, where they are in it.
#[derive(Clone)]
struct Names {
    dirs: Dirs,
    project: PathBuf,
}

impl Names {
    fn inside<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.project).ok().filter(|rest| !rest.as_os_str().is_empty())
    }

    fn show(&self, path: &Path) -> String {
        self.inside(path).map_or_else(|| self.dirs.show(path), printable)
    }

    /// Names the files whose old content was not kept, and so is not `done`.
    fn tell_lost(&self, lost: &[PathBuf], done: &str) {
        if !lost.is_empty() {
            let names = Vec::from_iter(lost.iter().take(LOST_SHOWN).map(|path| self.show(path)));
            let (files, more) =
                (counted(lost.len(), "file"), if lost.len() > LOST_SHOWN { ", ..." } else { "" });
            say(format_args!(
                "fusejail: {files} could not be kept, and so not {done}: {}{more}",
                names.join(", ")
            ));
        }
    }
}

impl Review {
    /// The paths that the user means, among the changes of this run.
    pub fn locate(&self, paths: &WhichPaths) -> Result<Selection> {
        paths.locate(&self.names.project, |path| {
            let changes = [Direction::Apply, Direction::Undo].map(|way| self.stage.changes(way));
            let mut changes = changes.into_iter().flatten().flatten();
            changes.any(|change| change.path.starts_with(path) || path.starts_with(&change.path))
        })
    }

    fn open(dirs: Dirs, id: &str, folder: &Path) -> Result<Option<Self>> {
        let Some(stage) = Stage::open(folder).map_err(|error| failure(id, "open", error))? else {
            return Ok(None);
        };
        // Without its rules it can still be discarded, and `apply` will say what is wrong.
        let rules = stage.rules().ok();
        let executed = rules.iter().flat_map(|it| it.executed()).map(Path::to_owned).collect();
        let project = rules.and_then(|rules| rules.project().map(Path::to_owned));
        let project = project.or_else(|| fusejail_policy::audit::named(&dirs, id)?.start?.project);
        let names = Names { dirs: dirs.clone(), project: project.unwrap_or_else(|| "/".into()) };
        Ok(Some(Self { dirs, id: id.into(), stage, names, executed }))
    }
}

/// The message for an error that is no answer to what was asked.
fn failure(id: &str, verb: &str, error: Error) -> anyhow::Error {
    let go_on =
        format!("`fusejail apply {id}` finishes it, and `fusejail undo {id}` takes it back");
    match error {
        Error::Busy => {
            anyhow!("another fusejail is at work on run {id}; try again when it is done")
        }
        Error::Unfinished => anyhow!("run {id} is only half applied or undone; {go_on}"),
        Error::Interrupted(cause) => {
            anyhow!(
                "cannot {verb} all of run {id}: {cause}\n  Nothing is lost. Once that is put right, {go_on}"
            )
        }
        Error::Failed(cause) => anyhow!("cannot {verb} run {id}: {cause}; nothing was changed"),
        Error::Tied { from, to } => anyhow!(
            "{} and {} are the two ends of a rename or a link, which cannot be taken in part; \
             choose both, or a folder that holds both",
            printable(from),
            printable(to),
        ),
        Error::NothingAt(path) => anyhow!("run {id} has no change at {}", printable(path)),
        Error::Conflicts(_) | Error::Stuck(_) => {
            anyhow!("cannot {verb} run {id}: it conflicts with later changes")
        }
    }
}

/// For what is already known to go to a terminal.
fn is_coloured() -> bool {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    set("NO_COLOR").is_none() && set("TERM").is_some_and(|term| term != "dumb")
}
