//! `runs`, `log`, `verify`, `suggest` and `prune`, on logs that the library writes.

use std::fs;

use fusejail_policy::audit::{Event, Log, Op, Outcome, RunKind, Start};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::root::Rules;
use serde_json::json;

use crate::harness::{SECRET, World};

fn start(world: &World) -> Log {
    let start = Start {
        kind: RunKind::Run,
        command: &["make".into(), format!("--token={SECRET}").into(), "\x1b[2J".into()],
        project: Some(&world.project),
        package: None,
        audit_only: true,
        staged: false,
        rules: &Rules::default(),
    };
    Log::create(&Dirs::under(&world.home).unwrap(), start).unwrap()
}

fn record(world: &World, log: &Log, path: &str, result: Outcome, reason: &str) {
    let path = world.path(path);
    let event = Event { program: Some("cat"), ..Event::new(Op::Read, &path, result, reason) };
    log.record(&event).unwrap();
}

/// A run that read a file twice, and would have been denied two others.
fn finished(world: &World) -> Log {
    let log = start(world);
    record(world, &log, "notes\u{202e}\u{9b}\n", Outcome::Allowed, "project");
    record(world, &log, "~/code/outside/secret", Outcome::WouldDeny, "outside");
    record(world, &log, "~/.ssh/id_rsa", Outcome::WouldDeny, "credentials");
    record(world, &log, "notes\u{202e}\u{9b}\n", Outcome::Allowed, "project");
    log.seal(Some(3)).unwrap();
    log
}

#[test]
fn before_the_first_run_each_command_says_so_and_makes_no_files() {
    let world = World::new();
    world.fusejail(&["runs"]).succeeds().prints_exactly("").says("no runs yet");
    world.fusejail(&["log"]).exits(1).says("no runs yet");
    world.fusejail(&["suggest"]).exits(1).says("--audit");
    world.fusejail(&["verify"]).succeeds().prints("0 runs");
    world.fusejail(&["prune", "--keep", "0"]).succeeds().says("pruned 0 runs");
    assert!(!world.exists("~/.local/state/fusejail"));
}

#[test]
fn runs_lists_the_newest_first_with_its_state() {
    let world = World::new();
    let (old, new) = (finished(&world), start(&world));
    let rows = world.fusejail(&["runs", "--json"]).succeeds().leaks_nothing().json();
    let fields = |at: usize| json!([rows[at]["run"], rows[at]["state"], rows[at]["status"]]);
    assert_eq!(fields(0), json!([new.id(), "running", null]));
    assert_eq!(fields(1), json!([old.id(), "sealed", 3]));
    let table = world.fusejail(&["runs"]).succeeds().leaks_nothing().never_shows("\x1b");
    table.prints("exit 3").prints("~/code/app").prints("make '--token=[redacted]'");
}

#[test]
fn log_shows_each_access_once_with_its_count() {
    let world = World::new();
    let log = finished(&world);
    let output = world.fusejail(&["log", "--json"]).succeeds();
    let records = output.never_shows("\u{202e}").never_shows("\u{9b}").json();
    assert_eq!(records.len(), 3);
    let expected = json!({
        "seq": 2, "time": records[0]["time"], "op": "read", "result": "allowed", "count": 2,
        "path": world.arg("notes\u{202e}\u{9b}\n"), "reason": "project", "program": "cat",
    });
    assert_eq!(records[0], expected);

    let table = world.fusejail(&["log", log.id()]).succeeds().says(log.id()).leaks_nothing();
    let row: Vec<_> = table.stdout.lines().nth(1).unwrap().split_whitespace().skip(1).collect();
    assert_eq!(
        row.join(" "),
        r"allowed read 2 project - cat ~/code/app/notes\xe2\x80\xae\xc2\x9b\x0a"
    );
    world.fusejail(&["log", "--denied"]).succeeds().prints("~/.ssh/id_rsa").never_shows("notes");
}

#[test]
fn a_run_argument_is_never_a_path() {
    let world = World::new();
    let log = finished(&world);
    for command in ["log", "verify", "suggest"] {
        world.fusejail(&[command, &log.id()[..10]]).succeeds();
        world.fusejail(&[command]).arg(log.dir()).exits(125).says("there is no run");
    }
}

#[test]
fn verify_succeeds_only_when_all_is_intact() {
    let world = World::new();
    let (first, second) = (finished(&world), start(&world));
    world.fusejail(&["verify"]).exits(1).prints("still running");
    second.seal(None).unwrap();
    world.fusejail(&["verify"]).succeeds().prints("intact: 6 records").prints("intact; 2 runs");

    let file = first.dir().join("audit.jsonl");
    world.write(&file, world.read(&file).replace("id_rsa", "config"));
    world.fusejail(&["verify", first.id()]).exits(1).prints("broken at record 4");
    world.fusejail(&["verify", second.id()]).succeeds();
    fs::remove_dir_all(first.dir()).unwrap();
    world.fusejail(&["verify"]).exits(1).prints("the log was removed");
    world.fusejail(&["verify", first.id()]).exits(1).prints("the log was removed");
}

#[test]
fn a_damaged_log_is_still_listed_and_reading_it_names_the_record() {
    let world = World::new();
    let log = finished(&world);
    world.write(log.dir().join("audit.jsonl"), "nonsense\n");
    world.fusejail(&["runs"]).succeeds().prints(log.id()).prints("damaged");
    assert_eq!(world.fusejail(&["runs", "--json"]).succeeds().json()[0]["run"], log.id());
    world.fusejail(&["log"]).exits(125).says_in_one_line(&["record 1", "fusejail verify"]);
}

#[test]
fn prune_leaves_verify_content() {
    let world = World::new();
    let (old, new) = (finished(&world), finished(&world));
    world.fusejail(&["prune"]).exits(125).says("--keep");
    world.fusejail(&["prune", "--keep", "1", "--older-than", "1"]).succeeds().says("pruned 0 runs");
    world.fusejail(&["prune", "--older-than", "4294967295"]).succeeds().says("pruned 0 runs");
    world.fusejail(&["prune", "--keep", "1"]).succeeds().says("pruned 1 run");
    assert!(!old.dir().exists() && new.dir().exists());
    world.fusejail(&["verify"]).succeeds().prints("2 runs, 1 pruned");
    world.fusejail(&["verify", old.id()]).exits(1).prints("pruned");
}

#[test]
fn suggest_prints_a_policy_and_names_what_it_cannot_grant() {
    let world = World::new();
    finished(&world);
    let output = world.fusejail(&["suggest"]).succeeds().says("cannot grant ~/.ssh/id_rsa");
    let policy = output.prints("# cannot grant ~/.ssh/id_rsa").stdout.parse::<toml::Table>();
    let expected = toml::toml! {
        version = 1
        [[grant]]
        path = "~/code/outside/secret"
        access = "read"
    };
    assert_eq!(policy.unwrap(), expected);
}
