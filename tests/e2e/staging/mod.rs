//! `diff`, `apply`, `discard` and `undo`, for runs with and without `--stage`.

mod applying;
mod generators;
mod integrity;
mod interrupted;
mod limits;
mod meanwhile;
mod package_managers;
mod reviewing;
mod screens;
mod undoing;

use crate::harness::{Outcome, World};

const STAGE: &[&str] = &["--stage"];

const FIRST_TREE: &str = "
    mkdir -p src/deep docs empty locked
    echo a > src/a; echo b > src/deep/b; echo guide > docs/guide; echo notes > notes
    echo shared > one; ln one two; ln -s notes link; echo tool > tool; echo kept > locked/kept
    chmod 444 locked/kept; chmod 555 locked";

/// Stages a script, and shows that the project is as it was.
#[track_caller]
fn stage(world: &World, script: &str) -> Outcome {
    let before = world.snapshot("");
    let outcome = world.run(STAGE, &["sh", "-ec", script]).succeeds();
    world.snapshot("").assert_same_as(&before);
    outcome
}

/// The newest run that has a stage, as `runs --json` gives it.
fn staged_run(world: &World) -> Option<serde_json::Value> {
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    runs.into_iter().find(|run| run["stage"].is_string())
}
