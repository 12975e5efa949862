//! Applying, undoing and discarding, and telling the user how it went.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use fusejail_policy::audit::{self, Event, Log, Op, Outcome, RunKind, Start};
use fusejail_policy::permissions::Permissions;
use fusejail_policy::root::Rules;
use fusejail_policy::text::{counted, printable};
use fusejail_store::stage::{
    Conflict, Direction, Done, Error, Problem, Progress, Selection, Stage,
};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Review, failure};
use crate::{homes, say};

/// Quicker work shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);
const CONFLICTS_SHOWN: usize = 40;

fn with_progress<T>(work: impl FnOnce(Progress) -> T) -> T {
    let (start, mut bar, mut phase, mut count) = (Instant::now(), None, "", 0);
    let done = work(&mut |doing| {
        if doing.is_empty() {
            return;
        }
        count = if std::mem::replace(&mut phase, doing) == doing { count + 1 } else { 1 };
        if bar.is_none() && (start.elapsed() > PATIENCE || doing.starts_with("waiting")) {
            let style = ProgressStyle::with_template("{spinner} {msg} {human_pos}").ok();
            let spinner = ProgressBar::new_spinner();
            spinner.set_style(style.unwrap_or_else(ProgressStyle::default_spinner));
            spinner.enable_steady_tick(Duration::from_millis(100));
            bar = Some(spinner.with_message(doing));
        }
        if let Some(bar) = &bar {
            bar.set_position(count);
            if count == 1 {
                bar.set_message(doing);
            }
        }
    });
    bar.inspect(ProgressBar::finish_and_clear);
    done
}

impl Review {
    /// Says whether anything was applied.
    pub fn apply(&mut self, chosen: &Selection) -> Result<bool> {
        let id = self.id.clone();
        let rules = self.stage.rules().map_err(|error| failure(&id, "apply", error))?;
        let saved = Permissions::load(&self.dirs)?.rules_for(rules.package().as_ref());
        let policy = rules.policy(&self.dirs, saved);
        let acted = self.act("apply", |stage, progress| stage.apply(&policy, chosen, progress))?;
        let Some(part) = acted else { return Ok(false) };
        if part.is_empty() {
            self.keep_home();
        }
        let project = self.dirs.show(&self.names.project);
        say(format_args!(
            "fusejail: applied {part}run {id} to {project}; to take it back: fusejail undo {id}"
        ));
        Ok(true)
    }

    /// Has what the run changed in its kept home take effect.
    pub(super) fn keep_home(&self) {
        if let Err(error) = homes::apply_draft(&self.dirs, &self.folder()) {
            say(format_args!("fusejail: the run's changes to its kept home are lost: {error:#}"));
        }
    }

    fn folder(&self) -> PathBuf {
        audit::runs_folder(&self.dirs).join(&self.id)
    }

    /// Says whether anything was undone.
    pub fn undo(&mut self, chosen: &Selection) -> Result<bool> {
        let (id, mut lost) = (self.id.clone(), self.stage.lost());
        lost.retain(|path| chosen.covers(path));
        let acted = self.act("undo", |stage, progress| stage.undo(chosen, progress))?;
        if let Some(part) = acted {
            let next = match (self.stage.is_staged(), self.stage.can(Direction::Apply)) {
                (true, true) => {
                    format!("; its changes are staged again, until: fusejail discard {id}")
                }
                (false, _) => format!("{}; to redo it: fusejail apply {id}", self.command()),
                (true, false) => String::new(),
            };
            say(format_args!("fusejail: undid {part}run {id}{next}"));
        }
        self.names.tell_lost(&lost, "brought back");
        Ok(acted.is_some())
    }

    /// What the run was, for a user who picked it with `--last`.
    fn command(&self) -> String {
        let start = audit::named(&self.dirs, &self.id).and_then(|run| run.start);
        let command = start.map(|start| start.command_line()).filter(|line| !line.is_empty());
        command
            .map_or(String::new(), |line| format!(" ({})", console::truncate_str(&line, 40, "...")))
    }

