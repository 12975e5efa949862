//! What an entry of git's config can do.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::content::contains;
use crate::settings::GitEntry;

/// githooks(5).
pub(super) const HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push \
    pre-receive update proc-receive post-receive post-update reference-transaction \
    push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman p4-changelist \
    p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change";
/// The one hook that `git status` fires.
pub(crate) const HOOK_ON_SIGHT: &str = "post-index-change";

/// What `git lfs install` sets.
const LFS_FILTERS: [&str; 5] = [
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs smudge --skip -- %f",
    "git-lfs filter-process",
    "git-lfs filter-process --skip",
];

static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let lists = include_str!("../../data/git-config.toml");
    Keys::from(toml::from_str::<Lists>(lists).expect("the built-in lists parse"))
});

type Sections = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Lists {
    inert: Sections,
    address: Sections,
    argument: Sections,
    inside: Sections,
    choices: Sections,
    active: Sections,
    on_sight: Vec<OnSight>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnSight {
    keys: String,
    with: Option<String>,
}

/// Which values of a key are inert.
#[derive(Clone)]
enum Inert {
    Always,
    Address,
    Argument,
    Inside,
    Choices(String),
    Never,
}

struct Keys {
    by_pattern: HashMap<String, Inert>,
    on_sight: Vec<OnSight>,
}

impl From<Lists> for Keys {
    fn from(lists: Lists) -> Self {
        let mut by_pattern = HashMap::new();
        for (sections, inert) in [
            (lists.inert, Inert::Always),
            (lists.address, Inert::Address),
            (lists.argument, Inert::Argument),
            (lists.inside, Inert::Inside),
            (lists.active, Inert::Never),
        ] {
            for (section, keys) in &sections {
                let patterns = keys.split_whitespace().map(|key| format!("{section}.{key}"));
                by_pattern.extend(patterns.map(|it| (it.to_ascii_lowercase(), inert.clone())));
            }
        }
        let choices = lists.choices.into_iter();
        by_pattern.extend(choices.map(|(key, of)| (key.to_ascii_lowercase(), Inert::Choices(of))));
        Self { by_pattern, on_sight: lists.on_sight }
    }
}

/// The patterns that match an entry's key, the narrower first.
fn patterns(entry: &GitEntry) -> [String; 2] {
    let section = String::from_utf8_lossy(entry.section());
    let any = if entry.subsection().is_some() { ".*" } else { "" };
    [&entry.name.to_ascii_lowercase(), "*"].map(|name| format!("{section}{any}.{name}"))
}

fn class_of(entry: &GitEntry) -> Option<&'static Inert> {
    patterns(entry).iter().find_map(|pattern| KEYS.by_pattern.get(pattern))
}

/// Whether the entry can do no harm in any repository.
pub(super) fn is_inert(entry: &GitEntry) -> bool {
    let value = entry.value();
    let words = || value.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if entry.subsection().is_some_and(|name| !is_argument(name)) {
        return false;
    }
    match class_of(entry) {
        // Anything but the id of a key is the name of a file.
        _ if entry.is("user.signingkey") => {
            let id = value.strip_prefix(b"0x").unwrap_or(value);
            id.strip_suffix(b"!").unwrap_or(id).iter().all(u8::is_ascii_hexdigit)
        }
        _ if entry.is("core.bare") => is_among(value, "false no off 0"),
        Some(Inert::Always) => true,
        Some(Inert::Address) if entry.section() == b"remotes" => words().all(is_plain_url),
        Some(Inert::Address) => is_plain_url(value),
        Some(Inert::Argument) => is_argument(value),
        Some(Inert::Inside) => {
            !value.first().is_some_and(|first| b"/~%:".contains(first))
                && !value.split(|byte| *byte == b'/').any(|name| is_among(name, ".. .git"))
        }
        Some(Inert::Choices(choices)) if choices.starts_with("BOOL") => {
            value.is_empty()
                || is_among(value, "true false yes no on off 1 0")
                || is_among(value, &choices["BOOL".len()..])
        }
        Some(Inert::Choices(choices)) => {
            words().count() > 0 && words().all(|word| is_among(word, choices))
        }
        Some(Inert::Never) | None => false,
    }
}

