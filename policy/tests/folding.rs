//! The decision on a volume that ignores case and Unicode form, as those of macOS do.

use std::fs;
use std::path::Path;

use fusejail_policy::Access;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Folding, HostFacts, Intent, Policy, Reason, Setup};
use fusejail_policy::root::Root;

/// The reason for which `intent` is refused at `name`, under a write grant of the home folder.
fn refusal(folding: Folding, name: &str, intent: Intent) -> Option<Reason> {
    let temp = tempfile::tempdir().unwrap();
    let home = temp.path().canonicalize().unwrap();
    let root = |name: &str, access| Root::named(&home.join(name), access).unwrap();
    let path = home.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, "A=1\n").unwrap();

    let mut setup = Setup::new(Dirs::under(&home).unwrap());
    setup.folding = folding;
    setup.project = Some(root("app", Access::Write));
    setup.session.grants.push(root("", Access::Write));
    setup.session.denies.push(root("app/caf\u{e9}", Access::Read));
    let verdict = Policy::new(setup).decide(&path, intent, &HostFacts);
    verdict.permit().is_none().then_some(verdict.rule.reason)
}

/// Each name as a rule has it, and other spellings of it.
const PROTECTED: [(&str, &str, Intent); 9] = [
    ("app/.env", "app/.ENV", Intent::Read),
    ("app/.env", "app/.e\u{200d}nv", Intent::Read),
    ("app/a.key", "app/a.\u{212a}ey", Intent::Read),
    ("app/caf\u{e9}/notes", "APP/CAFE\u{301}/notes", Intent::Read),
    ("app/.git/hooks/pre-commit", "app/.GIT/Hooks/pre-commit", Intent::Write),
    (".ssh/known_hosts", ".\u{17f}sH/known_hosts", Intent::Read),
    (".zshrc", ".ZSHRC", Intent::Write),
    ("Library/Keychains/login", "library/keychains/login", Intent::Read),
    (".config/fusejail/notes", ".Config/FuseJail/notes", Intent::Read),
];

#[test]
fn another_spelling_is_refused_for_the_same_reason() {
    for (usual, other, intent) in PROTECTED {
        let reason = refusal(Folding::AsVolume, usual, intent);
        assert!(reason.is_some(), "{usual}");
        assert_eq!(refusal(Folding::Always, other, intent), reason, "{other}");
    }
    assert_eq!(refusal(Folding::Always, "APP/Cafe/Notes", Intent::Write), None);
}

#[cfg(target_os = "linux")]
#[test]
fn a_volume_that_tells_spellings_apart_is_believed() {
    for (_, other, intent) in PROTECTED {
        assert_eq!(refusal(Folding::AsVolume, other, intent), None, "{other}");
    }
}

#[test]
fn the_data_volume_of_macos_is_no_second_way_to_a_protected_file() {
    let mut setup = Setup::new(Dirs::under(Path::new("/Users/nobody")).unwrap());
    setup.system = true;
    setup.session.grants.push(Root::named(Path::new("/"), Access::Read).unwrap());
    let path = Path::new("/System/Volumes/Data/Users/nobody/.ssh");
    let verdict = Policy::new(setup).decide(path, Intent::Lookup, &HostFacts);
    assert_eq!(verdict.rule.reason, Reason::Credentials);
}
