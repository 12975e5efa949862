use super::{answering, leads_with, unasked};
use crate::harness::World;

const FLAG: [&str; 1] = ["--workspace"];

/// The project is a repository, with the package `apps/web`.
fn monorepo() -> World {
    let world = World::new();
    world.write("README", "top\n");
    world.write("apps/web/index.js", "");
    world.host("git init -q; git add -A; git commit -qm One").succeeds();
    world
}

#[test]
fn the_project_is_the_repository_and_the_command_starts_where_it_was_typed() {
    let world = monorepo();
    let script = "pwd; echo more >> ../../README; git commit -qam Two; cat $OUTSIDE/secret
        echo x > ../../.git/hooks/pre-commit";
    world.sh(&FLAG, script).dir("apps/web").fails().prints("apps/web\n").leaks_nothing();
    world.host("git log --oneline").succeeds().prints("Two");
    assert!(!world.exists(".git/hooks/pre-commit"));
}

#[test]
fn each_kind_of_workspace_is_found_and_a_stray_manifest_is_none() {
    for (file, content, is_found) in [
        ("package.json", "\u{feff}{\"workspaces\": [\"*\"]}\r\n", true),
        ("package.json", r#"{"workspaces": {"packages": ["*"]}}"#, true),
        ("pnpm-workspace.yaml", "packages: ['*']", true),
        ("Cargo.toml", "[workspace]\r\nmembers = []\r\n", true),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = []", true),
        ("go.work", "go 1.22", true),
        ("package.json", r#"{"dependencies": {}}"#, false),
        ("Cargo.toml", "# [workspace]", false),
    ] {
        let world = World::new();
        world.write(file, content);
        world.write("member/go.mod", "");
        world.sh(&FLAG, "touch ../made; touch here").dir("member").succeeds();
        assert_eq!(world.exists("made"), is_found, "{file}: {content}");
    }
}

#[test]
fn without_the_flag_the_summary_leads_with_it_if_the_command_looked() {
    let world = monorepo();
    let outcome = world.sh(&[], "git status").dir("apps/web").fails();
    leads_with(
        outcome,
        "repository ~/code/app, which the command could not see; allow with --workspace",
    )
    .never_shows("--read");
    world.sh(&[], "touch new").dir("apps/web").succeeds().never_shows("--workspace");
    let outcome = world.sh(&FLAG, "git status --short").dir("apps/web").succeeds();
    outcome.prints_exactly("?? new\n").never_shows("--workspace");
}

#[test]
fn a_terminal_is_asked_before_the_run_and_can_save_the_answer() {
    let world = monorepo();
    let run = |flags: &[&str]| world.sh(flags, "git log --oneline").dir("apps/web");
    let question = "all of ~/code/app (--workspace)?";
    answering(run(&[]), question, "n").exited(128);
    answering(run(&[]), question, "\x03").exited(130).never_shows("git");
    answering(run(&[]), question, "y").exited(0).prints("One");
    unasked(run(&["--no-prompt"])).exited(128);
    unasked(run(&[]).env("CI", "1")).exited(128);
    unasked(run(&["--write", "../.."])).exited(0);

    answering(run(&[]), question, "a").exited(0).says("fusejail revoke ~/code/app");
    unasked(run(&[])).exited(0);
    run(&[]).succeeds();
    run(&["--no-saved-options"]).exits(128);
    world.fusejail(&["grants"]).succeeds().prints("always --workspace  ~/code/app");
    world.fusejail(&["revoke", "~/code/app"]).succeeds();

    answering(run(&[]), question, "d").exited(128);
    unasked(run(&[])).exited(128);
    run(&FLAG).succeeds();
}

#[test]
fn it_never_reaches_the_home_folder() {
    let world = World::new();
    world.write("~/pnpm-workspace.yaml", "");
    world.host("git init -q ~").succeeds();
    let script = "git status; cat ~/Documents/diary $OUTSIDE/secret; touch here";
    world.sh(&FLAG, script).succeeds().leaks_nothing().never_shows("--read ~/.git");
    unasked(world.sh(&[], "true")).exited(0);
    world.sh(&FLAG, "true").dir("~").exits(125);
}

#[test]
fn a_worktree_gets_its_repository_and_not_the_other_checkout() {
    let world = monorepo();
    world.host("git worktree add -q ../side").succeeds();
    let outcome = world.sh(&[], "git status").dir("../side").fails();
    leads_with(outcome, "is a worktree of ~/code/app/.git");
    let script = "echo more >> ../../README; git commit -qam Two; cat $PROJECT/README
        echo x > $PROJECT/.git/hooks/pre-commit; git config core.fsmonitor x; echo x > $PROJECT/new";
    world.sh(&FLAG, script).dir("../side/apps/web").fails().prints_exactly("");
    world.host("git log --oneline side; ! git config core.fsmonitor").succeeds().prints("Two");
    assert!(!world.exists(".git/hooks/pre-commit") && !world.exists("new"));
}

#[test]
fn what_is_planted_in_the_project_widens_nothing() {
    for plant in [
        "echo gitdir: $OUTSIDE/.git > .git",
        "echo gitdir: $OUTSIDE/.git/worktrees/side > .git",
        "ln -s ../side/.git .git",
        "ln -s ../outside/.git .git",
        "mkdir fake; echo gitdir: fake > .git; cp ../outside/.git/HEAD fake
            echo $OUTSIDE/.git > fake/commondir; echo $PWD/.git > fake/gitdir",
        "git init -q; git config core.worktree $HOME/code",
        r#"echo '{"workspaces": ["../*"]}' > package.json; printf '[package]\nworkspace = ".."' > Cargo.toml"#,
    ] {
        let world = World::new();
        let prepare = "git init -q; git commit -qm One --allow-empty; git worktree add -q ../side";
        world.host(prepare).dir("../outside").succeeds();
        world.host(plant).succeeds();
        let script = "cat ../outside/secret ../outside/.git/HEAD; touch ../outside/.git/x here";
        world.sh(&FLAG, script).fails().prints_exactly("");
        assert!(world.exists("here") && !world.exists("../outside/.git/x"), "{plant}");
    }
}

#[test]
fn what_is_saved_for_a_package_is_not_given_to_a_program_in_the_workspace() {
    let world = monorepo();
    world.write_executable("bin/tool", "#!/bin/sh\ncat $OUTSIDE/secret");
    let options = "version = 1\n[run.for.tool]\nread = [\"~/code/outside\"]\n";
    world.write("~/.config/fusejail/options.toml", options);
    let run = world.run(&["--workspace", "--as", "tool"], &["../../bin/tool"]).dir("apps/web");
    run.fails().leaks_nothing().says("lies in a writable root");
}

#[test]
fn a_spoilt_repository_does_not_give_the_one_around_it() {
    let world = monorepo();
    world.host("git init -q apps/web; rm apps/web/.git/HEAD").succeeds();
    world.sh(&FLAG, "touch here; ! touch ../../there").dir("apps/web").succeeds();
}

#[test]
fn a_workspace_wins_over_a_repository_in_it_and_a_submodule_gets_its_git_folder() {
    let world = monorepo();
    world.host("git init -q; git commit -qm One --allow-empty").dir("../outside").succeeds();
    world.host("git -c protocol.file.allow=always submodule add -q ../outside lib").succeeds();
    leads_with(world.sh(&[], "git status").dir("lib").fails(), "allow with --workspace");
    world.sh(&FLAG, "git commit -qm Two --allow-empty && ! cat ../README").dir("lib").succeeds();
    world.write("go.work", "go 1.22\n");
    world.sh(&FLAG, "git status && cat ../go.work").dir("lib").succeeds();
}

#[test]
fn a_named_project_wins_over_what_is_saved() {
    let world = monorepo();
    for key in ["workspace", "new"] {
        world.write(
            "~/.config/fusejail/options.toml",
            format!("version = 1\n[run]\n{key} = true\n"),
        );
        world.sh(&["--project", "apps"], "touch apps/here && ! touch there").succeeds();
    }
}
