//! The choice between the launchers, what is particular to the sandbox, and `doctor`.
#![cfg(target_os = "linux")]

mod choice;
mod daily;
mod doctor;
mod real_paths;
mod sandbox;

use crate::harness::{Cmd, World};

/// Has fusejail find a Landlock of at most this level, where 0 is none.
pub fn on_old_landlock(mut world: World, level: u8) -> World {
    let source = world.write("~/shim/old.c", include_str!("old_landlock.c"));
    world.command("cc").args(["-shared", "-fPIC", "-o", "old.so"]).arg(source).succeeds();
    world.set_env("LD_PRELOAD", world.path("old.so"));
    world.set_env("LANDLOCK_LEVEL", level.to_string());
    world
}

/// Runs `command` as the root of a user namespace of its own, after `prepare` has run there.
fn in_own_namespace<'w>(command: Cmd<'w>, prepare: &str) -> Cmd<'w> {
    let script = format!("{prepare}; exec \"$@\"");
    command.under(&["unshare", "--map-root-user", "--mount", "sh", "-ec", &script, "sh"])
}

/// These limits are those of the test's own namespace, and not the machine's.
const FORBID_NAMESPACES: &str =
    "for kind in user mnt; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done";
/// As container engines do.
const MASK_PROC: &str = "mount --bind /dev/null /proc/uptime";
