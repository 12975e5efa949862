//! Files of version 1 must stay readable. The fixture's key protects nothing else.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use super::*;

fn home_with_fixture() -> Home {
    let home = Home::new();
    crate::dirs::create_private(home.dirs.state()).unwrap();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/audit-v1/.");
    let copied = Command::new("cp").args(["-R", fixture]).arg(home.dirs.state()).status();
    assert!(copied.unwrap().success());
    home
}

#[test]
fn version_1_verifies_and_can_be_added_to() {
    let home = home_with_fixture();
    drop(home.start());
    let evidence = Evidence::gather(&home.dirs).unwrap();
    let verdicts: Vec<_> = evidence.ids().map(|id| evidence.verify(id).unwrap()).collect();
    assert_eq!(verdicts.len(), 4);
    for expected in
        [Integrity::Pruned, Integrity::Unsealed { records: 2 }, Integrity::Intact { records: 14 }]
    {
        assert!(verdicts.contains(&expected), "{verdicts:?}");
    }
    assert_eq!(evidence.ledger(), LedgerIntegrity::Intact);
}

#[test]
fn version_1_reads_back() {
    let home = home_with_fixture();
    let run = list(&home.dirs).unwrap().next().unwrap();
    assert_eq!(run.state, RunState::Sealed(Some(3)));
    let start = run.start.unwrap();
    assert_eq!(start.command_line(), "npm create vite '--token=[redacted]'");
    assert_eq!(start.package.as_deref(), Some("create-vite@9.0.0"));
    assert_eq!(start.grants[0].path, Path::new("/srv/shared"));

    let records = home.records(&run.id);
    let ops: Vec<_> = records.iter().map(|record| record.op.to_string()).collect();
    assert_eq!(
        ops.join(" "),
        "bind admit lookup list read search create write delete answer unprotect"
    );
    let Record { result, probe, count, .. } = records[2];
    assert_eq!((result, probe, count), (Outcome::Denied, true, 3));
    assert_eq!(records[4].class.as_deref(), Some("personal"));
    assert_eq!(records[6].path, OsStr::from_bytes(b"/srv/app/caf\xe9"));
}
