//! The rules of a staged run, kept so that `apply` can judge its changes again.

use std::io;
use std::path::{Path, PathBuf};

use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Name, NewFolders, Policy, Secrets, Setup};
use fusejail_policy::repository::{Change, Knowledge, What};
use fusejail_policy::root::{Root, Rules};
use fusejail_policy::{Access, Package};
use serde::{Deserialize, Serialize};

use super::change::Stored;
use super::folder::{read_json, write_json};

const RULES: &str = "rules.json";

/// All of a run's [`Setup`] that bears on a change, less the saved rules: today's count instead.
#[derive(Debug, Serialize, Deserialize)]
pub struct RunRules {
    project: Option<Stored>,
    /// If set, `project` is only the folder in which the run made these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    new_folders: Option<Vec<Stored>>,
    package: Option<String>,
    grants: Vec<(Stored, Access)>,
    denies: Vec<(Stored, Access)>,
    toolchains: Vec<Stored>,
    own: Vec<Stored>,
    unprotected: Vec<Stored>,
    secrets: Secrets,
    audit_only: bool,
    #[serde(default)]
    selective: bool,
    #[serde(default)]
    secret_names: Vec<Name>,
    #[serde(default)]
    package_trees: Vec<Stored>,
    /// The changes to git's hooks and config that the user agreed to.
    #[serde(default)]
    approved: Vec<(Stored, What)>,
    /// What tools will execute of the run's making, once it has ended.
    #[serde(default)]
    executed: Vec<Stored>,
}

impl RunRules {
    pub fn of(setup: &Setup, package: Option<&Package>) -> Self {
        let path = |root: &Root| Stored::from(root.path.clone());
        let roots = |roots: &[Root]| roots.iter().map(|root| (path(root), root.access)).collect();
        Self {
            project: setup.place().map(|path| Stored::from(path.to_owned())),
            new_folders: (setup.new_folders.as_ref())
                .map(|new| new.made.iter().cloned().map(Stored::from).collect()),
            package: package.map(Package::to_string),
            grants: roots(&setup.session.grants),
            denies: roots(&setup.session.denies),
            toolchains: setup.toolchains.iter().map(path).collect(),
            own: setup.own.iter().cloned().map(Stored::from).collect(),
            unprotected: setup.unprotected.iter().cloned().map(Stored::from).collect(),
            secrets: setup.secrets,
            audit_only: setup.audit_only,
            selective: setup.selective,
            secret_names: setup.secret_names.clone(),
            package_trees: setup.package_trees.iter().cloned().map(Stored::from).collect(),
            approved: (setup.git.approved.iter())
                .map(|it| (Stored::from(it.file.clone()), it.what.clone()))
                .collect(),
            executed: Vec::new(),
        }
    }

    pub fn executing<'p>(self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Self {
        Self { executed: paths.into_iter().cloned().map(Stored::from).collect(), ..self }
    }

    pub fn executed(&self) -> impl Iterator<Item = &Path> {
        self.executed.iter().map(|path| &**path)
    }

    /// Writes them into the stage in one step, over any earlier ones.
    pub fn save(&self, stage: &Path) -> io::Result<()> {
        write_json(&stage.join(RULES), self).map(drop)
    }

    pub(super) fn load(stage: &Path) -> io::Result<Self> {
        read_json(&stage.join(RULES))
    }

    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    pub fn package(&self) -> Option<Package> {
        self.package.as_ref().and_then(|package| package.parse().ok())
    }

    pub fn policy(&self, dirs: &Dirs, saved: Rules) -> Policy {
        let root =
            |path: &Stored, access| Root { path: path.to_path_buf(), links: Vec::new(), access };
        let roots = |all: &[(Stored, Access)]| all.iter().map(|(at, how)| root(at, *how)).collect();
        let paths =
            |all: &[Stored]| all.iter().map(|at| at.to_path_buf()).collect::<Vec<PathBuf>>();
        let new_folders = (self.project.as_ref().zip(self.new_folders.as_ref()))
            .map(|(parent, made)| NewFolders { parent: parent.to_path_buf(), made: paths(made) });
        let project = self.project.as_ref().filter(|_| new_folders.is_none());
        let approved = self
            .approved
            .iter()
            .map(|(file, what)| Change { file: file.to_path_buf(), what: what.clone() });
        Policy::new(Setup {
            project: project.map(|path| root(path, Access::Write)),
            new_folders,
            session: Rules { grants: roots(&self.grants), denies: roots(&self.denies) },
            saved,
            toolchains: self.toolchains.iter().map(|path| root(path, Access::Read)).collect(),
            own: paths(&self.own),
            unprotected: paths(&self.unprotected),
            secrets: self.secrets,
            audit_only: self.audit_only,
            selective: self.selective,
            secret_names: self.secret_names.clone(),
            package_trees: paths(&self.package_trees),
            git: Knowledge { approved: approved.collect(), ..Knowledge::default() },
            ..Setup::new(dirs.clone())
        })
    }
}
