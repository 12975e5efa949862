//! Bad input gets status 125 and one message, and the command never starts.

use crate::harness::{Cmd, Outcome, User, World};

const COMMAND: &str = r#"echo started; touch "$PROJECT/started""#;

#[track_caller]
fn refused(world: &World, command: Cmd, parts: &[&str]) -> Outcome {
    let outcome = command.exits(125).prints_exactly("").says_in_one_line(parts);
    assert!(!world.exists("started"));
    let messages = outcome.stderr.lines().filter(|line| line.starts_with("fusejail: ")).count();
    outcome.check(messages == 1, "one message").never_shows("panicked")
}

#[test]
fn a_missing_grant() {
    let world = World::new();
    for flag in ["--read", "--write"] {
        refused(&world, world.sh(&[flag, "../missing"], COMMAND), &["missing", "does not exist"]);
    }
}

#[test]
fn a_protected_grant() {
    let world = World::new();
    world.write(".env", "A=1");
    world.symlink(world.path("~/.ssh"), "keys");
    for path in ["~/.ssh", "~/.ssh/id_rsa", "keys", ".env"] {
        refused(&world, world.sh(&["--read", &world.arg(path)], COMMAND), &["protected"]);
    }
    refused(&world, world.sh(&["--project", &world.arg("~/.ssh")], COMMAND), &["protected"]);
}

#[test]
fn the_home_folder_or_one_above_it_as_the_implicit_project() {
    let world = World::new();
    for folder in ["~", "~/..", "/"] {
        refused(&world, world.sh(&[], COMMAND).dir(folder), &["--project"]);
    }
    world.sh(&["--project", "code/app"], COMMAND).dir("~").succeeds();
    assert!(world.exists("started"));
}

#[test]
fn a_permissions_file_that_does_not_parse() {
    let world = World::new();
    world.write("~/.config/fusejail/permissions.toml", "[[deny\n");
    refused(&world, world.sh(&[], COMMAND), &["permissions.toml"]);
}

#[test]
fn no_command() {
    World::new().fusejail(&["run"]).exits(125).says("COMMAND");
}

/// `fusejail run` after `prepare`, in a user and mount namespace that end with it. Only `prepare`
/// has capabilities there.
fn on_a_machine_where<'w>(world: &'w World, prepare: &str) -> Cmd<'w> {
    let script = format!("{prepare}; exec setpriv --ambient-caps=-all --inh-caps=-all \"$@\"");
    let unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount"];
    world.sh(&[], COMMAND).under(&["sh", "-ec", &script, "sh"]).under(&unshare)
}

#[test]
fn no_fuse_device() {
    let world = World::of(User::Ordinary);
    let prepare = "mkdir ../dev; for name in null urandom; do \
        touch ../dev/$name; mount --bind /dev/$name ../dev/$name; done; mount --rbind ../dev /dev";
    refused(&world, on_a_machine_where(&world, prepare), &["/dev/fuse"]);
}

#[test]
fn no_user_namespaces() {
    let world = World::of(User::Ordinary);
    // Each user namespace has a limit of its own, so the machine's stays as it is.
    let prepare = "echo 0 >/proc/sys/user/max_user_namespaces";
    refused(&world, on_a_machine_where(&world, prepare), &["user namespace"]);
    on_a_machine_where(&world, "true").succeeds().prints("started");
}
