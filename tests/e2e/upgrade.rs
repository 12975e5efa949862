//! What release 0.1.0 stored, today's program reads, verifies, applies and undoes.

use serde_json::Value;

use crate::harness::{Cmd, World, tool};

const FIRST_TREE: &str = "mkdir src ../shared ../shared/keys; echo a >src/a; echo old >gone
                          echo notes >notes; echo b >b; echo key >../shared/keys/one";
const APPLIED: &str = "echo more >>notes; rm gone; mkdir -p new/deep; echo c >new/deep/c";
const PENDING: &str =
    "mv src lib; echo more >>lib/a; chmod +x b; ln -s b link; echo s >../shared/s";

fn released<'w>(world: &'w World, args: &[&str]) -> Cmd<'w> {
    world.command(tool("released").join("bin/fusejail")).args(args)
}

/// Whether `new` has all that `old` has, which is what a script that reads the JSON relies on.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

#[track_caller]
fn assert_reads_alike(world: &World, args: &[&str]) {
    let old = Value::from(released(world, args).succeeds().json());
    let new = world.fusejail(args).succeeds();
    let holds = old[0].is_object() && extends(&new.json().into(), &old);
    new.check(holds, &format!("all of {old}"));
}

fn save_permissions(world: &World) {
    world.host(FIRST_TREE).succeeds();
    released(world, &["grant", "--write", "../shared"]).succeeds();
    released(world, &["grant", "--for", "create-vite@9", "../outside"]).succeeds();
    released(world, &["deny", "../shared/keys"]).succeeds();
    released(world, &["generators", "block", "true"]).succeeds();
}

#[test]
#[ignore = "needs a build of release 0.1.0; run scripts/test-slow"]
fn saved_permissions_hold_and_stay_readable_to_the_release() {
    let world = World::new();
    save_permissions(&world);
    assert_reads_alike(&world, &["grants", "--json"]);
    let script = "echo s >../shared/s && echo wrote; cat ../shared/keys/one ../outside/secret";
    world.sh(&[], script).fails().prints_exactly("wrote\n");
    world.run(&[], &["true"]).exits(125).says("blocked");

    // A program that embeds the released library reads the file that today's has changed.
    world.fusejail(&["grant", "--write", &world.arg(world.mkdir("../later"))]).succeeds();
    released(&world, &["grants"]).succeeds().prints("later");
    assert_reads_alike(&world, &["grants", "--json"]);
}

#[test]
#[ignore = "needs a build of release 0.1.0; run scripts/test-slow"]
fn logs_and_stages_are_read_verified_applied_and_undone() {
    let world = World::new();
    save_permissions(&world);
    let first = world.snapshot("..");
    released(&world, &["run", "--", "cat", "notes", "../shared/keys/one"]).exits(1);
    released(&world, &["run", "--stage", "--", "sh", "-ec", APPLIED]).succeeds();
    released(&world, &["apply"]).succeeds();
    let second = world.snapshot("..");
    released(&world, &["run", "--stage", "--", "sh", "-ec", PENDING]).succeeds();

    assert_reads_alike(&world, &["runs", "--json"]);
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    assert_eq!(runs.len(), 4);
    for run in &runs {
        assert_reads_alike(&world, &["log", "--json", run["run"].as_str().unwrap()]);
    }
    world.fusejail(&["verify"]).succeeds().prints("intact").never_shows("unsealed");
    world.fusejail(&["diff"]).succeeds().prints("+more").prints("lib/a");

    world.fusejail(&["apply"]).succeeds();
    let unconfined = World::new();
    unconfined.host(&[FIRST_TREE, APPLIED, PENDING].join("\n")).succeeds();
    world.snapshot("..").assert_same_as(&unconfined.snapshot(".."));
    world.fusejail(&["undo"]).succeeds();
    world.snapshot("..").assert_same_as(&second);
    world.fusejail(&["undo"]).succeeds();
    world.snapshot("..").assert_same_as(&first);
    world.fusejail(&["verify"]).succeeds().never_shows("unsealed");
}
