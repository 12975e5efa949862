//! Each fault gives an error and never a hang, and the next run works.

use std::time::Duration;

use rustix::process::Signal;

use super::python;
use crate::harness::{Cmd, World, eventually};

/// Runs a script on the host, in a mount namespace in which `folder` is a volume of 256 KiB.
fn with_small_volume<'w>(world: &'w World, folder: &str, script: &str) -> Cmd<'w> {
    let script =
        format!("mount -t tmpfs -o size=256k small \"$VOLUME\"; cd \"$PROJECT\"\n{script}");
    world.host(&script).env("VOLUME", world.mkdir(folder)).under(&["unshare", "-rm"])
}

#[test]
fn a_killed_supervisor_takes_the_jail_along_and_loses_nothing_that_was_synced() {
    let world = World::new();
    let script = "for n in $(seq 100000); do
                      echo $n >/tmp/$n && echo $n | dd of=$0-$n conv=fsync status=none && echo $n
                  done";
    for round in 0..24u64 {
        let mut run = world.sh(&[], script).arg(round.to_string()).spawn();
        // Every other round is killed somewhere in its start.
        if round % 2 == 1 {
            run.expect("1\n");
        }
        std::thread::sleep(Duration::from_micros(round * round * 97));
        run.signal(Signal::KILL);
        eventually("the jail has ended", || world.processes().is_empty());
        for synced in run.wait().stdout.lines() {
            assert_eq!(world.read(format!("{round}-{synced}")).trim(), synced);
        }
    }
    let scratch = "~/.local/state/fusejail/scratch";
    assert!(world.snapshot(scratch).files() > 0);
    world.sh(&[], "cat 23-1").succeeds().prints_exactly("1\n");
    assert_eq!(world.snapshot(scratch), Default::default());
    let verified = world.fusejail(&["verify"]).output();
    verified.prints("unsealed").prints("intact").never_shows("broken");
}

#[test]
fn a_full_disk_under_the_project_is_the_commands_to_handle() {
    let script = r#"echo kept >first
        "$FUSEJAIL" run -- sh -c '
            head -c 1M /dev/zero >large && exit 1
            echo moved >/tmp/file; mv /tmp/file first && exit 1
            rm large; cat /tmp/file; echo room >last'
        ls -A; cat first last"#;
    let world = World::new();
    let outcome = with_small_volume(&world, ".", script).succeeds();
    outcome.says("No space left on device").prints_exactly("moved\nfirst\nlast\nkept\nroom\n");
}

#[test]
fn a_full_disk_under_the_log_stops_all_access() {
    let script = r#"
        "$FUSEJAIL" run -- sh -c 'for n in $(seq 50000); do : >$n || exit; done' || echo stopped $?
        cat /dev/zero >"$VOLUME/rest" || true
        "$FUSEJAIL" run -- touch started || echo refused $?
        mount -o remount,size=9m "$VOLUME"
        "$FUSEJAIL" run -- echo works"#;
    let world = World::new();
    with_small_volume(&world, "~/.local/state", script)
        .succeeds()
        .prints_exactly("stopped 125\nrefused 125\nworks\n")
        .says_in_one_line(&["all access was stopped", "No space left on device"]);
    assert!(world.exists("1") && !world.exists("50000") && !world.exists("started"));
}

#[test]
fn a_limit_on_file_sizes_does_not_kill_the_supervisor() {
    let world = World::new();
    let limited = |script| world.sh(&[], script).under(&["prlimit", "--fsize=65536"]);
    limited("exec head -c 1M /dev/zero >large").exits(128 + libc::SIGXFSZ);
    let outgrows_the_log = "for n in $(seq 50000); do : >$n || exit; done";
    limited(outgrows_the_log).exits(125).says_in_one_line(&["log", "File too large"]);
}

#[test]
fn a_project_that_is_removed_gives_errors() {
    let world = World::new();
    world.write("folder/file", "text\n");
    let script = "exec 3<folder/file; echo opened; read _
                  cat folder/file || touch new || mkdir folder/new || cat <&3";
    let mut run = world.sh(&[], script).spawn();
    run.expect("opened");
    std::fs::remove_dir_all(&world.project).unwrap();
    run.send("\n");
    run.wait().exited(0).prints_exactly("opened\ntext\n");
    assert!(!world.exists("."));
}

#[test]
fn a_root_that_is_unmounted_gives_errors() {
    let script = r#"mkdir "$VOLUME/folder"; echo text >"$VOLUME/folder/file"
        "$FUSEJAIL" run --write "$VOLUME" -- sh -c '
            cd "$VOLUME/folder"; ls; : >"$PROJECT/ready"; read _
            cat file || touch new || echo gone' < <(
                until [ -e ready ]; do sleep 0.05; done; umount -l "$VOLUME"; echo)"#;
    let world = World::new();
    world.write("../script", script);
    with_small_volume(&world, "../volume", "bash ../script")
        .succeeds()
        .prints_exactly("file\ngone\n");
    assert_eq!(world.snapshot("../volume"), Default::default());
}

#[test]
fn with_few_descriptors_a_run_works_or_says_why_not() {
    let world = World::new();
    world.write(".env", crate::harness::SECRET);
    let runs_with = |most: &u32| {
        let run = world.sh(&[], "cat .env; echo text >file && cat file");
        let outcome = run.under(&["prlimit", &format!("--nofile={most}")]).output();
        let outcome = outcome.leaks_nothing().never_shows("panicked");
        let works = outcome.status.success();
        if works {
            outcome.prints_exactly("text\n")
        } else {
            outcome.says("open files")
        };
        works
    };
    let enough: Vec<u32> = (5..40).filter(runs_with).collect();
    assert!(enough.contains(&39) && !enough.contains(&5), "{enough:?}");
}

#[test]
fn a_command_that_uses_up_the_descriptors_gets_them_back() {
    let world = World::new();
    let program = "
files = []
try:
    while True: files.append(os.open(str(len(files)), os.O_CREAT | os.O_RDWR))
except OSError as error: print(errno.errorcode[error.errno])
os.write(files[0], b'text')
for file in files: os.close(file)
while True:
    try: sys.exit(print(open('0').read()))
    except OSError: pass";
    let run = python(&world, &[], program).under(&["prlimit", "--nofile=64"]);
    run.succeeds().prints_exactly("EMFILE\ntext\n");
}

#[test]
fn closing_the_terminal_during_a_question_is_a_no() {
    let close_at_the_question = "
import os, pty, sys
child, terminal = pty.fork()
if not child: os.execv(sys.argv[1], sys.argv[1:])
shown = b''
while b'this run' not in shown: shown += os.read(terminal, 4096)
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))";
    for (start, status) in [(":", "129\n"), ("trap '' HUP", "7\n")] {
        let world = World::new();
        let script =
            format!("{start}; cat $OUTSIDE/secret >got; cat ~/Documents/diary >>got; exit 7");
        let host =
            world.command("python3").args(["-c", close_at_the_question]).arg(world.program());
        host.args(["run", "--", "sh", "-c", &script]).succeeds().prints_exactly(status);
        assert_eq!(world.read("got"), "");
        eventually("the jail has ended", || world.processes().is_empty());
        world.fusejail(&["verify"]).succeeds().prints("intact");
    }
}
