//! The flags that say what a run may touch, and the setup that they come to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Policy, Setup};
use fusejail_policy::options::{Program, RunOptions, Sources};
use fusejail_policy::permissions::{Admission, Permissions, PolicyFile, Saved};
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Package};

use super::option_flags::OptionFlags;
use crate::defaults::{profiles, toolchain};
use crate::identity::{Identity, identify, locate};

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyFlags {
    /// The folder to work in, which need not exist yet [default: the current one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Lift the protection of one secret file, or of one that runs later
    #[arg(long, value_name = "FILE")]
    unprotect: Vec<PathBuf>,
    /// Take grants, denies and options from this file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Whose saved grants apply [default: worked out from the command]
    #[arg(long = "as", value_name = "NAME[@VERSION]")]
    package: Option<Package>,
    /// Protect nothing; only log what would have been refused
    #[arg(long)]
    pub audit: bool,
    #[command(flatten)]
    pub options: OptionFlags,
}

/// A command line, with the options that it comes to.
pub struct Invocation<'a> {
    flags: &'a PolicyFlags,
    pub command: &'a [OsString],
    pub dirs: Dirs,
    pub cwd: PathBuf,
    pub options: RunOptions,
    /// What the summary should say about the options.
    pub notes: Vec<String>,
    permissions: Permissions,
    policy_file: Option<(PathBuf, PolicyFile)>,
    project: Option<Root>,
    identity: Option<Identity>,
}

/// All that is known before anything runs.
pub struct Terms {
    pub setup: Setup,
    pub cwd: PathBuf,
    /// Whose saved rules apply.
    pub package: Option<Package>,
    /// The installed folder of the package that the command runs.
    pub package_dir: Option<PathBuf>,
    /// The generator, if it is blocked.
    pub blocked: Option<Package>,
    /// Grants for other versions of the package.
    pub lapsed: Vec<Saved>,
}

impl PolicyFlags {
    /// Reads the files that these flags name or imply. `command` is empty where nothing is run.
    pub fn resolve<'a>(&'a self, command: &'a [OsString]) -> Result<Invocation<'a>> {
        let dirs = Dirs::from_env()?;
        let cwd =
            std::env::current_dir().context("the current folder is gone; change to another")?;
        let permissions = Permissions::load(&dirs)?;
        let policy_path = self.policy.as_ref().map(|name| dirs.expand(name, &cwd));
        let file = policy_path.as_ref().map(|path| PolicyFile::load(path, &dirs)).transpose()?;
        let project = self.project(&dirs, &cwd)?;
        let identity = (!command.is_empty()).then(|| identify(command, &cwd, &dirs));

        let package = self.package.as_ref().or(identity.as_ref().map(|it| &it.package));
        let mut code = Vec::from_iter(command.first().and_then(|it| locate(it, &cwd, &dirs)));
        code.extend(identity.iter().filter_map(|identity| identity.dir.clone()));
        let mut grants = permissions.rules_for(package).grants;
        grants.extend(file.iter().flat_map(|file| file.rules_for(package).grants));
        let roots = project.iter().chain(&grants).filter(|root| root.access == Access::Write);
        let writable: Vec<_> = roots.map(|root| root.path.clone()).collect();
        let sources = Sources {
            dirs: &dirs,
            flags: &self.options.0.anchored(&dirs, &cwd),
            policy_file: file.as_ref().map(PolicyFile::options),
            program: package.map(|package| Program { package, code: &code, writable: &writable }),
        };
        let (options, note) = sources.resolve()?;
        Ok(Invocation {
            flags: self,
            command,
            dirs,
            cwd,
            options,
            notes: Vec::from_iter(note),
            permissions,
            policy_file: policy_path.zip(file),
            project,
            identity,
        })
    }

    /// `None` if no project is named, and the current folder is too much to take for one.
    fn project(&self, dirs: &Dirs, cwd: &Path) -> Result<Option<Root>> {
        let Some(name) = &self.project else {
            let here = Root { path: cwd.to_owned(), links: Vec::new(), access: Access::Write };
            return Ok(Some(here).filter(|_| !dirs.home().starts_with(cwd)));
        };
        let project = Root::named(&dirs.expand(name, cwd), Access::Write)?;
        if let Some(file) =
            project.path.ancestors().find(|path| path.exists()).filter(|p| !p.is_dir())
        {
            bail!(
                "the project must be a folder, and {} is not; grant a file with --write",
                dirs.show(file)
            );
        }
        Ok(Some(project))
    }
}

