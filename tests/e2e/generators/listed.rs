//! The generators that `scripts/setup` installs. Once installed, they need no network.

use std::collections::BTreeSet;

use super::*;
use crate::harness::rust_bin;

pub const CREATE_VITE: &str = "create-vite . --template react-ts --no-interactive";

#[test]
fn create_vite() {
    let tools = ["node", "create-vite"];
    let home_in_tmp = world(User::Ordinary, Layout::HomeInTmp, &tools);
    for world in worlds(&tools).into_iter().chain([home_in_tmp]) {
        same_as_unconfined(&world, &[], &words(CREATE_VITE), 18);
    }
}

#[test]
fn create_vite_makes_the_project_folder_itself() {
    let world = world(User::Ordinary, Layout::ProjectInHome, &["node", "create-vite"]);
    let command = words("create-vite new --template react-ts --no-interactive");
    world.run(&["--strict", "--project", "new"], &command).dir("..").succeeds();
    assert_eq!(world.snapshot("../new").files(), 18);
}

#[test]
fn yo_code() {
    let command = "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d \
        --pkgManager npm --bundler esbuild --gitInit --skipOpen --skip-install";
    // yo will not run as root.
    for layout in [Layout::ProjectInHome, Layout::ProjectInTmp] {
        let world = world(User::Ordinary, layout, &["node", "yo"]);
        same_as_unconfined(&world, &[], &words(command), 16);
        assert!(world.exists(".git/HEAD"));
    }
}

#[test]
fn create_next_app() {
    let command = "create-next-app . --yes --ts --app --use-npm --skip-install";
    for world in worlds(&["node", "create-next-app"]) {
        same_as_unconfined(&world, &[], &words(command), 17);
        assert_committed(&world, ".");
    }
}

#[test]
fn cookiecutter() {
    for world in worlds(&["cookiecutter"]) {
        let template = world.template("cookiecutter");
        same_as_unconfined(
            &world,
            &["--read", &template],
            &["cookiecutter", "--no-input", &template],
            2,
        );
        assert_committed(&world, "demo");
    }
}

#[test]
fn copier() {
    for world in worlds(&["copier"]) {
        let template = world.template("copier");
        let command = ["copier", "copy", "--defaults", "--trust", &template, "."];
        same_as_unconfined(&world, &["--read", &template], &command, 2);
        assert_committed(&world, ".");
    }
}

#[test]
fn plop() {
    for world in worlds(&["node", "plop"]) {
        let template = world.template("plop");
        let plopfile = format!("{template}/plopfile.mjs");
        let command = ["plop", "--plopfile", &plopfile, "--dest", ".", "comp", "button"];
        same_as_unconfined(&world, &["--read", &template], &command, 1);
    }
}

#[test]
fn cargo_new() {
    for layout in [Layout::ProjectInHome, Layout::ProjectInTmp] {
        let mut world = world(User::Caller, layout, &[]);
        world.add_to_path(rust_bin());
        same_as_unconfined(&world, &[], &words("cargo new demo"), 3);
    }
}

#[test]
fn git() {
    let script = "git init -q && echo hello >file && git add -A && git commit -qm Start";
    for world in worlds(&[]) {
        same_as_unconfined(&world, &[], &["sh", "-c", script], 1);
        assert_committed(&world, ".");
    }
}

#[test]
#[ignore = "slow; run scripts/test-slow"]
fn jhipster() {
    // Its sample data holds dates that are counted from the creation time.
    let command = "jhipster --defaults --base-name demo --skip-install --no-insight --skip-checks \
                   --force --creation-timestamp 2026-01-01";
    for world in worlds(&["node", "jhipster"]) {
        let [confined, unconfined] = both_ways(&world, &[], &words(command));
        assert_committed(&world, ".");
        let branches = |project: &Snapshot| -> BTreeSet<_> {
            project.entries.keys().filter(|path| path.starts_with(".git/refs")).cloned().collect()
        };
        assert_eq!(branches(&confined), branches(&unconfined));
        // These hold a key that is new on every run.
        let random = [
            ".yo-rc.json",
            "keystore.p12",
            "application-secret-samples.yml",
            "jhipster-control-center.yml",
            "src/test/resources/config/application.yml",
        ];
        let [confined, unconfined] = [confined, unconfined].map(|project| {
            random.into_iter().fold(project.without(".git"), Snapshot::ignoring_content_of)
        });
        confined.assert_same_as(&unconfined);
        assert_eq!(confined.files(), 482);
    }
}
