//! Host mounts: `fusejail mount` and `fusejail unmount`.

mod life;
mod links;
mod owners;
mod tree;

use crate::harness::{Cmd, Outcome, World};

/// A mount of a world's project.
struct Mount<'w> {
    world: &'w World,
    point: String,
    /// What `mount` printed: the project's path in the mount.
    project: String,
}

impl<'w> Mount<'w> {
    #[track_caller]
    fn new(world: &'w World, flags: &[&str]) -> Self {
        Self::at(world, "~/../m", flags)
    }

    #[track_caller]
    fn at(world: &'w World, point: &str, flags: &[&str]) -> Self {
        let point = world.mkdir(point).canonicalize().unwrap().to_str().unwrap().to_owned();
        let printed = world.fusejail(&["mount"]).args(flags).arg(&point).succeeds().stdout;
        Self { world, point, project: printed.trim_end().into() }
    }

    /// Runs a script in the mounted project. `$M` is the mount point.
    fn sh(&self, script: &str) -> Cmd<'w> {
        let script = format!("cd \"$INSIDE\"\n{script}");
        self.world.host(&script).env("INSIDE", &self.project).env("M", &self.point)
    }

    #[track_caller]
    fn unmount(&self) -> Outcome {
        self.world.fusejail(&["unmount", &self.point]).succeeds()
    }
}
