//! `--secrets`, and settings files that are served without their credentials.

mod everywhere;
mod generators;
mod selective;
mod tools;

use crate::harness::{SECRET, World};

fn token() -> String {
    ["ghp", "R7vKq2LmZx9TbWn4YcHs8DfGj3PaUe6NtQw1"].join("_")
}

fn world_with_secrets() -> World {
    let world = World::new();
    world.write("notes.txt", format!("before {} after\n", token()));
    world.write("plain.txt", "plain\n");
    world.write(".env", format!("NAME={SECRET}\n"));
    world
}

#[test]
fn a_secret_in_an_innocent_file_is_withheld_under_every_name() {
    let world = world_with_secrets();
    let script = "mkdir node_modules; cat plain.txt; cat notes.txt; mv notes.txt node_modules/a; ln notes.txt /tmp/b;
        mv notes.txt .npmrc; mv notes.txt moved.txt; cat node_modules/a /tmp/b .npmrc moved.txt";
    (world.sh(&[], script).exits(1).prints_exactly("plain\n").never_shows(&token()))
        .says_in_one_line(&["notes.txt", "--unprotect notes.txt"]);
    assert!(world.read("moved.txt").contains(&token()));
    world.fusejail(&["log", "--json"]).succeeds().prints("secret-content").never_shows(&token());
    world.sh(&["--unprotect", "moved.txt"], "cat moved.txt").succeeds().prints(&token());
}

#[test]
fn what_the_run_wrote_and_what_packages_hold_is_not_withheld() {
    let world = world_with_secrets();
    world.write("node_modules/dep/test.key", token());
    world.write("ca.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    world.write(".env.example", "NAME=\n");
    let script = "set -e; cp node_modules/dep/test.key .env.local; cp .env.local plain.txt; cp .env.local new.tmp;
        mv new.tmp keystore.p12; cat .env.local plain.txt keystore.p12 ca.pem .env.example; rm .env.local";
    world.sh(&["--strict"], script).succeeds().prints(&token().repeat(3));
}

#[test]
fn redact_masks_values_and_never_lets_them_reach_the_file() {
    let world = world_with_secrets();
    let before = world.snapshot(".");
    let script = "cat notes.txt .env; for file in notes.txt .env; do cp $file /tmp/copy
        cp /tmp/copy $file || mv /tmp/copy $file || rm $file || truncate -s0 $file || echo held; done";
    let run =
        world.sh(&["--secrets", "redact"], script).succeeds().leaks_nothing().never_shows(&token());
    run.prints("* after\nNAME=*").prints("held\nheld\n");
    world.snapshot(".").assert_same_as(&before);
}

#[test]
fn allow_only_records_and_names_stay_protected() {
    let world = world_with_secrets();
    world
        .sh(&["--secrets", "allow"], "cat notes.txt .env")
        .exits(1)
        .prints(&token())
        .leaks_nothing();
    let log = world.fusejail(&["log", "--json"]).succeeds().json();
    let read = log
        .iter()
        .find(|record| record["op"] == "read" && record["path"] == world.arg("notes.txt"));
    let read = read.expect("the read is logged");
    assert_eq!([&read["class"], &read["result"], &read["program"]], ["secret", "allowed", "cat"]);
}

#[test]
fn a_projects_npmrc_never_shows_or_loses_its_token() {
    let world = World::new();
    let line = format!("//registry.invalid/:_authToken={SECRET}");
    world.write(".npmrc", format!("fund=false\n{line}\n"));
    for (edit, kept) in [
        ("echo a=1 >> .npmrc", "fund=false"),
        ("echo a=1 > .npmrc", "a=1"),
        ("sed -i s/a=1/a=2/ .npmrc", "a=2"),
        ("! rm .npmrc && ! mv .npmrc x && ! ln .npmrc x", "a=2"),
    ] {
        world
            .sh(&[], &format!("{edit} && cat .npmrc ~/.npmrc"))
            .succeeds()
            .prints(kept)
            .leaks_nothing();
        assert_eq!(world.read(".npmrc").matches(&line).count(), 1, "after {edit}");
    }
}

#[test]
fn a_repositorys_config_takes_inert_changes_and_keeps_its_credentials() {
    let world = World::new();
    world
        .host(&format!("git init -q; git remote add origin https://me:{SECRET}@git.invalid/x"))
        .succeeds();
    let script = "git init -q && git remote add up https://git.invalid/y && git remote -v &&
        ! git config core.fsmonitor evil && ! git remote remove origin";
    world
        .sh(&[], script)
        .succeeds()
        .prints("origin\thttps://git.invalid/x (fetch)")
        .leaks_nothing();
    let config = world.read(".git/config");
    assert!(
        config.contains(SECRET)
            && config.contains("invalid/y")
            && config.contains("filemode = true")
    );
    assert!(!config.contains("evil") && !world.exists(".git/config.lock"));
}
