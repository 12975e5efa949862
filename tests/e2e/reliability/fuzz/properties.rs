//! What must hold of any input to a parser. The coverage-guided targets in `fuzz/` share this file.

use std::path::{Component, Path};

use fusejail_policy::content::{self, Class};
use fusejail_policy::control::{Ask, Message, Need, write_line};
use fusejail_policy::repository;
use fusejail_policy::settings::{self, Format};

pub struct Property {
    /// Valid input, to start from.
    pub samples: fn() -> Vec<String>,
    /// Given the index of a sample and a mutation of it, says whether the parser accepted that.
    pub check: fn(usize, &[u8]) -> bool,
}

pub const CONTROL: Property = Property { samples: messages, check: is_refused_or_sound };
pub const MASKING: Property = Property { samples: secrets, check: masks_what_the_scan_finds };
pub const STRIPPING: Property = Property {
    samples: || SETTINGS.map(|(_, text)| text.into()).into(),
    check: is_stripped_and_saved_unchanged,
};
pub const EDITING: Property = Property { samples: stripped_settings, check: keeps_credentials };

fn messages() -> Vec<String> {
    let lines = [
        r#"{"version":1,"from":"g@1.2.3","ask":{"access":{"path":"/a/b\u0000ff","operation":"read","mode":"check"}}}"#,
        r#"{"version":1,"ask":{"scope":{"need":{"path":"/a/b/c","access":"write"},"remember":"saved"}}}"#,
        r#"{"version":1,"ask":{"declared":[[{"path":"/a/b.c","access":"read"},"why"]]}}"#,
        r#"{"version":1,"from":"g","ask":{"admit":{"package":"@s/g@2.0.0-rc.1","named":false}}}"#,
    ];
    lines.map(String::from).into()
}

fn is_refused_or_sound(_: usize, line: &[u8]) -> bool {
    let is_tidy = |path: &Path| {
        path.is_absolute()
            && !path.as_os_str().as_encoded_bytes().contains(&0)
            && path.components().all(|step| step != Component::ParentDir)
    };
    let Ok(message) = Message::parse(line) else { return false };
    assert!(match &message.ask {
        Ask::Access { path, .. } | Ask::Scope { need: Need { path, .. }, .. } => is_tidy(path),
        Ask::Declared(needs) => needs.iter().all(|(need, _)| is_tidy(&need.path)),
        Ask::Admit { package, .. } => !package.label().contains(char::is_control),
        _ => true,
    });
    let mut written = Vec::new();
    write_line(&mut written, &message).unwrap();
    assert_eq!(Message::parse(written.trim_ascii_end()), Ok(message));
    true
}

fn secrets() -> Vec<String> {
    let random = "Zq3Xk9Lm2Vb7".repeat(3);
    let armour = |end| format!("-----{end} RSA PRIVATE KEY-----");
    vec![
        format!("export DB_PASSWORD=\"{random}\"\n# OLD='a b'\nPORT=80 # why\nA=\"one\ntwo\"\n"),
        format!("{{\"api_key\": \"{random}\", \"url\": \"postgres://bob:{random}@db.acme.io/x\"}}"),
        format!("{}\n{random}{random}\n{random}==\n{}\n", armour("BEGIN"), armour("END")),
        format!("token = ghp_{random}\n<password>{random}</password>\nsecret: |\n  {random}\n"),
        "CONFIDENTIAL\nbob@acme.io, +1 415 555 0100, 4111 1111 1111 1111, 078-05-1120\n".into(),
    ]
}

fn masks_what_the_scan_finds(_: usize, text: &[u8]) -> bool {
    let breaks = |text: &[u8]| text.iter().map(|byte| *byte == b'\n').collect::<Vec<_>>();
    let masked = content::redact(text);
    assert_eq!(breaks(&masked), breaks(text));
    assert!(masked.iter().zip(text).all(|(shown, real)| shown == real || *shown == b'*'));
    assert_eq!(content::redact_all_values(text).len(), text.len());
    let is_secret = content::scan(text).class == Class::Secret;
    assert_eq!(is_secret, masked != text);
    is_secret
}

/// `HIDDEN` marks each credential.
const SETTINGS: [(Format, &str); 3] = [
    (
        Format::Npmrc,
        "registry=https://bob:HIDDEN@npm.acme.io/\n//npm.acme.io/:_authToken=HIDDEN\n\
         //ci.acme.io/:_authToken=${TOKEN}\n; //old.acme.io/:_password=HIDDEN\nsave-exact=true\n",
    ),
    (
        Format::GitConfig,
        "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://bob:HIDDEN@git.acme.io/a\n\
         [http \"https://git.acme.io/\"]\n\textraheader = AUTHORIZATION: \\\n basic HIDDEN\n\
         [include]\n\tpath = \"a b\" # why\n[user]\n\tname = Bob\n",
    ),
    (
        Format::Plain,
        "[global]\nindex-url = https://bob:HIDDEN@pypi.acme.io/\ntoken = \"HIDDEN\"\n\
         context:\n  password: HIDDEN\n  name: Bob\n",
    ),
];

fn is_stripped_and_saved_unchanged(index: usize, text: &[u8]) -> bool {
    let format = SETTINGS[index].0;
    settings::git_includes(text);
    let Some(shown) = settings::strip(format, text) else { return false };
    assert_eq!(shown.len(), text.len());
    assert_eq!(settings::restore(format, text, &shown).as_deref(), Some(text));
    true
}

fn stripped_settings() -> Vec<String> {
    let shown = SETTINGS.map(|(format, text)| settings::strip(format, text.as_bytes()).unwrap());
    shown.map(|text| String::from_utf8(text).unwrap()).into()
}

fn keeps_credentials(index: usize, edited: &[u8]) -> bool {
    let credentials = |text: &[u8]| text.windows(6).filter(|part| part == b"HIDDEN").count();
    let (format, original) = (SETTINGS[index].0, SETTINGS[index].1.as_bytes());
    // A fuzzer that watches comparisons learns the word, which a command has never seen.
    let saved = settings::restore(format, original, edited).filter(|_| credentials(edited) == 0);
    let Some(saved) = saved else { return false };
    let _ = repository::active_changes(original, &saved, &repository::Place::PLAIN);
    let _ = repository::set_on_sight(&saved);
    assert!(credentials(&saved) >= credentials(original), "{}", saved.escape_ascii());
    let shown_next = settings::strip(format, &saved).unwrap_or(saved);
    assert_eq!(credentials(&shown_next), 0, "{}", shown_next.escape_ascii());
    true
}
