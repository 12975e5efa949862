//! The summary's lines about installs that depend on the private home.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use fusejail_policy::session::Tally;
use fusejail_policy::text::printable;

use super::Summary;
use crate::jail::temporary_folders;

/// Tools that install a project's packages outside it: the folder, as it is by default and as it is
/// under a variable, and a file of the projects that depend on that.
const INSTALLS: [(&str, (&str, &str), &str); 6] = [
    (".yarn/berry/cache", ("XDG_DATA_HOME", "yarn/berry/cache"), ".pnp.cjs"),
    (".cache/pypoetry/virtualenvs", ("XDG_CACHE_HOME", "pypoetry/virtualenvs"), "poetry.lock"),
    ("Library/Caches/pypoetry/virtualenvs", ("POETRY_CACHE_DIR", "virtualenvs"), "poetry.lock"),
    (".local/share/virtualenvs", ("XDG_DATA_HOME", "virtualenvs"), "Pipfile.lock"),
    (".local/share/hatch/env/virtual", ("XDG_DATA_HOME", "hatch/env/virtual"), "pyproject.toml"),
    (".local/share/pdm/venvs", ("XDG_DATA_HOME", "pdm/venvs"), "pdm.lock"),
];

impl Summary<'_> {
    /// Says so if the project now needs what is in the private home.
    pub(super) fn install_in_home(&self, tally: &Tally) -> Option<String> {
        let (subject, place) = match self.installed() {
            Some(place) => ("the project's packages are in".into(), place),
            None => {
                let (link, place) = self.linked(tally)?;
                (format!("{} points into", self.show(link)), place)
            }
        };
        let outcome = match self.is_kept(&place) {
            true if self.jail.is_staged => {
                "of the kept home once something is applied; that works only in the jail, with --keep-home".into()
            }
            true => "of the kept home; that works only in the jail, with --keep-home".into(),
            false if self.jail.session.policy().lasts(&place, &temporary_folders()) => {
                "which was discarded; keep with --keep-home".into()
            }
            false => format!("which was discarded; {}", self.keep(&place)),
        };
        Some(format!("{subject} {}, {outcome}", self.jail.dirs.show(&place)))
    }

    /// After a failure: that the run did not have the packages in the project's ordinary home.
    pub(super) fn other_home(&self) -> Option<String> {
        let (jail, home) = (self.jail, self.jail.home.as_ref().filter(|_| self.failed)?);
        let held = printable(home.holds.first()?);
        INSTALLS.iter().take(2).find(|(.., file)| jail.project.join(file).exists())?;
        Some(format!(
            "a run with {held} has a home of its own; if packages are missing, install them with the same options"
        ))
    }

    /// Says so if a run under `--new` has left no one project for its home to go with.
    pub(super) fn unkept_home(&self) -> Option<String> {
        let policy = self.jail.session.policy();
        let is_homeless = policy.setup().new_folders.as_ref()?.made.len() > 1
            && self.jail.new_project().is_none();
        (is_homeless && self.jail.home.is_some())
            .then(|| "the home was not kept, as the run did not leave one project for it".into())
    }

    fn is_kept(&self, path: &Path) -> bool {
        let is_new = self.jail.session.policy().setup().new_folders.is_some();
        self.jail.home.as_ref().is_some_and(|home| home.real(path).is_some())
            && (!is_new || self.jail.new_project().is_some())
    }

    /// The folder in private space into which this run installed the project's packages.
    fn installed(&self) -> Option<PathBuf> {
        let jail = self.jail;
        let started = jail.scratch.created;
        let is_recent = |path: &Path| {
            let changed = path.symlink_metadata().and_then(|stat| stat.modified());
            changed.is_ok_and(|changed: SystemTime| changed >= started)
        };
        let project = jail.new_project().unwrap_or_else(|| jail.project.clone());
        let left = jail.files();
        INSTALLS.iter().find_map(|(usual, (variable, below), file)| {
            let moved = env::var_os(variable).map(|folder| Path::new(&folder).join(below));
            let files = [&project, &jail.cwd].map(|folder| folder.join(file));
            moved.into_iter().chain([jail.dirs.home().join(usual)]).find(|place| {
                let real = jail.private_file(place);
                fs::read_dir(&real).is_ok_and(|mut entries| entries.next().is_some())
                    && files.iter().any(|file| {
                        left.stat(file).is_some() && (is_recent(file) || is_recent(&real))
                    })
            })
        })
    }

    /// A link that the run left in the project, and the topmost private thing that it needs.
    fn linked<'t>(&self, tally: &'t Tally) -> Option<(&'t Path, PathBuf)> {
        let is_private = |target: &Path| {
            self.jail.private_file(target).symlink_metadata().is_ok() && !target.exists()
        };
        let (target, link) = tally.link_targets.iter().find(|(target, _)| is_private(target))?;
        let missing = target.ancestors().take_while(|path| !path.exists()).last()?;
        Some((link, missing.to_owned()))
    }
}
