//! What an apply does, and what it refuses.

use rustix::process::Signal;

use super::*;

pub const MANY_CHANGES: &str = "
    echo more >> notes; echo also >> one; ln src/a third; chmod +x tool
    mv src lib; echo c > lib/deep/c; mkdir src; mv lib/deep src/
    rm -r docs; mkdir docs; echo new > docs/new; rmdir empty; echo file > empty
    ln -sf tool link; mkfifo pipe
    chmod u+w locked locked/kept; echo again >> locked/kept; echo new > locked/new; chmod u-w locked locked/kept
    mkdir -p sealed/inner; echo x > sealed/inner/x; chmod 555 sealed/inner sealed
    find . | sort; cat two third src/deep/c; stat -c %h one third";

#[test]
fn applying_gives_what_a_plain_run_does_and_undo_gives_the_first_tree() {
    for (world, plain) in World::for_each_user().zip(World::for_each_user()) {
        world.host(FIRST_TREE).succeeds();
        plain.host(FIRST_TREE).succeeds();
        let (before, seen) = (world.snapshot(""), plain.host(MANY_CHANGES).succeeds().stdout);
        stage(&world, MANY_CHANGES)
            .prints_exactly(&seen)
            .says("not yet applied")
            .never_shows("created");
        let run = staged_run(&world).unwrap();
        assert!(run["stage"] == "pending" && run["stage_bytes"].as_u64() > Some(0), "{run}");

        world.fusejail(&["apply"]).succeeds();
        world.snapshot("").assert_same_as(&plain.snapshot(""));
        world.host("test one -ef two; test third -ef lib/a").succeeds();
        world.fusejail(&["runs"]).succeeds().prints("applied").prints("fusejail apply");
        world.fusejail(&["apply"]).exits(1).says("nothing to apply");

        world.fusejail(&["undo"]).succeeds();
        world.snapshot("").assert_same_as(&before);
        world.fusejail(&["undo"]).exits(1).says("nothing to undo");
        world.fusejail(&["discard"]).succeeds();
        world.fusejail(&["discard"]).exits(1).says("nothing to discard");
        assert_eq!(staged_run(&world), None);
        world.fusejail(&["verify"]).succeeds();
    }
}

#[test]
fn the_hosts_permissions_hold_in_the_stage() {
    let world = World::of(crate::harness::User::Ordinary);
    world.host(FIRST_TREE).succeeds();
    let script =
        "for try in 'echo x >> locked/kept' 'touch locked/new' 'rm -f locked/kept' 'mv locked src/'
        do sh -c \"$try\" || echo refused; done; echo fine > fine";
    stage(&world, script).prints_exactly(&"refused\n".repeat(4));
    world.fusejail(&["diff", "--stat"]).succeeds().prints("fine").prints("1 file changed");
}

#[test]
fn conflicts_are_named_and_nothing_changes() {
    let world = World::new();
    world.host(FIRST_TREE).succeeds();
    stage(&world, "echo x >> notes; echo x > src/new; rm -r docs; echo x > denied; echo x > fine");
    world
        .host("echo y >> notes; mv src ../outside; ln -s ../outside/src src; echo y > docs/mine")
        .succeeds();
    world.write("denied", "");
    world.fusejail(&["deny", "denied"]).succeeds();
    let (before, around) = (world.snapshot(""), world.snapshot("../outside"));
    (world.fusejail(&["apply"]).exits(1))
        .says_in_one_line(&["notes", "has changed"])
        .says_in_one_line(&["src", "has become a symlink"])
        .says_in_one_line(&["docs/mine", "has appeared"])
        .says_in_one_line(&["denied", "saved deny"]);
    world.snapshot("").assert_same_as(&before);
    world.snapshot("../outside").assert_same_as(&around);

    world.fusejail(&["apply", "--only", "./fine/"]).succeeds();
    world.fusejail(&["apply", "--only", "tool"]).exits(1).says("no change at");
    world.write("fine", "edited since");
    world.fusejail(&["undo"]).exits(1).says_in_one_line(&["fine", "has changed"]);
    assert_eq!(world.read("fine"), "edited since");
}

#[test]
fn a_part_of_a_new_project_and_of_a_granted_root_can_be_applied() {
    let world = World::new();
    let flags = ["--stage", "--project", "new/app", "--write", "../outside"];
    let script =
        "mkdir -p new/app/src; cd new/app; echo a > src/a; echo b > b; echo c > $OUTSIDE/c";
    world.sh(&flags, script).succeeds();
    assert!(!world.exists("new") && !world.exists("../outside/c"));
    world.fusejail(&["apply", "--only", "src"]).succeeds();
    assert!(world.exists("new/app/src/a") && !world.exists("new/app/b"));
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read("new/app/b") + &world.read("../outside/c"), "b\nc\n");
}

#[test]
fn a_run_in_progress_is_refused_and_a_killed_one_can_be_applied() {
    let world = World::new();
    world.write("notes", "first\n");
    let mut run = world
        .sh(STAGE, "echo second >> notes; echo new > new; sync new; echo ready; sleep 100")
        .spawn();
    run.expect("ready");
    for command in ["apply", "discard", "diff"] {
        world.fusejail(&[command]).exits(125).says("still in progress");
    }
    run.signal(Signal::KILL);
    run.wait();
    world.fusejail(&["diff"]).succeeds().prints("+second");
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read("notes") + &world.read("new"), "first\nsecond\nnew\n");
}

#[test]
fn prune_spares_what_is_pending_and_frees_what_is_applied() {
    let world = World::new();
    stage(&world, "true").says("no changes were staged");
    stage(&world, "echo x > new");
    world.fusejail(&["prune", "--keep", "0"]).succeeds().says("holds staged changes");
    world.fusejail(&["apply"]).succeeds();
    world.fusejail(&["prune", "--keep", "0"]).succeeds();
    assert!(staged_run(&world).is_none() && world.exists("new"));
}

#[test]
fn git_status_is_no_conflict_but_git_add_is() {
    let world = World::new();
    let refresh = |day| format!("touch -d 2020-01-0{day} a; git status");
    world.host("git init -q; echo a > a; echo c > c; git add a; git commit -qm a").succeeds();
    stage(&world, "echo b > b; git add b; git commit -qm b");
    for (day, command) in [(1, "apply"), (2, "undo")] {
        let index = std::fs::read(world.path(".git/index")).unwrap();
        world.host(&refresh(day)).succeeds();
        assert_ne!(index, std::fs::read(world.path(".git/index")).unwrap());
        world.fusejail(&[command]).succeeds();
    }
    world.host("git status --short").succeeds().prints_exactly("?? c\n");
    world.host("git add c").succeeds();
    world.fusejail(&["apply"]).exits(1).says_in_one_line(&[".git/index", "has changed"]);
}

#[test]
fn the_project_at_hand_comes_before_a_newer_one() {
    let world = World::new();
    stage(&world, "echo x > new");
    world.sh(STAGE, "echo x > other").dir("../outside").succeeds();
    world.fusejail(&["discard"]).succeeds().says("for ~/code/app");
    world.fusejail(&["apply"]).succeeds().says("to ~/code/outside");
}

#[test]
fn undo_spares_what_has_been_committed_since() {
    let world = World::new();
    world.host("git init -q; echo a > a; git add a; git commit -qm a").succeeds();
    stage(&world, "echo b > b; git add b");
    world.fusejail(&["apply"]).succeeds();
    world.host("git commit -qm b").succeeds();
    world.fusejail(&["undo"]).exits(1).says_in_one_line(&[".git/index", "has changed"]);
}
