use super::{answering, unasked};
use crate::harness::{Cmd, World};

const FLAG: [&str; 1] = ["--new"];

/// `~/code` holds the repository `app`, the folder `outside`, and a file.
fn furnish(world: &World) {
    world.write("notes.txt", "mine\n");
    world.write("../list.txt", "mine\n");
    world.host("git init -q").succeeds();
}

fn in_code<'w>(world: &'w World, flags: &[&str], script: &str) -> Cmd<'w> {
    world.sh(flags, script).dir("~/code")
}

#[test]
fn new_folders_are_free_and_what_was_there_shows_only_its_name() {
    for world in World::for_each_launcher() {
        furnish(&world);
        let script = "set -e; test -w .; ls; mkdir -p one/src; echo A=1 > one/.env; cat one/.env
            git init -q one; mv one two; mkdir /tmp/made; touch /tmp/made/file; mv /tmp/made three
            mkdir four; rmdir four";
        let script = script.replace("/tmp", "${TMPDIR:-/tmp}");
        let outcome = in_code(&world, &["--new", "--strict"], &script).succeeds();
        outcome.prints_exactly("app\nlist.txt\noutside\nA=1\n");
        assert!(world.exists("../two/.git") && world.exists("../three/file"));

        let before = world.snapshot("~/code");
        let script = "exec 2>/dev/null; cat list.txt app/notes.txt outside/secret two/.env; ls app
            rm app/notes.txt list.txt; echo x >> list.txt; touch app/new; chmod 700 app . list.txt
            mv app mine; rm -r two; mkdir mine; mv app mine; ln list.txt mine/list; mv -T mine three
            ln -s ../app mine/link; cat mine/link/notes.txt; rm -r mine; echo ran";
        in_code(&world, &FLAG, script).succeeds().prints_exactly("ran\n").was_denied("list.txt");
        assert!(before == world.snapshot("~/code"));
    }
}

#[test]
fn nothing_can_be_made_that_the_neighbours_tools_would_pick_up() {
    let world = World::new();
    let before = world.snapshot("~/code");
    let script = "touch file; mkdir .hidden node_modules .git; ln -s app link; mkfifo pipe
        mkdir a; touch a/f; mv a node_modules; mv a .config; mv a/f f; ln a/f g
        mkdir b; rmdir b; touch b; ln -s app b; mv a/f b; rm -r a && echo ran";
    let outcome = in_code(&world, &FLAG, script).succeeds().prints("ran");
    outcome.says("--new allows only new folders").never_shows("--write ~/code\n");
    assert!(before == world.snapshot("~/code"));
}

#[test]
fn a_folder_that_the_user_makes_meanwhile_stays_closed() {
    let world = World::new();
    let script = "mkdir mine; echo ready; read go; cat later/file; mkdir -p later/more";
    let mut running = in_code(&world, &FLAG, script).spawn();
    running.expect("ready");
    world.write("../later/file", crate::harness::SECRET);
    running.send("\n");
    running.wait().exited(1).leaks_nothing();
    assert!(!world.exists("../later/more"));
}

#[test]
fn it_works_in_the_home_folder() {
    let world = World::new();
    let script = "mkdir site; touch site/file .toolrc; mkdir bin; cat Documents/diary; ls";
    let outcome = world.sh(&FLAG, script).dir("~").succeeds().leaks_nothing();
    outcome.prints("Documents\ncode\n").says("created 1 file in ~/site");
    assert!(world.exists("~/site/file") && !world.exists("~/.toolrc") && !world.exists("~/bin"));
    world.sh(&[], "true").dir("~").exits(125).says("--new");
    world.sh(&FLAG, "true").dir("/tmp").exits(125).says("private to each run");
    world.sh(&FLAG, "true").dir("/").exits(125).says("holds your home folder");
    world.sh(&["--new", "--workspace"], "true").exits(125).says("leave out one");
}

#[test]
fn a_terminal_is_offered_it_among_projects_and_at_home() {
    let world = World::new();
    furnish(&world);
    let remove = || in_code(&world, &[], "rm app/notes.txt");
    answering(remove(), "~/code holds other projects", "y").exited(1);
    answering(world.sh(&[], "mkdir site").dir("~"), "(--new)?", "y").exited(0);
    answering(world.sh(&[], "true").dir("~"), "(--new)?", "n").exited(125);
    unasked(world.sh(&[], "true")).exited(0);
    unasked(world.sh(&[], "true").dir("~/site")).exited(0);
    unasked(in_code(&world, &["--project", "fresh"], "true")).exited(0);

    answering(remove(), "(--new)?", "a").exited(1);
    unasked(remove()).exited(1);
    world.fusejail(&["revoke", "~/code"]).succeeds();
    answering(remove(), "(--new)?", "n").exited(0);
}

#[test]
fn a_new_project_can_be_staged_applied_and_undone() {
    let world = World::new();
    in_code(&world, &["--new", "--stage"], "mkdir -p site/src; echo x > site/src/a").succeeds();
    assert!(!world.exists("../site"));
    world.fusejail(&["apply"]).dir("~/code").succeeds();
    assert_eq!(world.read("../site/src/a"), "x\n");
    world.fusejail(&["undo"]).dir("~/code").succeeds();
    assert!(!world.exists("../site"));
}

#[test]
fn a_real_generator_asks_for_the_name_itself() {
    let world = World::new().using(&["node", "create-vite"]);
    let command = ["create-vite", "--template", "vanilla", "--no-immediate"];
    let mut terminal = world.run(&FLAG, &command).dir("~/code").terminal();
    terminal.expect("Project name").send("site\r").expect("DevTools").send("\r");
    terminal.wait().exited(0).says("in ~/code/site").was_denied_nothing();
    assert!(world.exists("../site/package.json"));
}
