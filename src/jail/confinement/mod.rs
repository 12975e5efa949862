//! What a launcher is told about a jail: the policy, as lists of real paths.

mod reach;
mod translate;

use std::ffi::OsString;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fusejail_mount::{Filesystem, MountOptions, Served};
use fusejail_policy::audit::{Op, Outcome};
use fusejail_policy::session::Actor;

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
}

impl Jail {
    /// Serves `filesystem` where the launcher wants it, and has the launcher confine the command.
    pub fn launch(&self, starting: Starting, filesystem: Filesystem) -> Result<Launched> {
        let (mut command, mut bound) = (self.command.clone(), Vec::new());
        let variables = &starting.surroundings.variables;
        let is_enforced = !self.session.policy().setup().audit_only;
        let serve = |mount| {
            let mut confinement =
                Confinement { cwd: self.cwd.clone().into(), is_enforced, ..Confinement::default() };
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
                    confinement.variables = translator.variables(variables, &self.cwd);
                    served
                }
            };
            Ok((served, confinement))
        };
        let (init, served, control) = starting.finish(serve, Served::has_ended)?;
        served.is_root_of(init.pid());
        Ok(Launched { init, served, control, bound, command })
    }

    /// Reads below these folders pass by the filesystem, so the log names the folders.
    fn record_binds(&self, toolchains: &[PathBuf]) -> Result<()> {
        let record = |folder: &Path| {
            self.session.record(Op::Bind, folder, Outcome::Allowed, "toolchain", Actor::default())
        };
        Ok(toolchains.iter().try_for_each(|folder| record(folder))?)
    }
}
