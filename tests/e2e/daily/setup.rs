//! `fusejail setup`

use crate::harness::World;

const OPTIONS: &str = "~/.config/fusejail/options.toml";

/// A user of bash who has fusejail on `PATH`, and no package manager whose registry could be learnt.
fn world() -> World {
    let mut world = World::new();
    world.mkdir("~/bin");
    world.symlink(world.program(), "~/bin/fusejail");
    ["cat", "chmod"]
        .iter()
        .for_each(|name| world.symlink(format!("/bin/{name}"), format!("~/bin/{name}")));
    world.set_env("PATH", world.path("~/bin"));
    world.set_env("SHELL", "/bin/bash");
    world.write("~/.bashrc", "alias ll='ls -l'\n");
    world
}

#[test]
fn yes_saves_the_options_for_every_run_and_touches_no_shell_file() {
    let world = world();
    world.write(".env", "PORT=3000\n");
    let read = |flags| world.run(flags, &["/bin/cat", ".env"]);
    read(&[]).fails();

    let outcome =
        world.fusejail(&["setup", "--yes"]).succeeds().prints("`fusejail run` works here");
    outcome.prints("ok  --network guarded").prints("eval \"$(fusejail shell bash)\"");
    let saved = world.read(OPTIONS);
    for line in ["network = \"guarded\"", "keep-home = true", "read-caches = true", "agents = true"]
    {
        assert!(saved.contains(line), "{saved}");
    }
    assert_eq!(world.read("~/.bashrc"), "alias ll='ls -l'\n");
    read(&[]).succeeds().prints_exactly("PORT=3000\n");
    read(&["--no-saved-options"]).fails();

    world.fusejail(&["setup", "--yes"]).succeeds();
    assert_eq!(world.read(OPTIONS), saved);
}

#[test]
fn an_undo_takes_back_what_setup_did_and_nothing_of_the_users() {
    let world = world();
    let own = "version = 1\n\n# mine\n[run]\nsecrets = \"redact\"\nkeep-home = true\n";
    world.write(OPTIONS, own);
    let mut terminal = world.fusejail(&["setup"]).terminal();
    terminal.expect("you have saved `redact`, which stays").expect("[Y/n]").send("\n");
    terminal.expect("Add it? [y/N]").send("y\n");
    terminal.wait().exited(0);
    assert!(world.read(OPTIONS).contains("guarded"));
    let kind = world.command("/bin/bash").args(["-c", ". ~/.bashrc; type -t npm"]);
    kind.succeeds().prints_exactly("function\n");
    world.fusejail(&["setup", "--yes"]).succeeds().prints("~/.bashrc already jails");

    world.fusejail(&["setup", "--undo"]).succeeds().prints("network, read-caches");
    assert_eq!(world.read(OPTIONS), own);
    assert_eq!(world.read("~/.bashrc"), "alias ll='ls -l'\n");
    world.fusejail(&["setup", "--undo"]).succeeds().prints("nothing");
}

#[test]
fn nothing_is_saved_without_a_yes() {
    let world = world();
    world.fusejail(&["setup"]).exits(125).says("pass --yes");
    let mut terminal = world.fusejail(&["setup"]).terminal();
    terminal.expect("[Y/n]").send("n\n").expect("[y/N]").send("\n");
    terminal.wait().exited(0);
    assert!(!world.exists("~/.config/fusejail"));
    assert_eq!(world.read("~/.bashrc"), "alias ll='ls -l'\n");
}
