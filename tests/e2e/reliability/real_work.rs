//! Programs that lean hard on a filesystem: a database, git, a compiler and a watcher.

use super::python;
use crate::harness::{World, rust_bin};

#[test]
fn sqlite_in_wal_mode_takes_two_writers() {
    let program = "
import sqlite3
def connect(): return sqlite3.connect('data.db', timeout=100, isolation_level=None)
first = connect()
first.executescript('''pragma journal_mode=wal; create table rows(n primary key, filler)''')
first.close()
child = os.fork()
db = connect()
db.executescript('pragma synchronous=normal; pragma wal_autocheckpoint=50')
for _ in range(500):
    db.execute('insert into rows select count(*), randomblob(1000) from rows')
db.close()
sys.exit(child and os.waitstatus_to_exitcode(os.wait()[1]))";
    let world = World::new();
    python(&world, &[], program).succeeds();
    let check = "import sqlite3
for query in ['pragma journal_mode', 'pragma integrity_check', 'select count(*), max(n) from rows']:
    print(*sqlite3.connect('data.db').execute(query).fetchone())";
    world.command("python3").args(["-c", check]).succeeds().prints_exactly("wal\nok\n1000 999\n");
}

#[test]
fn git_clones_collects_and_checks() {
    let world = World::new();
    let history = "git init -q ../origin; cd ../origin
        for n in $(seq 20); do mkdir $n; seq $n 400 | split -l 20 - $n/; git add .; git commit -qm $n; done";
    world.host(history).succeeds();
    let work = "set -e; git clone -q ../origin copied; git clone -q file://$PWD/../origin packed
        for clone in copied packed; do (
            cd $clone; echo more >>1/aa; git commit -qam more; git gc -q --prune=now
            git fsck --strict --full; git status --short; git rev-list --count HEAD
        ) done";
    world.sh(&["--read", "../origin"], work).succeeds().prints_exactly("21\n21\n");
    let check =
        "for clone in copied packed; do git -C $clone fsck --strict; git -C $clone status -s; done";
    world.host(check).succeeds().prints_exactly("");
}

#[test]
fn cargo_builds_in_parallel_and_then_finds_nothing_to_do() {
    let mut world = World::new();
    world.add_to_path(rust_bin());
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n");
    let mut manifest = package("app") + "[workspace]\n[dependencies]\n";
    for n in 1..=4 {
        world.write(format!("part{n}/Cargo.toml"), package(&format!("part{n}")));
        world.write(format!("part{n}/src/lib.rs"), format!("pub fn n() -> u32 {{ {n} }}"));
        manifest += &format!("part{n} = {{ path = 'part{n}' }}\n");
    }
    world.write("Cargo.toml", manifest);
    let sum = "part1::n() + part2::n() + part3::n() + part4::n()";
    world.write("src/main.rs", format!("fn main() {{ println!(\"{{}}\", {sum}) }}"));
    let cargo_run = || world.run(&[], &["cargo", "run", "--offline", "-j4"]).timeout(600);
    cargo_run().succeeds().prints_exactly("10\n").says("Compiling part4");
    cargo_run().succeeds().prints_exactly("10\n").never_shows("Compiling");
}
