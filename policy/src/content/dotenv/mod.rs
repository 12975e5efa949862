//! Dotenv files, which are secret by their name, shown at the same length with values masked.

mod merge;
mod parse;
mod plain;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use merge::{may_go_on, merge};
use parse::{Kind, Line, parse};

use super::{mask, run_end, secret_spans};

/// Whether the text can be [shown](show) and [merged](merge) as a dotenv file.
pub fn is_dotenv(bytes: &[u8]) -> bool {
    parse(bytes).is_some()
}

/// The file with nothing left but the keys and layout of a dotenv file.
///
/// Comments are masked too, except for the key of a commented-out assignment. A file that does not
/// begin as a dotenv file does is masked whole.
pub fn redact_all_values(bytes: &[u8]) -> Vec<u8> {
    masked(bytes, |_| false)
}

/// As [`redact_all_values`], but with the values that are plainly no secret.
pub fn show(bytes: &[u8]) -> Vec<u8> {
    masked(bytes, |line| is_shown(bytes, line))
}

fn is_shown(bytes: &[u8], line: &Line) -> bool {
    let (key, value) = (&bytes[line.key.clone()], &bytes[line.value.clone()]);
    match line.kind {
        Kind::Entry => !line.is_open && plain::is_plain(key, value, line.quote),
        // An assignment that is commented out, with no remark after it.
        Kind::Comment if !key.is_empty() && !value.iter().any(|it| b" \t#".contains(it)) => {
            match value {
                [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] | inner => {
                    plain::is_plain(key, inner, None)
                }
            }
        }
        Kind::Comment | Kind::Stray => false,
    }
}

fn masked(bytes: &[u8], is_shown: impl Fn(&Line) -> bool) -> Vec<u8> {
    let mut masked = bytes.to_vec();
    let Some(lines) = parse(bytes) else {
        let is_text =
            !bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        if is_text {
            mask(&mut masked)
        } else {
            masked.fill(b'*')
        }
        return masked;
    };
    for line in lines {
        match line.quote {
            _ if is_shown(&line) => {}
            Some(_) => mask(&mut masked[line.value.clone()]),
            None => mask(&mut masked[line.tail()]),
        }
        mask(&mut masked[line.note.clone()]);
        // What passed for a key may be a token.
        if line.key.len() >= 16 && !secret_spans(&bytes[line.key.clone()]).is_empty() {
            mask(&mut masked[line.span.clone()]);
        }
        // What is left of such a line is a comment, so that strict parsers still read the rest.
        if masked[line.span.start] == b'*' {
            masked[line.span.start] = b'#';
        }
    }
    masked
}

/// The keys that were added, removed or given another value.
pub fn changed_keys(before: &[u8], after: &[u8]) -> Vec<String> {
    let [before, after] = [before, after].map(|bytes| {
        let mut values: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for line in parse(bytes).into_iter().flatten().filter(|line| line.kind == Kind::Entry) {
            values.entry(&bytes[line.key]).or_default().push(&bytes[line.value]);
        }
        values
    });
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = keys.into_iter().filter(|key| before.get(*key) != after.get(*key));
    changed.map(|key| String::from_utf8_lossy(key).into()).collect()
}

/// The keys whose values [`show`] masks.
pub fn masked_keys(bytes: &[u8]) -> Vec<String> {
    let lines = parse(bytes).into_iter().flatten();
    let masked = lines.filter(|line| line.kind == Kind::Entry && !is_shown(bytes, line));
    let keys = masked.map(|line| &bytes[line.key]).filter(|key| secret_spans(key).is_empty());
    keys.map(|key| String::from_utf8_lossy(key).into()).collect()
}

/// The variables that its values refer to.
pub fn references(bytes: &[u8]) -> BTreeSet<String> {
    let entries = parse(bytes).into_iter().flatten().filter(|line| line.kind == Kind::Entry);
    let after_signs =
        entries.flat_map(|line| bytes[line.value].split(|byte| *byte == b'$').skip(1));
    let names = after_signs.map(|rest| {
        let rest = rest.strip_prefix(b"{").unwrap_or(rest);
        &rest[..run_end(rest, 0, |byte| byte.is_ascii_alphanumeric() || byte == b'_')]
    });
    names.map(|name| String::from_utf8_lossy(name).into()).collect()
}
