//! The parsers that read files.

#[path = "../../store/src/stage/git_index.rs"]
mod git_index;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use fusejail_policy::audit::{self, Evidence, Integrity, LedgerIntegrity, Suggestion};
use fusejail_policy::manifest::Manifest;
use fusejail_policy::permissions::Permissions;
use fusejail_policy::root::{Access, Root, Rules};
use fusejail_store::stage::{Direction, Stage};

use crate::properties::Property;
use crate::{DIRS, put};

const RUN: &str = "20261225-165453-041349";
const LOG_FILES: [&str; 2] = ["runs/20261225-165453-041349/audit.jsonl", "ledger.jsonl"];
/// Each with the fixture that holds it, and what that is called in the folder of a run.
const STAGE_FILES: [(&str, &str, &str); 5] = [
    ("journal.jsonl", "stage-v1/stage", "stage"),
    ("rules.json", "stage-v1/stage", "stage"),
    ("applied/1/plan.json", "stage-v1/undo", "undo"),
    ("journal.jsonl", "kept-v1/ended", "kept"),
    ("end.jsonl", "kept-v1/ended", "kept"),
];

/// A file that can be read takes one more grant, and loses nothing by it.
pub const PERMISSIONS: Property = Property {
    samples: || vec![include_str!("../../policy/tests/fixtures/permissions-v1.toml").into()],
    check: |_, content| {
        put(&DIRS.permissions(), content);
        let Ok(before) = Permissions::load(&DIRS) else { return false };
        let root = Root::named(&DIRS.home().join("added by the fuzzer"), Access::Read).unwrap();
        let added = Permissions::update(&DIRS, |edit| Ok(edit.grant(&root, None))).unwrap();
        let mut expected = before.saved().clone();
        expected.grants.push(added);
        assert_eq!(Permissions::load(&DIRS).unwrap().saved(), &expected);
        true
    },
};

/// What a stranger's package says of itself holds no control character.
pub const MANIFEST: Property = Property {
    samples: || {
        let access = r#"[{"path":"~/a/../b","access":"write","reason":"why"}]"#;
        vec![format!(r#"{{"name":"g","version":"1.2.3","fusejail":{{"access":{access}}}}}"#)]
    },
    check: |_, content| {
        let folder = DIRS.home().join("node_modules/g");
        put(&folder.join("package.json"), content);
        let Ok(Some(manifest)) = Manifest::read(&folder) else { return false };
        let shown = match manifest.declared(&DIRS, DIRS.home()) {
            Ok(declared) => declared.into_iter().map(|it| it.reason).collect(),
            Err(error) => error.to_string(),
        };
        assert!(!(shown + &manifest.package.label()).contains(char::is_control));
        true
    },
};

/// A changed log or ledger never verifies.
pub const LOG: Property = Property {
    samples: || unpack("policy/tests/fixtures/audit-v1", DIRS.state(), &LOG_FILES),
    check: |index, content| {
        with(&DIRS.state().join(LOG_FILES[index]), content, |is_changed| {
            let verifies = Evidence::gather(&DIRS).is_ok_and(|evidence| {
                let is_intact = matches!(evidence.verify(RUN), Ok(Integrity::Intact { .. }));
                is_intact && evidence.ledger() == LedgerIntegrity::Intact
            });
            assert_eq!(verifies, !is_changed);
            let Ok(Some(run)) = audit::pick(&DIRS, Some(RUN), |_| true) else { return false };
            if let Ok(suggestion) = Suggestion::for_run(&run, &DIRS) {
                suggestion.write(io::sink(), &DIRS).unwrap();
            }
            let mut records = run.records().unwrap();
            records.all(|record| record.is_ok_and(|it| audit::write_json(io::sink(), &it).is_ok()))
        })
    },
};

/// A stage, or what undo keeps, is listed or refused. It is never applied: a damaged path can name
/// any file.
pub const STAGE: Property = Property {
    samples: || {
        let unpack_one = |(file, fixture, kind)| {
            unpack(&format!("store/tests/fixtures/{fixture}"), &run_of(kind).join(kind), &[file])
        };
        STAGE_FILES.into_iter().flat_map(unpack_one).collect()
    },
    check: |index, content| {
        let (file, _, kind) = STAGE_FILES[index];
        let run = run_of(kind);
        with(&run.join(kind).join(file), content, |_| {
            let Ok(Some(stage)) = Stage::open(&run) else { return false };
            let policy = stage.rules().map(|rules| rules.policy(&DIRS, Rules::default()));
            let direction = if kind == "stage" { Direction::Apply } else { Direction::Undo };
            let listed = stage.changes(direction).and_then(|it| stage.list(&it, direction, false));
            Stage::status_of(&run).is_some() && policy.is_ok() && listed.is_ok()
        })
    },
};

pub const GIT_INDEX: Property = Property {
    samples: || {
        let entry = format!("{}\0\x01a\0", "\0".repeat(60));
        vec![format!("DIRC\0\0\0\x02\0\0\0\x01{entry}TREE\0\0\0\x01x{}", "\0".repeat(20))]
    },
    check: |_, index| git_index::meaning(index).is_some(),
};

fn run_of(kind: &str) -> PathBuf {
    DIRS.home().join(format!("run with {kind}"))
}

/// Copies a fixture to the folder `to`, and returns the content of `files` in it.
fn unpack(fixture: &str, to: &Path, files: &[&str]) -> Vec<String> {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(fixture);
    let script = r#"mkdir -p "$1" && cp -RT "$0" "$1" && chmod -R go= "$1""#;
    assert!(
        Command::new("sh").args(["-c", script]).args([&*fixture, to]).status().unwrap().success()
    );
    files.iter().map(|file| fs::read_to_string(to.join(file)).unwrap()).collect()
}

/// Runs `check` while `file` holds `content`, and tells it whether that is a change.
fn with(file: &Path, content: &[u8], check: impl FnOnce(bool) -> bool) -> bool {
    let original = fs::read(file).unwrap();
    put(file, content);
    let is_accepted = check(content != original);
    put(file, &original);
    is_accepted
}
