//! Installs from the real registries, and generators, with no flag but `--network guarded`.

use super::*;
use crate::harness::rust_bin;

/// Runs each script in an empty project, in which it must leave a file.
#[track_caller]
fn each_leaves(world: &World, flags: &[&str], scripts: &[(&str, &str)]) {
    for (script, file) in scripts {
        world.sh(&[STRICT, flags].concat(), script).timeout(600).succeeds().was_denied_nothing();
        assert!(world.exists(file), "{script} left no {file}");
        empty_project(world);
    }
}

#[test]
fn npm_pnpm_yarn_and_bun() {
    let world = World::of(User::Ordinary).using(&["node", "pnpm", "yarn-4", "bun"]);
    let scripts = [
        ("npm install ms@2.1.3", "node_modules/ms/index.js"),
        ("echo {} >package.json; pnpm add ms@2.1.3", "node_modules/ms/index.js"),
        ("echo {} >package.json; yarn add ms@2.1.3", ".pnp.cjs"),
        ("bun add ms@2.1.3", "node_modules/ms/index.js"),
    ];
    each_leaves(&world, &[], &scripts);
}

#[test]
fn pip_uv_and_cargo() {
    let mut world = World::new().using(&["uv"]);
    world.add_to_path(rust_bin());
    let scripts = [
        ("pip install --target lib idna==3.10", "lib/idna/core.py"),
        ("uv init -q && uv add idna==3.10", "uv.lock"),
        ("cargo init -q && cargo add ryu@1 && cargo fetch", "Cargo.lock"),
    ];
    each_leaves(&world, &[], &scripts);
}

/// What they would fetch or report beside their work, they find in the test's own network.
#[test]
#[ignore = "runs six generators once more; run scripts/test-slow"]
fn the_generators_need_no_host_beyond_their_registry() {
    let tools = ["cookiecutter", "copier", "node", "create-vite", "yo", "create-next-app", "plop"];
    let mut world = world().using(&tools);
    world.stock_registries("https://files.test");
    world.set_env("NEXT_TELEMETRY_DISABLED", "");
    let [_, _, plop] = ["cookiecutter", "copier", "plop"].map(|name| world.template(name));
    let plop = format!("plop --plopfile {plop}/plopfile.mjs --dest . comp button && ls >made");
    let yo = "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d \
        --pkgManager npm --bundler esbuild --gitInit --skipOpen --skip-install";
    let scripts = [
        ("create-vite . --template react-ts --no-interactive", "vite.config.ts"),
        ("create-next-app . --yes --ts --app --use-npm --skip-install", "next.config.ts"),
        (yo, "src/extension.ts"),
        ("cookiecutter --no-input ~/templates/cookiecutter", "demo/.git"),
        ("copier copy --defaults --trust ~/templates/copier .", ".git"),
        (&plop, "made"),
    ];
    each_leaves(&world, &["--read", &world.arg("~/templates")], &scripts);
}