    /// Logs it, and tells of a failure. Gives the words for how much of the run is done now.
    fn act(
        &mut self,
        verb: &str,
        act: impl FnOnce(&mut Stage, Progress) -> Result<Done, Error>,
    ) -> Result<Option<&'static str>> {
        let (id, log) = (self.id.clone(), self.start_log(verb)?);
        let here = std::env::current_dir().ok();
        let result = with_progress(|progress| act(&mut self.stage, progress));
        if let Some(here) = here.filter(|here| std::env::current_dir().ok().as_ref() != Some(here))
        {
            let nearest =
                self.dirs.argument(here.ancestors().find(|it| it.is_dir()).unwrap_or(&here));
            say(format_args!(
                "fusejail: the folder that you are in was moved away; go on with: cd {nearest}"
            ));
        }
        match trace(&log, verb, result) {
            Ok(done) if !done.changes.is_empty() => {
                return Ok(Some(if done.is_partial { "part of " } else { "" }));
            }
            Ok(_) => say(format_args!("fusejail: there is nothing to {verb} in run {id}")),
            Err(Error::NothingAt(path)) => {
                say(format_args!("fusejail: run {id} has no change at {}", self.dirs.show(&path)));
            }
            Err(Error::Conflicts(conflicts)) => {
                self.name_conflicts(verb, "nothing was changed", &conflicts, &log);
                say(format_args!(
                    "  put these right, or {verb} the rest with: fusejail {verb} {id} --except PATH"
                ));
            }
            Err(Error::Stuck(conflicts)) => {
                self.name_conflicts(
                    verb,
                    "it is half done, and these are untouched",
                    &conflicts,
                    &log,
                );
                let undoes = self.stage.unfinished() == Some(Direction::Undo);
                let verb = if undoes { "undo" } else { "apply" };
                say(format_args!(
                    "  to leave them as they are and finish: fusejail {verb} {id} --except PATH"
                ));
            }
            Err(error) => return Err(failure(&id, verb, error)),
        }
        Ok(None)
    }

    pub fn discard(self) -> Result<()> {
        let (id, project) = (&self.id, self.dirs.show(&self.names.project));
        let is_staged = self.stage.is_staged();
        homes::drop_draft(&self.folder())?;
        match self.stage.discard().map_err(|error| failure(id, "discard", error))? {
            true if is_staged => say(format_args!(
                "fusejail: discarded the staged changes of run {id} for {project}"
            )),
            true => say(format_args!(
                "fusejail: what was undone of run {id} cannot be applied again now"
            )),
            false => {
                say(format_args!("fusejail: run {id} stays applied, and cannot be undone now"))
            }
        }
        Ok(())
    }

    /// An apply or an undo is a run of its own in the audit log.
    fn start_log(&self, verb: &str) -> Result<Log> {
        let start = Start {
            kind: RunKind::Apply,
            command: &["fusejail", verb, &self.id].map(Into::into),
            project: Some(&self.names.project),
            package: None,
            audit_only: false,
            staged: false,
            rules: &Rules::default(),
        };
        Ok(Log::create(&self.dirs, start)?)
    }

    fn name_conflicts(&self, verb: &str, state: &str, conflicts: &BTreeSet<Conflict>, log: &Log) {
        let (id, count) = (&self.id, counted(conflicts.len(), "conflict"));
        say(format_args!("fusejail: cannot {verb} run {id}: {count}; {state}"));
        let since = if verb == "undo" && self.stage.is_staged() { "the apply" } else { "the run" };
        for Conflict { path, problem } in conflicts.iter().take(CONFLICTS_SHOWN) {
            let what = match problem {
                Problem::Changed => format!("has changed since {since}"),
                Problem::Missing => format!("has gone since {since}"),
                Problem::Appeared => format!("has appeared since {since}"),
                Problem::BecameLink => format!("has become a symlink since {since}"),
                Problem::InUse => "is open for writing in another program".into(),
                Problem::Refused(reason) => format!("is denied: it is {}", reason.describe()),
                Problem::Inaccessible(cause) => format!("cannot be changed: {}", printable(cause)),
            };
            say(format_args!("  conflict  {}  {what}", self.names.show(path)));
        }
        if conflicts.len() > CONFLICTS_SHOWN {
            let more = conflicts.len() - CONFLICTS_SHOWN;
            say(format_args!("  and {more} more: fusejail log {}", log.id()));
        }
    }
}

/// Logs what was changed, or why nothing was. A new folder is one record.
fn trace(log: &Log, verb: &str, result: Result<Done, Error>) -> Result<Done, Error> {
    let is_reversed = result.as_ref().is_ok_and(|done| done.is_reversed);
    let record = |op, path: &std::path::Path, result, reason| {
        let op = match op {
            Op::Create if is_reversed => Op::Delete,
            Op::Delete if is_reversed => Op::Create,
            op => op,
        };
        log.record(&Event::new(op, path, result, reason))
    };
    let logged = match &result {
        Ok(done) => done.changes.iter().try_for_each(|change| {
            change
                .moved_from()
                .map(|from| record(Op::Delete, from, Outcome::Allowed, verb))
                .transpose()?;
            record(change.op(), &change.path, Outcome::Allowed, verb)
        }),
        Err(Error::Conflicts(conflicts) | Error::Stuck(conflicts)) => {
            conflicts.iter().try_for_each(|conflict| {
                let reason = match conflict.problem {
                    Problem::Refused(reason) => reason.id(),
                    _ => "conflict",
                };
                record(Op::Write, &conflict.path, Outcome::Denied, reason)
            })
        }
        Err(_) => Ok(()),
    };
    if let Err(error) = logged.and_then(|()| log.seal(Some(result.is_err().into()))) {
        say(format_args!("fusejail: this {verb} is not fully logged: {error}"));
    }
    result
}
