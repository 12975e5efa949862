//! The summary leaves out what is routine, and each of its hints works and is narrow.

use crate::harness::{User, World};

#[test]
fn caches_and_temporary_files_get_no_line_but_what_the_user_would_miss_does() {
    let world = World::new();
    let routine = "mkdir -p ~/.npm/_logs ~/.cache/x ~/.cargo/registry; touch ~/.npm/_logs/a /tmp/t";
    world.write_executable("routine", &format!("#!/bin/sh\n{routine}\n"));
    let said = world.run(&[], &["./routine"]).succeeds().stderr;
    assert_eq!(said.lines().count(), 1, "{said}");

    let script = "./routine; mkdir ~/.cargo/bin; echo x > /tmp/report";
    let outcome = world.sh(&[], script).succeeds().never_shows("~/.npm");
    outcome.says_in_one_line(&["discarded", "~/.cargo/bin, /tmp/report "]);
}

#[test]
fn following_a_hint_allows_that_access_and_no_neighbour() {
    for (script, neighbour) in [
        ("cat ../outside/secret", "touch ../outside/new"),
        ("cat .env", "cat .env.local"),
        ("cat ../package.json", "cat ../outside/secret"),
    ] {
        let world = World::new();
        for file in [".env", ".env.local", "../package.json"] {
            world.write(file, "DB_PASSWORD=x\n");
        }
        let said = world.sh(&[], script).fails().stderr;
        let hint = said.split_once(" with --").unwrap_or_else(|| panic!("no hint: {said}")).1;
        let words: Vec<_> = hint.split([' ', '\n', ',', ';']).take(2).collect();
        let flags = [&*format!("--{}", words[0]), words[1]];
        world.sh(&flags, script).succeeds().was_denied_nothing();
        if flags[0] != "--secrets" {
            world.sh(&flags, neighbour).fails();
        }
    }
}

#[test]
fn no_hint_finishes_the_deletion_of_a_protected_file() {
    let world = World::new();
    world.write(".env", "A=1\n");
    world.sh(&[], "rm .env").fails().was_denied(".env").says("yourself").never_shows("--unprotect");
}

#[test]
fn an_interactive_shell_makes_no_noise_but_another_reader_of_its_history_does() {
    let world = World::of(User::Ordinary);
    for file in [".bashrc", ".inputrc", ".zshrc", ".bash_history", ".config/fish/config.fish"] {
        world.write(format!("~/{file}"), "\n");
    }
    for shell in ["bash", "zsh", "fish"] {
        let run = world.run(&["--strict"], &[shell, "-i"]).stdin("echo hi\nexit\n");
        let said = run.succeeds().prints("hi").stderr;
        assert!(said.trim_end().ends_with("wrote no files in ~/code/app"), "{said}");
    }
    world.sh(&["--strict"], "cat ~/.bash_history; true").exits(77).was_denied("~/.bash_history");
}

#[test]
fn headless_chromium_passes_strict() {
    let world = World::new();
    world.write("page.html", "<p>rendered");
    let command =
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom", "page.html"];
    let outcome = world.run(&["--strict", "--no-network"], &command).succeeds();
    outcome.prints("<p>rendered").never_shows("discarded");
}

#[test]
fn a_global_install_is_told_what_to_do_instead() {
    let world = World::new().using(&["node"]);
    world.write("tool/package.json", r#"{ "name": "tool", "version": "1.0.0" }"#);
    let install = world.run(&[], &["npm", "install", "--global", "--offline", "./tool"]);
    install.fails().says_in_one_line(&["fusejail: a global install", "npx PACKAGE"]);
}
