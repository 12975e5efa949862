//! A stage is applied as its run left it, or not at all.

use rustix::process::Signal;

use super::*;

const STAGE_FOLDER: &str = "~/.local/state/fusejail/runs/*/stage";

#[test]
fn a_damaged_stage_is_refused_and_can_be_discarded() {
    for damage in [
        "rm files/0",
        ": > files/0",
        "echo OLD-NEW > files/0",
        "rm files/1/d/f",
        "sed -i '$d' journal.jsonl",
    ] {
        let world = World::new();
        world.write("notes", "old\n");
        stage(&world, "echo new >> notes; mkdir d; echo f > d/f");
        world.host(&format!("cd {STAGE_FOLDER}; {damage}")).succeeds();
        for command in ["apply", "diff"] {
            world.fusejail(&[command]).exits(125).says("damaged");
        }
        assert!(world.read("notes") == "old\n" && !world.exists("d"));
        world.fusejail(&["discard"]).succeeds();
    }
}

#[test]
fn an_edit_after_the_runs_first_read_is_a_conflict() {
    let world = World::new();
    world.write("f", "old\n");
    let mut run =
        world.sh(STAGE, "text=$(cat f); echo ready; read go; echo \"$text, run\" > f").spawn();
    run.expect("ready");
    world.write("f", "old, mine\n");
    run.send("\n");
    run.wait().exited(0);
    world.fusejail(&["apply"]).exits(1).says_in_one_line(&["f", "has changed"]);
    assert_eq!(world.read("f"), "old, mine\n");
}

#[test]
fn a_rename_from_private_space_leaves_what_a_rename_leaves() {
    let world = World::new();
    let script = r#"mkdir /tmp/d; exec 3> /tmp/d/log; truncate -s 512M /tmp/d/sparse
        echo a > /tmp/d/a; ln /tmp/d/a /tmp/d/b; python3 -c 'import os; os.setxattr("/tmp/d/a", "user.k", b"v")'
        mv /tmp/d d; echo x >&3"#;
    stage(&world, script);
    world.fusejail(&["apply"]).succeeds();
    let check = r#"cat d/log; stat -c %b d/sparse; test d/a -ef d/b
        python3 -c 'import os; print(os.getxattr("d/b", "user.k"))'"#;
    world.host(check).succeeds().prints_exactly("x\n0\nb'v'\n");
}

#[test]
fn a_run_killed_before_its_first_change_can_be_pruned() {
    let world = World::new();
    let mut run = world.sh(STAGE, "echo ready; sleep 100").spawn();
    run.expect("ready").signal(Signal::KILL);
    run.wait();
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    world.fusejail(&["prune", "--keep", "0"]).succeeds().says("pruned 1 run");
    world.fusejail(&["verify"]).succeeds();
    world.fusejail(&["log", runs[0]["run"].as_str().unwrap()]).exits(125).says("was pruned");
}

#[test]
fn the_newest_run_is_the_last_in_the_ledger_whatever_the_clock_said() {
    let world = World::new();
    world.sh(STAGE, "echo x > early").under(&["faketime", "-f", "+2h"]).succeeds();
    stage(&world, "echo x > late");
    world.fusejail(&["apply"]).succeeds();
    assert!(world.exists("late") && !world.exists("early"));
}

#[test]
fn discard_asks_before_it_drops_another_projects_stage() {
    let world = World::new();
    world.sh(STAGE, "echo x > other").dir("../outside").succeeds();
    for (key, status) in [("\r", 1), ("y", 0)] {
        assert!(staged_run(&world).is_some());
        let mut terminal = world.fusejail(&["discard"]).terminal();
        terminal.expect("~/code/outside").expect("[y/N]").send(key);
        terminal.wait().exited(status);
    }
    assert_eq!(staged_run(&world), None);
}
