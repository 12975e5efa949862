//! What a launcher is told about a jail: the policy, as lists of real paths.

#[cfg(target_os = "linux")]
mod accounts;
mod ending;
mod git_config;
mod reach;
mod real_paths;
#[cfg(target_os = "linux")]
mod sockets;
mod translate;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use fusejail_mount::{Filesystem, MountOptions, Served};
use fusejail_policy::audit::{Op, Outcome};
use fusejail_policy::dirs::create_private;
use fusejail_policy::engine::Facts;
use fusejail_policy::repository::Repository;
use fusejail_policy::session::Actor;
use parking_lot::Mutex;

use self::reach::Reach;
use self::translate::Translator;
use super::Jail;
use crate::launch::{Confinement, Init, Mount, Starting};

/// A command that is confined and waits for the order to start.
pub struct Launched {
    pub init: Init,
    pub served: Served,
    /// Where the in-process APIs reach the supervisor.
    pub control: Option<UnixListener>,
    /// Folders that are bound read-only, and so not served by the filesystem.
    pub bound: Vec<PathBuf>,
    /// The command, with its paths as it must name them.
    pub command: Vec<OsString>,
    listening: Listening,
    started: SystemTime,
    /// Where the project's repository is kept, if that is elsewhere.
    repository: Option<PathBuf>,
}

/// The ports on which the command has listened, each with whether the local network could reach it.
type Listening = Arc<Mutex<BTreeMap<u16, bool>>>;

/// The variables that name one of `sockets`, which the command so needs.
pub fn socket_variables(sockets: &[PathBuf]) -> Vec<OsString> {
    let real: Vec<_> = sockets.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let names_one = |value: &str| {
        // D-Bus puts parameters after the path, and it and Docker a scheme before it.
        let path = ["unix://", "unix:path="].iter().find_map(|start| value.strip_prefix(start));
        let path = Path::new(path.and_then(|path| path.split(',').next()).unwrap_or(value));
        path.is_absolute() && path.canonicalize().is_ok_and(|path| real.contains(&path))
    };
    let all = std::env::vars_os().take_while(|_| !real.is_empty());
    all.filter(|(_, value)| value.to_str().is_some_and(names_one)).map(|(name, _)| name).collect()
}

impl Jail {
    /// Serves `filesystem` where the launcher wants it, and has the launcher confine the command.
    pub fn launch(&self, starting: Starting, filesystem: Filesystem) -> Result<Launched> {
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
        let (mut command, mut bound) = (self.command.clone(), Vec::new());
        let variables = &starting.surroundings.variables;
        let is_enforced = !self.session.policy().setup().audit_only;
        let mut confinement =
            Confinement { cwd: self.cwd.clone().into(), is_enforced, ..Confinement::default() };
        let (listening, started) = (Listening::default(), SystemTime::now());
        let mut repository = None;
        #[cfg(target_os = "linux")]
        {
            self.serve_sockets(&mut confinement, &listening)?;
            confinement.accounts = accounts::missing();
            confinement.trust = self.trust_overlay();
        }
        #[cfg(not(target_os = "linux"))]
        anyhow::ensure!(
            self.options.network != fusejail_policy::options::Network::Guarded
                && self.options.socket.is_empty(),
            "the guarded network and --socket cannot be enforced on this system, so the command was not started; \
             pass --network open or --network off, and no --socket"
        );
        let serve = |mount| {
            let served = match mount {
                #[cfg(target_os = "linux")]
                Mount::Root { device, binds_toolchains } => {
                    let policy = self.session.policy();
                    bound = if binds_toolchains { policy.toolchain_binds() } else { Vec::new() };
                    self.record_binds(&bound)?;
                    bound.splice(..0, policy.system_binds());
                    confinement.binds = bound.iter().map(Into::into).collect();
                    filesystem.serve_device(device).context("cannot serve the filesystem")?
                }
                Mount::Folder(top) => {
                    let served = (filesystem.mount_at(&top, MountOptions::default()))
                        .context("cannot mount a filesystem from the FUSE device")?;
                    let policy = self.session.policy();
                    let reach = served.fact_source().with(|facts| Reach::of(&policy, facts));
                    self.record_binds(&reach.toolchains)?;
                    let translator = Translator::new(&top, policy.setup(), &reach);
                    command.iter_mut().for_each(|word| *word = translator.argument(word));
                    confinement.binds = reach.all().map(Into::into).collect();
                    repository = self.admit_real_paths(&served, &mut confinement)?;
                    if !reach.stripped.is_empty() {
                        // Their folder is then allowed file by file, and this one may be replaced.
                        confinement.real_paths.push(reach::RESOLVER_FILE.into());
                        confinement.real_paths.extend(reach.stripped.iter().map(Into::into));
                    }
                    create_private(&self.scratch.real(&translate::runtime_folder()))?;
                    confinement.variables.extend(translator.variables(variables, &self.cwd));
                    let of_git =
                        served.fact_source().with(|it| git_config::adjusted(self, it, &top));
                    confinement.variables.extend(of_git);
                    served
                }
            };
            Ok((served, confinement))
        };
        let (init, served, control) = starting.finish(&self.project, serve, Served::has_ended)?;
        served.is_root_of(init.pid());
        Ok(Launched { init, served, control, bound, command, listening, started, repository })
    }

    /// Has real paths lead into the view if the project's own files are known to hold some, as that
    /// slows every `open`. Gives the project's repository, if one of them leads there.
    fn admit_real_paths(&self, served: &Served, into: &mut Confinement) -> Result<Option<PathBuf>> {
        let policy = self.session.policy();
        let repository =
            Repository::discover(&self.project).map(|found| (found.work_tree, found.common_dir));
        let is_linked = |tree: &Path| tree.join(".git").is_file();
        let has_worktrees = repository.as_ref().is_some_and(|(tree, common)| {
            tree.as_deref().is_some_and(is_linked) || common.join("worktrees").is_dir()
        });
        let repository = repository.map(|(_, common)| common).filter(|_| has_worktrees);
        let environments = real_paths::environments(&self.project, &self.cwd);
        // What a stage changes, a look at a real path would not show.
        if !self.is_staged && (repository.is_some() || !environments.is_empty()) {
            let setup = policy.setup();
            let roots =
                setup.project.iter().chain(&setup.session.grants).chain(&setup.saved.grants);
            let roots = roots.map(|root| &root.path).chain(&repository);
            into.real_paths =
                roots.filter(|root| root.parent().is_some()).map(Into::into).collect();
            for environment in environments {
                let programs =
                    |facts: &dyn Facts| real_paths::programs(&environment, &policy, facts);
                self.record_binds(&[environment.join("bin")])?;
                into.binds.extend(served.fact_source().with(programs).into_iter().map(Into::into));
            }
        }
        Ok(repository)
    }

    /// Reads below these folders pass by the filesystem, so the log names the folders.
    fn record_binds(&self, toolchains: &[PathBuf]) -> Result<()> {
        let record = |folder: &Path| {
            self.session.record(Op::Bind, folder, Outcome::Allowed, "toolchain", Actor::default())
        };
        Ok(toolchains.iter().try_for_each(|folder| record(folder))?)
    }
}
