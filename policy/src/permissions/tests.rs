use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Access::{self, Read, Write};

const VERSION_1: &str = include_str!("../../tests/fixtures/permissions-v1.toml");

fn home_with(text: impl AsRef<[u8]>) -> (tempfile::TempDir, Dirs) {
    let temp = tempfile::tempdir().unwrap();
    let dirs = Dirs::under(temp.path()).unwrap();
    fs::create_dir_all(dirs.config()).unwrap();
    fs::write(dirs.permissions(), text).unwrap();
    (temp, dirs)
}

fn root(path: impl Into<PathBuf>, access: Access) -> Root {
    Root { path: path.into(), links: Vec::new(), access }
}

fn package(text: &str) -> Package {
    text.parse().unwrap()
}

fn change<T>(dirs: &Dirs, change: impl FnOnce(&mut Edit) -> T) -> T {
    Permissions::update(dirs, |edit| Ok(change(edit))).unwrap()
}

fn paths(roots: &[Root]) -> Vec<&Path> {
    roots.iter().map(|root| root.path.as_path()).collect()
}

#[test]
fn reads_version_1_however_it_was_saved() {
    for text in [VERSION_1.to_owned(), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
        let (_temp, dirs) = home_with(text);
        let permissions = Permissions::load(&dirs).unwrap();
        let templates = root(dirs.home().join("code/templates"), Read);
        let private = root(templates.path.join("private"), Read);
        let shared = Root { links: vec!["/srv/current".into()], ..root("/srv/shared", Write) };
        let cafe = root(OsStr::from_bytes(b"/srv/caf\xe9"), Write);
        let rules = |name| permissions.rules_for(Some(&package(name)));
        assert_eq!(rules("create-vite@9.4.1").grants, [templates, shared]);
        assert_eq!(rules("generator-code@5").denies, [private, cafe]);
        assert_eq!(rules("other"), permissions.rules_for(None));

        let admission = |name| permissions.admission(&package(name));
        assert_eq!(admission("@team/generator-app@0.3.9"), Some(Admission::Allowed));
        assert_eq!(admission("@team/generator-app@0.4.0"), None);
        assert_eq!(admission("@team/generator-app"), None);
        assert_eq!(admission("create-bad@2.1.0"), Some(Admission::Blocked));
        assert_eq!(admission("create-bad@latest"), Some(Admission::Blocked));
        assert_eq!(admission("create-bad@3"), None);
    }
}

#[test]
fn a_grant_lapses_with_its_series_and_a_deny_does_not() {
    let (_temp, dirs) = home_with("");
    change(&dirs, |edit| {
        edit.grant(&root("/a/b", Write), Some(&package("x@9.1.0")));
        edit.deny(&root("/c", Read), Some(&package("x@9.1.0")));
    });
    let counts = |name| {
        let (permissions, package) = (Permissions::load(&dirs).unwrap(), package(name));
        let Rules { grants, denies } = permissions.rules_for(Some(&package));
        (grants.len(), denies.len(), permissions.lapsed_for(&package).len())
    };
    assert_eq!(counts("x@9.9.9"), (1, 1, 0));
    assert_eq!(counts("x@10.0.0"), (0, 1, 1));
    assert_eq!(counts("x@latest"), (0, 1, 1));
    assert_eq!(counts("y@9"), (0, 0, 0));
    change(&dirs, |edit| edit.grant(&root("/a", Write), Some(&package("x@10"))));
    assert_eq!(counts("x@10.0.0"), (1, 1, 0));
}

#[test]
fn a_link_widens_no_grant_and_escapes_no_deny() {
    let (_temp, dirs) = home_with("version = 1\n[[deny]]\npath = '~/alias/key'\n");
    let [granted, private, alias] = ["granted", "private", "alias"].map(|n| dirs.home().join(n));
    change(&dirs, |edit| edit.grant(&root(&granted, Write), None));
    symlink(&private, &granted).unwrap();
    symlink(&private, &alias).unwrap();
    let rules = Permissions::load(&dirs).unwrap().rules_for(None);
    assert_eq!(paths(&rules.grants), [&granted]);
    assert_eq!(paths(&rules.denies), [alias.join("key"), private.join("key")]);

    change(&dirs, |edit| edit.deny(&root(&private, Read), None));
    let revoked = change(&dirs, |edit| edit.revoke(&granted));
    assert_eq!((revoked.grants.len(), revoked.denies.len()), (1, 0));
    assert_eq!(change(&dirs, |edit| edit.revoke(&alias)).denies[0].root.path, private);
}

#[test]
fn saving_again_never_weakens_a_rule() {
    let (_temp, dirs) = home_with("");
    for access in [Read, Write, Read] {
        change(&dirs, |edit| edit.grant(&root("/a", access), None));
    }
    for access in [Write, Read, Write] {
        change(&dirs, |edit| edit.deny(&root("/b", access), None));
    }
    let expected = Rules { grants: vec![root("/a", Write)], denies: vec![root("/b", Read)] };
    assert_eq!(Permissions::load(&dirs).unwrap().rules_for(None), expected);
}

