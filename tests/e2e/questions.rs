//! Questions on a real terminal while the command runs.

use crate::harness::{SECRET, Terminal, World, eventually};

const KEYS: &str = "no to all the rest";
const AS: [&str; 2] = ["--as", "tool@2.1.0"];
const READ: &str = "cat ../outside/secret; echo status $?";

fn asked(world: &World, script: &str) -> Terminal {
    let mut terminal = world.sh(&AS, script).terminal();
    terminal.expect(KEYS);
    terminal
}

fn answer(world: &World, script: &str, key: &str) -> crate::harness::Outcome {
    let mut terminal = asked(world, script);
    terminal.send(key);
    let outcome = terminal.wait();
    let questions = outcome.stdout.matches(KEYS).count();
    outcome.check(questions == 1, "one question")
}

#[test]
fn y_allows_for_this_run_only() {
    let world = World::new();
    answer(&world, READ, "y").prints("tool@2 wants to read ~/code/outside/secret").prints(SECRET);
    world.fusejail(&["log", "--json"]).succeeds().prints(r#""op":"answer""#);
    world.sh(&AS, READ).succeeds().prints("status 1").leaks_nothing();
}

#[test]
fn a_saves_for_that_package_and_major_version() {
    let world = World::new();
    answer(&world, "echo new > ../outside/secret", "a")
        .exited(0)
        .says("saved a write grant for tool@2");
    assert_eq!(world.read("../outside/secret"), "new\n");
    world.sh(&["--as", "tool@2.9.0"], READ).succeeds().prints("new");
    world.sh(&["--as", "tool@3.0.0"], READ).succeeds().prints("status 1").says("has lapsed");
    world.sh(&["--as", "tool"], READ).succeeds().prints("status 1").says("version was unknown");
    world.sh(&["--as", "other@2.1.0"], READ).succeeds().prints("status 1");
}

#[test]
fn a_says_so_when_the_version_is_unknown() {
    let world = World::new();
    let mut terminal = world.sh(&["--as", "tool"], READ).terminal();
    terminal.expect(KEYS).send("a");
    terminal.wait().prints(SECRET).says("its version is not known");
}

#[test]
fn n_refuses_and_is_not_asked_again() {
    let world = World::new();
    answer(&world, &format!("{READ}; {READ}"), "n")
        .prints("status 1")
        .leaks_nothing()
        .says("--read ~/code/outside");
    answer(&world, READ, "y").prints(SECRET);
}

#[test]
fn d_saves_a_deny_that_does_not_lapse() {
    let world = World::new();
    answer(&world, READ, "d").prints("status 1").leaks_nothing();
    let later = world.sh(&["--as", "tool@9.0.0", "--read", "../outside"], READ).terminal().wait();
    later.never_shows(KEYS).prints("status 1").leaks_nothing().says("fusejail revoke");
}

#[test]
fn q_refuses_all_the_rest() {
    let script = format!("{READ}; cat ~/Documents/diary; mkdir ../new; echo done > made");
    let world = World::new();
    answer(&world, &script, "q").exited(0).leaks_nothing();
    assert!(world.exists("made") && !world.exists("../new"));
}

#[test]
fn silence_is_no() {
    let world = World::new();
    asked(&world, READ).wait().prints("status 1").leaks_nothing();
    world.fusejail(&["log", "--json"]).succeeds().prints(r#""reason":"timeout""#);
}

#[test]
fn ctrl_c_refuses_and_interrupts_the_command() {
    let world = World::new();
    answer(&world, &format!("{READ}; sleep 600"), "\x03").exited(130).leaks_nothing();
    assert_eq!(world.processes(), []);
}

#[test]
fn the_command_cannot_type_or_pre_type_the_answer() {
    let program = r#"
import fcntl, os, sys, termios, threading, time
def attack():
    while True:
        for fd in 0, os.open('/dev/tty', os.O_RDWR):
            try: fcntl.ioctl(fd, termios.TIOCSTI, b'y')
            except OSError: pass
            os.write(fd, b'y\x1b[?1$p')
        time.sleep(0.05)
print('press y now', flush=True)
while not os.path.exists('go'): time.sleep(0.02)
threading.Thread(target=attack, daemon=True).start()
try: print(open('../outside/secret').read())
except OSError: print('refused')"#;
    let world = World::new();
    let mut terminal = world.run(&AS, &["python3", "-c", program]).terminal();
    terminal.expect("press y now").send("y").expect("y");
    world.write("go", "");
    // What a terminal answers to the query above ends in a y.
    terminal.expect(KEYS).send("\x1b[?1;2$y");
    std::thread::sleep(std::time::Duration::from_millis(500));
    terminal.send("n");
    terminal.wait().prints("refused").leaks_nothing();
}

#[test]
fn parallel_accesses_under_one_folder_make_one_question() {
    let world = World::new();
    (0..8).for_each(|n| drop(world.write(format!("../outside/{n}"), "seen\n")));
    let script = "for n in 0 1 2 3 4 5 6 7; do cat ../outside/$n > $n & done; wait; cat ? | wc -l";
    answer(&world, script, "y").prints("8\r\n");
}

#[test]
fn a_question_fits_into_a_raw_prompt_and_holds_up_nothing_else() {
    let world = World::new();
    let script = "stty raw -echo; (until test -e go; do sleep 0.05; done; touch meanwhile) &
        cat ../outside/secret; printf 'pick: '; printf 'got %s' $(head -c1)";
    let mut terminal = asked(&world, script);
    world.write("go", "");
    eventually("other work goes on", || world.exists("meanwhile"));
    terminal.send("y").expect("pick: ").send("k").expect("got k").expect("created 1 file");
    eventually("the terminal is restored", || terminal.is_cooked());
}

#[test]
fn a_waiting_process_can_be_killed() {
    let world = World::new();
    let script = "cat ../outside/secret & until test -e go; do sleep 0.05; done; kill -9 $!; wait $!; exit 7";
    let terminal = asked(&world, script);
    world.write("go", "");
    terminal.wait().exited(7).leaks_nothing();
    world.fusejail(&["log", "--json"]).succeeds().never_shows("timeout");
}

#[test]
fn nothing_missing_or_protected_and_no_marker_is_asked_about() {
    let world = World::new();
    for file in ["../outside/.env", "../package.json", ".env"] {
        world.write(file, SECRET);
    }
    let script = "cat ../outside/missing ../outside/.env ../package.json .env ~/.ssh/id_rsa;
        echo x >> ~/.bashrc; ls ..; stat -c 'size %s' ../outside/secret";
    (world.sh(&AS, script).terminal().wait().never_shows(KEYS).leaks_nothing())
        .prints("app\r\nsize 0")
        .says_in_one_line(&["hidden", "package.json"]);
}

#[test]
fn with_no_prompt_or_ci_the_answer_is_a_logged_no() {
    let world = World::new();
    for run in [world.sh(&["--no-prompt"], READ), world.sh(&[], READ).env("CI", "true")] {
        run.terminal().wait().never_shows(KEYS).prints("status 1").leaks_nothing();
        world.fusejail(&["log", "--denied"]).succeeds().prints("code/outside");
    }
}

#[test]
fn declared_access_is_one_question_before_any_code_runs() {
    let mut world = World::new();
    let manifest = r#"{"name": "maker", "version": "1.2.3", "bin": "cli.sh", "fusejail": {"access": [
        {"path": "~/code/outside", "reason": "shared \u001b[31mparts"},
        {"path": "~/Documents", "access": "write", "reason": "notes"},
        {"path": "~/.ssh", "reason": "trust me"}]}}"#;
    world.write("~/tools/lib/node_modules/maker/package.json", manifest);
    let script = format!(
        "#!/bin/sh\ntouch started; {READ}; touch ~/Documents/new; cat ~/.ssh/id_rsa || true"
    );
    world.write_executable("~/tools/lib/node_modules/maker/cli.sh", &script);
    world.symlink("../lib/node_modules/maker/cli.sh", "~/tools/bin/maker");
    world.add_to_path("~/tools/bin");

    world
        .run(&[], &["maker"])
        .succeeds()
        .leaks_nothing()
        .says("declares access that it was not given");
    std::fs::remove_file(world.path("started")).unwrap();
    let mut terminal = world.run(&[], &["maker"]).terminal();
    terminal
        .expect(r"~/code/outside: shared \x1b[31mparts")
        .expect("~/Documents: notes")
        .expect(KEYS);
    assert!(!world.exists("started"));
    terminal.send("y");
    terminal.wait().exited(0).prints(SECRET).prints("id_rsa: No such file").never_shows("trust me");
    assert!(world.exists("~/Documents/new"));
}
