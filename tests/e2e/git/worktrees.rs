//! Linked worktrees: those in the project can be managed, and hidden ones are left alone.

use super::{both_launchers, repository, reviewed, works};
use crate::harness::World;

const HIDDEN: &str = "git worktree add -q ../side; echo new >../side/new; git -C ../side add new";

#[test]
fn a_hidden_worktree_outlasts_prune_and_gc() {
    for world in both_launchers().map(|world| repository(world, HIDDEN)) {
        let record = world.snapshot(".git/worktrees");
        let tidy = "git worktree prune; git -c gc.worktreePruneExpire=now gc -q --prune=now";
        works(&world, &[], tidy);
        works(&world, &["--stage"], tidy);
        world.fusejail(&["apply"]).succeeds();
        world.snapshot(".git/worktrees").assert_same_as(&record);
        world.host("git -C ../side status -s; git fsck").succeeds().prints_exactly("A  new\n");
    }
}

#[test]
fn a_worktree_is_hidden_by_a_link_or_a_deny_too() {
    let set_up = "git worktree add -q denied; git worktree add -q moved/a
        mv moved ../moved; ln -s ../moved moved";
    let world = repository(World::new(), set_up);
    let records = world.snapshot(".git/worktrees");
    let script = "git worktree prune; rm -r .git/worktrees";
    world.sh(&["--deny", "denied"], script).fails().was_denied(".git/worktrees");
    world.snapshot(".git/worktrees").assert_same_as(&records);
}

#[test]
fn the_record_of_a_hidden_worktree_cannot_be_changed() {
    let world = repository(World::new(), HIDDEN);
    let record = world.snapshot(".git/worktrees");
    for change in [
        "rm -r .git/worktrees",
        "mv .git/worktrees/side .git/worktrees/other",
        "mv .git/worktrees gone",
        "echo /nowhere >.git/worktrees/side/gitdir",
        "ln .git/worktrees/side/index mine",
        "git worktree remove -f -f ../side",
        // Git would rename the branch first, and fail at the worktree's HEAD.
        "git branch -m side other",
    ] {
        let outcome = world.sh(&[], change).fails().says("a worktree outside the view");
        outcome.never_shows("--unprotect");
        world.snapshot(".git/worktrees").assert_same_as(&record);
    }
    world.host("git -C ../side status -s").succeeds().prints_exactly("A  new\n");
    works(
        &world,
        &["--write", "../side"],
        "git branch -m side other; git worktree remove -f ../side",
    );
    assert!(!world.exists(".git/worktrees/side"));
}

#[test]
fn worktrees_in_the_project_are_added_moved_and_removed() {
    let set_up = format!("{HIDDEN}; git worktree add -q .trees/a; git sparse-checkout set src");
    let script = "git worktree remove .trees/a; git worktree add -q .trees/b
        git -C .trees/b commit -qm Two --allow-empty; git worktree move .trees/b .trees/c
        git worktree add -q .trees/d; git worktree lock .trees/d; git worktree unlock .trees/d
        git worktree remove .trees/d";
    for flags in [&[][..], &["--stage"]] {
        let world = repository(World::new(), &set_up);
        let outcome = works(&world, flags, script);
        if flags.is_empty() {
            assert!(reviewed(&outcome).is_empty(), "{outcome}");
        } else {
            world.fusejail(&["apply"]).succeeds();
        }
        world
            .host("ls .trees .git/worktrees; git -C .trees/c log --format=%s")
            .succeeds()
            .prints_exactly(".git/worktrees:\nb\nside\n\n.trees:\nc\nTwo\nOne\n");
    }
}

#[test]
fn a_removal_that_would_stop_halfway_does_not_begin() {
    let set_up = "git config --global protocol.file.allow always
        git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm Lib
        for name in plain secret hooked; do
            git worktree add -q $name; git -C $name submodule -q update --init
        done
        echo A=1 >secret/.env; echo true >.git/worktrees/hooked/modules/lib/hooks/pre-push";
    let world = repository(World::new(), set_up);
    let before = world.snapshot("");
    for (name, obstacle) in [("secret", "secret/.env"), ("hooked", "hooks/pre-push")] {
        world.sh(&[], &format!("git worktree remove -f {name}")).fails().says(obstacle);
    }
    world.snapshot("").assert_same_as(&before);
    works(&world, &[], "git worktree remove -f plain");
    assert!(!world.exists("plain") && !world.exists(".git/worktrees/plain"));
}