#[test]
fn a_change_keeps_the_rest_of_the_text() {
    for newline in ["\n", "\r\n"] {
        let (_temp, dirs) = home_with(VERSION_1.replace('\n', newline));
        change(&dirs, |edit| edit.grant(&root("/new", Read), None));
        let expected = format!("{VERSION_1}\n[[grant]]\npath = \"/new\"\naccess = \"read\"\n");
        assert_eq!(
            fs::read_to_string(dirs.permissions()).unwrap(),
            expected.replace('\n', newline)
        );
    }
}

#[test]
fn the_stamp_follows_changes_only() {
    let (_temp, dirs) = home_with("");
    let mut stamps = vec![Permissions::stamp(&dirs)];
    for admission in [Admission::Allowed, Admission::Blocked].repeat(3) {
        change(&dirs, |edit| edit.admit(&package("x"), admission));
        let stamp = Permissions::stamp(&dirs);
        assert!(!stamps.contains(&stamp));
        change(&dirs, |edit| edit.admit(&package("x"), admission));
        assert_eq!(Permissions::stamp(&dirs), stamp);
        stamps.push(stamp);
    }
}

#[test]
fn holds_ten_thousand_rules() {
    let rule = |n| format!("[[grant]]\npath = \"~/code/{n}\"\nfor = \"x@{}\"\n", 1 + n % 2);
    let (_temp, dirs) =
        home_with(format!("version = 1\n{}", String::from_iter((0..10_000).map(rule))));
    let permissions = Permissions::load(&dirs).unwrap();
    assert_eq!(permissions.rules_for(Some(&package("x@1"))).grants.len(), 5000);
    assert_eq!(permissions.lapsed_for(&package("x@1")).len(), 5000);
}

#[test]
fn a_policy_file_is_resolved_from_its_own_folder() {
    let (_temp, dirs) = home_with("");
    let at = |path| dirs.home().join(path);
    fs::create_dir(at("ci")).unwrap();
    symlink("real", at("shared")).unwrap();
    let text = "version = 1\ngrant = [{ path = '../shared/' }, { path = '~/x' }]\n\
        deny = [{ path = 'keys' }]\nblock = [{ generator = 'x' }]";
    fs::write(at("ci/policy.toml"), text).unwrap();

    let policy = PolicyFile::load(&at("ci/policy.toml"), &dirs).unwrap();
    let shared = Root { links: vec![at("shared")], ..root(at("real"), Read) };
    assert_eq!(policy.rules_for(None).grants, [shared, root(at("x"), Read)]);
    assert_eq!(policy.rules_for(None).denies, [root(at("ci/keys"), Read)]);
    assert_eq!(policy.admission(&package("x@1")), Some(Admission::Blocked));
    assert!(PolicyFile::load(&at("ci/missing.toml"), &dirs).is_err());
    fs::write(at("ci/empty.toml"), "").unwrap();
    assert!(PolicyFile::load(&at("ci/empty.toml"), &dirs).is_err());
}

const STARTS: [&str; 4] = [
    "\u{feff}# one\n# two",
    "# one\nversion = 1 # two",
    "version = 1\ngrant = [\n  # one\n  { path = '/a' },\n  # two\n  { path = '/b' },\n]\ndeny = []",
    "version = 1\n# one\n[[deny]]\npath = '/a'\n# two\n[[grant]]\npath = '/b'\n[[deny]]\npath = '/b'",
];
const PATHS: [&[u8]; 5] = [b"/a", b"/b", b"/\xff\n\"'", b"/*\\ ", b"/x\xc2\xa0"];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_changes_read_back_and_keep_the_comments(
        start in prop::sample::select(&STARTS[..]),
        steps in prop::collection::vec((0..6, prop::sample::select(&PATHS[..]), any::<[bool; 2]>()), 1..12),
    ) {
        let (_temp, dirs) = home_with(start);
        let expected = change(&dirs, |edit| {
            for (action, path, [write, versioned]) in steps {
                let mut root = root(OsStr::from_bytes(path), if write { Write } else { Read });
                root.links.extend(write.then(|| "/link".into()));
                let package = package(if versioned { "x@1.2" } else { "x" });
                let audience = versioned.then_some(&package);
                let admission = if write { Admission::Allowed } else { Admission::Blocked };
                match action {
                    0 => drop(edit.grant(&root, audience)),
                    1 => drop(edit.deny(&root, audience)),
                    2 => edit.admit(&package, admission),
                    3 => drop(edit.forget(&package)),
                    _ => drop(edit.revoke(&root.path)),
                }
            }
            edit.lists.clone()
        });
        prop_assert_eq!(Permissions::load(&dirs).unwrap().lists, expected);
        let text = fs::read_to_string(dirs.permissions()).unwrap();
        prop_assert!(text.contains("# one\n") && text.contains("# two"), "{text}");
    }
}
