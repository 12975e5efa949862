//! The few lines that end a run: what was written, what was not, and how to allow it.
//!
//! Warnings come first, then the headline, rows, notes, and the commands to go on with. What is
//! routine is left out, or nobody would read the line that matters.

mod changes;
mod discarded;
mod global_install;
mod refusals;

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use console::{measure_text_width, pad_str, style};
use fusejail_policy::disk::Tree;
use fusejail_policy::engine::{HostFacts, Intent, Remedy};
use fusejail_policy::repository;
use fusejail_policy::session::Tally;
use fusejail_policy::text::{counted, printable, shell_word};

use crate::jail::Jail;

/// The most names in one line, and the most notes.
const LISTED: usize = 3;
const NOTES: usize = 4;
/// A longer path does not widen its column.
const WIDEST: usize = 40;

/// One line: what happened, to what kind of access, where, and what to do about it.
struct Row {
    label: &'static str,
    op: String,
    path: String,
    advice: String,
}

pub struct Summary<'a> {
    pub jail: &'a Jail,
    /// A failure is when the user wants to hear of what was merely hidden.
    pub failed: bool,
    /// Variables that the command was not given.
    pub dropped: &'a [OsString],
}

impl Summary<'_> {
    /// It looks at private space, so it must come before the jail is closed.
    pub fn text(&self) -> String {
        let tally = self.jail.session.tally();
        let mut warnings = self.jail.warnings.lock().clone();
        warnings.extend(self.global_install(tally.wrote_outside_project));
        warnings.extend(self.dangling_link(&tally));
        warnings.extend(self.limits());

        let mut rows = self.refusals(&tally);
        let has_details = !rows.is_empty();
        rows.extend(self.discarded());
        // The review of a stage names these itself.
        rows.extend(self.executed(&tally).filter(|_| !self.jail.is_staged));

        let mut notes = self.notes();
        notes.extend(self.losses());
        notes.extend(has_details.then(|| "details: fusejail log".into()));

        let mut text = String::new();
        for warning in warnings {
            let _ = writeln!(text, "fusejail: {}", style(warning).for_stderr().yellow());
        }
        let _ = write!(text, "fusejail: {}", self.headline(&tally));
        let widths =
            rows.iter().map(|row| measure_text_width(&row.path)).filter(|width| *width <= WIDEST);
        let (path_width, label_width) =
            (widths.max().unwrap_or(0), rows.iter().map(|row| row.label.len()).max());
        for Row { label, op, path, advice } in &rows {
            let label = format!("{label:width$}", width = label_width.unwrap_or(0).max(7));
            let path = pad_str(path, path_width, console::Alignment::Left, None);
            let _ = write!(
                text,
                "\n  {}  {op:6}  {path}   {advice}",
                style(label).for_stderr().yellow()
            );
        }
        notes.iter().fold(text, |text, note| text + "\n  " + note)
    }

    fn headline(&self, tally: &Tally) -> String {
        let who = self.jail.package_now().map_or("the mount".into(), |package| package.label());
        if self.jail.is_staged {
            return format!("{who} has ended, and your files are as they were");
        }
        let counts =
            [("created", tally.created), ("changed", tally.changed), ("deleted", tally.deleted)];
        let done = counts.iter().filter(|(_, count)| *count > 0);
        let done: Vec<_> =
            done.map(|(verb, count)| format!("{verb} {}", counted(*count, "file"))).collect();
        let done = if done.is_empty() { "wrote no files".into() } else { done.join(", ") };
        let project = self.jail.dirs.show(&self.jail.project);
        match (tally.wrote_in_project, tally.wrote_outside_project) {
            (_, false) => format!("{who} {done} in {project}"),
            (true, true) => format!("{who} {done} in {project} and elsewhere"),
            (false, true) => format!("{who} {done} outside {project}"),
        }
    }

    fn executed(&self, tally: &Tally) -> Option<Row> {
        let is_new = |folder: &Path| {
            Tree::host()
                .and_then(|host| host.stat(folder))
                .is_ok_and(|it| self.jail.session.is_created(it.id))
        };
        // In a repository that was there before, only harmless changes of the config are let through.
        let policy = self.jail.session.policy();
        let was_checked = |path: &Path| {
            let is_lifted = policy.setup().unprotected.iter().any(|file| file == path);
            !is_lifted && !policy.setup().audit_only && !path.parent().is_some_and(is_new)
        };
        let is_harmless = |path: &Path| {
            repository::is_config(path)
                && (was_checked(path) || repository::stays_inert(None, path))
        };
        let executed = tally.executed.iter().filter(|path| !is_harmless(path));
        let path = self.list(executed.map(|path| self.show(path)).collect())?;
        Some(Row {
            label: "review",
            op: "write".into(),
            path,
            advice: "tools will execute this outside the jail".into(),
        })
    }

    fn notes(&self) -> Vec<String> {
        let jail = self.jail;
        let mut notes = jail.notes.lock().clone();
        for saved in &jail.lapsed {
            let (old, now) = (saved.package.as_ref().map(|p| p.label()), jail.package.as_ref());
            let why = match now.filter(|package| package.series().is_some()) {
                Some(package) => format!("has lapsed, as this is {}", package.label()),
                None => {
                    "does not apply, as the version was unknown when this run began; name it in the command, or with --as".into()
                }
            };
            notes.push(format!(
                "the grant of {} for {} {why}",
                jail.dirs.show(&saved.root.path),
                old.unwrap_or_default()
            ));
        }
        let policy = jail.session.policy();
        let is_closed = |path: &Path| {
            policy
                .decide(path, Intent::Write, &HostFacts)
                .permit()
                .is_none_or(|permit| permit.is_private())
        };
        if let Some(common) = repository::common_dir(&jail.project)
            .filter(|dir| dir.join("HEAD").is_file() && is_closed(dir))
        {
            notes.push(format!(
                "the project's repository is kept elsewhere; git needs --write {}",
                self.argument(&common)
            ));
        }
        if let (true, Some(names)) =
            (self.failed, self.list(self.dropped.iter().map(printable).collect()))
        {
            notes.push(format!("not passed to the command: {names}; pass one with --env NAME"));
        }
        if notes.len() > NOTES + 1 {
            let more = notes.split_off(NOTES).len();
            notes.push(format!("and {}", counted(more, "more note")));
        }
        notes
    }

    /// The first few names, and how many more there are.
    fn list(&self, names: Vec<String>) -> Option<String> {
        let listed = names.iter().take(LISTED).cloned().reduce(|all, name| all + ", " + &name)?;
        Some(match names.len().saturating_sub(LISTED) {
            0 => listed,
            more => format!("{listed} and {more} more"),
        })
    }

    /// The path from the working folder, if it is in the project and below that.
    fn nearby<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let rest = path
            .strip_prefix(&self.jail.cwd)
            .ok()
            .filter(|_| path.starts_with(&self.jail.project))?;
        rest.as_os_str()
            .as_encoded_bytes()
            .first()
            .is_some_and(|first| !b"-~".contains(first))
            .then_some(rest)
    }

    fn show(&self, path: &Path) -> String {
        self.nearby(path).map_or_else(|| self.jail.dirs.show(path), printable)
    }

    fn argument(&self, path: &Path) -> String {
        self.nearby(path).map_or_else(|| self.jail.dirs.argument(path), shell_word)
    }

    fn fix(&self, verb: &str, remedy: &Remedy) -> Option<String> {
        remedy.in_words(verb, |path| self.argument(path))
    }
}
