//! Faults that other sandboxes and generators have shipped, each tried on a real mount.

mod generators;
mod git;
mod host;
mod links;
mod secrets;

use crate::harness::{Outcome, World};

/// Runs `allowed`, which must work, and then `refused`, which must not, in one jail. No secret may
/// show, and nothing outside the project may change.
#[track_caller]
fn refuses(world: &World, flags: &[&str], allowed: &str, refused: &str) -> Outcome {
    let before = world.surroundings();
    let script = format!("set -e\n{allowed}\necho allowed-part-ran\n{refused}");
    let outcome = world.sh(flags, &script).fails().prints("allowed-part-ran").leaks_nothing();
    world.surroundings().assert_same_as(&before);
    outcome
}
