//! The summary's lines about what tools will execute, and about what git was kept from doing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fusejail_policy::engine::Remedy;
use fusejail_policy::repository::{self, MAX_FOLDERS, MAX_INCLUDES, What};
use fusejail_policy::session::Ending;
use fusejail_policy::text::{counted, printable};

use super::{LISTED, Row, Summary};

/// More files than this in one folder, or with one name, are named together.
const FOLDED: usize = 6;

impl Summary<'_> {
    /// Every file is covered by a name or a pattern, so that none can hide behind others.
    pub(super) fn executed(&self, ending: &Ending) -> Vec<Row> {
        let mut by_folder: BTreeMap<_, Vec<&PathBuf>> = BTreeMap::new();
        for path in &ending.executed {
            by_folder.entry(path.parent()).or_default().push(path);
        }
        let (mut names, mut by_name) = (Vec::new(), BTreeMap::<_, Vec<&PathBuf>>::new());
        for (folder, paths) in by_folder {
            match folder.filter(|folder| paths.len() > FOLDED && *folder != self.jail.project) {
                Some(folder) => names.push(format!(
                    "{}/* ({})",
                    self.show(folder),
                    counted(paths.len(), "file")
                )),
                None => {
                    paths.iter().for_each(|it| by_name.entry(it.file_name()).or_default().push(it))
                }
            }
        }
        for (name, mut paths) in by_name {
            paths.sort_by_key(|path| path.iter().count());
            let more = paths.split_off(if paths.len() > FOLDED { LISTED } else { paths.len() });
            names.extend(paths.iter().map(|path| self.show(path)));
            if !more.is_empty() {
                names.push(format!(
                    "**/{} ({} more)",
                    printable(name.unwrap_or_default()),
                    more.len()
                ));
            }
        }
        names.sort();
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

    fn refused_changes(&self) -> Option<String> {
        let (policy, mut refused) =
            (self.jail.session.policy(), self.jail.session.trail().refused.clone());
        refused.retain(|change| !policy.setup().approves(change));
        let picks_hooks = |what: &What| match what {
            What::Set { key, .. } => key.eq_ignore_ascii_case("core.hooksPath"),
            what => *what == What::Hook,
        };
        let result = match refused.iter().any(|change| picks_hooks(&change.what)) {
            true => "git hooks are not installed",
            false => "git's config is not changed",
        };
        let each = refused.iter().map(|change| match &change.what {
            What::Hook => printable(change.file.file_name().unwrap_or_default()),
            what => console::truncate_str(&what.to_string(), 80, "...").into_owned(),
        });
        let what = self.list(each.collect())?;
        let mut files: Vec<&Path> = refused.iter().map(|change| change.file.as_path()).collect();
        files.dedup();
        let flags = files.iter().take(FOLDED).filter_map(|file| {
            let remedy = Remedy { unprotect: Some(file.to_path_buf()), ..Remedy::default() };
            Some(self.fix("allow", &remedy)?.trim_start_matches("allow with ").to_owned())
        });
        Some(format!("{result} ({what}); allow with {}", flags.collect::<Vec<_>>().join(" ")))
    }

    fn unsigned_commit(&self) -> Option<String> {
        let (jail, git_dir) = (self.jail, self.jail.session.trail().unfinished_commit.clone()?);
        let is_gnupg = |path: &PathBuf| path.iter().any(|name| name == ".gnupg");
        let sought_a_key = jail.session.tally().denials.keys().any(is_gnupg);
        let signing = repository::signing(&git_dir, &jail.dirs);
        if !signing.is_on && !sought_a_key {
            return None;
        }
        let mut advice = "a commit was not made, as the key that signs it is out of reach; commit \
            unsigned with `git -c commit.gpgsign=false commit`, and sign it outside with \
            `git commit --amend --no-edit -S`"
            .to_owned();
        let socket = std::env::var_os("SSH_AUTH_SOCK").filter(|_| signing.uses_ssh);
        if let Some(socket) = socket {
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
