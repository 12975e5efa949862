//! Properties of the decision, on a tree of files that exists only in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fusejail_policy::Access;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{
    Backing, Entry, EntryKind, Facts, Intent, MoveKind, Permit, Policy, Reason, Secrets, Setup,
};
use fusejail_policy::root::Root;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const HOME: &str = "/no-such-home/user";
const PROJECT: &str = "/no-such-home/user/app";

/// What is on the host at the start. A `!` marks a file that must never be read, a `#` one that
/// must never be changed, and a `+` one that holds a token.
const FILES: [&str; 15] = [
    "app/src/main.js",
    "app/src/config",
    "app/.env !#",
    "app/conf/.env !#",
    "app/conf/notes !+",
    "app/a/private/f !#",
    "app/node_modules/dep/index.js",
    "app/.git/hooks/pre-commit #",
    "app/.git/config #",
    "app/.git/objects/x",
    "template/index.js #",
    "other/notes !#",
    ".ssh/id_rsa !#",
    ".bashrc #",
    ".config/fusejail/permissions.toml !#",
];

const NAMES: [&str; 16] = [
    "src",
    "conf",
    "a",
    "private",
    "b",
    "node_modules",
    "site-packages",
    ".git",
    "hooks",
    "config",
    ".env",
    ".env.example",
    ".npmrc",
    "notes",
    "pre-commit",
    "f",
];

const INTENTS: [Intent; 9] = [
    Intent::Lookup,
    Intent::List,
    Intent::Read,
    Intent::Write,
    Intent::Attributes,
    Intent::Create(EntryKind::File),
    Intent::Create(EntryKind::Folder),
    Intent::Replace(EntryKind::File),
    Intent::Delete,
];

/// By path, the index in `FILES` of each file, or `None` for a folder.
#[derive(Clone, Debug)]
struct Disk(BTreeMap<PathBuf, Option<usize>>);

fn home(rest: &str) -> PathBuf {
    Path::new(HOME).join(rest.split(' ').next().unwrap())
}

impl Disk {
    fn new() -> Self {
        let mut entries = BTreeMap::new();
        for (index, file) in FILES.iter().enumerate() {
            entries.extend(home(file).ancestors().skip(1).map(|up| (up.to_owned(), None)));
            entries.insert(home(file), Some(index));
        }
        entries.insert("/tmp".into(), None);
        Self(entries)
    }

    /// Does what the kernel would, if it would.
    fn shift(&mut self, from: &Path, to: &Path, how: MoveKind) {
        let below = |top: &Path| -> Vec<_> {
            self.0.keys().filter(|p| p.starts_with(top)).cloned().collect()
        };
        let (source, target) = (self.0[from], self.0.get(to));
        let fits = match how {
            MoveKind::HardLink => source.is_some() && target.is_none(),
            MoveKind::Rename => {
                below(to).len() <= 1 && target.is_none_or(|t| t.is_some() == source.is_some())
            }
        };
        if !fits || to.starts_with(from) || self.0.get(to.parent().unwrap()) != Some(&None) {
            return;
        }
        for old in below(from) {
            let entry =
                if how == MoveKind::Rename { self.0.remove(&old).unwrap() } else { self.0[&old] };
            self.0.insert(to.iter().chain(old.strip_prefix(from).unwrap()).collect(), entry);
        }
    }
}

impl Facts for Disk {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        let kind = |entry: &Option<usize>| entry.map_or(EntryKind::Folder, |_| EntryKind::File);
        Ok(self.0.get(at.path()).map(|entry| Entry { kind: kind(entry), created: false }))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        let has_token = self.0[at.path()].is_some_and(|index| FILES[index].contains('+'));
        let token = ["ghp", "R7vKq2LmZx9TbWn4YcHs8DfGj3PaUe6NtQw1"].join("_");
        Ok(if has_token { token.as_bytes() } else { b"[user]\n" }.into())
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        let children = self.0.keys().filter(|path| path.parent() == Some(at.path()));
        Ok(children.map(|path| path.file_name().unwrap().to_owned()).collect())
    }
}

fn root(path: PathBuf, access: Access) -> Root {
    Root { path, links: Vec::new(), access }
}

fn base() -> Setup {
    let mut setup = Setup::new(Dirs::under(Path::new(HOME)).unwrap());
    setup.project = Some(root(PROJECT.into(), Access::Write));
    setup.private = Some(vec!["/tmp".into()]);
    setup
}

fn any_root() -> impl Strategy<Value = Root> {
    let paths: Vec<_> = Disk::new().0.into_keys().collect();
    (select(paths), select(&[Access::Read, Access::Write][..]))
        .prop_map(|(path, access)| root(path, access))
}

fn any_setup() -> impl Strategy<Value = Setup> {
    let roots = || prop::collection::vec(any_root(), 0..3);
    let secrets = select(&[Secrets::Withhold, Secrets::Redact, Secrets::Allow][..]);
    (roots(), roots(), roots(), secrets).prop_map(|(session, saved, denies, secrets)| {
        let mut setup = Setup { secrets, ..base() };
        (setup.session.grants, setup.saved.grants, setup.session.denies) = (session, saved, denies);
        setup
    })
}

