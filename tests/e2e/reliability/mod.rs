//! What `docs/reliability.md` reports: a model test, races, faults, real work and scale.

mod evasion;
mod faults;
mod fuzz;
mod listings;
mod model;
mod open_files;
mod races;
mod real_work;
mod scale;
mod shortage;

use crate::harness::{Cmd, World};

fn token() -> String {
    format!("token = ghp_{}", "Zq3Xk9Lm2Vb7".repeat(3))
}

/// `fusejail run FLAGS -- python3 -c PROGRAM`, with the usual modules imported.
fn python<'w>(world: &'w World, flags: &[&str], program: &str) -> Cmd<'w> {
    let program = format!("import errno, os, sys\n{}", program.trim_start_matches('\n'));
    world.run(flags, &["python3", "-u", "-c", &program])
}
