//! Which run a command is about, and which of its paths.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fusejail_policy::audit::{self, Run, RunKind, RunState};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;
use fusejail_store::stage::{Direction, Selection, Stage, Status, kept};

use super::{Review, question};
use crate::say;

#[derive(clap::Args)]
pub struct WhichRun {
    /// A name from `fusejail runs`, or a unique start of one
    pub run: Option<String>,
    /// Take this project's newest run that changed files, staged or not
    #[arg(long, conflicts_with = "run")]
    pub last: bool,
}

#[derive(clap::Args)]
pub struct WhichPaths {
    /// Take only what is at or below this path
    #[arg(long, value_name = "PATH")]
    only: Vec<PathBuf>,
    /// Leave out what is at or below this path
    #[arg(long, value_name = "PATH")]
    except: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Diff,
    Apply,
    Undo,
    Discard,
}

impl Verb {
    fn command(self) -> &'static str {
        match self {
            Self::Diff => "diff",
            Self::Apply => "apply",
            Self::Undo => "undo",
            Self::Discard => "discard",
        }
    }

    fn word(self) -> &'static str {
        if self == Self::Diff { "show" } else { self.command() }
    }

    /// Whether it can be done to a run that the user names.
    fn fits_named(self, run: &Run) -> bool {
        Stage::status_of(&run.dir).is_some_and(|status| match self {
            Self::Apply => status.allows(Direction::Apply),
            Self::Undo => status.allows(Direction::Undo),
            Self::Diff | Self::Discard => true,
        })
    }

    /// The bare commands are about stages alone.
    fn fits_bare(self, run: &Run) -> bool {
        let verb = if self == Self::Undo { self } else { Self::Apply };
        verb.fits_named(run) && !Stage::is_kept(&run.dir)
    }

    fn fits_last(self, run: &Run) -> bool {
        let is_undone =
            Stage::is_kept(&run.dir) && Stage::status_of(&run.dir) == Some(Status::Pending);
        // Passing over such a run would undo an older one, which the user does not mean.
        let is_unkept = || self != Self::Apply && kept::why_unkept(&run.dir).is_some();
        is_at_hand(run)
            && (self.fits_named(run) && !(self == Self::Diff && is_undone) || is_unkept())
    }
}

/// Whether the current folder is in the run's project, or holds it.
pub fn is_at_hand(run: &Run) -> bool {
    let project = run.start.as_ref().and_then(|start| start.project.as_ref());
    let both = project.zip(std::env::current_dir().ok());
    both.is_some_and(|(project, here)| here.starts_with(project) || project.starts_with(here))
}

/// The first run that `fits`, newest first. With `acted`, a run is as new as its last such command.
fn newest(
    dirs: &Dirs,
    acted: Option<Verb>,
    mut fits: impl FnMut(&Run) -> bool,
) -> Result<Option<Run>> {
    let subject = |run: Run| {
        let Some(start) = run.start.as_ref().filter(|start| start.kind == RunKind::Apply) else {
            return Some(run);
        };
        let [_, verb, id] = &start.command[..] else { return None };
        let counts = verb == acted?.command() && run.state != RunState::Sealed(Some(1));
        counts.then(|| audit::named(dirs, id)).flatten()
    };
    Ok(audit::list(dirs)?.filter_map(subject).find(|run| fits(run)))
}

/// The project's newest run to which `verb` can be done.
pub fn last_run(dirs: &Dirs, verb: Verb) -> Result<Option<Run>> {
    // Only now can it turn out that a killed run changed nothing.
    kept::settle_killed(&audit::runs_folder(dirs));
    let acted = if verb == Verb::Apply { Verb::Undo } else { Verb::Apply };
    newest(dirs, Some(acted), |run| verb.fits_last(run))
}

