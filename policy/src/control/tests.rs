//! The parser, under seeded random input.

use std::path::{Component, Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{Access, Operation};

/// One of each kind, as version 1 writes it. Later releases must go on reading these.
const LINES: [&str; 5] = [
    r#"{"version":1,"from":null,"ask":"hello"}"#,
    r#"{"version":1,"from":"g@1.2.3","ask":{"access":{"path":"/a/b\u0000ff","operation":"delete-recursive","mode":"check"}}}"#,
    r#"{"version":1,"from":null,"ask":{"scope":{"need":{"path":"/","access":"write"},"asks":true}}}"#,
    r#"{"version":1,"from":null,"ask":{"declared":[[{"path":"/a/b.c","access":"read"},"why"]]}}"#,
    r#"{"version":1,"from":null,"ask":{"admit":{"package":"@s/g@2.0.0","named":false}}}"#,
];

fn line_of(message: &Message) -> Vec<u8> {
    let mut written = Vec::new();
    write_line(&mut written, message).unwrap();
    read_line(&mut &written[..]).unwrap().unwrap()
}

fn paths(ask: &Ask) -> Vec<&Path> {
    match ask {
        Ask::Hello | Ask::Admit { .. } => Vec::new(),
        Ask::Access { path, .. } | Ask::Scope { need: Need { path, .. }, .. } => vec![path],
        Ask::Declared(needs) => needs.iter().map(|(need, _)| need.path.as_path()).collect(),
    }
}

#[test]
fn version_1_is_read_and_written_unchanged() {
    for line in LINES {
        assert_eq!(line_of(&Message::parse(line.as_bytes()).unwrap()), line.as_bytes());
    }
    let newer = Message::parse(br#"{"version":2,"ask":"anything"}"#).unwrap_err();
    assert!(newer.contains("version 2"), "{newer}");
}

#[test]
fn what_is_too_large_or_untidy_is_refused() {
    let long = format!("/{}", "a".repeat(20_000));
    for path in ["", "a", "/a/../b", "/a/./b", "/a/", "//a", &long] {
        let need = Need { path: path.into(), access: Access::Read };
        let operation = Some(Operation::Read);
        for ask in [
            Ask::Access { path: path.into(), operation, mode: Mode::Probe },
            Ask::Scope { need: need.clone(), asks: true },
            Ask::Declared(vec![(need, String::new())]),
        ] {
            assert!(Message::parse(&line_of(&Message::new(None, ask))).is_err(), "{path}");
        }
    }
    let many = vec![(Need { path: "/a".into(), access: Access::Read }, String::new()); 21];
    assert!(Message::parse(&line_of(&Message::new(None, Ask::Declared(many)))).is_err());
    let nested = format!(r#"{{"version":1,"other":{}"#, "[".repeat(100_000));
    assert!(Message::parse(nested.as_bytes()).is_err());
    assert!(read_line(&mut std::io::BufReader::new(std::io::repeat(b'a'))).is_err());
}

proptest! {
    #![proptest_config(Config {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_message_is_refused_or_sound(
        line in prop::sample::select(&LINES[..]),
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..3usize, prop_oneof![
                prop::collection::vec(any::<u8>(), 0..3),
                prop::sample::select(&["/..", "/", "/.", r"\u0000", r"\u00002e", r"\u001b", "\""][..])
                    .prop_map(Vec::from),
            ]),
            1..4,
        ),
    ) {
        let mut line = line.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            let start = at.index(line.len());
            line.splice(start..line.len().min(start + removed), inserted);
        }
        if let Ok(message) = Message::parse(&line) {
            for path in paths(&message.ask) {
                let names = path.components().filter(|step| matches!(step, Component::Normal(_)));
                let rebuilt: PathBuf = [Component::RootDir].into_iter().chain(names).collect();
                prop_assert_eq!(rebuilt.as_os_str(), path.as_os_str());
            }
            let name = message.from.as_ref().map(ToString::to_string).unwrap_or_default();
            prop_assert!(!name.contains(char::is_control));
            prop_assert_eq!(Message::parse(&line_of(&message)), Ok(message));
        }
    }
}
