//! Locks reach the host and other runs.

use rustix::process::Signal;

use crate::harness::{Cmd, World};

/// Python with `script`, in a jail or not.
fn python<'w>(world: &'w World, confined: bool, script: &str) -> Cmd<'w> {
    if confined { world.run(&[], &["python3"]) } else { world.command("python3") }
        .args(["-c", script])
}

#[test]
fn each_kind_of_lock_keeps_out_the_other_side_until_its_holder_is_killed() {
    let world = World::new();
    for kind in ["flock", "posix", "ofd"] {
        for (holder, other) in [(true, false), (false, true), (true, true)] {
            let lock = |confined, how| {
                python(&world, confined, include_str!("locks.py")).args([kind, how])
            };
            world.write("f", "old");
            let mut held = lock(holder, "share").spawn();
            held.expect("locked");
            lock(other, "share").succeeds().prints("locked");
            lock(other, "try").succeeds().prints("busy");
            lock(other, "interrupt").succeeds().prints("interrupted");
            let mut waiting = lock(other, "wait").spawn();
            waiting.expect("trying");
            world.write("f", "new");
            held.signal(Signal::KILL);
            waiting.expect("locked new");
            waiting.wait().exited(0);
        }
    }
}

#[test]
fn record_locks_act_among_the_commands_processes_as_on_a_disk() {
    let (world, script) = (World::new(), include_str!("records.py"));
    let plain = python(&world, false, script).succeeds().prints("free\nEDEADL");
    for flags in [&[][..], &["--stage"]] {
        world.run(flags, &["python3", "-c", script]).succeeds().prints_exactly(&plain.stdout);
    }
}

#[test]
fn sqlite_loses_no_row_in_any_journal_mode() {
    for mode in ["wal", "delete", "truncate", "persist", "memory", "off"] {
        let world = World::new();
        let query = |sql: &str| {
            let script =
                "import sqlite3, sys; print(sqlite3.connect('db').execute(sys.argv[1]).fetchall())";
            python(&world, false, script).arg(sql).succeeds()
        };
        query("create table rows (side, filler)");
        let mut sides = [(false, "host"), (true, "one"), (true, "two")].map(|(confined, side)| {
            python(&world, confined, include_str!("rows.py")).args([mode, side]).spawn()
        });
        sides.iter_mut().for_each(|side| _ = side.expect("ready"));
        sides.iter_mut().for_each(|side| _ = side.send("\n"));
        sides.into_iter().for_each(|side| _ = side.wait().exited(0));
        query("pragma integrity_check").prints("[('ok',)]");
        query("select count(*) from rows group by side").prints("[(60,), (60,), (60,)]");
    }
}

#[test]
fn the_commands_processes_share_a_wal_database_while_the_host_finds_it_locked() {
    let world = World::new();
    let script = "import os, sqlite3, subprocess, sys
db = sqlite3.connect('db', isolation_level=None)
db.executescript('pragma journal_mode = wal; create table t (x); insert into t values (1)')
subprocess.run([sys.executable, '-c', sys.argv[1]], check=True)
print(db.execute('select count(*) from t').fetchone(), flush=True); input()";
    let add = "import sqlite3; sqlite3.connect('db', 0, isolation_level=None).execute('insert into t values (2)')";
    let mut run = python(&world, true, script).arg(add).spawn();
    run.expect("(2,)");
    python(&world, false, add).fails().says("database is locked");
    run.send("\n");
    run.wait().exited(0);
    python(&world, false, add).succeeds();
}