fn bare_run(dirs: &Dirs, verb: Verb) -> Result<Option<Run>> {
    let acted = (verb == Verb::Undo).then_some(Verb::Apply);
    match newest(dirs, acted, |run| is_at_hand(run) && verb.fits_bare(run))? {
        None => newest(dirs, acted, |run| verb.fits_bare(run)),
        found => Ok(found),
    }
}

impl WhichRun {
    /// Opens the run. If there is nothing to do to it, says so and gives `None`.
    pub fn open(&self, verb: Verb) -> Result<Option<Review>> {
        let (dirs, word) = (Dirs::from_env()?, verb.word());
        let found = match &self.run {
            Some(name) => audit::pick(&dirs, Some(name), |_| true)?,
            None if self.last => last_run(&dirs, verb)?,
            None => bare_run(&dirs, verb)?,
        };
        let for_plain_runs =
            format!("for a run that was not staged: fusejail {} --last", verb.command());
        let Some(run) = found else {
            let place = if self.last { " in this project" } else { "" };
            say(format_args!(
                "fusejail: there is nothing to {word}{place}; `fusejail runs` lists the runs"
            ));
            if !self.last && verb != Verb::Discard {
                say(format_args!("  {for_plain_runs}"));
            }
            return Ok(None);
        };
        if run.is_running() {
            bail!("run {} is still in progress; wait for it to end, or unmount it", run.id);
        }
        let is_stray = self.run.is_none() && !is_at_hand(&run);
        let may_mean_last =
            || verb == Verb::Undo && last_run(&dirs, verb).is_ok_and(|it| it.is_some());
        if is_stray && question::can_ask() && (verb == Verb::Discard || may_mean_last()) {
            let project = run.start.as_ref().and_then(|start| start.project.as_deref());
            let project = project.map_or("another project".into(), |project| dirs.show(project));
            say(format_args!("fusejail: this project has no stage to {word}, but {project} has"));
            if !question::confirm(&format!("{word} run {} there?", run.id)) {
                (verb == Verb::Undo).then(|| say(format_args!("  {for_plain_runs}")));
                return Ok(None);
            }
        }
        let review =
            if verb.fits_named(&run) { Review::open(dirs, &run.id, &run.dir)? } else { None };
        if review.is_none() {
            say(format_args!(
                "fusejail: there is nothing to {word} in run {}: {}",
                run.id,
                why_not(&run)
            ));
        }
        Ok(review)
    }
}

fn why_not(run: &Run) -> String {
    let is_staged = run.start.as_ref().is_some_and(|start| start.staged);
    match (Stage::status_of(&run.dir), kept::why_unkept(&run.dir)) {
        (Some(Status::Applied), _) => "it is applied".into(),
        (Some(_), _) if is_staged => "it is not applied".into(),
        (Some(_), _) => "it is undone already".into(),
        (None, Some(why)) => {
            format!("its old files are not kept, as {why}; name an older run to go past it")
        }
        (None, None) => "it holds no staged changes, and nothing for an undo".into(),
    }
}

impl WhichPaths {
    /// From outside the `project`, a path can be given as `diff` shows it, unless it `is_known` as it is.
    pub fn locate(&self, project: &Path, is_known: impl Fn(&Path) -> bool) -> Result<Selection> {
        if self.only.is_empty() && self.except.is_empty() {
            return Ok(Selection::default());
        }
        let (dirs, here) = (Dirs::from_env()?, resolve(Path::new("."))?.path);
        let locate = |written: &PathBuf| match entry_at(&dirs.expand(written, &here))? {
            path if here.starts_with(project) || is_known(&path) => Ok(path),
            _ => entry_at(&dirs.expand(written, project)),
        };
        let all = |paths: &[PathBuf]| paths.iter().map(locate).collect::<Result<Vec<_>>>();
        Ok(Selection { only: all(&self.only)?, except: all(&self.except)? })
    }
}

/// The path with its folder resolved. If it names a link, that link is meant.
fn entry_at(path: &Path) -> Result<PathBuf> {
    Ok(match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolve(folder)?.path.join(name),
        None => resolve(path)?.path,
    })
}
