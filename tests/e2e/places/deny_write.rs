use super::leads_with;
use crate::harness::World;

#[test]
fn a_part_of_the_project_can_be_read_and_not_changed() {
    let world = World::new();
    world.write("tools/ci/job", "old\n");
    world.symlink("tools/ci", "ci");
    let before = world.snapshot("tools");
    let script = "cat ci/job; echo new > ci/job; touch ci/new; rm ci/job; chmod 0 ci/job; rm ci
        ln ci/job linked; mv tools/ci moved; mv tools moved; echo done > beside";
    world.sh(&["--deny-write", "ci/"], script).succeeds().prints("old").was_denied("ci");
    assert!(before == world.snapshot("tools") && world.exists("beside") && !world.exists("linked"));
    assert_eq!(world.read("ci/job"), "old\n");
    world.fusejail(&["why", "--deny-write", "ci", "--write", "ci/job"]).exits(1);
    world.sh(&["--deny-write", "ci/*"], "true").exits(125).says("is a pattern");
}

#[test]
fn reading_what_is_writable_is_told_the_flag_that_protects_it() {
    let world = World::new();
    world.write("ci/job", "old");
    leads_with(world.sh(&["--read", "ci"], "true").succeeds(), "--deny-write ~/code/app/ci");
    let flags = ["--read", "ci", "--deny-write", "~/code/app/ci", "--read", "../outside"];
    world.sh(&flags, "echo new > ci/job").fails().never_shows("--deny-write");
    assert_eq!(world.read("ci/job"), "old");
}

#[test]
fn no_link_can_lead_the_name_of_a_missing_file_elsewhere() {
    let world = World::new();
    let script = "mkdir v && echo x > v/app.toml && ! ln -s v conf && mkdir conf";
    world.sh(&["--deny-write", "conf/app.toml"], script).succeeds();
    assert!(!world.exists("conf/app.toml"));
}
