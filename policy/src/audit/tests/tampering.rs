use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;

use super::*;

/// Seals a run of five records, and gives its id and its log.
fn sealed(home: &Home) -> (String, PathBuf) {
    let log = home.start();
    ["/a", "/b", "/c"].iter().for_each(|path| log.record(&read(path)).unwrap());
    (log.id().into(), log.dir().join("audit.jsonl"))
}

fn ledger_of(home: &Home) -> PathBuf {
    home.dirs.state().join("ledger.jsonl")
}

fn change_lines(file: &Path, change: impl FnOnce(&mut Vec<String>)) {
    let text = fs::read_to_string(file).unwrap();
    let mut lines = text.split_inclusive('\n').map(String::from).collect();
    change(&mut lines);
    fs::write(file, lines.concat()).unwrap();
}

fn broken(record: u64, fault: Fault) -> Integrity {
    Integrity::Broken { record, fault }
}

#[test]
fn a_change_to_the_lines_is_found_where_it_begins() {
    type Change = fn(&mut Vec<String>);
    let cases: [(Change, Integrity); 8] = [
        (|_| {}, Integrity::Intact { records: 5 }),
        (|lines| lines[2] = lines[2].replace("/b", "/x"), broken(3, Fault::Changed)),
        (|lines| drop(lines.remove(1)), broken(2, Fault::Changed)),
        (|lines| lines.swap(2, 3), broken(3, Fault::Changed)),
        (|lines| lines.push(lines[1].clone()), broken(6, Fault::Changed)),
        (|lines| lines.push("more".into()), broken(6, Fault::Changed)),
        (|lines| lines.truncate(4), broken(5, Fault::CutShort)),
        (|lines| lines.clear(), broken(1, Fault::CutShort)),
    ];
    let home = Home::new();
    for (change, expected) in cases {
        let (id, file) = sealed(&home);
        change_lines(&file, change);
        assert_eq!(home.verify(&id), expected);
    }
}

#[test]
fn no_byte_of_a_log_or_the_ledger_can_be_changed_and_neither_can_be_cut_anywhere() {
    let home = Home::new();
    let (id, log) = sealed(&home);
    let log_is_broken = || matches!(home.verify(&id), Integrity::Broken { .. });
    let ledger_is_broken = || home.ledger() != LedgerIntegrity::Intact;
    let cases: [(_, &dyn Fn() -> bool); 2] =
        [(log, &log_is_broken), (ledger_of(&home), &ledger_is_broken)];
    for (file, is_broken) in cases {
        let original = fs::read(&file).unwrap();
        for at in 0..original.len() {
            let mut flipped = original.clone();
            flipped[at] ^= 1;
            for changed in [&flipped, &original[..at]] {
                fs::write(&file, changed).unwrap();
                assert!(is_broken(), "byte {at} of {file:?}");
            }
        }
        fs::write(&file, original).unwrap();
        assert!(!is_broken());
    }
}

#[test]
fn a_log_cannot_stand_in_for_another_and_a_run_cannot_vanish() {
    let home = Home::new();
    let [(kept, source), (swapped, target), (removed, _)] = [(); 3].map(|()| sealed(&home));
    fs::copy(source, target).unwrap();
    fs::remove_dir_all(home.run(&removed).dir).unwrap();
    assert_eq!(home.verify(&kept), Integrity::Intact { records: 5 });
    assert_eq!(home.verify(&swapped), broken(1, Fault::Changed));
    assert_eq!(home.verify(&removed), broken(1, Fault::Removed));
}

#[test]
fn later_runs_neither_heal_a_damaged_ledger_nor_suffer_from_it() {
    for lines_to_remove in [0..2, 2..4, 2..5, 4..5] {
        let home = Home::new();
        sealed(&home);
        sealed(&home);
        let record = lines_to_remove.start as u64 + 1;
        change_lines(&ledger_of(&home), |lines| drop(lines.drain(lines_to_remove)));
        let (later, _) = sealed(&home);
        assert_eq!(home.ledger(), LedgerIntegrity::Broken { record });
        assert_eq!(home.verify(&later), Integrity::Intact { records: 5 });
    }
}

#[test]
fn a_run_killed_before_it_entered_the_ledger_is_not_taken_for_tampering() {
    let home = Home::new();
    sealed(&home);
    let earlier = fs::read(ledger_of(&home)).unwrap();
    let (id, log) = sealed(&home);
    fs::write(ledger_of(&home), earlier).unwrap();
    change_lines(&log, |lines| lines.truncate(2));
    assert_eq!(home.verify(&id), broken(1, Fault::NotInLedger));
    for records in [1, 0] {
        change_lines(&log, |lines| lines.truncate(records));
        assert_eq!(home.verify(&id), Integrity::Unsealed { records: records as u64 });
    }
    fs::remove_file(log).unwrap();
    assert_eq!(home.verify(&id), Integrity::Unsealed { records: 0 });

    prune(&home.dirs, Retention { newest: 0, since: Timestamp::MAX }).unwrap();
    assert_eq!(home.verify(&id), Integrity::Pruned);
}

#[test]
fn a_removed_ledger_or_key_is_noticed() {
    let home = Home::new();
    assert_eq!(home.ledger(), LedgerIntegrity::Intact);
    let (id, _) = sealed(&home);
    fs::remove_file(ledger_of(&home)).unwrap();
    assert_eq!(home.ledger(), LedgerIntegrity::Missing);
    let (later, _) = sealed(&home);
    assert_eq!(home.verify(&id), broken(1, Fault::NotInLedger));

    fs::remove_file(home.dirs.state().join("audit.key")).unwrap();
    assert_eq!(home.verify(&later), broken(1, Fault::NoKey));
    sealed(&home);
    assert_eq!(home.verify(&later), broken(1, Fault::Changed));
}

#[test]
fn pruning_is_no_deletion_and_spares_what_is_still_needed() {
    let home = Home::new();
    let running = home.start();
    let [(old, _), (staged, _), (edited, log), (newest, _)] = [(); 4].map(|()| sealed(&home));
    fs::create_dir(home.run(&staged).stage()).unwrap();
    change_lines(&log, |lines| lines.truncate(2));

    let by_age = prune(&home.dirs, Retention { newest: 0, since: home.run(&old).time.0 }).unwrap();
    assert_eq!(by_age.removed, 0);
    let pruned = prune(&home.dirs, Retention { newest: 1, since: Timestamp::MAX }).unwrap();
    assert_eq!(pruned.removed, 1);
    let spared = [
        (running.id().into(), Spared::Running),
        (staged, Spared::Staged),
        (edited, Spared::Broken),
    ];
    assert_eq!(pruned.spared, spared);
    assert_eq!(home.verify(&old), Integrity::Pruned);
    assert_eq!(home.verify(&newest), Integrity::Intact { records: 5 });
    assert_eq!(home.ledger(), LedgerIntegrity::Intact);
}
