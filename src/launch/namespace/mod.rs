//! The namespace launcher: the view is the command's root folder, and it has its own processes.
//!
//! The filesystem's daemon stays outside, in the supervisor. No protection rests on a bind: below
//! each one the filesystem gives the same answers, only more slowly.

mod enter;
mod mounts;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use enter::enter;

use super::{Init, Mount, Surroundings, linux};

pub const ROLE: &str = "--keep-namespace";

/// What the init needs to know before it makes its namespaces.
#[derive(Serialize, Deserialize)]
struct Opening {
    network: bool,
    only_trying: bool,
}

/// Starts an init, which makes its namespaces while the supervisor works out the policy.
pub(super) fn start(surroundings: &Surroundings, only_trying: bool) -> Result<Init> {
    let init = surroundings.start_init(ROLE)?;
    init.link.send(&Opening { network: surroundings.network, only_trying })?;
    Ok(init)
}

/// Makes the namespaces and mounts something in them, with no need of FUSE.
pub fn try_namespaces() -> Result<()> {
    let surroundings = Surroundings { variables: Vec::new(), terminal: None, network: true };
    start(&surroundings, true)?.link.await_step().map(drop)
}

/// Waits until `init` has got past all that a machine may forbid.
pub(super) fn opened(init: &Init) -> Result<Mount> {
    let device = init.link.await_step()?.context("the launcher sent no FUSE device")?;
    // A socket in a bind still connects, and the user's programs make them, unlike /usr's.
    Ok(Mount::Root { device, binds_toolchains: linux::can_refuse_named_sockets() })
}
