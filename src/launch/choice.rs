//! Which launcher starts the command.

use std::ffi::OsString;

use anyhow::{Result, anyhow};
use fusejail_mount::Filesystem;

#[cfg(target_os = "linux")]
use super::namespace;
use super::{Launched, Surroundings, sandbox};
use crate::jail::Jail;

/// What follows the cause when no launcher could start the command.
pub const NOT_STARTED: &str = ", so the command was not started";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Launcher {
    /// The view is the command's root folder; needs Linux's user namespaces
    Namespace,
    /// The view is mounted in a private folder, and the kernel refuses the real paths
    Sandbox,
}

/// A launch that has begun, and goes on while the supervisor works out the policy.
pub struct Starting<'a> {
    surroundings: &'a Surroundings,
    #[cfg(target_os = "linux")]
    chosen: Option<Launcher>,
    #[cfg(target_os = "linux")]
    namespaces: Option<namespace::Starting>,
}

/// Begins with the launcher that was `chosen`, or else with the best one.
///
/// It must be called before the process has started any thread.
pub fn start(surroundings: &Surroundings, chosen: Option<Launcher>) -> Result<Starting<'_>> {
    if chosen == Some(Launcher::Namespace) && !cfg!(target_os = "linux") {
        anyhow::bail!("the namespace launcher needs Linux; leave out --launcher");
    }
    #[cfg(target_os = "linux")]
    super::linux::pin_fusermount();
    Ok(Starting {
        surroundings,
        #[cfg(target_os = "linux")]
        chosen,
        #[cfg(target_os = "linux")]
        namespaces: (chosen != Some(Launcher::Sandbox))
            .then(|| namespace::start(surroundings))
            .transpose()?,
    })
}

impl Starting<'_> {
    pub fn finish(
        self,
        jail: &Jail,
        filesystem: Filesystem,
        command: &[OsString],
    ) -> Result<Launched> {
        let surroundings = self.surroundings;
        let sandbox = |filesystem| sandbox::launch(surroundings, jail, filesystem, command);
        #[cfg(target_os = "linux")]
        if let Some(starting) = self.namespaces {
            let lack = match starting.opened() {
                Ok(opened) => return opened.finish(jail, filesystem, command),
                Err(lack) if self.chosen.is_some() => return Err(not_started(lack)),
                Err(lack) => lack,
            };
            let launched = sandbox(filesystem).map_err(|second| {
                not_started(anyhow!(
                    "neither launcher works here (namespace: {lack:#}; sandbox: {second:#})"
                ))
            })?;
            crate::say(format_args!(
                "fusejail: using the sandbox launcher, under which absolute paths differ, because {lack:#}; see `fusejail doctor`"
            ));
            return Ok(launched);
        }
        sandbox(filesystem).map_err(not_started)
    }
}

fn not_started(cause: anyhow::Error) -> anyhow::Error {
    anyhow!("{cause:#}{NOT_STARTED}; `fusejail doctor` says how to fix that")
}
