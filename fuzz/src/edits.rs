//! The files that a command may edit only in some ways, or sees only in part.

use std::sync::LazyLock;

use fusejail_policy::content::dotenv;
use fusejail_policy::repository::{Place, active_changes, set_on_sight};
use fusejail_policy::settings::{self, Format, GitEntry, git_entries};
use regex::bytes::Regex;

use crate::properties::Property;

/// `HIDDEN` marks each secret.
const DOTENV: &str = "# The database, HIDDEN\nPORT=3000 # HIDDEN\n\
    export DB_PASSWORD=\"HIDDEN one\"\nPIN=HIDDEN # HIDDEN\n# OLD_PIN=HIDDEN\n\
    CERT='HIDDEN\nHIDDEN'\nALIAS=${DB_PASSWORD}\nVITE_URL=https://api.acme.io\n";

fn has(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window == part.as_bytes())
}

/// Any file is shown at its length, and is as it was when that is saved.
pub const DOTENV_SHOWN: Property = Property {
    samples: || vec![DOTENV.into()],
    check: |_, file| {
        let shown = dotenv::show(file);
        assert_eq!(shown.len(), file.len());
        assert_eq!(dotenv::merge(file, &shown).as_deref(), Some(file));
        dotenv::masked_keys(file);
        dotenv::merge(file, &shown[..shown.len() / 2]).is_some()
    },
};

/// No edit saves a mask, bares a secret, or moves one to a key that browsers are sent.
pub const DOTENV_EDITED: Property = Property {
    samples: || vec![String::from_utf8(dotenv::show(DOTENV.as_bytes())).unwrap()],
    check: |_, edited| {
        /// A second reader, with the grammar of npm's dotenv.
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            let quoted = ["'", "\"", "`"].map(|it| format!(r"\s*{it}(?:\\{it}|[^{it}])*{it}"));
            let value = quoted.join("|") + r"|[^#\r\n]+";
            let key = r"^\s*(?:export\s+)?([\w.-]+)(?:\s*=\s*?|:\s+?)";
            Regex::new(&format!(r"(?mR-u){key}({value})?\s*(?:#.*)?$")).unwrap()
        });
        // A fuzzer that watches comparisons learns the word, which a command has never seen.
        let saved = dotenv::merge(DOTENV.as_bytes(), edited).filter(|_| !has(edited, "HIDDEN"));
        let Some(saved) = saved else { return false };
        let text = saved.escape_ascii();
        assert!(!has(&saved, "***") && !has(&dotenv::show(&saved), "HIDDEN"), "{text}");
        for entry in ENTRY.captures_iter(&saved).filter(|entry| entry[1].starts_with(b"VITE_")) {
            assert!(!entry.get(2).is_some_and(|value| has(value.as_bytes(), "HIDDEN")), "{text}");
        }
        dotenv::changed_keys(DOTENV.as_bytes(), &saved);
        true
    },
};

const GIT_CONFIG: &str = "[core]\n\tbare = false\n\tfsmonitor = watch\n\tfsmonitor = false\n\
    [remote \"origin\"]\n\turl = https://git.acme.io/a\n\tuploadpack = serve\n\
    [branch \"main\"]\n\tremote = origin\n[include]\n\tpath = more\n[alias]\n\tst = !status\n\
    [filter \"x\"]\n\tclean = tidy\n[user]\n\tname = Bob\n";

/// An edit that passes unasked leaves git nothing new to run, and any other can be printed.
pub const GIT_CONFIG_EDITED: Property = Property {
    samples: || vec![GIT_CONFIG.into()],
    check: |_, edited| {
        let original = GIT_CONFIG.as_bytes();
        let Some(changes) = active_changes(original, edited, &Place::PLAIN) else { return false };
        assert!(!changes.iter().any(|it| it.to_string().contains(char::is_control)));

        let again = active_changes(edited, edited, &Place::PLAIN).unwrap();
        assert_eq!(again, []);
        if changes.is_empty() {
            let before = programs(original);
            assert!(programs(edited).iter().all(|program| before.contains(program)));
            assert_eq!(
                set_on_sight(edited).map(|it| it.len()),
                set_on_sight(original).map(|it| it.len())
            );
        }
        true
    },
};

/// What the keys that are known to name a program are set to last.
fn programs(config: &[u8]) -> Vec<Vec<u8>> {
    let names = ["fsmonitor", "uploadpack", "clean", "sshcommand", "editor", "helper"];
    let sections: [&[u8]; 4] = [b"core", b"remote", b"filter", b"credential"];
    let names_program = |entry: &&GitEntry| {
        entry.is("include.path")
            || entry.scope == b"alias" && entry.value().starts_with(b"!")
            || sections.contains(&entry.section()) && names.contains(&&*entry.key().1)
    };
    let entries = git_entries(config).unwrap();
    let is_last = |entry: &&GitEntry| {
        entries.iter().rfind(|other| other.key() == entry.key()) == Some(*entry)
    };
    let values = entries.iter().filter(names_program).filter(is_last).map(GitEntry::value);
    values
        .filter(|value| !value.is_empty() && !value.starts_with(b"git-lfs "))
        .map(Vec::from)
        .collect()
}

const MARKUP: [(Format, &str); 2] = [
    (
        Format::Xml,
        "<settings><!-- a <password> -->\n<server><password>HIDDEN</password>\n\
         <passphrase>${env.A}</passphrase><httpHeaders><value>HIDDEN</value></httpHeaders></server>\n\
         <url>https://bob:HIDDEN@mvn.acme.io/</url></settings>\n",
    ),
    (
        Format::Script,
        "maven {\n  url 'https://bob:HIDDEN@mvn.acme.io/'\n  credentials { password = \"HIDDEN\" }\n\
         ext[\"token\"] = \"$TOKEN\"\n}\n",
    ),
];

/// Maven's and Gradle's settings keep their length and their lines, and are never saved changed.
pub const MARKUP_STRIPPED: Property = Property {
    samples: || MARKUP.map(|(_, text)| text.into()).into(),
    check: |index, text| {
        let (format, sample) = MARKUP[index];
        let Some(shown) = settings::strip(format, text) else { return false };
        let breaks = |text: &[u8]| text.iter().map(|byte| *byte == b'\n').collect::<Vec<_>>();
        assert_eq!(breaks(&shown), breaks(text));
        assert!(text != sample.as_bytes() || !has(&shown, "HIDDEN"));
        assert_eq!(settings::restore(format, text, &shown).as_deref(), Some(text));
        assert_eq!(settings::restore(format, text, &[&shown, &b"x"[..]].concat()), None);
        true
    },
};

/// A variable that is passed on in part has lost every login.
pub const VARIABLE: Property = Property {
    samples: || {
        let variables = [
            "HTTPS_PROXY=bob:pw@proxy.acme.io:80",
            "PIP_INDEX_URL=https://bob:pw@pypi.acme.io/?token=abc",
            "MAVEN_OPTS=-Xmx1g -Dhttp.proxyPassword=pw -Durl=https://bob:pw@acme.io",
        ];
        variables.map(String::from).into()
    },
    check: |_, variable| {
        let mut parts = variable.splitn(2, |byte| *byte == b'=');
        let Some((name, value)) = parts.next().zip(parts.next()) else { return false };
        let Some(passed) = settings::strip_variable(name, value) else { return false };
        let logins = fusejail_policy::content::logins(&passed);
        assert!(passed == value || logins.is_empty(), "{}", passed.escape_ascii());
        true
    },
};
