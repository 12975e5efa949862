//! Damage to the files of a log and of a stage, starting from the fixtures of their formats.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fusejail_policy::audit::{self, Evidence, Integrity, LedgerIntegrity, Suggestion};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::root::Rules;
use fusejail_store::stage::{Direction, Stage};

use super::fuzz;
use crate::harness::World;

fn unpack(world: &World, fixture: &str, to: &Path) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join(fixture);
    world.mkdir(to.parent().unwrap());
    world.command("cp").arg("-R").arg(fixture).arg(to).succeeds();
}

/// Damages one of `files` at a time. `check` is told whether that file really differs.
fn damage(rounds: u64, files: &[PathBuf], mut check: impl FnMut(usize, bool) -> bool) {
    let samples: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    // Written in place, since emptying a file first makes ext4 wait for the disk.
    let put = |index: usize, content: &[u8]| {
        let mut file = fs::File::options().write(true).open(&files[index]).unwrap();
        io::Write::write_all(&mut file, content).and(file.set_len(content.len() as u64)).unwrap();
    };
    fuzz(rounds, &samples, |index, content| {
        put(index, content);
        let is_accepted = check(index, content != samples[index]);
        put(index, &samples[index]);
        is_accepted
    });
}

#[test]
fn a_damaged_log_is_read_or_refused_and_never_verifies() {
    const RUN: &str = "20261225-165453-041349";
    let world = World::new();
    let dirs = Dirs::under(&world.home).unwrap();
    unpack(&world, "policy/tests/fixtures/audit-v1", dirs.state());
    world.host("chmod -R go= ~/.local/state/fusejail").succeeds();
    let verifies = || {
        Evidence::gather(&dirs).is_ok_and(|evidence| {
            let is_intact = matches!(evidence.verify(RUN), Ok(Integrity::Intact { .. }));
            is_intact && evidence.ledger() == LedgerIntegrity::Intact
        })
    };
    assert!(verifies());
    let files = [&format!("runs/{RUN}/audit.jsonl"), "ledger.jsonl"].map(|f| dirs.state().join(f));
    damage(1_000, &files, |_, differs| {
        assert_eq!(verifies(), !differs);
        let Ok(Some(run)) = audit::pick(&dirs, Some(RUN), |_| true) else { return false };
        if let Ok(suggestion) = Suggestion::for_run(&run, &dirs) {
            suggestion.write(io::sink(), &dirs).unwrap();
        }
        let mut records = run.records().unwrap();
        records.all(|record| record.is_ok_and(|it| audit::write_json(io::sink(), &it).is_ok()))
    });
}

/// Nothing is applied here: a damaged path can name any file of the machine.
#[test]
fn a_damaged_stage_is_listed_or_refused() {
    let world = World::new();
    let dirs = Dirs::under(&world.home).unwrap();
    world.host("mkdir src && echo first | tee notes old src/a && ln notes twin").succeeds();
    let change = "echo second >>notes; rm old; mkdir new; echo b >new/b; mv src new/lib; echo c >c";
    world.sh(&["--stage"], change).succeeds();
    let run = fs::read_dir(dirs.state().join("runs")).unwrap().next().unwrap().unwrap().path();
    let lists = |_, _| {
        // A child that another test has just forked may still share the last round's lock.
        let stage = (0..100_000).find_map(|_| Stage::open(&run).ok()).unwrap().unwrap();
        let policy = stage.rules().map(|rules| rules.policy(&dirs, Rules::default()));
        let changes = stage.changes(Direction::Apply);
        let listed = changes.and_then(|changes| stage.list(&changes, Direction::Apply, false));
        Stage::status_of(&run).is_some() && policy.is_ok() && listed.is_ok()
    };
    let stored = |name| run.join("stage").join(name);
    damage(1_000, &[stored("journal.jsonl"), stored("rules.json")], lists);
    world.fusejail(&["apply", "--only", "c"]).succeeds();
    damage(1_000, &[stored("applied/1/plan.json"), stored("applied/1/position")], lists);
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read("twin"), "first\nsecond\n");
}
