//! Setting up an [`AccessControl`].

use std::path::{Path, PathBuf};
use std::{env, fmt};

use super::access_control::Backend;
use super::local::{Local, Who};
use super::remote::Remote;
use super::{AccessControl, Prompter};
use crate::audit::RunKind;
use crate::control::{self, Client};
use crate::dirs::Dirs;
use crate::engine::{Policy, Secrets, Setup};
use crate::permissions::Permissions;
use crate::root::Root;
use crate::session::{Purpose, Session};
use crate::{Access, Error, Package, Result};

/// The settings of an [`AccessControl`].
///
/// In each path a leading `~` is the home folder, and a relative one starts at the working folder.
#[derive(Default)]
#[must_use]
pub struct Builder {
    project: Option<PathBuf>,
    package: Option<Package>,
    prompter: Option<Box<dyn Prompter>>,
    grants: Vec<(PathBuf, Access)>,
    denies: Vec<PathBuf>,
    unprotected: Vec<PathBuf>,
    toolchains: Vec<PathBuf>,
    secrets: Secrets,
    audit_only: bool,
    home: Option<PathBuf>,
    command: Option<RunKind>,
}

impl Builder {
    /// The folder that the generator may read and change. It need not exist yet.
    pub fn project(mut self, folder: impl Into<PathBuf>) -> Self {
        self.project = Some(folder.into());
        self
    }

    /// The generator that runs. Its saved rules count, and answers are saved for it.
    pub fn package(mut self, package: Package) -> Self {
        self.package = Some(package);
        self
    }

    /// The means of asking the user. Without one, whatever needs an answer is denied.
    pub fn prompter(mut self, prompter: impl Prompter) -> Self {
        self.prompter = Some(Box::new(prompter));
        self
    }

    /// Allows reading an existing folder or file in this execution.
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.push((path.into(), Access::Read));
        self
    }

    /// Allows reading and changing an existing folder or file in this execution.
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.grants.push((path.into(), Access::Write));
        self
    }

    /// Denies a folder or file in this execution, whatever is granted.
    pub fn deny(mut self, path: impl Into<PathBuf>) -> Self {
        self.denies.push(path.into());
        self
    }

    /// Lifts the protection of one secret file, or of one that runs later. It grants nothing.
    pub fn unprotect(mut self, file: impl Into<PathBuf>) -> Self {
        self.unprotected.push(file.into());
        self
    }

    /// Adds a read-only folder of programs and templates, in which nothing counts as a secret.
    pub fn toolchain(mut self, folder: impl Into<PathBuf>) -> Self {
        self.toolchains.push(folder.into());
        self
    }

    /// What happens when a file that was there before holds a secret.
    pub fn secrets(mut self, secrets: Secrets) -> Self {
        self.secrets = secrets;
        self
    }

    /// Logs what would be denied, and allows it. fusejail's own files stay closed.
    pub fn audit_only(mut self, audit_only: bool) -> Self {
        self.audit_only = audit_only;
        self
    }

    /// Takes `folder` as the home folder, with the permissions file and the logs in their usual
    /// places below it, whatever the environment says. This is for tests.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// For fusejail's own file commands, which do not even reach the system folders.
    #[doc(hidden)]
    pub fn command(mut self, kind: RunKind) -> Self {
        self.command = Some(kind);
        self
    }

    /// Reads the permissions file, and starts a run in the audit log.
    ///
    /// Inside `fusejail run` it connects to that run's supervisor instead, unless a
    /// [home](Self::home) is set. The run's roots, questions and log then take the place of those
    /// set here.
    ///
    /// # Errors
    ///
    /// If a root is missing or protected, a deny is a pattern, the permissions file does not parse, or the log cannot
    /// be written. Inside a run: if a [deny](Self::deny) is set, since it would not be enforced.
    pub fn build(self) -> Result<AccessControl> {
        let dirs = self.home.as_deref().map_or_else(Dirs::from_env, Dirs::under)?;
        let is_own = self.home.is_some() || self.command.is_some();
        if let Some(socket) = env::var_os(control::VARIABLE).filter(|it| !it.is_empty() && !is_own)
        {
            return self.connect(dirs, Path::new(&socket));
        }
        let policy = Policy::checked(self.setup(&dirs)?)?;
        policy.setup().toolchains.iter().try_for_each(|root| policy.check_toolchain(root))?;
        let (kind, package) = (self.command.unwrap_or(RunKind::Api), self.package.as_ref());
        let command = &env::args_os().collect::<Vec<_>>();
        let purpose = Purpose { kind, command, package, staged: false, policy_file: None };
        let local = Local::new(Session::start(policy, purpose)?, kind, self.prompter);
        Ok(AccessControl::new(Backend::Local(Box::new(local)), Who::new(self.package)))
    }

    fn connect(self, dirs: Dirs, socket: &Path) -> Result<AccessControl> {
        if let Some(path) = self.denies.first() {
            return Err(Error::invalid(format!(
                "inside `fusejail run` only the run's own rules count; pass it --deny {} instead",
                dirs.argument(&dirs.expand(path, Path::new("")))
            )));
        }
        let project = dirs.expand(&self.project.unwrap_or_default(), Path::new(""));
        let remote =
            Remote { client: Client::connect(socket)?, dirs, project, named: Default::default() };
        Ok(AccessControl::new(Backend::Remote(Box::new(remote)), Who::new(self.package)))
    }

    fn setup(&self, dirs: &Dirs) -> Result<Setup> {
        let root = |name: &Path, access| Root::named(&dirs.expand(name, Path::new("")), access);
        let roots = |names: &[PathBuf]| -> Result<Vec<Root>> {
            names.iter().map(|name| root(name, Access::Read)).collect()
        };
        let mut setup = Setup::new(dirs.clone());
        setup.saved = Permissions::load(dirs)?.rules_for(self.package.as_ref());
        setup.project = self.project.as_ref().map(|name| root(name, Access::Write)).transpose()?;
        for (name, access) in &self.grants {
            setup.session.grants.push(root(name, *access)?);
        }
        setup.session.denies = roots(&self.denies)?;
        setup.toolchains = roots(&self.toolchains)?;
        setup.unprotected = roots(&self.unprotected)?.into_iter().map(|root| root.path).collect();
        setup.system = self.command.is_none();
        setup.secrets = self.secrets;
        setup.asks = self.prompter.is_some();
        setup.audit_only = self.audit_only;
        Ok(setup)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Builder");
        fields.field("project", &self.project).field("package", &self.package);
        fields.finish_non_exhaustive()
    }
}
