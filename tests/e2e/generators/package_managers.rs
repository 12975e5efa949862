//! npm, pip and uv at work. These tests need the registries.

use super::*;

#[test]
#[ignore = "slow, and the test with Vite installs too; run scripts/test-slow"]
fn npm_install() {
    for world in worlds(&["node"]) {
        let command = words("npm install --no-audit --no-fund express@4.21.2");
        let [confined, unconfined] = both_ways(&world, &[], &command);
        confined.assert_same_as(&unconfined);
        assert!(confined.files() > 500, "express and its dependencies are missing");
    }
}

#[test]
fn npm_reads_the_settings_of_its_user() {
    let world = world(User::Ordinary, Layout::ProjectInHome, &["node"]);
    same_as_unconfined(&world, &[], &words("npm init -y"), 1);
    assert!(world.read("package.json").contains("0BSD"));
}

#[test]
fn npm_create_vite_then_install_and_build() {
    let world = world(User::Ordinary, Layout::ProjectInHome, &["node"]);
    let before = world.surroundings();
    for command in [
        "npm create --yes vite@latest . -- --template react-ts --no-interactive",
        "npm install --no-audit --no-fund",
        "npm run build",
    ] {
        world.run(&["--strict"], &words(command)).timeout(600).succeeds().was_denied_nothing();
    }
    world.surroundings().assert_same_as(&before);

    let confined = world.snapshot("dist");
    assert!(world.exists("dist/index.html"));
    world.host("rm -r dist; npm run build").succeeds();
    confined.assert_same_as(&world.snapshot("dist"));
}

#[test]
#[ignore = "slow; run scripts/test-slow"]
fn pip_installs_into_a_virtual_environment() {
    for world in worlds(&[]) {
        let script = "/usr/bin/python3 -m venv .venv && .venv/bin/pip install -q six==1.16.0";
        // Compiled files hold the time of their source.
        let [confined, unconfined] =
            both_ways(&world, &[], &["sh", "-c", script]).map(|it| it.ignoring_content_of(".pyc"));
        confined.assert_same_as(&unconfined);
        let command = [".venv/bin/python", "-c", "import six; print(six.__version__)"];
        world.run(&["--strict"], &command).succeeds().prints_exactly("1.16.0\n");
    }
}

#[test]
fn uv_starts_a_project() {
    for world in worlds(&["uv"]) {
        let script = "uv init -q --name demo && uv venv -q";
        let [confined, unconfined] = both_ways(&world, &[], &["sh", "-c", script]);
        confined.assert_same_as(&unconfined);
        assert!(world.read("pyproject.toml").contains("demo") && world.exists(".venv/bin/python"));
    }
}
