use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::{fs, thread};

use super::super::repeats::CAPACITY;
use super::*;

#[test]
fn events_that_differ_in_any_field_each_get_a_record_and_repeats_a_count() {
    let home = Home::new();
    let log = home.start();
    let first = read("/a");
    let events = [
        first,
        read("/b"),
        Event { op: Op::Write, ..first },
        Event { result: Outcome::Discarded, ..first },
        Event { reason: "private", ..first },
        Event { class: Some("secret"), ..first },
        Event { program: Some("secret"), ..first },
        Event { package: Some("secret"), ..first },
        Event { probe: true, ..first },
        Event { folder: true, ..first },
    ];
    for round in 0..events.len() {
        events[round..].iter().for_each(|event| log.record(event).unwrap());
    }
    log.seal(Some(3)).unwrap();

    let counts: Vec<_> = home.records(log.id()).iter().map(|record| record.count).collect();
    assert_eq!(counts, Vec::from_iter(1..=10));
    assert_eq!(home.run(log.id()).state, RunState::Sealed(Some(3)));
}

#[test]
fn counts_survive_when_the_table_of_repeats_overflows() {
    let home = Home::new();
    let log = home.start();
    for number in 0..CAPACITY + 10 {
        log.record(&read(&format!("/{number}"))).unwrap();
        log.record(&read("/again")).unwrap();
    }
    log.seal(None).unwrap();

    let records = home.run(log.id()).records().unwrap().map(Result::unwrap);
    let again = records.filter(|record| record.path == Path::new("/again"));
    assert_eq!(again.map(|record| record.count).collect::<Vec<_>>(), [CAPACITY as u64 - 2, 12]);
}

#[test]
fn denials_and_answers_are_on_disk_at_once_and_the_rest_follows_unasked() {
    let home = Home::new();
    let log = home.start();
    log.record(&Event { result: Outcome::Denied, ..read("/a") }).unwrap();
    assert_eq!(home.records(log.id()).len(), 1);
    log.record(&Event { op: Op::Answer, ..read("/a") }).unwrap();
    assert_eq!(home.records(log.id()).len(), 2);
    for (path, total) in [("/b", 3), ("/c", 4)] {
        log.record(&read(path)).unwrap();
        eventually(|| home.records(log.id()).len() == total);
    }
    assert!(home.run(log.id()).is_running());
    assert_eq!(home.verify(log.id()), Integrity::Running { records: 5 });
}

#[test]
fn a_sealed_log_takes_nothing_more() {
    let home = Home::new();
    let log = home.start();
    log.record(&read("/a")).unwrap();
    log.seal(Some(0)).unwrap();
    log.seal(Some(1)).unwrap();
    assert!(log.record(&read("/a")).is_err());
    assert_eq!(home.run(log.id()).state, RunState::Sealed(Some(0)));
    assert_eq!(home.verify(log.id()), Integrity::Intact { records: 3 });
}

#[test]
fn any_name_comes_back_whole_from_a_private_file_of_plain_text() {
    let home = Home::new();
    let log = home.start();
    let name = OsStr::from_bytes(b"/\"}\n\x1b\x7f\xff\xc2\x9b\xe2\x80\xae\\");
    log.record(&read(name)).unwrap();
    log.seal(None).unwrap();

    assert_eq!(home.records(log.id())[0].path, name);
    let file = log.dir().join("audit.jsonl");
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.lines().all(|line| line.chars().all(|c| c.is_ascii_graphic() || c == ' ')));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let state = home.dirs.state();
    assert_eq!([state, log.dir()].map(mode), [0o700; 2]);
    assert_eq!(
        [&*file, &state.join("audit.key"), &state.join("ledger.jsonl")].map(mode),
        [0o600; 3]
    );
}

#[test]
fn twenty_first_runs_can_start_at_once() {
    let home = Home::new();
    let together = std::sync::Barrier::new(20);
    thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                together.wait();
                home.start().record(&read("/a")).unwrap();
            });
        }
    });
    let verdicts: Vec<_> = list(&home.dirs).unwrap().map(|run| home.verify(&run.id)).collect();
    assert_eq!(verdicts, [Integrity::Intact { records: 3 }; 20]);
    assert_eq!(home.ledger(), LedgerIntegrity::Intact);
}

#[test]
fn a_run_is_picked_by_age_or_by_name_and_a_name_is_never_a_path() {
    let home = Home::new();
    let [old, new] = [(); 2].map(|()| home.start().id().to_owned());
    let picked = |name| pick(&home.dirs, name, |run| run.id != new).map(|run| run.unwrap().id);
    assert_eq!(list(&home.dirs).unwrap().next().unwrap().id, new);
    assert_eq!(picked(None).unwrap(), old);
    assert_eq!(picked(Some(&new)).unwrap(), new);
    assert!(picked(Some("2")).unwrap_err().to_string().starts_with("2 runs start with"));
    let (detour, whole) = (format!("../runs/{old}"), home.run(&old).dir);
    for name in ["", ".", "..", &detour, whole.to_str().unwrap()] {
        assert!(picked(Some(name)).unwrap_err().to_string().starts_with("there is no run"));
    }
}
