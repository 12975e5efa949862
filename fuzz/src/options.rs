//! The options of a run, and the registries in the user's settings.

use std::collections::BTreeMap;
use std::fs;

use fusejail_policy::Package;
use fusejail_policy::options::{Layer, SavedOptions, Sources};
use fusejail_policy::permissions::PolicyFile;

use crate::properties::Property;
use crate::registries::settings;
use crate::{DIRS, put};

const OPTIONS: &str = "version = 1\n# why\n[run]\nsecrets = 'redact'\nstrict = true\n\
    deny = ['~/a', \"/b\"]\ndownload-host = '*.acme.io:8443'\ntoken = ['A_KEY=api.acme.io']\n\
    [run.for.\"@s/g@2\"]\nnetwork = 'guarded' # why\nenv = ['A']\n";

/// `options.toml`, if it can be read, takes one more value, and loses nothing by it.
pub const SAVED: Property = Property {
    samples: || {
        let inline = "agents = true\nversion = 1\nrun = { quiet = true, for.g = { env = 'A' } }";
        vec![OPTIONS.into(), inline.into()]
    },
    check: |_, content| {
        put(&SavedOptions::file(&DIRS), content);
        let Ok(before) = SavedOptions::load(&DIRS) else { return false };
        let package = Package::for_rule("g").unwrap();
        for package in [None, Some(&package)] {
            SavedOptions::update(&DIRS, |edit| edit.set(package, "env", "ADDED_BY_FUZZER"))
                .unwrap();
        }
        let (mut expected, mut found) =
            (listed(&before), listed(&SavedOptions::load(&DIRS).unwrap()));
        expected.extend(["", "g"].map(|name| format!("{name} env \"ADDED_BY_FUZZER\"")));
        for list in [&mut expected, &mut found] {
            list.sort();
            list.dedup();
        }
        assert_eq!(found, expected);
        true
    },
};

fn listed(saved: &SavedOptions) -> Vec<String> {
    let own = saved.tables.packages.iter().map(|(package, layer)| (package.label(), layer));
    let mut lines = Vec::new();
    for (name, Layer(settings)) in own.chain([(String::new(), &saved.tables.every)]) {
        lines.extend(
            settings.iter().map(|(spec, value)| format!("{name} {} {value:?}", spec.key())),
        );
    }
    lines
}

/// A policy file, which may be a stranger's, is used or is refused in words that are safe to print.
pub const POLICY: Property = Property {
    samples: || vec![OPTIONS.into()],
    check: |_, content| {
        let path = DIRS.home().join("policy.toml");
        put(&path, content);
        put(&SavedOptions::file(&DIRS), b"version = 1");
        let options = PolicyFile::load(&path, &DIRS).and_then(|file| {
            let (flags, policy_file) = (&Layer::default(), Some(file.options()));
            Sources { dirs: &DIRS, flags, policy_file, program: None }.resolve()
        });
        let Err(error) = options else { return true };
        assert!(!error.to_string().contains(|it: char| it.is_control() && it != '\n'), "{error:?}");
        false
    },
};

const SETTINGS: [(&str, &str); 8] = [
    (".npmrc", "@s:registry=https://npm.acme.io/a/\n//npm.acme.io/a/:_authToken=${TOKEN}\n"),
    (
        ".yarnrc.yml",
        "npmScopes:\n  s:\n    npmRegistryServer: \"https://npm.acme.io\"\n    npmAuthToken: '${A:-b}'\n",
    ),
    (
        ".bunfig.toml",
        "[install]\nregistry = { url = \"https://npm.acme.io\", token = \"$TOKEN\" }\n",
    ),
    (".pip/pip.conf", "[global]\nextra-index-url =\n  https://bob:p%40w@pypi.acme.io/simple\n"),
    (".config/uv/uv.toml", "[[index]]\nname = \"a\"\nurl = \"https://pypi.acme.io\"\n"),
    (
        ".cargo/config.toml",
        "[registries.a]\nindex = \"sparse+https://crates.acme.io/\"\ntoken = \"t\"\n",
    ),
    (
        ".m2/settings.xml",
        "<server><id>a</id><username>bob</username><password>${env.TOKEN}</password></server>\
         <!-- why --><mirror><id>a</id><url>https://mvn.acme.io</url></mirror>",
    ),
    (".netrc", "machine npm.acme.io login bob password \"p \\\" w\"\nmacdef a\nb\n\ndefault\n"),
];

/// Whatever a tool's settings hold, each credential gets a scope that is a whole folder.
pub const REGISTRIES: Property = Property {
    samples: || SETTINGS.map(|(_, text)| text.into()).into(),
    check: |index, content| {
        let file = DIRS.home().join(SETTINGS[index].0);
        put(&file, content);
        let variables = BTreeMap::from([("TOKEN".into(), "t".into())]);
        let found =
            settings::Settings::read(&settings::Sources { dirs: &DIRS, variables, writable: &[] });
        fs::remove_file(file).unwrap();
        assert!(
            found.registries.iter().all(|it| it.scope.starts_with('/') && it.scope.ends_with('/'))
        );
        !found.registries.is_empty()
    },
};
