//! A staged install leaves the project that a direct one does. These tests need the registries.

use super::*;
use crate::harness::{Snapshot, rust_bin};

/// Runs `install` directly and then staged, in the same place, and `goes_on` unconfined after that.
/// The files in `dated` hold a time.
#[track_caller]
fn same_as_direct(world: &World, install: &str, dated: &[&str], goes_on: &str) {
    let [direct, staged] = [&[][..], STAGE].map(|how| {
        world
            .host("find . -mindepth 1 -delete; echo '{\"name\": \"app\"}' > package.json")
            .succeeds();
        world.run(how, &["sh", "-ec", install]).timeout(600).succeeds();
        how.first().map(|_| world.fusejail(&["apply"]).succeeds());
        dated.iter().fold(world.snapshot(""), |tree, end| Snapshot::ignoring_content_of(tree, end))
    });
    staged.assert_same_as(&direct);
    world.host(goes_on).timeout(600).succeeds();
}

const BOTH_LOAD: &str = "-e 'require(\"ms\"); require(\"is-odd\")'";

#[test]
fn npm() {
    let world = World::new().using(&["node"]);
    let add = "npm install --no-audit --no-fund";
    let goes_on = format!("{add} is-odd@3.0.1; node {BOTH_LOAD}");
    same_as_direct(&world, &format!("{add} ms@2.1.3"), &[], &goes_on);
}

#[test]
fn pnpm() {
    let world = World::new().using(&["node", "pnpm"]);
    let dated = [".modules.yaml", ".pnpm-workspace-state-v1.json"];
    let goes_on = format!("pnpm add is-odd@3.0.1; node {BOTH_LOAD}");
    same_as_direct(&world, "pnpm add ms@2.1.3", &dated, &goes_on);
}

#[test]
fn yarn() {
    let mut world = World::new().using(&["node", "yarn-4"]);
    let registry = world.host("npm config get registry").succeeds().stdout;
    world.set_env("YARN_NPM_REGISTRY_SERVER", registry.trim());
    world.set_env("YARN_ENABLE_GLOBAL_CACHE", "false");
    let goes_on = format!("yarn add is-odd@3.0.1; yarn node {BOTH_LOAD}");
    same_as_direct(&world, "touch yarn.lock; yarn add ms@2.1.3", &["install-state.gz"], &goes_on);
}

#[test]
fn bun() {
    let world = World::new().using(&["node", "bun"]);
    let goes_on = format!("bun add is-odd@3.0.1; bun {BOTH_LOAD}");
    same_as_direct(&world, "bun add ms@2.1.3", &[], &goes_on);
}

#[test]
fn uv() {
    let world = World::new().using(&["uv"]);
    let goes_on = "uv add -q idna==3.10; uv run python -c 'import six, idna'";
    let install = "uv init -q --bare --name app; uv add -q six==1.16.0";
    same_as_direct(&world, install, &[".pyc"], goes_on);
}

#[test]
fn cargo() {
    let mut world = World::new();
    world.add_to_path(rust_bin());
    let install = "cargo init -q --vcs none --name app; cargo add -q itoa@=1.0.14; cargo generate-lockfile -q";
    same_as_direct(&world, install, &[], "cargo run -q --locked");
}
