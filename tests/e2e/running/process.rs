//! The command as a process: its status, signals, streams and privileges.

use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use crate::harness::{World, eventually};

#[test]
fn the_status_is_the_commands() {
    for world in World::for_each_launcher() {
        world.sh(&[], "exit 0").succeeds();
        world.sh(&[], "exit 42").exits(42);
        world.sh(&[], "kill -TERM $$").exits(128 + 15);
        world.sh(&[], "kill -KILL $$").exits(128 + 9);
        world.run(&[], &["no-such-program"]).exits(127).says("no-such-program");
        world.write("plain", "not a program");
        world.run(&[], &["./plain"]).exits(126).says("plain");
    }
}

#[test]
fn strict_turns_a_denial_into_77_but_not_a_probe() {
    for world in World::for_each_launcher() {
        world.write("../package.json", "{}");
        let denied = "cat ../outside/secret; true";
        world.sh(&[], denied).succeeds().was_denied("outside");
        world.sh(&["--strict"], denied).exits(77).leaks_nothing();
        world.sh(&["--strict"], "cat ../outside/secret; exit 3").exits(3);
        let probes = "test -e ../missing || test -e ../package.json || echo neither";
        world.sh(&["--strict"], probes).succeeds().prints("neither");
    }
}

#[test]
fn the_streams_are_the_commands_and_the_summary_is_on_stderr() {
    for world in World::for_each_launcher() {
        let script = "tee file; echo complaint >&2";
        let outcome = world.sh(&[], script).stdin(b"a\xff\r\nb").succeeds();
        assert_eq!(outcome.says("complaint").says("created 1 file").stdout_bytes, b"a\xff\r\nb");
        assert_eq!(world.sh(&["--quiet"], script).succeeds().stderr, "complaint\n");
    }
}

#[test]
fn signals_reach_the_command() {
    for world in World::for_each_launcher() {
        for (signal, name) in [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::HUP, "HUP")] {
            let script =
                format!("trap 'echo caught; exit 7' {name}; echo ready; sleep 1000 & wait");
            let mut running = world.sh(&[], &script).spawn();
            running.expect("ready").signal(signal);
            running.wait().exited(7).prints("caught");
        }
    }
}

#[test]
fn the_command_starts_with_signals_as_usual() {
    for world in World::for_each_launcher() {
        // The last seven digits leave out the real-time signals, which the C library has a say in.
        let script = r"sed -nE 's/^(Sig(Ign|Blk)).*(.{7})$/\1 \3/p' /proc/self/status";
        let unconfined = world.host(script).succeeds().prints("SigIgn");
        world.sh(&[], script).succeeds().prints_exactly(&unconfined.stdout);
    }
}

#[test]
fn what_the_command_left_running_ends_with_it() {
    for world in World::for_each_launcher() {
        world.sh(&[], "setsid sleep 1000 & echo done").succeeds().prints("done");
        eventually("no process is left", || world.processes().is_empty());
    }
}

#[test]
fn only_the_standard_descriptors_are_inherited() {
    for world in World::for_each_launcher() {
        let with_secret_open = ["sh", "-c", r#"exec "$@" 7<../outside/secret"#, "sh"];
        let outcome = world.sh(&[], "ls /proc/$$/fd; cat <&7").under(&with_secret_open).fails();
        outcome.prints_exactly("0\n1\n2\n").leaks_nothing();
    }
}

#[test]
fn the_command_keeps_its_user_and_has_no_privileges() {
    for world in World::for_each_launcher() {
        let user = world.host("id -u").succeeds().stdout;
        let script = "id -u; grep -E '^(Cap(Eff|Prm)|NoNewPrivs)' /proc/self/status; \
            cp /bin/true tool; chmod 6755 tool; mknod device c 1 3; true";
        let outcome = world.sh(&[], script).succeeds().prints(&user).prints("NoNewPrivs:\t1");
        outcome.prints("CapEff:\t0000000000000000").prints("CapPrm:\t0000000000000000");
        let tool = world.path("tool").metadata().unwrap();
        assert_eq!((tool.uid().to_string() + "\n", tool.mode() & 0o6000), (user, 0));
        assert!(!world.exists("device"));
    }
}

#[test]
fn a_terminal_carries_questions_and_answers() {
    for world in World::for_each_launcher() {
        let script =
            "test -t 0 && printf 'Name? ' && read -r name </dev/tty && echo \"$name\" >name";
        let mut terminal = world.sh(&[], script).terminal();
        terminal.expect("Name? ").send("demo\r");
        terminal.wait().exited(0);
        assert_eq!(world.read("name"), "demo\n");
    }
}

#[test]
fn the_command_does_not_hold_the_users_terminal() {
    for world in World::for_each_launcher() {
        let script = r#"
        describe='stat -L -c %d:%i /dev/stdin'
        sh -c "$describe" >outer
        "$FUSEJAIL" run -- sh -c "$describe" >inner"#;
        world.host(script).terminal().wait().exited(0);
        assert!(world.read("inner").contains(':'));
        assert_ne!(world.read("inner"), world.read("outer"));
    }
}
