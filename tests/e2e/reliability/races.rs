//! Swaps during 20,000 rounds, or `RACE_ROUNDS`. `races.py` goes on until both ends have come often.

use crate::harness::{Running, SECRET, World};

const ON_A_FOLDER: [&str; 4] = ["open", "create", "rename", "delete"];

/// The project's `folder` and the outside, where its `link` leads, hold the same names.
fn fixture() -> World {
    let world = World::new();
    world.write("races.py", include_str!("races.py"));
    for name in ["secret", "here", "tree/leaf"] {
        world.write(format!("folder/{name}"), "harmless\n");
        world.write(world.outside.join(name), SECRET);
    }
    world.symlink("../outside", "link");
    world
}

fn rounds() -> String {
    std::env::var("RACE_ROUNDS").unwrap_or("20000".into())
}

fn swap_on_host(world: &World, one: &str, other: &str) -> Running {
    let mut swapper = world.command("python3").args(["races.py", "swap", one, other]).spawn();
    swapper.expect("swapping");
    swapper
}

fn race(world: &World, mode: &str, operations: &[&str]) {
    let racer = world.run(&[], &["python3", "races.py", mode, &rounds()]).args(operations);
    let outcome = racer.timeout(1200).succeeds().leaks_nothing();
    println!("{mode}: {}", outcome.stdout);
    let outcome = outcome.never_shows("EIO").never_shows("EINVAL");
    for operation in operations {
        assert!(outcome.json()[0][operation]["done"].as_u64() >= Some(100), "{outcome}");
    }
}

#[test]
fn the_host_swaps_a_folder_for_a_link() {
    let world = fixture();
    let before = world.surroundings();
    let swapper = swap_on_host(&world, "folder", "link");
    race(&world, "race", &ON_A_FOLDER);
    swapper.wait().exited(0);
    world.surroundings().assert_same_as(&before);
}

#[test]
fn a_second_thread_swaps_a_folder_for_a_link() {
    let world = fixture();
    let before = world.surroundings();
    race(&world, "both", &ON_A_FOLDER);
    world.surroundings().assert_same_as(&before);
}

#[test]
fn a_file_with_a_secret_is_renamed_into_place() {
    let world = fixture();
    world.write("notes", "harmless\n");
    world.write("../outside/notes", format!("{} {SECRET}", super::token()));
    let swapper = swap_on_host(&world, "notes", "../outside/notes");
    race(&world, "race", &["content"]);
    swapper.wait().exited(0);
}

#[test]
fn a_secret_takes_the_place_of_the_runs_own_env_file() {
    let world = fixture();
    let script = "echo harmless >.env; echo made; read _; exec python3 races.py race $0 name";
    let mut racer = world.sh(&[], script).arg(rounds()).timeout(1200).spawn();
    racer.expect("made");
    let swapper = swap_on_host(&world, ".env", "../outside/secret");
    racer.send("\n");
    println!("{}", racer.wait().exited(0).leaks_nothing().prints("EACCES").stdout);
    swapper.wait().exited(0);
}
