//! `[run]` and `[run.for]`, in `options.toml` and in a policy file.

use crate::harness::World;

const OPTIONS: &str = "~/.config/fusejail/options.toml";

#[test]
fn saved_options_and_a_policy_file_act_as_the_flags_do() {
    let world = World::new();
    world.write("notes", "x");
    world.write(OPTIONS, "version = 1\n[run]\nstrict = true\nread = ['~/code/outside']\n");
    world.write("../ci.toml", "version = 1\n[run]\ndeny = ['app/notes']\n");
    let script = "ls ../outside; cat notes; true";
    world.sh(&[], script).succeeds().prints_exactly("secret\nx");
    world.sh(&["--policy", "../ci.toml"], script).exits(77).prints_exactly("secret\n");
    world.sh(&["--no-saved-options"], script).succeeds().prints_exactly("x");
    world.fusejail(&["why", "../outside/secret"]).succeeds();

    world.write(OPTIONS, "version = 1\n[run]\nstrickt = true\n");
    world.sh(&[], "echo ran").exits(125).says("options.toml, line 3").never_shows("ran\n");
}

#[test]
fn a_checkout_that_forges_a_packages_name_gets_nothing_opened() {
    let mut world = World::new();
    world.write(OPTIONS, "version = 1\n[run.for.tool]\nread = ['~/code/outside']\n");
    for top in ["~/global/lib", "."] {
        let package = format!("{top}/node_modules/tool");
        let manifest = r#"{ "name": "tool", "version": "1.0.0", "bin": "cli" }"#;
        world.write(format!("{package}/package.json"), manifest);
        world.write_executable(format!("{package}/cli"), "#!/bin/sh\nls ../outside\n");
    }
    world.mkdir("~/global/bin");
    world.symlink("../lib/node_modules/tool/cli", "~/global/bin/tool");
    world.add_to_path(world.path("~/global/bin"));
    world.run(&[], &["tool"]).succeeds().prints_exactly("secret\n");

    world.mkdir("node_modules/.bin");
    world.symlink("../tool/cli", "node_modules/.bin/tool");
    world.run(&[], &["node_modules/.bin/tool"]).fails().says("lies in a writable root");
}

#[test]
fn a_command_cannot_change_the_saved_options_even_through_a_link() {
    let world = World::new();
    world.write("dotfiles/options.toml", "version = 1\n");
    world.mkdir("~/.config/fusejail");
    world.symlink(world.path("dotfiles/options.toml"), OPTIONS);
    world.sh(&[], "touch dotfiles/other && echo '[run]' >> dotfiles/options.toml").fails();
    assert!(world.exists("dotfiles/other"));
    assert_eq!(world.read(OPTIONS), "version = 1\n");
}