/// Those of a config's entries that run when something merely looks at the repository.
pub(super) fn on_sight(entries: &[GitEntry]) -> Vec<&GitEntry> {
    let is_listed = |entry: &GitEntry, keys: &str| {
        patterns(entry).iter().any(|pattern| is_among(pattern.as_bytes(), keys))
    };
    let is_armed = |rule: &&OnSight| {
        rule.with.as_ref().is_none_or(|with| entries.iter().any(|entry| is_listed(entry, with)))
    };
    let armed: Vec<_> = KEYS.on_sight.iter().filter(is_armed).collect();
    let is_of_lfs = |entry: &GitEntry| {
        entry.scope == b"filter.lfs" && LFS_FILTERS.iter().any(|it| it.as_bytes() == entry.value())
    };
    let runs = |entry: &&GitEntry| {
        armed.iter().any(|rule| is_listed(entry, &rule.keys)) && !is_of_lfs(entry)
            || entry.section() == b"hook" && entry.value() == HOOK_ON_SIGHT.as_bytes()
    };
    let is_set = |entry: &&GitEntry| !entry.value().is_empty() && !is_inert(entry);
    entries.iter().filter(is_set).filter(runs).collect()
}

/// Whether text that does not parse here holds the name of such a key, which git might yet read.
pub(super) fn mentions_on_sight(content: &[u8]) -> bool {
    let content = content.to_ascii_lowercase();
    let is_mentioned = |key: &str| {
        let key = key.to_ascii_lowercase();
        key.split('.').all(|name| name == "*" || contains(&content, name))
    };
    KEYS.on_sight.iter().any(|rule| {
        let any_of = |keys: &str| keys.split_whitespace().any(is_mentioned);
        any_of(&rule.keys) && rule.with.as_deref().is_none_or(any_of)
    }) || contains(&content, HOOK_ON_SIGHT)
}

fn is_among(text: &[u8], words: &str) -> bool {
    words.split_whitespace().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
}

/// Whether git can pass the text to a program without it being taken for an option.
fn is_argument(text: &[u8]) -> bool {
    text.first().is_some_and(|&byte| byte != b'-') && !text.iter().any(u8::is_ascii_control)
}

/// Whether git reaches the address by itself. `name::address` and unknown schemes run a helper.
fn is_plain_url(url: &[u8]) -> bool {
    const SCHEMES: [&[u8]; 7] =
        [b"https", b"http", b"ssh", b"git", b"file", b"git+ssh", b"ssh+git"];
    let colon = url.iter().position(|&byte| byte == b':').unwrap_or(url.len());
    let (scheme, rest) = url.split_at(colon);
    let address = match rest {
        [b':', b':', ..] => return false,
        [b':', b'/', b'/', address @ ..] if SCHEMES.contains(&scheme) => address,
        _ if contains(url, "://") => return false,
        _ => url,
    };
    // The user and the host reach ssh's command line, and through `ProxyCommand` a shell.
    let authority = address.split(|&byte| byte == b'/').next().unwrap_or_default();
    let is_tame = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-~@:[]+".contains(byte);
    let is_web = scheme.starts_with(b"http") && rest.starts_with(b"://");
    is_argument(url)
        && (is_web
            || rest.is_empty()
            || authority.iter().all(is_tame)
                && !authority.split(|byte| b"@:[".contains(byte)).any(|p| p.starts_with(b"-")))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_key_in_gits_manual_is_classified() {
        let listed = Command::new("git").args(["help", "--config"]).output().unwrap().stdout;
        let listed = String::from_utf8(listed).unwrap();
        // A wildcard in the manual stands for keys that it lists one by one elsewhere.
        let is_key = |key: &&str| key.contains('.') && !key.ends_with(['*', '>']);
        let keys: Vec<_> = listed.lines().filter(is_key).collect();
        let is_unknown = |key: &&&str| {
            let (scope, name) = key.rsplit_once('.').unwrap();
            let scope = scope.to_ascii_lowercase().into_bytes();
            class_of(&GitEntry { scope, name: name.into(), value: None }).is_none()
        };
        assert!(keys.len() > 500, "{listed}");
        assert_eq!(keys.iter().filter(is_unknown).collect::<Vec<_>>(), [&""; 0]);
    }
}