/// Every access that reaches a real file.
fn reach(setup: Setup) -> Vec<(PathBuf, Intent)> {
    let (policy, disk) = (Policy::new(setup), Disk::new());
    let paths = disk.0.keys().flat_map(|path| [path.clone(), path.join("new")]);
    let is_real = |(path, intent): &(PathBuf, Intent)| {
        policy.decide(path, *intent, &disk).permit().is_some_and(|permit| match intent.changes() {
            true => permit.backing() == Backing::Host,
            false => !permit.hides_host(),
        })
    };
    paths.flat_map(|path| INTENTS.map(|intent| (path.clone(), intent))).filter(is_real).collect()
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_grant_only_adds(setup in any_setup(), grant in any_root(), saved: bool) {
        let mut wider = setup.clone();
        if saved { &mut wider.saved } else { &mut wider.session }.grants.push(grant);
        let after = reach(wider);
        for access in reach(setup) {
            prop_assert!(after.contains(&access), "lost {access:?}");
        }
    }

    #[test]
    fn a_deny_only_subtracts(setup in any_setup(), deny in any_root(), saved: bool) {
        let mut narrower = setup.clone();
        if saved { &mut narrower.saved } else { &mut narrower.session }.denies.push(deny.clone());
        let before = reach(setup);
        for access @ (path, intent) in &reach(narrower) {
            prop_assert!(before.contains(access), "gained {access:?}");
            let is_refused = *intent != Intent::Lookup && intent.access() >= deny.access;
            prop_assert!(!(is_refused && path.starts_with(&deny.path)), "kept {access:?}");
        }
    }

    #[test]
    fn no_renames_and_links_open_a_protected_file(
        steps in prop::collection::vec((any::<usize>(), any::<usize>(), select(&NAMES[..]), 0..4u8), 120)
    ) {
        let mut setup = base();
        setup.session.grants.push(root(home("template"), Access::Read));
        setup.session.denies.push(root(home("app/a/private"), Access::Read));
        let (policy, mut disk) = (Policy::new(setup), Disk::new());
        let mut moves = 0;
        for (source, folder, name, link) in steps {
            let writable = |path: &&PathBuf| path.starts_with(PROJECT) || path.starts_with("/tmp");
            let folders: Vec<_> = disk.0.keys().filter(writable).filter(|path| disk.0[*path].is_none()).collect();
            let from = disk.0.keys().nth(source % disk.0.len()).unwrap().clone();
            let to = folders[folder % folders.len()].join(name);
            let how = if link == 0 { MoveKind::HardLink } else { MoveKind::Rename };
            let allowed = policy.decide_move(&from, &to, how, &disk);
            if !allowed.is_ok_and(|allowed| allowed.rewrite.is_none()) {
                continue;
            }
            disk.shift(&from, &to, how);
            moves += 1;
            for (index, file) in FILES.iter().enumerate() {
                let names: Vec<_> = disk.0.keys().filter(|path| disk.0[*path] == Some(index)).collect();
                prop_assert!(!file.contains('#') || !names.is_empty(), "{file} was replaced");
                for (mark, intent) in [('!', Intent::Read), ('#', Intent::Write), ('#', Intent::Delete)] {
                    // Private space covers a file that has not moved with an empty place.
                    let is_open = |path: &&&PathBuf| policy.decide(path, intent, &disk).permit()
                        .is_some_and(|permit| !permit.is_private() || ***path != home(file));
                    let open = names.iter().find(is_open).filter(|_| file.contains(mark));
                    prop_assert!(open.is_none(), "{file} is open to {intent:?} as {open:?}");
                }
            }
        }
        prop_assert!(moves > 0);
    }
}

#[test]
fn the_first_layer_that_matches_decides() {
    let mut setup = base();
    setup.saved.grants.push(root(HOME.into(), Access::Write));
    setup.session.grants.push(root(home("other"), Access::Read));
    setup.session.denies =
        ["app/a", "app/conf", ".ssh"].map(|path| root(home(path), Access::Read)).into();
    setup.saved.denies.push(root(home("app/a/private"), Access::Read));
    let policy = Policy::new(setup);
    for (path, intent, reason, is_allowed) in [
        (".config/fusejail/permissions.toml", Intent::Read, Reason::OwnFiles, false),
        (".ssh/id_rsa", Intent::Read, Reason::Credentials, false),
        ("app/conf/.env", Intent::Read, Reason::SecretName, false),
        (".bashrc", Intent::Write, Reason::RunsLater, false),
        ("app/a/private/f", Intent::Read, Reason::SavedDeny, false),
        ("app/conf/notes", Intent::Read, Reason::SessionDeny, false),
        ("other/notes", Intent::Read, Reason::SessionGrant, true),
        ("other/notes", Intent::Write, Reason::SavedGrant, true),
        ("../stranger", Intent::Read, Reason::Outside, false),
    ] {
        let path = fusejail_policy::path::resolve(&home(path)).unwrap().path;
        let verdict = policy.decide(&path, intent, &Disk::new());
        assert_eq!(
            (verdict.rule.reason, verdict.permit().is_some()),
            (reason, is_allowed),
            "{path:?}"
        );
    }
}
