//! Undo of a plain run, when the user has worked in the project too.

use crate::harness::{Outcome, World};

const UNDO: &[&str] = &["undo", "--last"];

/// Runs `first`, then has the user do `meanwhile`, and then runs `rest`.
#[track_caller]
fn interrupted(world: &World, [first, meanwhile, rest]: [&str; 3]) -> Outcome {
    let mut running =
        world.sh(&[], &format!("set -e; {first}; echo ready; read go; {rest}")).spawn();
    running.expect("ready");
    world.host(meanwhile).succeeds();
    running.send("\n");
    running.wait().exited(0)
}

#[test]
fn a_file_that_the_run_only_had_open_is_not_its_work() {
    let world = World::new();
    world.write("db", "first\n");
    interrupted(&world, ["exec 3<>db", "echo mine >> db", "touch new"]).never_shows("overwrote");
    world.fusejail(UNDO).succeeds();
    assert!(world.read("db") == "first\nmine\n" && !world.exists("new"));
}

#[test]
fn the_users_edit_between_two_of_the_runs_is_a_conflict() {
    for rest in ["echo again >&3", "touch -h f", "true"] {
        let world = World::new();
        world.write("f", "first\n");
        interrupted(&world, ["exec 3>>f; echo run >&3", "echo mine >> f", rest]);
        world.fusejail(UNDO).exits(1).says("conflict");
        assert!(world.read("f").contains("mine"));
    }
}

#[test]
fn what_the_user_saved_and_the_run_destroyed_is_kept_and_named() {
    for steps in [
        ["mkdir out", "echo mine > out/f", "rm -r out"],
        ["echo run >> f", "echo mine > f", "rm f"],
        ["echo run >> f", "echo mine > f", "echo again > f"],
        ["echo run > g", "echo mine > g", "echo again > h; mv h g"],
    ] {
        let world = World::new();
        world.write("f", "first\n");
        let said = interrupted(&world, steps).says("during the run").stderr;
        let folder = said.split("that is kept in ").nth(1).unwrap().lines().next().unwrap();
        world.host(&format!("cat {folder}/*/*")).succeeds().prints_exactly("mine\n");
    }
}

#[test]
fn a_file_that_the_user_shortened_comes_back_short() {
    let world = World::new();
    world.write("f", "a long line\n");
    interrupted(&world, ["chmod +x f", "echo s > f", "rm f"]);
    world.fusejail(UNDO).succeeds();
    assert_eq!(world.read("f"), "s\n");
}

#[test]
fn objects_that_the_repository_has_come_to_need_stay() {
    let world = World::new();
    let commit = "echo $$ > a; git add a; git commit -qm More";
    world.host(&format!("git init -q -b main; {commit}")).dir("../outside").succeeds();
    world.host(&format!("git clone -q ../outside .; cd ../outside; {commit}")).succeeds();
    world.run(&["--read", "../outside"], &["git", "fetch", "-q"]).succeeds();
    world.host("git merge -q origin/main").succeeds();
    world.fusejail(UNDO).succeeds();
    world.host("git fsck; git log").succeeds();
}

#[test]
fn a_run_that_rewrites_or_opens_and_changes_nothing_is_passed() {
    let world = World::new();
    world.host("fallocate -l 513M huge").succeeds();
    let write = "mkdir -p node_modules; echo same > node_modules/.package-lock.json";
    world.sh(&[], write).succeeds();
    world.sh(&[], &format!("{write}; : <> huge")).succeeds().never_shows("undo");
    world.fusejail(UNDO).succeeds();
    assert!(!world.exists("node_modules"));
}

#[test]
fn a_file_that_is_edited_and_loses_all_its_names_comes_back() {
    let world = World::new();
    world.host("echo a > a; ln a b").succeeds();
    let before = world.snapshot("");
    world.sh(&[], "echo x >> a; rm a b").succeeds();
    world.fusejail(UNDO).succeeds();
    world.snapshot("").assert_same_as(&before);
}

#[test]
fn hard_links_survive_partial_undos_and_applies() {
    for script in ["echo x >> a; rm a; touch z", "chmod 700 d/a; rm -r d; touch z"] {
        let world = World::new();
        world.host("echo a > a; ln a b; mkdir d; ln a d/a").succeeds();
        let before = world.snapshot("");
        world.sh(&["--stage"], script).succeeds();
        world.fusejail(&["apply"]).succeeds();
        let after = world.snapshot("");
        world
            .host("$FUSEJAIL diff --last; $FUSEJAIL undo --last --only z; $FUSEJAIL undo --last")
            .succeeds();
        world.snapshot("").assert_same_as(&before);
        world.fusejail(&["apply", "--last"]).succeeds();
        world.snapshot("").assert_same_as(&after);
    }
}
