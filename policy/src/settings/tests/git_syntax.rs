use std::path::PathBuf;

use proptest::prelude::*;

use super::Project;
use crate::content::tests::seeded;
use crate::repository::{Place, active_changes};
use crate::settings::{ItemKind, git, git_includes, git_values};

/// The entries as `git config --list --null` prints them.
fn listing(text: &str) -> Option<String> {
    let mut listing = Vec::new();
    for item in git::parse(text.as_bytes()).ok()?.iter().filter(|item| item.kind == ItemKind::Entry)
    {
        let dot: &[u8] = if item.scope.is_empty() { b"" } else { b"." };
        let newline: &[u8] = if item.value.is_some() { b"\n" } else { b"" };
        listing.extend([&item.scope, dot, &item.key, newline, item.value(), b"\0"].concat());
    }
    Some(String::from_utf8(listing).unwrap())
}

const HEADER: &str = r#"\[[aB][aB.-]{0,2}([ \t\r]{1,2}"([aB .\]#]|\\["\\a]){0,3}")?\]"#;
const VALUE: &str = r#"([aé =\[\]]|\t|\r|"[a ;#]{0,2}"|\\[ntb"\\]|\\\r?\n|[;#]){0,6}"#;
const NOISE: &str = r#"[\[\]"\\=\r\n\x0b\x0c _1\u{feff}]"#;

/// Mostly valid files, with a stray character here and there.
fn files() -> impl Strategy<Value = String> {
    let line = format!(r"[ \t]?({HEADER} ?){{0,2}}([kK][k1-]? ?(={VALUE})?|#{VALUE})?\r?\n");
    let file = proptest::string::string_regex(&format!("\u{feff}?({line}){{1,4}}")).unwrap();
    let noise = proptest::string::string_regex(&format!("{NOISE}?")).unwrap();
    (file, noise, any::<prop::sample::Index>(), any::<bool>()).prop_map(|(file, noise, at, cut)| {
        let (head, tail) = file.split_at(file.floor_char_boundary(at.index(file.len())));
        [head, &noise, if cut { tail.trim_end() } else { tail }].concat()
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn files_are_read_as_git_reads_them(text in files()) {
        let by_git = Project::new("config", &text).run("git config --file config --list --null");
        // Git before 2.45 turns each blank inside an unquoted value into a space.
        let spaced = |listing: String| listing.replace(['\t', '\r'], " ");
        prop_assert_eq!(listing(&text).map(spaced), by_git.map(spaced));
    }
}

/// The first change that is not inert, in words.
fn objection(original: &str, edited: &str) -> Option<String> {
    let changes = active_changes(original.as_bytes(), edited.as_bytes(), &Place::PLAIN);
    changes.map_or(Some("unspeakable".into()), |all| all.first().map(ToString::to_string))
}

#[test]
fn everyday_git_commands_are_inert() {
    let project = Project::new(".git/config", "[core]\n\thooksPath = .husky\n");
    for command in [
        "git init -q",
        "git config user.name Zoë",
        "git remote add origin git@github.com:acme/app.git",
        "git remote set-url --push origin https://github.com/acme/app.git",
        "git config branch.main.remote origin",
        "git config branch.main.merge refs/heads/main",
        "git config pull.rebase true",
        "git config commit.template .gitmessage",
        "git config branch.main.mergeOptions --no-ff",
        "git remote add --no-tags --mirror=fetch other ../other",
        "git remote rename origin upstream",
        "git remote remove upstream",
    ] {
        let before = project.read();
        project.run(command).unwrap();
        assert_ne!(project.read(), before, "{command}");
        assert_eq!(objection(&before, &project.read()), None);
    }
}

#[test]
fn additions_that_can_run_code_are_named() {
    let original = "[core]\n\thooksPath = .husky\n";
    for (addition, key) in [
        ("hooksPath = evil", "core.hookspath"),
        ("bare", "core.bare"),
        ("[user][CORE] fsMonitor = evil", "core.fsmonitor"),
        ("[user]\nname = a # \\\n[core]pager=evil", "core.pager"),
        ("[user]\nname = a\\\\\n[alias]\rst = !evil", "alias.st"),
        ("[user]\nsigningKey = ./key", "user.signingkey"),
        ("[include]\npath = evil", "include.path"),
        ("[branch \"main\"]\nmergeOptions = -s evil", "branch.main.mergeoptions"),
        ("[branch.Main]\nremote = ext::evil", "branch.main.remote"),
        ("[remote \"o\"]\nurl = e\"xt:\"\\\n:evil", "remote.o.url"),
        ("[remote \"o\"]\nurl = evil://host/x", "remote.o.url"),
        ("[remote \"o\"]\nurl = --upload-pack=evil", "remote.o.url"),
        ("[remote \"o\"]\npushurl = ssh://-oProxyCommand=evil/x", "remote.o.pushurl"),
        ("[remote \"o\"]\nurl = ssh://`evil`/x", "remote.o.url"),
        ("[remote \"o\"]\nuploadpack = evil", "remote.o.uploadpack"),
        ("[remote \"\x1b\"]\nurl = x", "remote.\\x1b.url"),
        ("[remote \"o.vcs\0\"]\nurl = evil", "unspeakable"),
        ("[commit]\ntemplate = ~/.ssh/id_rsa", "commit.template"),
        ("[pull]\ntwohead = ../evil", "pull.twohead"),
        ("[submodule \"a\"]\nupdate = !evil", "submodule.a.update"),
        ("[rebase]\ninstructionFormat = %s%nexec evil", "rebase.instructionformat"),
        ("[remotes]\nall = a --upload-pack=evil", "remotes.all"),
        ("worktree = ../..", "core.worktree"),
        ("unheardOf = 1", "core.unheardof"),
    ] {
        let edited = format!("{original}{addition}\n");
        let found = objection(original, &edited).unwrap_or_default().to_lowercase();
        assert_eq!(found.split(" = ").next(), Some(key));
    }
}

#[test]
fn removing_or_reordering_active_keys_is_refused() {
    for (original, edited, key) in [
        ("[core]\nhooksPath=a\n", "", "unset core.hooksPath"),
        ("[core]\npager=a\n[include]\npath=b", "[include]\npath=b\n[core]\npager=a", "unspeakable"),
        (
            "[branch.a]\nremote=ext::x\nremote=o",
            "[branch.a]\nremote=ext::x",
            "unset branch.a.remote",
        ),
    ] {
        assert_eq!(objection(original, edited).as_deref(), Some(key));
    }
}

#[test]
fn a_remote_takes_its_active_keys_along_when_it_is_renamed_or_removed() {
    let original = "[remote.a]\nurl = x\nuploadpack = mine\n";
    assert_eq!(objection(original, &original.replace(".a]", ".b]")), None);
    assert_eq!(objection(original, ""), None);
    let other = original.replace(".a]", ".b]").replace("mine", "evil");
    assert_eq!(objection(original, &other).unwrap(), "remote.b.uploadpack = evil");
}

#[test]
fn values_and_includes_are_given_as_written() {
    let text =
        b"[Core]\nexcludesFile = \"~/a b\"\n[include]\npath = x\n[includeIf \"gitdir:~/W/\"]path=y";
    assert_eq!(git_values(text, "CORE.excludesfile"), ["~/a b"]);
    assert_eq!(git_values(text, "includeIf.gitdir:~/W/.path"), ["y"]);
    assert_eq!(git_includes(text), ["x", "y"].map(PathBuf::from));
}
