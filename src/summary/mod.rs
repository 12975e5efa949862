//! The few lines that end a run: what was written, what was not, and how to allow it.
//!
//! Warnings come first, then the headline, rows, notes, and the commands to go on with. What is
//! routine is left out, or nobody would read the line that matters.

mod changes;
mod discarded;
mod git;
mod global_install;
mod hosts;
mod installs;
mod masks;
mod place;
mod refusals;

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use console::{measure_text_width, pad_str, style};
use fusejail_policy::engine::Remedy;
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
        // These take the tally themselves.
        let ending = self.jail.ending();
        let left_undone = self.left_undone(ending);
        let tally = self.jail.session.tally();
        let mut warnings = Vec::from_iter(self.missed_workspace(&tally));
        warnings.extend(self.jail.warnings.lock().iter().cloned());
        warnings.extend(self.global_install(tally.wrote_outside_project));
        warnings.extend(left_undone);
        warnings.extend(self.install_in_home(&tally));
        warnings.extend(self.stray_masks(&tally));
        warnings.extend(self.limits());

        let mut rows = self.refusals(&tally);
        rows.extend(self.hosts());
        let has_details = !rows.is_empty();
        rows.extend(self.discarded());
        rows.extend(self.kept());
        rows.extend(self.masked(&tally));
        // The review of a stage names these itself.
        if !self.jail.is_staged {
            rows.extend(self.executed(ending));
        }

        let logins = self.withheld_logins();
        let mut notes = self.notes(&logins.variables);
        notes.extend(self.refused_beside_new(&tally));
        notes.extend(self.unkept_home());
        notes.extend(self.other_home());
        notes.extend(self.unsurveyed());
        notes.extend(self.losses());
        notes.extend(logins.advice);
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
        let op_width = rows.iter().map(|row| row.op.len()).fold(6, usize::max);
        for Row { label, op, path, advice } in &rows {
            let label = format!("{label:width$}", width = label_width.unwrap_or(0).max(7));
            let path = pad_str(path, path_width, console::Alignment::Left, None);
            let _ = write!(
                text,
                "\n  {}  {op:op_width$}  {path}   {advice}",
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
        let project = self.jail.new_project().unwrap_or_else(|| self.jail.project.clone());
        let project = self.jail.dirs.show(&project);
        match (tally.wrote_in_project, tally.wrote_outside_project) {
            (_, false) => format!("{who} {done} in {project}"),
            (true, true) => format!("{who} {done} in {project} and elsewhere"),
            (false, true) => format!("{who} {done} outside {project}"),
        }
    }

    /// Another note speaks for the variables in `explained`.
    fn notes(&self, explained: &[OsString]) -> Vec<String> {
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
        let dropped = self.dropped.iter().filter(|name| !explained.contains(name));
        if let (true, Some(names)) = (self.failed, self.list(dropped.map(printable).collect())) {
            let lend = if cfg!(target_os = "linux") {
                "lend a token unseen with --token NAME=HOST, or "
            } else {
                ""
            };
            notes.push(format!(
                "not passed to the command: {names}; {lend}pass one with --env NAME"
            ));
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