impl Invocation<'_> {
    pub fn terms(&self) -> Result<Terms> {
        let Self { flags, command, dirs, options, permissions, .. } = self;
        let (cwd, project) = (self.cwd.clone(), self.project.clone());
        let roots = |names: &[PathBuf], access| -> Result<Vec<Root>> {
            names.iter().map(|name| Ok(Root::named(&dirs.expand(name, &cwd), access)?)).collect()
        };
        let (found, package_dir) = self.identity.clone().map(|it| (it.package, it.dir)).unzip();
        let package_dir = package_dir.flatten();
        let package = flags.package.clone().or(found.clone());

        let (policy_path, file) = self.policy_file.clone().unzip();
        let is_blocked = |package: &&Package| {
            let in_file = file.as_ref().and_then(|file| file.admission(package));
            [permissions.admission(package), in_file].contains(&Some(Admission::Blocked))
        };
        let blocked = package.iter().chain(&found).find(is_blocked).cloned();
        let mut lapsed = Vec::new();
        if let Some(package) = &package {
            lapsed.extend(permissions.lapsed_for(package));
            lapsed.extend(file.iter().flat_map(|file| file.lapsed_for(package)));
        }

        let mut setup = Setup::new(dirs.clone());
        setup.saved = permissions.rules_for(package.as_ref());
        setup.session = file.map(|file| file.rules_for(package.as_ref())).unwrap_or_default();
        let missing = setup.session.grants.iter().find(|grant| !grant.path.exists());
        if let Some((file, grant)) = policy_path.as_ref().zip(missing) {
            let (file, path) = (dirs.show(file), dirs.show(&grant.path));
            bail!(
                "{file} grants {path}, which does not exist; create it first, or grant the folder that will hold it"
            );
        }
        setup.session.grants.extend(roots(&options.read, Access::Read)?);
        setup.session.grants.extend(roots(&options.write, Access::Write)?);
        for deny in roots(&options.deny, Access::Read)? {
            refuse_pattern(&deny.path, dirs)?;
            setup.session.denies.push(deny);
        }
        setup.unprotected =
            roots(&flags.unprotect, Access::Read)?.into_iter().map(|r| r.path).collect();
        setup.own.extend(policy_path);
        setup.own.extend(crate::launch::sandbox::places());
        // Nothing in this folder is trusted to lead to a toolchain or to settings.
        let untrusted = project.as_ref().map_or(dirs.state(), |project| &project.path);
        setup.toolchains =
            toolchain::discover(command, package_dir.as_deref(), &cwd, untrusted, dirs);
        setup.settings = profiles::discover(untrusted, dirs);
        setup.private = Some(profiles::private_folders(dirs));
        setup.passages.push(cwd.clone());
        setup.project = project;
        (setup.system, setup.audit_only, setup.secrets) = (true, flags.audit, options.secrets);
        Ok(Terms { setup, cwd, package, package_dir, blocked, lapsed })
    }
}

/// A deny need not exist, so one that was meant as a pattern would quietly protect nothing.
pub fn refuse_pattern(denied: &Path, dirs: &Dirs) -> Result<()> {
    let mut missing =
        denied.ancestors().take_while(|path| !path.exists()).filter_map(Path::file_name);
    if missing.any(|name| name.as_encoded_bytes().contains(&b'*')) {
        let denied = dirs.show(denied);
        bail!("{denied} is a pattern; name one file, or a folder, which covers all below it");
    }
    Ok(())
}

/// Compiles a setup, refusing what the user named in it that cannot be had.
pub fn compile(setup: Setup) -> Result<Policy> {
    let policy = Policy::new(setup);
    let setup = policy.setup();
    setup.project.iter().try_for_each(|project| policy.check_root(project))?;
    setup.session.grants.iter().try_for_each(|grant| policy.check_grant(grant))?;
    for path in &setup.unprotected {
        policy.check_root(&Root { path: path.clone(), links: Vec::new(), access: Access::Read })?;
        if path.is_dir() {
            bail!(
                "--unprotect takes one file, and {} is a folder; name each file",
                setup.dirs.show(path)
            );
        }
    }
    Ok(policy)
}
