//! The flags that say what a run may touch, and the setup that they come to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Policy, Secrets, Setup};
use fusejail_policy::permissions::{Admission, Permissions, PolicyFile, Saved};
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Package};

use crate::defaults::{profiles, toolchain};
use crate::identity::{Identity, identify};

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub struct PolicyFlags {
    /// The folder to work in, which need not exist yet [default: the current one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Also allow reading this folder or file
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Also allow reading and changing this folder or file
    #[arg(long, value_name = "PATH")]
    pub write: Vec<PathBuf>,
    /// Refuse this folder or file, whatever else allows it
    #[arg(long, value_name = "PATH")]
    deny: Vec<PathBuf>,
    /// Lift the protection of one secret file, or of one that runs later
    #[arg(long, value_name = "FILE")]
    unprotect: Vec<PathBuf>,
    /// Take grants and denies from this file
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Whose saved grants apply [default: worked out from the command]
    #[arg(long = "as", value_name = "NAME[@VERSION]")]
    package: Option<Package>,
    /// Protect nothing; only log what would have been refused
    #[arg(long)]
    pub audit: bool,
    /// What to do when a file that was there before holds a secret
    #[arg(long, value_name = "MODE", default_value = "withhold", value_parser = secrets_modes())]
    secrets: Secrets,
    /// Set by the commands that take `--stage`.
    #[arg(skip)]
    pub stage: bool,
}

fn secrets_modes() -> impl TypedValueParser<Value = Secrets> {
    PossibleValuesParser::new(["withhold", "redact", "allow"]).map(|mode| match mode.as_str() {
        "redact" => Secrets::Redact,
        "allow" => Secrets::Allow,
        _ => Secrets::Withhold,
    })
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
    /// The terms for running `command`, which is empty where nothing is run.
    pub fn terms(&self, dirs: &Dirs, command: &[OsString]) -> Result<Terms> {
        let cwd =
            std::env::current_dir().context("the current folder is gone; change to another")?;
        let roots = |names: &[PathBuf], access| -> Result<Vec<Root>> {
            names.iter().map(|name| Ok(Root::named(&dirs.expand(name, &cwd), access)?)).collect()
        };
        let project = self.project(dirs, &cwd)?;
        let found = (!command.is_empty()).then(|| identify(command, &cwd, dirs));
        let (found, package_dir) = found.map(|Identity { package, dir }| (package, dir)).unzip();
        let package_dir = package_dir.flatten();
        let package = self.package.clone().or(found.clone());

        let permissions = Permissions::load(dirs)?;
        let policy_path = self.policy.as_ref().map(|name| dirs.expand(name, &cwd));
        let file = policy_path.as_ref().map(|path| PolicyFile::load(path, dirs)).transpose()?;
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
        setup.session.grants.extend(roots(&self.read, Access::Read)?);
        setup.session.grants.extend(roots(&self.write, Access::Write)?);
        for deny in roots(&self.deny, Access::Read)? {
            refuse_pattern(&deny.path, dirs)?;
            setup.session.denies.push(deny);
        }
        setup.unprotected =
            roots(&self.unprotect, Access::Read)?.into_iter().map(|r| r.path).collect();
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
        (setup.system, setup.audit_only, setup.secrets) = (true, self.audit, self.secrets);
        Ok(Terms { setup, cwd, package, package_dir, blocked, lapsed })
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
