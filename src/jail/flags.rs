//! The flags that say what a run may touch, and the setup that they come to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::Setup;
use fusejail_policy::options::{Program, RunOptions, Sources};
use fusejail_policy::permissions::{Permissions, PolicyFile, Saved};
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Package};

use super::option_flags::OptionFlags;
use super::place::{Ask, Choice, Place};
use crate::defaults::{Finder, caches, profiles, toolchain};
use crate::identity::{Identity, identify, locate, other_readings};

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
    /// What the command can write.
    pub writable: Vec<PathBuf>,
    pub(super) place: Place,
    /// The package's name, if that earns the run files or variables that others do not get.
    pub(super) earner: Option<String>,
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
    /// Every generator that the command may be. A block of any of them stops it.
    pub suspects: Vec<Package>,
    pub policy_file: Option<PolicyFile>,
    /// Grants for other versions of the package.
    pub lapsed: Vec<Saved>,
}

impl PolicyFlags {
    /// Reads the files that these flags name or imply. `command` is empty where nothing is run.
    /// With `ask`, the user may be offered a better place to work in.
    pub fn resolve<'a>(
        &'a self,
        command: &'a [OsString],
        ask: Option<Ask>,
    ) -> Result<Invocation<'a>> {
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
        grants.retain(|root| root.access == Access::Write);
        let (flags, paths) =
            (self.options.0.anchored(&dirs, &cwd), |root: &Root| root.path.clone());
        let mut granted: Vec<_> = grants.iter().map(paths).collect();
        // Which options a program gets depends on where the run can write, and that on the options.
        let options_in = |folders: Vec<PathBuf>, granted: &[PathBuf]| {
            let writable = &[&folders, granted].concat();
            let program = package.map(|package| Program { package, code: &code, writable });
            let policy_file = file.as_ref().map(PolicyFile::options);
            Sources { dirs: &dirs, flags: &flags, policy_file, program }.resolve()
        };
        let given = || Vec::from_iter(project.as_ref().map(paths));
        let (mut options, mut note) = options_in(given(), &granted)?;
        options.new &= !command.is_empty();
        let written: Vec<_> =
            options.write.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut place = Choice {
            dirs: &dirs,
            folder: project.as_ref().map_or(&cwd, |root| &root.path),
            flags: &flags,
            options: &options,
            granted: &[&granted[..], &written].concat(),
            may_be_new: !command.is_empty() && self.project.is_none(),
            is_named: self.project.is_some(),
        }
        .make(ask.filter(|_| !self.audit))?;
        if let Some(folders) = place.writable() {
            let was_set = options.workspace;
            (options, note) = options_in(folders, &granted)?;
            if was_set && !options.workspace {
                place = Place { hidden: place.workspace().cloned(), ..Place::default() };
            }
        }
        granted.extend(place.writable().unwrap_or_else(given));
        granted.extend(options.write.iter().filter_map(|path| path.canonicalize().ok()));
        let earns = |package: &&Package| {
            let policy_file = file.as_ref().map(PolicyFile::options);
            let common =
                Sources { dirs: &dirs, flags: &flags, policy_file, program: None }.resolve();
            let count = |it: &RunOptions| it.read.len() + it.write.len() + it.env.len();
            permissions.rules_for(Some(package)).grants.len()
                > permissions.rules_for(None).grants.len()
                || common.is_ok_and(|(common, _)| count(&options) > count(&common))
        };
        let earner =
            package.filter(|_| options.keep_home).filter(earns).map(|it| it.name().to_owned());
        Ok(Invocation {
            flags: self,
            command,
            dirs,
            cwd,
            options,
            notes: Vec::from_iter(note),
            writable: granted,
            place,
            earner,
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
        Ok(Some(Root::named(&dirs.expand(name, cwd), Access::Write)?))
    }
}

