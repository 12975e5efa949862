//! The summary's lines about what tools will execute, and about what git was kept from doing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use fusejail_policy::repository::{self, Change, MAX_FOLDERS, MAX_INCLUDES, What};
use fusejail_policy::session::Ending;
use fusejail_policy::text::printable;

use super::{LISTED, Row, Summary};
use crate::review::fold;

/// The most flags in one hint.
const FLAGS: usize = 6;

impl Summary<'_> {
    pub(super) fn executed(&self, ending: &Ending) -> Vec<Row> {
        let names = fold::covering(&ending.executed, &self.jail.project, |path| self.show(path));
        let row = |names: &[String]| Row {
            label: "review",
            op: "write".into(),
            path: names.join(", "),
            advice: "tools will execute this outside the jail".into(),
        };
        names.chunks(LISTED).map(row).collect()
    }

    /// What the command meant to do to a repository, and may not have said that it failed at.
    pub(super) fn left_undone(&self, ending: &Ending) -> Vec<String> {
        let mut warnings = Vec::new();
        for (hazard, outcome) in ending.disarmed.iter().take(LISTED) {
            let (folder, file) = (self.show(&hazard.git_dir), self.show(&hazard.file));
            let cause = format!("{file} would run a program as soon as git looked at {folder}");
            warnings.push(match outcome {
                Ok(aside) => format!("{cause}; its HEAD was set aside as {}", self.show(aside)),
                Err(error) => {
                    format!("{cause}; remove it, as HEAD could not be set aside: {error}")
                }
            });
        }
        if !self.jail.session.policy().setup().audit_only {
            warnings.extend(self.refused_changes());
            warnings.extend(self.unsigned_commit());
        }
        warnings
    }

    fn refused_changes(&self) -> Vec<String> {
        let (policy, trail) = (self.jail.session.policy(), self.jail.session.trail());
        let refused = trail.refused.iter().filter(|change| !policy.setup().approves(change));
        let (of_hooks, others) = refused.partition(|change| match &change.what {
            What::Set { key, .. } => key.eq_ignore_ascii_case("core.hooksPath"),
            what => *what == What::Hook,
        });
        let warning = |result: &str, changes: Vec<&Change>| {
            let each = changes.iter().map(|change| match &change.what {
                What::Hook => printable(change.file.file_name().unwrap_or_default()),
                what => console::truncate_str(&what.to_string(), 80, "...").into_owned(),
            });
            let what = self.list(each.collect())?;
            let paths = changes.iter().flat_map(|it| to_unprotect(it, trail.wants_more_hooks));
            let paths = paths.collect::<BTreeSet<_>>().into_iter().take(FLAGS);
            let flags =
                Vec::from_iter(paths.map(|it| format!("--unprotect {}", self.argument(&it))));
            Some(format!("{result} ({what}); allow with {}", flags.join(" ")))
        };
        [
            warning("git hooks are not installed", of_hooks),
            warning("git's config is not changed", others),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn unsigned_commit(&self) -> Option<String> {
        let (jail, git_dir) = (self.jail, self.jail.session.trail().unfinished_commit.clone()?);
        let signing = repository::signing(&git_dir, &jail.dirs);
        let keys = if signing.uses_ssh { ".ssh" } else { ".gnupg" };
        let holds_keys = |path: &PathBuf| path.iter().any(|name| name == keys);
        let sought_a_key = jail.session.tally().denials.keys().any(holds_keys);
        if !signing.is_on && !sought_a_key {
            return None;
        }
        let mut advice =
            "a commit was not made, and the key that signs it is out of reach; commit \
            unsigned with `git -c commit.gpgsign=false commit`, and sign it outside with \
            `git commit --amend --no-edit -S`"
                .to_owned();
        let socket = std::env::var_os("SSH_AUTH_SOCK").filter(|_| signing.uses_ssh);
        let can_lend = cfg!(target_os = "linux") && !jail.session.policy().setup().git.has_agent;
        if let Some(socket) = socket.filter(|_| can_lend) {
            let socket = jail.dirs.argument(Path::new(&socket));
            advice +=
                &format!("; or, to lend it every key of your agent, allow with --socket {socket}");
        }
        Some(advice)
    }

    /// Says where the search for repositories stopped at a limit.
    pub(super) fn unsurveyed(&self) -> Vec<String> {
        let policy = self.jail.session.policy();
        // The survey of a run that changed nothing may still be under way.
        let Some(survey) = policy.setup().git.survey.try_lock() else { return Vec::new() };
        let note = |path: &PathBuf| match path.is_dir() {
            true => format!(
                "{} has over {MAX_FOLDERS} folders; in the deepest, only repositories called .git were protected",
                self.show(path)
            ),
            false => format!(
                "{} includes over {MAX_INCLUDES} files; the later ones were not protected",
                self.show(path)
            ),
        };
        survey.cut_short.iter().take(LISTED).map(note).collect()
    }
}

/// What must be lifted for the command to get past `change`, and past what is sure to follow it.
fn to_unprotect(Change { file, what }: &Change, wants_more_hooks: bool) -> Vec<PathBuf> {
    match what {
        What::Hook if wants_more_hooks => Vec::from_iter(file.parent().map(Path::to_owned)),
        What::Set { key, .. } if key.starts_with("filter.lfs.") => {
            vec![file.clone(), file.with_file_name("hooks")]
        }
        _ => vec![file.clone()],
    }
}
