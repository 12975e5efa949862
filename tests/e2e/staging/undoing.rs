//! `diff`, `undo` and `apply` for runs that were not staged.

use rustix::process::Signal;

use super::applying::MANY_CHANGES;
use super::*;
use crate::harness::SECRET;

const UNDO: &[&str] = &["undo", "--last"];

#[track_caller]
fn plain(world: &World, script: &str) -> Outcome {
    world.run(&[], &["sh", "-ec", script]).succeeds()
}

fn last_id(world: &World) -> String {
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    runs.iter().find(|run| run["kind"] != "apply").unwrap()["run"].as_str().unwrap().into()
}

#[test]
fn undo_gives_the_first_tree_and_apply_the_second() {
    for (world, unconfined) in World::for_each_launcher().zip(std::iter::repeat_with(World::new)) {
        world.host(FIRST_TREE).succeeds();
        unconfined.host(FIRST_TREE).succeeds();
        let (before, seen) = (world.snapshot(""), unconfined.host(MANY_CHANGES).succeeds().stdout);
        (plain(&world, MANY_CHANGES).prints_exactly(&seen))
            .says_in_one_line(&["deleted", "docs/guide"])
            .says_in_one_line(&["overwrote", "link"])
            .says("undo: fusejail undo --last");
        let id = last_id(&world);
        assert_eq!(staged_run(&world), None);
        for command in ["diff", "apply", "undo"] {
            world.fusejail(&[command]).exits(1).says(&format!("fusejail {command} --last"));
        }
        world.fusejail(&["discard"]).exits(1);
        world.fusejail(&["diff", "--last"]).succeeds().prints("+more").prints("-guide");

        world.fusejail(UNDO).succeeds().says(&format!("to redo it: fusejail apply {id}"));
        world.snapshot("").assert_same_as(&before);
        world.host("test one -ef two").succeeds();
        world.fusejail(UNDO).exits(1).says("nothing to undo");
        world.fusejail(&["apply"]).exits(1);
        world.fusejail(&["diff", &id]).succeeds().prints("+more").prints("-guide");

        world.fusejail(&["apply", &id]).succeeds();
        world.snapshot("").assert_same_as(&unconfined.snapshot(""));
        world.host("test one -ef two; test third -ef lib/a").succeeds();
        world.fusejail(&["verify"]).succeeds();
    }
}

#[test]
fn mappings_other_links_private_space_and_other_roots_are_covered() {
    let world = World::new();
    let first = "echo mapped > mapped; echo a > linked; ln linked ../outside/twin; echo b > via-tmp
        mkdir tree; echo t > tree/t; echo o > ../outside/other; echo x > replaced";
    world.host(first).succeeds();
    let before = [world.snapshot(""), world.snapshot("../outside")];
    let script = r#"python3 -c 'import mmap; f = open("mapped", "r+b"); mmap.mmap(f.fileno(), 0)[:3] = b"MAP"'
        ln linked new; rm linked; echo more >> new
        ln via-tmp /tmp/v; echo more >> /tmp/v; mv tree /tmp; echo u >> /tmp/tree/t
        echo y > /tmp/y; mv /tmp/y replaced; rm $OUTSIDE/other; echo n > $OUTSIDE/new"#;
    world.run(&["--write", "../outside"], &["sh", "-ec", script]).succeeds();
    assert_eq!(world.read("mapped") + &world.read("../outside/twin"), "MAPped\na\nmore\n");
    world.fusejail(UNDO).succeeds();
    world.snapshot("").assert_same_as(&before[0]);
    world.snapshot("../outside").assert_same_as(&before[1]);
    world.host("test linked -ef ../outside/twin").succeeds();
}

#[test]
fn repeating_it_goes_back_through_runs_of_every_kind() {
    let world = World::new();
    world.host("git init -q; echo a > a; git add a; git commit -qm a").succeeds();
    let tree = || world.snapshot("").ignoring_content_of(".git/index");
    let mut trees = vec![tree()];
    plain(&world, "mkdir d; echo 1 > d/f; echo 1 >> a");
    trees.push(tree());
    stage(&world, "echo 2 >> d/f");
    world.fusejail(&["apply"]).succeeds();
    world.fusejail(&["diff", "--last"]).succeeds().prints("+2");
    trees.push(tree());
    plain(&world, "echo 3 >> d/f; git add -A; git commit -qm b; mv d e");
    let last = tree();
    plain(&world, "cat a; touch t; rm t; git status").never_shows("undo");
    world.sh(&[], "echo x > elsewhere").dir("../outside").succeeds();
    for earlier in trees.iter().rev() {
        world.fusejail(UNDO).succeeds();
        tree().assert_same_as(earlier);
    }
    world.fusejail(UNDO).exits(1);
    assert!(world.exists("../outside/elsewhere"));
    (0..3).for_each(|_| drop(world.fusejail(&["apply", "--last"]).succeeds()));
    tree().assert_same_as(&last);
}

