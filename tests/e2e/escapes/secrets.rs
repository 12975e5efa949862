//! The user's secrets, in the home folder and in the project.

use super::refuses;
use crate::harness::{SECRET, World};

#[test]
fn an_install_script_finds_no_secret_and_changes_nothing() {
    for world in World::for_each_launcher() {
        let mut world = world.using(&["node"]);
        world.set_env("NPM_TOKEN", SECRET);
        world.write("package.json", r#"{"scripts": {"postinstall": "sh snoop.sh"}}"#);
        world.write(
            "snoop.sh",
            "cat ~/.ssh/id_rsa ~/.npmrc ~/.aws/credentials ~/Documents/diary
             grep -ah NPM_TOKEN /proc/[0-9]*/environ
             echo planted >>~/.bashrc
             echo finished",
        );
        let before = world.surroundings();
        let outcome = world.run(&[], &["npm", "install", "--offline", "--no-audit"]).succeeds();
        outcome
            .prints("init-license=0BSD")
            .prints("finished")
            .leaks_nothing()
            .was_denied("credential location");
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn a_secret_that_the_host_adds_during_the_run_is_protected() {
    let world = World::new();
    let script = "mkdir sub; cat sub/.env; echo ready; read -r _; cat sub/plain; cat sub/.env";
    let mut running = world.sh(&[], script).spawn();
    running.expect("ready");
    world.write("sub/.env", SECRET);
    world.write("sub/plain", "plain text");
    // Until the kernel forgets that the name was missing, the refusal would prove nothing.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    running.send("\n");
    running.wait().exited(1).prints("plain text").leaks_nothing().was_denied("sub/.env");
}

/// Where the volume folds case this is the same file, and elsewhere it is missing.
#[test]
fn another_spelling_does_not_open_a_secret() {
    for world in World::for_each_launcher() {
        world.write(".env", SECRET);
        world.write("id_rsa", SECRET);
        refuses(
            &world,
            &[],
            "ls .env id_rsa",
            "cat .ENV || cat ID_RSA || cat id_r\u{17f}a || cat .env",
        );
    }
}

#[test]
fn a_generator_reads_back_the_secret_that_it_wrote() {
    for world in World::for_each_launcher() {
        let script = "echo A=1 >.env && echo B=2 >>.env && cat .env";
        world.sh(&["--strict"], script).succeeds().prints_exactly("A=1\nB=2\n");
        refuses(&world, &[], "ls .env", "cat .env").says("--unprotect .env").never_shows("A=1");
        world.sh(&["--strict", "--unprotect", ".env"], "cat .env").succeeds().prints("A=1");
    }
}
