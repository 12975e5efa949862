//! Which launcher starts the command.

use std::os::unix::net::UnixListener;
use std::path::Path;

use anyhow::{Result, anyhow};
use fusejail_policy::options::Launcher;
use rustix::process::{Resource, getrlimit};

#[cfg(target_os = "linux")]
use super::namespace;
use super::{Confinement, Init, Mount, Surroundings, sandbox};

/// What follows the cause when no launcher could start the command.
pub const NOT_STARTED: &str = ", so the command was not started";

/// A launch that has begun, and goes on while the supervisor works out the policy.
pub struct Starting<'a> {
    pub surroundings: &'a Surroundings,
    /// The user's limit on descriptors, from before the supervisor raised its own.
    pub(super) descriptors: Option<u64>,
    #[cfg(target_os = "linux")]
    chosen: Option<Launcher>,
    #[cfg(target_os = "linux")]
    in_namespaces: Option<Init>,
}

/// The init, the view as its caller serves it, and the socket for the in-process APIs.
pub type Confined<View> = (Init, View, Option<UnixListener>);

/// Begins with the launcher that was `chosen`, or else with the best one.
pub fn start(surroundings: &Surroundings, chosen: Option<Launcher>) -> Result<Starting<'_>> {
    if chosen == Some(Launcher::Namespace) && !cfg!(target_os = "linux") {
        anyhow::bail!("the namespace launcher needs Linux; leave out --launcher");
    }
    Ok(Starting {
        surroundings,
        descriptors: getrlimit(Resource::Nofile).current,
        #[cfg(target_os = "linux")]
        chosen,
        #[cfg(target_os = "linux")]
        in_namespaces: (chosen != Some(Launcher::Sandbox))
            .then(|| namespace::start(surroundings, false))
            .transpose()?,
    })
}

impl Starting<'_> {
    /// Has `serve` put the view where the launcher needs it, and confines the init as it describes.
    pub fn finish<View>(
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))] mut self,
        project: &Path,
        serve: impl FnOnce(Mount) -> Result<(View, Confinement)>,
        has_ended: fn(&View) -> bool,
    ) -> Result<Confined<View>> {
        #[cfg(target_os = "linux")]
        if let Some(init) = self.in_namespaces.take() {
            let lack = match namespace::opened(&init) {
                Ok(mount) => {
                    let (view, confinement) = serve(mount)?;
                    let message = (&confinement, self.surroundings.terminal_name());
                    init.link.send_with(&message, confinement.passed().as_slice())?;
                    let control = init.link.await_step_unless(|| has_ended(&view))?;
                    return Ok((init, view, control.map(Into::into)));
                }
                Err(lack) if self.chosen.is_some() => return Err(not_started(lack)),
                Err(lack) => lack,
            };
            drop(init);
            let confined = sandbox::launch(&self, project, serve, has_ended).map_err(|second| {
                not_started(anyhow!(
                    "neither launcher works here (namespace: {lack:#}; sandbox: {second:#})"
                ))
            })?;
            crate::say(format_args!(
                "fusejail: using the sandbox launcher, under which absolute paths differ, because {lack:#}; see `fusejail doctor`"
            ));
            return Ok(confined);
        }
        sandbox::launch(&self, project, serve, has_ended).map_err(not_started)
    }
}

fn not_started(cause: anyhow::Error) -> anyhow::Error {
    anyhow!("{cause:#}{NOT_STARTED}; `fusejail doctor` says how to fix that")
}
