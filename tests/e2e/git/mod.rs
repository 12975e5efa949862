//! Git works in the jail, and nothing that is planted there runs unannounced.

mod everyday;
mod installers;
mod planting;
mod property;
mod review;
#[cfg(target_os = "linux")]
mod signing;
mod worktrees;

use crate::harness::{Outcome, User, World};

const FIRST_COMMIT: &str = "git init -qb main; mkdir src; echo one >file; echo a >src/a
    git add .; git commit -qm One";

/// Makes the project a repository with one commit, and then runs `more` on the host.
#[track_caller]
fn repository(world: World, more: &str) -> World {
    world.host(&format!("{FIRST_COMMIT}\n{more}")).succeeds();
    world
}

fn both_launchers() -> [World; 2] {
    [World::new(), World::sandboxed(User::Caller)]
}

/// Runs a script, every line of which must work, with nothing denied or discarded.
#[track_caller]
fn works(world: &World, flags: &[&str], script: &str) -> Outcome {
    let flags = [&["--strict"], flags].concat();
    world.run(&flags, &["sh", "-ec", script]).succeeds().never_shows("discarded")
}

/// The flags that the summary gives in the first line that holds `topic`.
#[track_caller]
fn hint<'o>(outcome: &'o Outcome, topic: &str) -> Vec<&'o str> {
    let line = outcome.stderr.lines().find(|line| line.contains(topic));
    let Some((_, flags)) = line.and_then(|line| line.split_once("allow with ")) else {
        panic!("expected a hint about {topic:?}\n{outcome}")
    };
    flags.split(' ').collect()
}

/// The names and patterns in the `review` lines of a summary, or after the `!` of a staged run.
fn reviewed(outcome: &Outcome) -> Vec<&str> {
    let lists = outcome.stderr.lines().map(str::trim_start).filter_map(|line| {
        let plain = line.strip_suffix("tools will execute this outside the jail");
        let plain = plain.and_then(|line| Some(line.split_once(" write ")?.1));
        plain.or_else(|| Some(line.strip_prefix("! ")?.split_once("  will be executed")?.0))
    });
    lists.flat_map(|list| list.split(", ")).filter_map(|it| it.split_whitespace().next()).collect()
}
