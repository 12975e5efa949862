//! The summary's lines about what was denied or hidden.

use std::path::{Path, PathBuf};

use fusejail_policy::engine::{Intent, Reason};
use fusejail_policy::session::{Denial, Tally, op_of};
use fusejail_policy::text::counted;

use super::{Row, Summary};

/// The most lines about denials.
const ROWS: usize = 6;

impl Summary<'_> {
    pub(super) fn refusals(&self, tally: &Tally) -> Vec<Row> {
        let policy = self.jail.session.policy();
        let is_audit = policy.setup().audit_only;
        let label = if is_audit { "would deny" } else { "denied" };
        let is_real = |(path, denial): &(&PathBuf, &Denial)| {
            !denial.probe && !self.is_in_hidden_workspace(path, denial.rule.reason)
        };
        let real: Vec<_> = tally.denials.iter().filter(is_real).collect();
        // A folder that was only passed through says less than what was wanted inside it.
        let is_passed = |at: usize| {
            let (path, denial) = real[at];
            denial.intent == Intent::Lookup
                && real.get(at + 1).is_some_and(|(next, _)| next.starts_with(path))
        };
        let mut telling: Vec<_> =
            (0..real.len()).filter(|at| !is_passed(*at)).map(|at| real[at]).collect();
        telling.sort_by_key(|(_, denial)| (!denial.intent.changes(), denial.rule.reason));

        // Refusals with one cause and one fix share a line.
        let mut rows: Vec<(Row, usize)> = Vec::new();
        for (path, denial) in telling {
            let row = self.refusal(label, path, denial);
            match rows.iter_mut().find(|(known, _)| known.advice == row.advice) {
                Some((_, more)) => *more += 1,
                None => rows.push((row, 0)),
            }
        }
        let unlisted: usize = rows.iter().skip(ROWS).map(|(_, more)| more + 1).sum();
        let mut rows: Vec<_> = rows
            .into_iter()
            .take(ROWS)
            .map(|(row, more)| match more {
                0 => row,
                more => Row { path: format!("{} and {more} more", row.path), ..row },
            })
            .collect();
        if unlisted > 0 {
            let path = format!(
                "{}{}",
                if tally.is_full() { "over " } else { "" },
                counted(unlisted, "more path")
            );
            rows.push(Row {
                label,
                op: String::new(),
                path,
                advice: "see: fusejail log --denied".into(),
            });
        }
        rows.extend(self.hidden(tally, Reason::Marker));
        rows.extend(self.hidden(tally, Reason::Private).filter(|_| !is_audit));
        rows
    }

    fn refusal(&self, label: &'static str, path: &Path, denial: &Denial) -> Row {
        let remedy = self.jail.session.policy().remedy(path, denial.intent.access(), denial.rule);
        let mut advice = denial.rule.reason.describe().to_owned();
        let is_protected = remedy.unprotect.is_some() || denial.rule.reason == Reason::Worktree;
        if denial.intent == Intent::Delete && is_protected {
            // The protection has just done its work; a flag would only finish the deletion.
            advice += "; if it should go, remove or move it yourself";
        } else if let Some(narrower) = self.dotenv_advice(path, denial) {
            advice = narrower;
        } else if self.is_beside_new(path) {
            // A grant of the whole folder would undo `--new`, which has a line of its own.
        } else if let Some(fix) = self.fix("allow", &remedy) {
            advice += &format!("; {fix}");
        }
        // The command got no further than this name, so what it meant to do is not known.
        if let (Intent::Lookup, Some((path, _)), None) =
            (denial.intent, &remedy.grant, &remedy.unprotect)
        {
            advice += &format!(" or --write {}", self.argument(path));
        }
        let op = if denial.intent == Intent::Lookup {
            "read".into()
        } else {
            op_of(denial.intent).to_string()
        };
        Row { label, op, path: self.show(path), advice }
    }

    /// One line for the things that exist but were hidden for `reason`.
    fn hidden(&self, tally: &Tally, reason: Reason) -> Option<Row> {
        let jail = self.jail;
        let is_telling = |path: &Path| match reason {
            // Git would take the rest of the repository for deleted.
            Reason::Marker
                if path.ends_with(".git") || self.is_in_hidden_workspace(path, reason) =>
            {
                false
            }
            Reason::Marker => path.parent().is_some_and(|folder| jail.project.starts_with(folder)),
            _ if self.is_routine(path) => false,
            // A tool that finds no settings goes on without them, and says nothing.
            _ if !self.failed && path.parent() != Some(jail.dirs.user_config()) => false,
            // The command made its own, so the user's was not what it lacked.
            _ => jail.private_file(path).symlink_metadata().is_err(),
        };
        let hidden = tally.denials.iter().filter(|(path, denial)| {
            denial.probe && denial.rule.reason == reason && is_telling(path)
        });
        let mut paths: Vec<_> = hidden.map(|(path, _)| path).collect();
        // The advice is for the first, and a tool stops at the marker nearest to the project.
        paths.sort_by_key(|path| std::cmp::Reverse(path.iter().count()));
        let advice =
            format!("{}; show with --read {}", reason.describe(), self.argument(paths.first()?));
        let path = self.list(paths.iter().map(|path| self.show(path)).collect())?;
        Some(Row { label: "hidden", op: "read".into(), path, advice })
    }
}
