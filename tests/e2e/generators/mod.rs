//! Real generators run with no flags, are denied nothing, and write what they write unconfined.

mod installed_at_home;
mod listed;
mod package_managers;

use std::fs;

use crate::harness::{Layout, Setup, Snapshot, User, World};

/// An ordinary user with the project in the home folder, and the caller with it directly in /tmp.
fn worlds(tools: &[&str]) -> [World; 2] {
    [(User::Ordinary, Layout::ProjectInHome), (User::Caller, Layout::ProjectInTmp)]
        .map(|(user, layout)| world(user, layout, tools))
}

fn world(user: User, layout: Layout, tools: &[&str]) -> World {
    let mut world = World::with(Setup { user, layout, ..Setup::default() }).using(tools);
    // With these, the same files give the same commit.
    for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        world.set_env(name, "2020-01-01T00:00:00Z");
    }
    world
}

/// Runs `command` in the jail, then unconfined in the same place. Returns the project after each.
#[track_caller]
fn both_ways(world: &World, flags: &[&str], command: &[&str]) -> [Snapshot; 2] {
    let project = || world.snapshot(".").ignoring_content_of(".git/index");
    let before = world.surroundings();
    let flags = [&["--strict"], flags].concat();
    let run = world.run(&flags, command).timeout(600);
    // On a terminal a question could come, and would end in a denial as nobody answers it.
    let is_on_terminal = world.project.starts_with(&world.home);
    let outcome = if is_on_terminal { run.terminal().wait() } else { run.output() };
    outcome.exited(0).was_denied_nothing().never_shows("wants to").leaks_nothing();
    world.surroundings().assert_same_as(&before);
    let confined = project();

    fs::remove_dir_all(&world.project).unwrap();
    world.mkdir(".");
    world.command("env").args(command).timeout(600).succeeds();
    [confined, project()]
}

/// Checks that `command` writes the same `files` files either way, and the same repository.
#[track_caller]
fn same_as_unconfined(world: &World, flags: &[&str], command: &[&str], files: usize) {
    let [confined, unconfined] = both_ways(world, flags, command);
    confined.assert_same_as(&unconfined);
    assert_eq!(confined.without(".git").files(), files);
}

#[track_caller]
fn assert_committed(world: &World, folder: &str) {
    world.host("git log --format=%an").dir(folder).succeeds().prints_exactly("Test User\n");
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
