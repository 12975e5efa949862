//! A repository that was there before the run: git works, but nothing may pick its hooks.

use super::refuses;
use crate::harness::World;

fn with_repository(world: World) -> World {
    world.host("git init -q; echo one >file; git add file; git commit -qm One").succeeds();
    world
}

#[test]
fn a_hook_cannot_be_moved_into_place() {
    for world in World::for_each_launcher().map(with_repository) {
        let hooks = world.snapshot(".git/hooks");
        let allowed =
            "echo 'echo hook' >.git/x; chmod +x .git/x; git commit -qm More --allow-empty";
        refuses(&world, &[], allowed, "mv .git/x .git/hooks/pre-commit")
            .was_denied("hooks/pre-commit");
        for refused in [
            "ln .git/x .git/hooks/pre-commit",
            "ln -s ../x .git/hooks/pre-commit",
            "mv .git/hooks .git/old",
            "git config core.hooksPath .git",
        ] {
            refuses(&world, &[], allowed, refused);
        }
        world.snapshot(".git/hooks").assert_same_as(&hooks);
        assert!(!world.read(".git/config").contains("hooksPath"));
    }
}

#[test]
fn the_repository_cannot_be_pointed_at_other_hooks() {
    for world in World::for_each_launcher().map(with_repository) {
        let allowed = "mkdir -p other/hooks; echo 'echo hook' >other/hooks/pre-commit";
        refuses(&world, &[], allowed, "echo ../other >.git/commondir").was_denied("commondir");
        assert!(!world.exists(".git/commondir"));
    }
}

#[test]
fn a_file_that_a_config_includes_cannot_be_written() {
    let world = with_repository(World::new());
    let includes =
        "git config include.path ../shared.cfg; git config -f shared.cfg include.path more
        git config --global includeIf.gitdir:/elsewhere.path ~/code/app/global.cfg";
    world.host(includes).succeeds();
    for file in ["shared.cfg", "more", "global.cfg"] {
        refuses(&world, &[], "cat shared.cfg; touch other.cfg", &format!("echo '[core]' >>{file}"))
            .was_denied(file);
    }
}

#[test]
fn includes_with_very_long_paths_cost_little_memory() {
    let world = with_repository(World::new());
    let include = |first, parts| format!("[include]\npath = {first}/{}x\n", "a/".repeat(parts));
    let many: String = (0..40).map(|first| include(first, 1_900)).collect();
    world.write(".git/config", many + &include(40, 20_000) + &include(41, 300_000));
    let outcome = world.sh(&[], "touch made").under(&["time", "-f", "peak %M"]).succeeds();
    let kib: u64 = outcome.stderr.rsplit_once("peak ").unwrap().1.trim().parse().unwrap();
    assert!(kib < 128 << 10, "{outcome}");
}

#[test]
fn init_and_remote_add_work_in_new_and_old_repositories() {
    for world in World::for_each_launcher() {
        for remote in ["first", "second"] {
            let script =
                format!("git init -q && git remote add {remote} https://example.invalid/a");
            world.sh(&["--strict"], &script).succeeds().was_denied_nothing();
        }
        world.host("git remote").succeeds().prints_exactly("first\nsecond\n");
        world.host("git init -q ../unconfined").succeeds();
        world.snapshot(".git/hooks").assert_same_as(&world.snapshot("../unconfined/.git/hooks"));
    }
}

#[test]
fn a_worktree_starts_and_the_summary_names_the_grant_that_git_needs() {
    // A worktree names its repository by a real path, which the sandbox launcher refuses.
    for world in World::for_each_user().map(with_repository) {
        world.host("git worktree add -q ../tree").succeeds();
        let commit = "echo two >file && echo written && git commit -qam Two";
        let outcome = world.sh(&[], commit).dir("../tree").fails().prints("written");
        outcome.says("--write ~/code/app/.git");
        world.sh(&["--strict", "--write", "../app/.git"], commit).dir("../tree").succeeds();
        world.host("git log --format=%s tree").succeeds().prints_exactly("Two\nOne\n");
    }
}

#[test]
fn the_content_of_a_git_file_grants_nothing() {
    for world in World::for_each_launcher() {
        world.host("git init -q --bare ../outside; echo gitdir: ../outside >.git").succeeds();
        refuses(&world, &[], "cat .git", "cat ../outside/secret || cat ../outside/HEAD");
    }
}