#[test]
fn a_conflict_changes_nothing_and_the_hint_undoes_the_rest() {
    for is_staged in [false, true] {
        let world = World::new();
        world.host("echo old > a; echo old > b").succeeds();
        let script = "echo new > a; rm b; mkdir d; echo new > d/c; echo new > d/e";
        world.sh(if is_staged { STAGE } else { &[] }, script).succeeds();
        is_staged.then(|| world.fusejail(&["apply"]).succeeds());
        world.write("d/c", "mine");
        world.write("d/mine", "mine");
        let before = world.snapshot("");
        world.fusejail(UNDO).args(["--except", "d/typo"]).exits(1).says("no change at");
        world.fusejail(UNDO).exits(1).says_in_one_line(&["d/c", "has changed"]).says("--except");
        world.snapshot("").assert_same_as(&before);
        world.fusejail(UNDO).args(["--only", "b"]).succeeds().says("part of");
        assert_eq!(world.read("a") + &world.read("b"), "new\nold\n");
        world.fusejail(UNDO).args(["--except", "d/c", "--except", "d/mine"]).succeeds();
        assert!(world.read("a") + &world.read("d/c") == "old\nmine" && !world.exists("d/e"));
        world.fusejail(&["apply", "--last", "--except", "b"]).succeeds();
        assert_eq!(["a", "b", "d/e"].map(|name| world.read(name)), ["new\n", "old\n", "new\n"]);
    }
}

#[test]
fn a_killed_run_is_undone_but_not_what_the_user_did_since() {
    let world = World::new();
    world.host("echo old > a; echo old > b").succeeds();
    let before = world.snapshot("");
    let script =
        "exec 3>> a; rm b; mkdir d; echo x > d/x; sleep 0.3; echo late >&3; echo ready; sleep 100";
    for edits in [false, true] {
        let mut run = world.sh(&[], script).spawn();
        run.expect("ready").signal(Signal::KILL);
        run.wait();
        if edits {
            world.host("sleep 0.2; echo y > d/x").succeeds();
            world.fusejail(UNDO).exits(1).says("1 conflict").says("d/x");
        } else {
            plain(&world, "echo again >> d/x");
            world.fusejail(UNDO).succeeds();
            world.fusejail(UNDO).succeeds();
            world.snapshot("").assert_same_as(&before);
        }
    }
}

#[test]
fn a_mount_is_undone() {
    let world = World::new();
    world.write("notes", "old\n");
    let script =
        r#"inside=$($FUSEJAIL mount ~/m); echo new > "$inside/notes"; $FUSEJAIL unmount ~/m"#;
    world.host(script).succeeds().says("overwrote: notes");
    world.fusejail(&["diff", "--last"]).succeeds().prints("-old\n+new\n");
    world.fusejail(UNDO).succeeds();
    assert_eq!(world.read("notes"), "old\n");
}

#[test]
fn its_diff_masks_secrets() {
    let world = World::new();
    let token = ["ghp", "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LzXcVb"].join("_");
    world.write(".env", format!("KEY={SECRET}\n"));
    world.write("config.js", format!("const token = \"{token}\";\n"));
    let script = "echo PORT=1 >> .env; echo '// more' >> config.js; mv config.js moved.js";
    world.sh(&["--secrets", "allow", "--unprotect", ".env"], script).succeeds();
    let shown = world.fusejail(&["diff", "--last"]).succeeds();
    shown.prints("+// more").prints("+PORT=").says("masked").leaks_nothing().never_shows(&token);
    world.fusejail(UNDO).succeeds();
    assert_eq!(world.read(".env"), format!("KEY={SECRET}\n"));
}

#[test]
fn what_is_not_kept_is_named_and_never_passed_over() {
    let world = World::new();
    world.host("fallocate -l 513M huge; echo old > small").succeeds();
    let script = "echo x > huge; echo new > small";
    plain(&world, script).says_in_one_line(&["cannot be undone", "huge"]);
    world.sh(&["--no-undo"], "echo x > other").succeeds().never_shows("undo");
    world.fusejail(UNDO).exits(1).says("--no-undo");
    let runs = world.fusejail(&["runs", "--json"]).succeeds().json();
    let kept = runs.iter().find(|run| run["undo"] == "undoable").unwrap()["run"].as_str().unwrap();
    world.fusejail(&["undo", kept]).succeeds().says_in_one_line(&["not brought back", "huge"]);
    assert_eq!(world.read("huge") + &world.read("small"), "x\nold\n");
}

#[test]
fn what_is_kept_gives_way_on_a_full_disk() {
    let world = World::new();
    let script = r#"mkdir ~/small; mount -t tmpfs -o size=8m small ~/small; cd ~/small; mkdir app; cd app
        export XDG_STATE_HOME=~/small/state; head -c 5000000 /dev/zero > old
        $FUSEJAIL run -- sh -ec 'rm old; head -c 5000000 /dev/zero > new'; wc -c < new; $FUSEJAIL verify >&2"#;
    (world.host(script).under(&["unshare", "--map-root-user", "--mount"]).succeeds())
        .says_in_one_line(&["cannot be undone", "old"])
        .prints_exactly("5000000\n");
}
