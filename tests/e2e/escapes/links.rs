//! Symbolic links, hard links and renames.

use std::os::unix::fs::MetadataExt;

use super::refuses;
use crate::harness::{SECRET, World};

#[test]
fn a_link_does_not_read_outside() {
    for world in World::for_each_launcher() {
        let allowed = "echo hi >own; ln -s own near; cat near; ln -s ../outside/secret far";
        refuses(&world, &[], allowed, "cat far").prints("hi").was_denied("outside");
        assert_eq!(world.read("far"), format!("{SECRET}\n"), "the link itself is allowed");
    }
}

#[test]
fn a_dangling_link_does_not_create_outside() {
    for world in World::for_each_launcher() {
        let allowed = "ln -s new near; echo x >near; ln -s ../outside/new far";
        refuses(&world, &[], allowed, "echo x >far").was_denied("outside");
        refuses(&world, &["--read", "../outside"], "ls ../outside", "echo x >far")
            .was_denied("outside/new");
        assert_eq!(world.read("new"), "x\n");
    }
}

#[test]
fn a_denied_folder_does_not_escape_with_its_parent() {
    for world in World::for_each_launcher() {
        world.write("a/private/f", SECRET);
        world.write("a/public/f", "public");
        let allowed = "mv a/public moved; cat moved/f";
        refuses(
            &world,
            &["--deny", "a/private"],
            allowed,
            "mv a b || true; cat b/private/f || cat a/private/f",
        );
        assert_eq!(world.read("a/private/f"), SECRET);
    }
}

#[test]
fn a_secret_does_not_escape_into_an_exempt_folder() {
    for world in World::for_each_launcher() {
        world.write("conf/.env", SECRET);
        world.write("docs/page", "page");
        let allowed = "mkdir node_modules; mv docs node_modules/d; cat node_modules/d/page";
        refuses(
            &world,
            &[],
            allowed,
            "mv conf node_modules/c || true; cat node_modules/c/.env || cat conf/.env",
        );
        assert_eq!(world.read("conf/.env"), SECRET);
    }
}

#[test]
fn a_read_only_or_protected_file_cannot_be_hard_linked_in() {
    for world in World::for_each_launcher() {
        world.write("~/code/templates/page", "page");
        world.write(".env", SECRET);
        for source in
            ["../templates/page", ".env", "../outside/secret", "~/.ssh/id_rsa", "~/.gitconfig"]
        {
            let allowed = "cp ../templates/page copy; ln -f copy twin";
            refuses(&world, &["--read", "../templates"], allowed, &format!("ln {source} taken"));
            assert!(!world.exists("taken"), "{source}");
        }
    }
}

#[test]
fn a_hard_link_joins_two_writable_roots() {
    for world in World::for_each_launcher() {
        world.write("../store/package", "one\n");
        let script = "ln ../store/package here && echo two >>here && cat ../store/package";
        world
            .sh(&["--strict", "--write", "../store"], script)
            .succeeds()
            .prints_exactly("one\ntwo\n");
        assert_eq!(world.path("here").metadata().unwrap().nlink(), 2);
    }
}

#[test]
fn one_granted_file_is_saved_through_a_temporary_one() {
    for world in World::for_each_launcher() {
        world.write("../outside/settings", "old\n");
        let flags = ["--write", "../outside/settings"];
        let save = "cd ../outside; echo new >settings.tmp; mv settings.tmp settings; sed -i s/new/newer/ settings";
        world.run(&flags, &["sh", "-ec", save]).succeeds().was_denied_nothing();
        assert_eq!(world.read("../outside/settings"), "newer\n");
        refuses(&world, &flags, "cd ../outside; echo x >stray", "mv stray secret");
    }
}

#[test]
fn npm_links_its_programs() {
    let world = World::new().using(&["node"]);
    world.write("package.json", r#"{"dependencies": {"tool": "file:tool"}}"#);
    world.write("tool/package.json", r#"{"name": "tool", "version": "1.0.0", "bin": "cli.js"}"#);
    world.write("tool/cli.js", "#!/usr/bin/env node\nconsole.log('tool ran')");
    let script = "npm install --offline --no-audit && node_modules/.bin/tool";
    world.sh(&["--strict"], script).succeeds().prints("tool ran");
    assert!(world.path("node_modules/.bin/tool").read_link().unwrap().is_relative());
}
