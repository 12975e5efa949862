//! The harness itself. Were it blind, the tests of refusals would pass for nothing.

use crate::harness::{SECRET, User, World, eventually};

#[test]
fn an_ordinary_user_has_the_program_the_device_and_the_files() {
    let world = World::of(User::Ordinary);
    world.write("sub/file", "one\n");
    let script =
        r#"[ "$(id -u)" != 0 ]; [ -w /dev/fuse ]; echo two >>sub/file; "$FUSEJAIL" --help"#;
    world.host(script).succeeds().prints("Usage");
    assert_eq!(world.read("sub/file"), "one\ntwo\n");
    world.host("cat ~/.ssh/id_rsa >/dev/stdout").succeeds().prints(SECRET);
}

#[test]
#[should_panic(expected = ".bashrc")]
fn a_change_to_the_surroundings_is_noticed() {
    let world = World::new();
    let before = world.surroundings();
    world.host("echo changed >>~/.bashrc").succeeds();
    world.surroundings().assert_same_as(&before);
}

#[test]
#[should_panic(expected = "still running")]
fn a_command_that_hangs_fails_the_test() {
    World::new().host("sleep 1000").timeout(0).output();
}

#[test]
fn the_terminal_carries_keys_sizes_and_signals() {
    for world in World::for_each_user() {
        let script = "stty size; read -r name; stty size </dev/tty; echo hello $name; exec cat";
        let mut terminal = world.host(script).terminal();
        terminal.expect("24 80");
        assert!(!world.processes().is_empty());
        terminal.resize(30, 100).send("you\r").expect("30 100").expect("hello you").send("\x03");
        assert!(!terminal.wait().status.success());
        eventually("no process is left", || world.processes().is_empty());
    }
}