impl Invocation<'_> {
    /// The options that were given as flags.
    #[cfg(target_os = "linux")]
    pub(super) fn typed(&self) -> &fusejail_policy::options::Layer {
        &self.flags.options.0
    }

    /// A warning for each `--read` of what is writable, which was likely meant to protect it.
    pub(super) fn idle_reads(&self) -> Vec<String> {
        let RunOptions { read, deny, deny_write, .. } = &self.options;
        let real = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().filter_map(|it| it.canonicalize().ok()))
        };
        let (denied, is_in) =
            ([real(deny), real(deny_write)].concat(), |path: &Path, roots: &[PathBuf]| {
                roots.iter().any(|root| path.starts_with(root) && path != root)
            });
        let is_idle = |path: &PathBuf| {
            is_in(path, &self.writable) && !denied.iter().any(|it| path.starts_with(it))
        };
        let warning = |path: PathBuf| {
            let path = self.dirs.argument(&path);
            format!(
                "--read {path} changes nothing, as that is writable; make it read-only with --deny-write {path}"
            )
        };
        real(read).into_iter().filter(is_idle).map(warning).collect()
    }

    /// A warning for each `--protect` that names a folder here, of which it protects nothing.
    pub(super) fn idle_names(&self) -> Vec<String> {
        let names = self.options.protect.iter().cloned().map(String::from);
        let warning = |name: String| {
            let name = self.dirs.argument(name.as_ref());
            format!("--protect {name} is for files; refuse that folder with --deny {name}")
        };
        names.filter(|name| Path::new(name).is_dir()).map(warning).collect()
    }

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
        let mut suspects: Vec<_> = flags.package.iter().chain(&found).cloned().collect();
        suspects.extend(other_readings(command, &cwd, dirs));
        let mut lapsed = Vec::new();
        if let Some(package) = &package {
            lapsed.extend(permissions.lapsed_for(package));
            lapsed.extend(file.iter().flat_map(|file| file.lapsed_for(package)));
        }

        let mut setup = Setup::new(dirs.clone());
        setup.saved = permissions.rules_for(package.as_ref());
        setup.session =
            file.as_ref().map(|file| file.rules_for(package.as_ref())).unwrap_or_default();
        let missing = setup.session.grants.iter().find(|grant| !grant.path.exists());
        if let Some((file, grant)) = policy_path.as_ref().zip(missing) {
            let (file, path) = (dirs.show(file), dirs.show(&grant.path));
            bail!(
                "{file} grants {path}, which does not exist; create it first, or grant the folder that will hold it"
            );
        }
        setup.session.grants.extend(roots(&options.read, Access::Read)?);
        setup.session.grants.extend(roots(&options.write, Access::Write)?);
        setup.session.denies.extend(roots(&options.deny, Access::Read)?);
        setup.session.denies.extend(roots(&options.deny_write, Access::Write)?);
        setup.unprotected =
            roots(&flags.unprotect, Access::Read)?.into_iter().map(|r| r.path).collect();
        setup.own.extend(policy_path);
        setup.own.extend(crate::launch::sandbox::places());
        setup.project = project;
        self.place.apply(&mut setup);
        // Nothing in this folder is trusted to lead to a toolchain or to settings.
        let untrusted = &setup.project.as_ref().map_or(dirs.state(), |it| &it.path).to_owned();
        let finder = Finder::new(untrusted, dirs, &|name| std::env::var_os(name));
        let found = toolchain::discover(command, package_dir.as_deref(), &cwd, finder.clone());
        (setup.toolchains, setup.checkouts) = (found.roots, found.checkouts);
        setup.settings = profiles::discover(finder.clone());
        setup.package_trees = profiles::package_caches(finder.clone());
        if options.read_caches {
            setup.caches = caches::discover(finder.clone());
        }
        setup.private = Some(profiles::private_folders(finder));
        setup.passages.push(cwd.clone());
        (setup.system, setup.audit_only) = (true, flags.audit);
        options.apply_to_secrets(&mut setup);
        Ok(Terms { setup, cwd, package, package_dir, suspects, policy_file: file, lapsed })
    }
}
