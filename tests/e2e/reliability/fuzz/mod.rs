//! Mutation fuzzing of the parsers that are this project's own.

mod mutate;
mod stored;

use std::path::{Component, Path};

use fusejail_policy::content::{self, Class};
use fusejail_policy::control::{Ask, Message, Need, write_line};
use fusejail_policy::settings::{self, Format};
use mutate::fuzz;

#[test]
fn a_control_message_is_refused_or_sound() {
    let samples = [
        r#"{"version":1,"from":"g@1.2.3","ask":{"access":{"path":"/a/b\u0000ff","operation":"read","mode":"check"}}}"#,
        r#"{"version":1,"ask":{"scope":{"need":{"path":"/a/b/c","access":"write"},"remember":"saved"}}}"#,
        r#"{"version":1,"ask":{"declared":[[{"path":"/a/b.c","access":"read"},"why"]]}}"#,
        r#"{"version":1,"from":"g","ask":{"admit":{"package":"@s/g@2.0.0-rc.1","named":false}}}"#,
    ];
    let is_tidy = |path: &Path| {
        path.is_absolute()
            && !path.as_os_str().as_encoded_bytes().contains(&0)
            && path.components().all(|step| step != Component::ParentDir)
    };
    fuzz(30_000, &samples, |_, line| {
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
    });
}

#[test]
fn masking_only_covers_bytes_and_agrees_with_the_scan() {
    let random = "Zq3Xk9Lm2Vb7".repeat(3);
    let armour = |end| format!("-----{end} RSA PRIVATE KEY-----");
    let samples = [
        format!("export DB_PASSWORD=\"{random}\"\n# OLD='a b'\nPORT=80 # why\nA=\"one\ntwo\"\n"),
        format!("{{\"api_key\": \"{random}\", \"url\": \"postgres://bob:{random}@db.acme.io/x\"}}"),
        format!("{}\n{random}{random}\n{random}==\n{}\n", armour("BEGIN"), armour("END")),
        format!(
            "{}\n<password>{random}</password>\nsecret: |\n  {random}\n",
            super::found::token()
        ),
        "CONFIDENTIAL\nbob@acme.io, +1 415 555 0100, 4111 1111 1111 1111, 078-05-1120\n".into(),
    ];
    let breaks = |text: &[u8]| text.iter().map(|byte| *byte == b'\n').collect::<Vec<_>>();
    fuzz(10_000, &samples, |_, text| {
        let masked = content::redact(text);
        assert_eq!(breaks(&masked), breaks(text));
        assert!(masked.iter().zip(text).all(|(shown, real)| shown == real || *shown == b'*'));
        assert_eq!(content::redact_all_values(text).len(), text.len());
        let is_secret = content::scan(text).class == Class::Secret;
        assert_eq!(is_secret, masked != text);
        is_secret
    });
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

#[test]
fn any_settings_file_is_stripped_at_its_length_and_can_be_saved_unchanged() {
    fuzz(5_000, &SETTINGS.map(|(_, text)| text), |index, text| {
        let format = SETTINGS[index].0;
        settings::git_includes(text);
        let Some(shown) = settings::strip(format, text) else { return false };
        assert_eq!(shown.len(), text.len());
        assert!(settings::restore(format, text, &shown).is_none_or(|saved| saved == text));
        true
    });
}

#[test]
fn an_edit_of_stripped_settings_neither_loses_nor_bares_a_credential() {
    let shown = SETTINGS.map(|(format, text)| settings::strip(format, text.as_bytes()).unwrap());
    let credentials = |text: &[u8]| text.windows(6).filter(|part| part == b"HIDDEN").count();
    fuzz(5_000, &shown, |index, edited| {
        let (format, original) = (SETTINGS[index].0, SETTINGS[index].1.as_bytes());
        let Some(saved) = settings::restore(format, original, edited) else { return false };
        let _ = settings::git_change_is_inert(original, &saved);
        assert!(credentials(&saved) >= credentials(original), "{}", saved.escape_ascii());
        let shown_next = settings::strip(format, &saved).unwrap_or(saved);
        assert_eq!(credentials(&shown_next), 0, "{}", shown_next.escape_ascii());
        true
    });
}
