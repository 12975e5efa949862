//! Looking at a staged run, and acting on it: what the commands and the end of a run share.

mod act;
mod binary;
mod diff;
mod patch;
mod question;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use fusejail_policy::audit::{self, Run};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::printable;
use fusejail_store::stage::{Error, Stage, Status};

pub use diff::Form;
pub use question::at_end_of_run;

use crate::say;

/// The stage of one run, open for this process alone.
pub struct Review {
    dirs: Dirs,
    id: String,
    stage: Stage,
    names: Names,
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
}

pub fn is_pending(status: Status) -> bool {
    status != Status::Applied
}

/// Whether the current folder is in the run's project, or holds it.
pub fn is_at_hand(run: &Run) -> bool {
    let project = run.start.as_ref().and_then(|start| start.project.as_ref());
    let both = project.zip(std::env::current_dir().ok());
    both.is_some_and(|(project, here)| here.starts_with(project) || project.starts_with(here))
}

impl Review {
    /// The run that the user named, or else the newest whose stage `fits`, preferring those of the
    /// project at hand. If that has nothing to `verb`, says so and gives `None`.
    pub fn pick(name: Option<&str>, verb: &str, fits: fn(Status) -> bool) -> Result<Option<Self>> {
        let dirs = Dirs::from_env()?;
        let has_some = |run: &Run| Stage::status_of(&run.dir).is_some_and(fits);
        let found = match audit::pick(&dirs, name, |run| is_at_hand(run) && has_some(run))? {
            None => audit::pick(&dirs, name, has_some)?,
            found => found,
        };
        let Some(run) = found else {
            say(format_args!(
                "fusejail: there is nothing to {verb}; `fusejail runs` lists the runs"
            ));
            return Ok(None);
        };
        if run.is_running() {
            bail!("run {} is still in progress; wait for it to end, or unmount it", run.id);
        }
        let review = if has_some(&run) { Self::open(dirs, &run.id, &run.dir)? } else { None };
        if review.is_none() {
            let why = match Stage::status_of(&run.dir) {
                Some(Status::Applied) => "it is applied",
                Some(_) => "it is not applied",
                None => "it holds no staged changes",
            };
            say(format_args!("fusejail: there is nothing to {verb} in run {}: {why}", run.id));
        }
        Ok(review)
    }

    pub fn project(&self) -> &Path {
        &self.names.project
    }

    /// Whether any pending change is at, above or below `path`.
    pub fn has_change_near(&self, path: &Path) -> bool {
        let changes = self.stage.pending().unwrap_or_default();
        changes.iter().any(|change| change.path.starts_with(path) || path.starts_with(&change.path))
    }

    fn open(dirs: Dirs, id: &str, folder: &Path) -> Result<Option<Self>> {
        let Some(stage) = Stage::open(folder).map_err(|error| failure(id, "open", error))? else {
            return Ok(None);
        };
        // Without its rules it can still be discarded, and `apply` will say what is wrong.
        let project = stage.rules().ok().and_then(|rules| rules.project().map(Path::to_owned));
        let names = Names { dirs: dirs.clone(), project: project.unwrap_or_else(|| "/".into()) };
        Ok(Some(Self { dirs, id: id.into(), stage, names }))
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
        Error::Unfinished => anyhow!("run {id} is only half applied; {go_on}"),
        Error::Interrupted(cause) => {
            anyhow!(
                "cannot {verb} all of run {id}: {cause}\n  Nothing is lost. Once that is put right, {go_on}"
            )
        }
        Error::Failed(cause) => anyhow!("cannot {verb} run {id}: {cause}; nothing was changed"),
        Error::Tied { from, to } => anyhow!(
            "{} got the name {} by a rename or a link, which cannot be applied in part; \
             give --only for both, or for a folder that holds both",
            printable(from),
            printable(to),
        ),
        Error::NothingAt(path) => anyhow!("run {id} has no change at {}", printable(path)),
        Error::Conflicts(_) => anyhow!("cannot {verb} run {id}: it conflicts with later changes"),
    }
}

/// For what is already known to go to a terminal.
fn is_coloured() -> bool {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    set("NO_COLOR").is_none() && set("TERM").is_some_and(|term| term != "dumb")
}
