//! The namespace launcher: the view is the command's root folder, and it has its own processes.
//!
//! The filesystem's daemon stays outside, in the supervisor. No protection rests on a bind: below
//! each one the filesystem gives the same answers, only more slowly.

mod enter;
mod mounts;

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fusejail_mount::Filesystem;
use fusejail_policy::audit::{Op, Outcome};
use fusejail_policy::session::Actor;
use serde::{Deserialize, Serialize};

pub use enter::enter;

use super::{Init, Launched, Surroundings, linux};
use crate::jail::Jail;

pub const ROLE: &str = "--keep-namespace";

/// What the init needs to know before it makes its namespaces.
#[derive(Serialize, Deserialize)]
struct Opening {
    network: bool,
    only_trying: bool,
}

/// What it needs to know once the filesystem is served.
#[derive(Serialize, Deserialize)]
struct Layout {
    binds: Vec<OsString>,
    cwd: OsString,
    /// The host's name for the command's own terminal.
    terminal: Option<OsString>,
    /// Whether sockets that the host made stay out of reach.
    refuses_sockets: bool,
}

/// An init that is making its namespaces, while the supervisor works out the policy.
pub struct Starting {
    init: Init,
    terminal: Option<OsString>,
}

/// An init that has got past all that a machine may forbid.
pub struct Opened {
    starting: Starting,
    device: OwnedFd,
}

pub fn start(surroundings: &Surroundings) -> Result<Starting> {
    let init = surroundings.start_init(ROLE)?;
    init.link.send(&Opening { network: surroundings.network, only_trying: false })?;
    Ok(Starting { init, terminal: surroundings.terminal_name() })
}

/// Makes the namespaces and mounts something in them, with no need of FUSE.
pub fn try_namespaces() -> Result<()> {
    let surroundings = Surroundings { variables: Vec::new(), terminal: None, network: true };
    let init = surroundings.start_init(ROLE)?;
    init.link.send(&Opening { network: true, only_trying: true })?;
    init.link.await_step().map(drop)
}

impl Starting {
    pub fn opened(self) -> Result<Opened> {
        let device = self.init.link.await_step()?.context("the launcher sent no FUSE device")?;
        Ok(Opened { starting: self, device })
    }
}

impl Opened {
    pub fn finish(
        self,
        jail: &Jail,
        filesystem: Filesystem,
        command: &[OsString],
    ) -> Result<Launched> {
        let Self { starting: Starting { init, terminal }, device } = self;
        let served = filesystem.serve_device(device).context("cannot serve the filesystem")?;

        let policy = jail.session.policy();
        let mut bound = policy.system_binds();
        // A socket in a bind still connects, and the user's programs make them, unlike /usr's.
        if linux::can_refuse_named_sockets() {
            for folder in policy.toolchain_binds() {
                jail.session.record(
                    Op::Bind,
                    &folder,
                    Outcome::Allowed,
                    "toolchain",
                    Actor::default(),
                )?;
                bound.push(folder);
            }
        }
        let is_enforced = !policy.setup().audit_only;
        // Its files have no true size, so the filesystem could not serve them.
        let kernel_files = (!is_enforced).then(|| PathBuf::from("/sys"));
        let binds =
            bound.iter().cloned().chain(kernel_files).map(PathBuf::into_os_string).collect();
        init.link.send(&Layout {
            binds,
            cwd: jail.cwd.clone().into(),
            terminal,
            refuses_sockets: is_enforced,
        })?;
        let control = init.link.await_step()?.map(Into::into);
        Ok(Launched { init, served, control, bound, command: command.to_vec() })
    }
}
