//! Which changes to a repository's configuration cannot make git run a program later.

use std::collections::HashSet;

use super::{Item, ItemKind, git, is_too_large};
use crate::content::contains;

/// Accepts a change that touches only inert keys. The error is the first key that is not, or the
/// line that does not parse, fit to print.
pub fn git_change_is_inert(original: &[u8], edited: &[u8]) -> Result<(), String> {
    if is_too_large(edited) {
        return Err("its size (over 4 MiB or 100,000 lines)".into());
    }
    let entries = |bytes| match git::parse(bytes) {
        Ok(items) => Ok(items.into_iter().filter(|item| item.kind == ItemKind::Entry).collect()),
        Err(line) => Err(format!("line {line} (not valid git configuration)")),
    };
    let (before, after): (Vec<Item>, Vec<Item>) = (entries(original)?, entries(edited)?);

    // One active value freezes its key: removing a harmless value after it would bring it to life.
    let active = before.iter().chain(&after).filter(|entry| !is_inert(entry));
    let frozen: HashSet<_> = active.map(|entry| (&entry.scope, &entry.key)).collect();
    let [before, after] = [&before, &after].map(|entries| {
        let kept = entries.iter().filter(|entry| frozen.contains(&(&entry.scope, &entry.key)));
        kept.map(|entry| (&entry.scope, &entry.key, &entry.value)).collect::<Vec<_>>()
    });

    // Order counts across keys too, since an include can set any of them.
    let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let added = after.get(same).filter(|entry| !before.contains(entry));
    match added.or(before.get(same)).or(after.get(same)) {
        None => Ok(()),
        Some((scope, key, _)) => Err(format!("{}.{}", scope.escape_ascii(), key.escape_ascii())),
    }
}

fn is_inert(entry: &Item) -> bool {
    let mut scope = entry.scope.splitn(2, |&byte| byte == b'.');
    let (section, subsection) = (scope.next().unwrap_or_default(), scope.next());
    let value = entry.value();
    let among = |words: &str| words.split(' ').any(|w| w.as_bytes().eq_ignore_ascii_case(value));
    let is_boolean = value.is_empty() || among("true false yes no on off 1 0");
    if subsection.is_some_and(|name| !is_argument(name)) {
        return false;
    }
    match (section, subsection.is_some(), &entry.key[..]) {
        // Anything but the id of a key is the name of a file.
        (b"user", false, b"signingkey") => value.iter().all(u8::is_ascii_hexdigit),
        (b"user", false, _) => true,

        // Not `mergeoptions`, where `--strategy` names a program.
        (b"branch", true, b"remote" | b"pushremote") => is_plain_url(value),
        (b"branch", true, b"merge" | b"vscode-merge-base" | b"gh-merge-base") => is_argument(value),
        (b"branch", true, b"rebase") => is_boolean || among("merges interactive m i"),
        (b"branch", true, b"description") => true,
        (b"branch", false, b"autosetupmerge" | b"autosetuprebase" | b"sort") => true,

        (b"remote", true, b"url" | b"pushurl") => is_plain_url(value),
        (b"remote", true, b"fetch" | b"push") => is_argument(value),

        (b"core", false, b"repositoryformatversion") => among("0 1"),
        (b"core", false, b"bare") => among("false no off 0"),
        (b"core", false, b"logallrefupdates") => is_boolean || among("always"),
        (b"core", false, b"filemode" | b"ignorecase" | b"precomposeunicode" | b"symlinks") => {
            is_boolean
        }
        (b"extensions", false, b"objectformat") => among("sha1 sha256"),
        (b"extensions", false, b"refstorage") => among("files reftable"),
        _ => false,
    }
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
