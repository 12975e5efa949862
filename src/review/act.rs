//! Applying, undoing and discarding, and telling the user how it went.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use fusejail_policy::audit::{Event, Log, Op, Outcome, RunKind, Start};
use fusejail_policy::permissions::Permissions;
use fusejail_policy::root::Rules;
use fusejail_policy::text::{counted, printable};
use fusejail_store::stage::{Change, Conflict, Error, Problem, Progress};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Review, failure};
use crate::say;

/// Quicker work shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);
const CONFLICTS_SHOWN: usize = 40;

fn with_progress<T>(work: impl FnOnce(Progress) -> T) -> T {
    let (start, mut bar, mut phase, mut count) = (Instant::now(), None, "", 0);
    let done = work(&mut |doing| {
        count = if std::mem::replace(&mut phase, doing) == doing { count + 1 } else { 1 };
        if bar.is_none() && start.elapsed() > PATIENCE {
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
    pub fn apply(&mut self, only: &[PathBuf]) -> Result<bool> {
        let id = self.id.clone();
        let rules = self.stage.rules().map_err(|error| failure(&id, "apply", error))?;
        let saved = Permissions::load(&self.dirs)?.rules_for(rules.package().as_ref());
        let policy = rules.policy(&self.dirs, saved);
        let log = self.start_log("apply")?;
        let result = with_progress(|progress| self.stage.apply(&policy, only, progress));
        match trace(&log, "apply", result) {
            Ok(changes) if changes.is_empty() => {
                say(format_args!("fusejail: there is nothing to apply in run {id}"));
                return Ok(false);
            }
            Ok(_) => {}
            Err(Error::NothingAt(path)) => {
                say(format_args!("fusejail: run {id} has no change at {}", self.dirs.show(&path)));
                return Ok(false);
            }
            Err(Error::Conflicts(conflicts)) => {
                self.name_conflicts("apply", "the run", &conflicts, &log);
                say(format_args!(
                    "  put these right, or apply the rest with: fusejail apply {id} --only PATH"
                ));
                return Ok(false);
            }
            Err(error) => return Err(failure(&id, "apply", error)),
        }
        let rest = self.stage.pending().map_or(0, |rest| rest.len());
        let part = if rest == 0 { "" } else { "part of " };
        let project = self.dirs.show(self.project());
        say(format_args!(
            "fusejail: applied {part}run {id} to {project}; to take it back: fusejail undo {id}"
        ));
        Ok(true)
    }

    /// Says whether anything was undone.
    pub fn undo(&mut self) -> Result<bool> {
        let (id, log) = (self.id.clone(), self.start_log("undo")?);
        match trace(&log, "undo", with_progress(|progress| self.stage.undo(progress))) {
            Ok(_) if self.stage.pending().is_ok_and(|staged| !staged.is_empty()) => {
                say(format_args!(
                    "fusejail: undid run {id}; its changes are staged again, until: fusejail discard {id}"
                ));
            }
            Ok(_) => say(format_args!("fusejail: undid run {id}")),
            Err(Error::Conflicts(conflicts)) => {
                self.name_conflicts("undo", "the apply", &conflicts, &log);
                say(
                    "  put back what has changed or gone, move away what has appeared, and try again",
                );
                return Ok(false);
            }
            Err(error) => return Err(failure(&id, "undo", error)),
        }
        Ok(true)
    }

    pub fn discard(self) -> Result<()> {
        let (id, project) = (&self.id, self.dirs.show(&self.names.project));
        match self.stage.discard().map_err(|error| failure(id, "discard", error))? {
            true => say(format_args!(
                "fusejail: discarded the staged changes of run {id} for {project}"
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

    fn name_conflicts(&self, verb: &str, since: &str, conflicts: &BTreeSet<Conflict>, log: &Log) {
        let (id, count) = (&self.id, counted(conflicts.len(), "conflict"));
        say(format_args!("fusejail: cannot {verb} run {id}: {count}; nothing was changed"));
        for Conflict { path, problem } in conflicts.iter().take(CONFLICTS_SHOWN) {
            let what = match problem {
                Problem::Changed => format!("has changed since {since}"),
                Problem::Missing => format!("has gone since {since}"),
                Problem::Appeared => format!("has appeared since {since}"),
                Problem::BecameLink => format!("has become a symlink since {since}"),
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
fn trace(log: &Log, verb: &str, result: Result<Vec<Change>, Error>) -> Result<Vec<Change>, Error> {
    let record = |op, path: &std::path::Path, result, reason| {
        let op = match op {
            Op::Create if verb == "undo" => Op::Delete,
            Op::Delete if verb == "undo" => Op::Create,
            op => op,
        };
        log.record(&Event::new(op, path, result, reason))
    };
    let logged = match &result {
        Ok(changes) => changes.iter().try_for_each(|change| {
            change
                .moved_from()
                .map(|from| record(Op::Delete, from, Outcome::Allowed, verb))
                .transpose()?;
            record(change.op(), &change.path, Outcome::Allowed, verb)
        }),
        Err(Error::Conflicts(conflicts)) => conflicts.iter().try_for_each(|conflict| {
            let reason = match conflict.problem {
                Problem::Refused(reason) => reason.id(),
                _ => "conflict",
            };
            record(Op::Write, &conflict.path, Outcome::Denied, reason)
        }),
        Err(_) => Ok(()),
    };
    if let Err(error) = logged.and_then(|()| log.seal(Some(result.is_err().into()))) {
        say(format_args!("fusejail: this {verb} is not fully logged: {error}"));
    }
    result
}
