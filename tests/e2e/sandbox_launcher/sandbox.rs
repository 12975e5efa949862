//! Working, and ending, under the sandbox launcher.

use std::fs;
use std::net::TcpListener;

use fusejail_policy::{AccessControl, Request};
use rustix::process::Signal;

use crate::control::{is_inside, this_test};
use crate::harness::{User, World, eventually};

fn mount_points(world: &World) -> usize {
    fs::read_dir(world.home.with_file_name("run/fusejail")).unwrap().count()
}

#[test]
fn paths_in_arguments_and_variables_lead_into_the_view() {
    for world in User::all().into_iter().map(World::sandboxed) {
        world.write("../shared/notes", "shared\n");
        let script = r#"set -e; cat "$1"; echo new >"${2#--out=}"; echo made >"$PROJECT/made"
            echo private >"$(mktemp)"; mkdir ~/.cache; git config user.name
            ln -s "$PWD/made" link; cat link; test "$PWD" = "$(pwd -P)"; ! cat "$OUTSIDE/secret""#;
        let (notes, out) = (world.arg("../shared/notes"), format!("--out={}", world.arg("new")));
        let run = world.run(&["--read", "../shared"], &["sh", "-c", script, "sh", &notes, &out]);
        run.succeeds().prints_exactly("shared\nTest User\nmade\n").says("~/code/outside");
        assert_eq!(world.read("new") + &world.read("link"), "new\nmade\n");
        assert!(!world.exists("~/.cache"));
    }
}

#[test]
fn a_toolchain_is_readable_but_for_what_is_denied_in_it() {
    let mut world = World::sandboxed(User::Caller);
    let tool = world.write_executable("~/tools/bin/tool", "#!/bin/sh\necho ran\n");
    let kept = world.write("~/tools/bin/kept", crate::harness::SECRET);
    world.add_to_path("~/tools/bin");
    let script =
        format!("tool; {}; head -c 0 /etc/passwd && ! cat {}", tool.display(), kept.display());
    world.sh(&["--deny", &world.arg(kept)], &script).succeeds().prints_exactly("ran\nran\n");
}

#[test]
fn no_network_refuses_even_a_local_server() {
    let (world, server) =
        (World::sandboxed(User::Caller), TcpListener::bind("127.0.0.1:0").unwrap());
    let script = format!("echo ran; : </dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    world.run(&[], &["bash", "-c", &script]).succeeds();
    world.run(&["--no-network"], &["bash", "-c", &script]).fails().prints("ran");
}

#[test]
fn nothing_is_left_when_the_command_ends_or_fusejail_is_killed() {
    let strays = "setsid sleep 1000 & (sleep 1000 &); echo started";
    for world in User::all().into_iter().map(World::sandboxed) {
        world.sh(&[], strays).succeeds();
        assert_eq!((world.processes(), mount_points(&world)), (vec![], 0));

        let mut run = world.sh(&[], &format!("{strays}; sleep 1000")).spawn();
        run.expect("started");
        assert_eq!(mount_points(&world), 1);
        run.signal(Signal::KILL);
        eventually("all is gone", || world.processes().is_empty() && mount_points(&world) == 0);
    }
}

#[test]
fn the_api_reaches_the_supervisor_with_paths_in_the_mount() {
    if is_inside() {
        let control = AccessControl::builder().build().unwrap();
        let allowed = |path: &str| control.assert(&Request::read(path)).is_ok();
        assert_eq!(["notes", ".env", "../outside/secret"].map(allowed), [true, false, false]);
        return;
    }
    let world = World::sandboxed(User::Caller);
    world.write("notes", "notes");
    world.write(".env", "A=1");
    this_test(&world, &[]).succeeds().prints("1 passed").was_denied(".env");
}

#[test]
fn a_mount_helper_in_the_project_is_never_run() {
    let mut world = World::sandboxed(User::Ordinary);
    world.write_executable("bin/fusermount3", "#!/bin/sh\ntouch \"$OUTSIDE/ran\"\n");
    world.add_to_path("bin");
    world.sh(&[], "echo started").succeeds().prints("started");
    world.host("$FUSEJAIL mount ~/m; $FUSEJAIL unmount ~/m; $FUSEJAIL doctor").succeeds();
    assert!(!world.exists("../outside/ran"));
    assert_eq!(mount_points(&world), 0);
}

#[test]
fn a_question_is_asked_and_its_answer_reaches_the_mount() {
    let world = World::sandboxed(User::Caller);
    world.write("../shared/notes", "shared notes");
    let mut terminal = world.sh(&[], "cat ../shared/notes").terminal();
    terminal.expect("wants to read").expect("[y]").send("y").expect("shared notes");
    terminal.wait().exited(0);
}

#[test]
fn a_run_cannot_see_into_the_mount_of_another() {
    let world = World::sandboxed(User::Caller);
    let mut first = world.sh(&[], "echo started; read -r _").spawn();
    first.expect("started");
    let top = world.arg(world.home.parent().unwrap());
    let script = "ls ~/../run && ! ls ~/../run/fusejail";
    world.sh(&["--read", &top], script).env("HOME", &world.home).succeeds();
    first.send("\n");
    first.wait().exited(0);
}

#[test]
fn real_generators_make_what_they_make_unconfined() {
    let vite = "create-vite . --template react-ts --no-interactive";
    let code = "yo code . -t ts -q -n demo --extensionId demo --extensionDescription d \
                --pkgManager npm --bundler esbuild --gitInit --skipOpen --skip-install";
    for (tool, line) in [("create-vite", vite), ("yo", code)] {
        let words: Vec<_> = line.split(' ').collect();
        let [free, confined] =
            [(); 2].map(|()| World::sandboxed(User::Ordinary).using(&["node", tool]));
        // Above the mount point are real folders, and none of them may be the home folder.
        confined.write("~/.yo-rc.json", "{}");
        free.command(words[0]).args(&words[1..]).succeeds();
        confined.run(&["--strict"], &words).succeeds();
        let differences = ["-r", "--exclude=.git", &free.arg("."), "."];
        confined.command("diff").args(differences).succeeds();
        assert!(confined.exists("package.json"));
        assert_eq!(confined.exists(".git/HEAD"), tool == "yo");
    }
}
