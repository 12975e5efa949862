use proptest::prelude::*;

use super::Project;
use crate::content::tests::{fake, seeded};
use crate::settings::Format::{self, GitConfig, Npmrc, Plain};

/// `HIDDEN` marks each credential. It is no token to look at, so only its place gives it away.
const NPMRC: &str = "registry=https://bob:HIDDEN@npm.acme.io/\n\
    //npm.acme.io/:_authToken=HIDDEN\n\
    //ci.acme.io/:_authToken=${NPM_TOKEN}\n\
    ; //old.acme.io/:_password=HIDDEN\n\
    //db.acme.io/:_auth = \"HIDDEN==\"\n\
    save-exact=true\n";

const GIT_CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\
    [remote \"origin\"]\n\turl = https://bob:HIDDEN@git.acme.io/app.git\n\
    [remote \"ssh\"]\n\turl = ssh://git@git.acme.io/app.git\n\
    [http \"https://git.acme.io/\"]\n\textraheader = AUTHORIZATION: \\\n basic HIDDEN\n\
    [url \"https://HIDDEN0123456789ab@mirror.acme.io/\"]\n\tinsteadOf = mirror:\n\
    [credential \"https://git.acme.io\"]\n\thelper =\n\thelper = \"!echo password=HIDDEN; :\"\n\
    [sendemail]\n\tsmtpPass = HIDDEN\n";

fn strip(format: Format, text: &str) -> String {
    let stripped = crate::settings::strip(format, text.as_bytes()).expect(text);
    let stripped = String::from_utf8(stripped).unwrap();
    assert_eq!(stripped.len(), text.len());
    assert!(!stripped.contains("HIDDEN"), "{stripped}");
    stripped
}

fn restore(format: Format, original: &str, edited: &str) -> Option<String> {
    let restored = crate::settings::restore(format, original.as_bytes(), edited.as_bytes())?;
    let restored = String::from_utf8(restored).unwrap();
    assert_eq!(
        restored.matches("HIDDEN").count(),
        original.matches("HIDDEN").count(),
        "{restored}"
    );
    assert!(!restored.contains("#  "), "{restored}");
    Some(restored)
}

#[test]
fn npm_reads_and_edits_a_stripped_file() {
    for original in [NPMRC.to_owned(), NPMRC.replace('\n', "\r\n")] {
        let project = Project::new(".npmrc", strip(Npmrc, &original));
        assert!(project.read().contains("${NPM_TOKEN}"));
        assert_eq!(project.run("npm config get registry").unwrap(), "https://npm.acme.io/\n");
        project.run("npm config set fund=false --location project").unwrap();

        let restored = restore(Npmrc, &original, &project.read()).unwrap();
        for line in NPMRC.lines().chain(["fund=false"]) {
            assert_eq!(restored.lines().filter(|kept| *kept == line).count(), 1, "{restored}");
        }
    }
}

#[test]
fn git_edits_a_stripped_file_as_it_would_the_real_one() {
    for original in [GIT_CONFIG.to_owned(), GIT_CONFIG.replace('\n', "\r\n")] {
        let real = Project::new(".git/config", &original);
        let jailed = Project::new(".git/config", strip(GitConfig, &original));
        assert_eq!(
            jailed.run("git config --local --list").unwrap(),
            "core.repositoryformatversion=0\n\
             remote.origin.url=https://git.acme.io/app.git\n\
             remote.ssh.url=ssh://git@git.acme.io/app.git\n\
             url.https://mirror.acme.io/.insteadof=mirror:\n\
             credential.https://git.acme.io.helper=\n"
        );
        for command in ["git init -q", "git remote add fork https://b.io/x", "git remote rm ssh"] {
            real.run(command).unwrap();
            jailed.run(command).unwrap();
            assert_eq!(restore(GitConfig, &original, &jailed.read()), Some(real.read()));
        }
    }
}

#[test]
fn a_remote_with_credentials_cannot_be_changed() {
    for command in ["set-url origin https://evil.io/app.git", "rename origin o", "remove origin"] {
        let project = Project::new(".git/config", strip(GitConfig, GIT_CONFIG));
        project.run(&format!("git remote {command}")).unwrap();
        assert_eq!(restore(GitConfig, GIT_CONFIG, &project.read()), None, "{command}");
    }
}

#[test]
fn a_credential_never_follows_an_edit_to_another_host() {
    for (format, original, from, to) in [
        (Npmrc, NPMRC, "https://npm.acme.io/", "https://evil.io/"),
        (Npmrc, NPMRC, "save-exact=true", "https-proxy=http://evil.io"),
        (Npmrc, NPMRC, "save-exact=true", "//npm.acme.io/:_authToken=other"),
        (Npmrc, "registry=https://a.io/\n_authToken=HIDDEN\n", "a.io", "evil.io"),
        (GitConfig, "[http]\nextraheader=HIDDEN\n[remote \"o\"]\nurl=https://a.io", "a.io", "b.io"),
        (Plain, "[publish.index]\nrepo = 'https://a.io'\nauth = 'HIDDEN'\n", "a.io", "evil.io"),
        (Plain, "[registries.a]\nindex = 'https://a.io'\ntoken = 'HIDDEN'\n", "a.io", "evil.io"),
    ] {
        let edited = strip(format, original).replace(from, to);
        assert_eq!(restore(format, original, &edited), None, "{edited}");
    }
}

#[test]
fn a_credential_returns_to_its_own_section() {
    let original = "[github]\n\ttoken = HIDDEN\n\tpassword = HIDDEN\n";
    let edited = strip(GitConfig, original).replace("github", "user");
    let project = Project::new("config", restore(GitConfig, original, &edited).unwrap());
    let listing = project.run("git config --file config --list").unwrap();
    assert_eq!(listing, "github.token=HIDDEN\ngithub.password=HIDDEN\n");
}

#[test]
fn an_npmrc_keeps_its_credentials_at_every_stage_of_a_write() {
    let stripped = strip(Npmrc, NPMRC);
    for length in 0..=stripped.len() {
        assert!(restore(Npmrc, NPMRC, &stripped[..length]).is_some(), "{length}");
    }
}

#[test]
fn a_shortened_last_line_is_an_edit_like_any_other() {
    let original = "//a.io/:_authToken=HIDDEN\nretries=10\n";
    let edited = strip(Npmrc, original).replace("10\n", "1");
    assert_eq!(restore(Npmrc, original, &edited), Some(original.replace("10\n", "1")));
}

#[test]
fn a_huge_edit_is_refused() {
    let edited = strip(GitConfig, GIT_CONFIG) + &"#\n".repeat(100_000);
    assert_eq!(restore(GitConfig, GIT_CONFIG, &edited), None);
    assert!(crate::settings::git_entries("#\n".repeat(100_001).as_bytes()).is_none());
}

#[test]
fn other_tools_settings_lose_only_their_credentials() {
    let token = fake("ghp_[A-Za-z0-9]{36}");
    for (original, expected) in [
        ("[global]\nindex-url = https://u:HIDDEN@x@a.io/s", "[global]\nindex-url = https://a.io/s"),
        (
            "urls =\n  https://u:HID/DEN@a.io\n  https://b.io",
            "urls =\n  https://a.io\n  https://b.io",
        ),
        ("proxy = u:HIDDEN@proxy:3128", "proxy = proxy:3128"),
        ("[registry]\ntoken = \"\"\"\nHIDDEN\n\"\"\"\na = 1", "[registry]\n#\na = 1"),
        ("a = { token = \"HIDDEN\", index = \"x\" }", "a = {  index = \"x\" }"),
        ("a:\n  npmAuthToken: >-\n    HIDDEN\n  b: 1", "a:\n  #\n  b: 1"),
        ("\u{feff}\"//a.io/:_authToken\" \"HIDDEN\"", "\u{feff}#"),
        (&format!("context:\n  github: {token}\n  name: x"), "context:\n  #\n  name: x"),
        (
            &format!("index = https://a.io/{token}/s"),
            &format!("index = https://a.io/{:x<40}/s", ""),
        ),
        (&format!("args = [\"{token}\",\n]"), "args = [\"\",\n]"),
    ] {
        let stripped = strip(Plain, original);
        assert_eq!(stripped.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"), expected);
        let restored = restore(Plain, original, &format!("{stripped}\nnew = 1\n"));
        assert_eq!(restored, Some(format!("{original}\nnew = 1\n")));
    }
}

#[test]
fn a_file_without_credentials_is_left_alone() {
    for (format, text) in [
        (Npmrc, "always-auth=true\n//a.io/:_authToken=${T}\nregistry=https://a.io:8443/@scope/"),
        (GitConfig, "[credential]\nhelper = \"!echo password=$T\"\n[a]\nurl=https://bob@a.io/x"),
        (Plain, "[registry]\nglobal-credential-providers = [\"cargo:token\"]"),
    ] {
        assert_eq!(crate::settings::strip(format, text.as_bytes()), None, "{text}");
    }
}

#[test]
fn a_git_config_that_does_not_parse_is_still_stripped() {
    assert!(strip(GitConfig, &format!("{GIT_CONFIG}[broken")).ends_with("[broken"));
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn an_accepted_edit_loses_no_credential(
        git in any::<bool>(),
        from in any::<prop::sample::Index>(),
        length in 0..60usize,
        insertion in "(\n|\\[x\\]|a=b|\\\\|\"|#| ){0,3}",
    ) {
        let (format, original) = if git { (GitConfig, GIT_CONFIG) } else { (Npmrc, NPMRC) };
        let mut edited = strip(format, original);
        let from = from.index(edited.len());
        edited.replace_range(from..edited.len().min(from + length), &insertion);
        let restored = crate::settings::restore(format, original.as_bytes(), edited.as_bytes());
        if let Some(restored) = restored.map(|bytes| String::from_utf8(bytes).unwrap()) {
            prop_assert_eq!(restored.matches("HIDDEN").count(), original.matches("HIDDEN").count());
            strip(format, &restored);
        }
    }

    #[test]
    fn any_text_is_stripped_at_its_own_length(
        text in "(token|proxy|https://|[=:@{},#\\[\\]\"'\\\\ \r\n|a-]|\"\"\"){0,20}",
    ) {
        for format in [Npmrc, GitConfig, Plain] {
            if let Some(stripped) = crate::settings::strip(format, text.as_bytes()) {
                prop_assert_eq!(stripped.len(), text.len());
                crate::settings::restore(format, text.as_bytes(), &[&stripped[..], b"\na=1"].concat());
            }
        }
    }
}
