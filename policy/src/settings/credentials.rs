//! Finds the credentials in a settings file and takes them out.
//!
//! A wrong guess here costs the tool one setting, not the file, so the rules are broader than those
//! that withhold a file: whatever a key such as `password` holds is a credential.

use std::ops::Range;

use memchr::memmem;

use super::{Format, Item, ItemKind, lines};
use crate::content::{self, contains, is_blank, is_credential_name, run_end};

/// The file with every item that holds a credential rewritten at its own length.
pub(super) fn remove(format: Format, bytes: &[u8], items: &[Item]) -> Vec<u8> {
    let secrets = content::secret_spans(bytes);
    let mut stripped = bytes.to_vec();
    for item in items {
        let Range { start, end } = item.span;
        let text = &bytes[start..end];
        let mut cuts = url_credentials(text);
        if item.key.to_ascii_lowercase().ends_with(b"proxy") {
            cuts.extend(bare_proxy_login(text, item.value()));
        }
        if format == Format::Plain {
            cuts.extend(inline_credentials(text));
        }
        let mut cuts = content::merged(cuts);
        let others: Vec<_> = secrets[secrets.partition_point(|secret| secret.end <= start)..]
            .iter()
            .take_while(|secret| secret.start < end)
            .map(|secret| secret.start.max(start) - start..secret.end.min(end) - start)
            .filter(|secret| {
                let cut = cuts.get(cuts.partition_point(|cut| cut.end < secret.end));
                cut.is_none_or(|cut| cut.start > secret.start)
            })
            .collect();

        // Without a header, or a line that opens a bracket, the lines after it would change meaning.
        let must_stay =
            item.kind == ItemKind::Header || format == Format::Plain && !is_balanced(text);
        // Without its address a tool would turn to another server, so that keeps its place.
        let (in_address, others): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|secret| item.kind != ItemKind::Comment && is_in_address(text, secret));
        let is_handled = !in_address.is_empty();
        let blank =
            is_credential(format, item, &cuts, is_handled) || !others.is_empty() && !must_stay;
        cuts.extend(others);
        if blank || is_handled || !cuts.is_empty() {
            let mut text = text.to_vec();
            in_address.into_iter().for_each(|secret| text[secret].fill(b'x'));
            let mut kept = if blank { b"#".to_vec() } else { without(&text, cuts) };
            if format == Format::Properties && item.kind == ItemKind::Entry {
                kept = as_property(&item.key, (!blank).then_some(kept), text.len());
            }
            kept.resize(text.len(), b' ');
            stripped[start..end].copy_from_slice(&kept);
        }
    }
    stripped
}

/// The line that is `kept`, or else the key alone, ended so that the blanks after it are no value.
fn as_property(key: &[u8], kept: Option<Vec<u8>>, room: usize) -> Vec<u8> {
    let is_name = |key: &&[u8]| key.len() < room && content::secret_spans(key).is_empty();
    let emptied = || Some(key).filter(is_name).map_or(b"#".to_vec(), |key| [key, b"="].concat());
    let mut line = kept.unwrap_or_else(emptied);
    stop_at_refusal(key, &mut line);
    line.push(b'\n');
    line
}

/// After `|`, Go asks the next proxy on any error, as on one that refuses it for want of a login.
pub(super) fn stop_at_refusal(key: &[u8], value: &mut [u8]) {
    if key == b"GOPROXY" {
        value.iter_mut().filter(|byte| **byte == b'|').for_each(|byte| *byte = b',');
    }
}

/// Whether the secret is a part of a URL, as some registries have it in their path.
fn is_in_address(text: &[u8], secret: &Range<usize>) -> bool {
    let start = content::run_start(text, secret.start, 2048, |byte| !byte.is_ascii_whitespace());
    contains(&text[start..secret.start], "://")
}

/// Whether the whole item has to go.
fn is_credential(format: Format, item: &Item, cuts: &[Range<usize>], is_handled: bool) -> bool {
    match item.kind {
        ItemKind::Header => false,
        ItemKind::Comment => {
            let text = item.value();
            let line = &text[run_end(text, 0, |byte| b"#; \t".contains(&byte))..];
            let format = if format == Format::Npmrc { format } else { Format::Plain };
            let (key, value) = lines::split(format, line);
            let is_assignment = line.iter().any(|byte| b"=:".contains(byte));
            !cuts.is_empty() || is_assignment && holds_credential(format, key, value)
        }
        ItemKind::Entry => {
            // Quotes and continuations can hide from the text what is plain in git's reading of it.
            let is_hidden = format == Format::GitConfig
                && (url_credentials(item.value()).len() > cuts.len()
                    || cuts.is_empty()
                        && !is_handled
                        && !content::secret_spans(item.value()).is_empty());
            is_hidden || holds_credential(format, &item.key, item.value())
        }
    }
}

fn holds_credential(format: Format, key: &[u8], value: &[u8]) -> bool {
    if matches!(value, b"" | b"true" | b"false" | b"null") || is_reference(value) {
        return false;
    }
    let is_client_key = format == Format::Npmrc && (key == b"key" || key.ends_with(b":key"));
    is_client_key || is_credential_name(key) || has_inline_password(value)
}

/// A helper such as `!echo password=...`, unless it takes the password from somewhere else.
fn has_inline_password(value: &[u8]) -> bool {
    memmem::find_iter(value, "password=").any(|at| {
        let rest = &value[at + "password=".len()..];
        let first = rest.get(run_end(rest, 0, |byte| b"\"'\\".contains(&byte)));
        first.is_some_and(|byte| !b"$`".contains(byte))
    })
}

/// Whether the value only names a variable, as `${NPM_TOKEN}` does.
fn is_reference(value: &[u8]) -> bool {
    let name = match value {
        [b'$', b'{', name @ .., b'?' | b'-', b'}'] => name.strip_suffix(b":").unwrap_or(name),
        [b'$', b'{', name @ .., b'}'] => name,
        [b'$', name @ ..] if !name.iter().any(u8::is_ascii_lowercase) => name,
        _ => return false,
    };
    name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The logins of URLs. A short, plain user name stays, and so does a variable in a password's place.
fn url_credentials(text: &[u8]) -> Vec<Range<usize>> {
    let is_name = |name: &[u8]| is_reference(name) || name.len() < 16 && !content::is_random(name);
    let mut logins = content::logins(text);
    logins.retain(|login| {
        let mut parts = text[login.start..login.end - 1].splitn(2, |&byte| byte == b':');
        !(parts.next().is_some_and(is_name) && parts.next().is_none_or(is_reference))
    });
    logins
}

/// A proxy may be given with no scheme: `user:password@host:3128`.
pub(super) fn bare_proxy_login(text: &[u8], value: &[u8]) -> Option<Range<usize>> {
    let at = value.iter().rposition(|&byte| byte == b'@').filter(|_| !contains(value, "://"))?;
    let start = memmem::find(text, &value[..=at])?;
    Some(start..start + at + 1)
}

/// Each `token = "..."` inside `{ }`, with one of the commas next to it.
fn inline_credentials(text: &[u8]) -> Vec<Range<usize>> {
    let pair = |lead: usize| {
        let start = run_end(text, lead + 1, is_blank);
        let key_end = run_end(text, start, |byte| !b"=:,{ ".contains(&byte));
        let key = text[start..key_end].strip_suffix(b"\"").unwrap_or(&text[start..key_end]);
        let open = run_end(text, key_end, |byte| b"=: ".contains(&byte));
        let quote = *text.get(open).filter(|_| is_credential_name(key))?;
        let end = match quote {
            b'"' | b'\'' => text.len().min(run_end(text, open + 1, |byte| byte != quote) + 1),
            b'$' | b'{' | b'[' => return None,
            _ => run_end(text, open, |byte| !b",}".contains(&byte)),
        };
        let next = run_end(text, end, is_blank);
        Some(match (text[lead], text.get(next)) {
            (b',', _) => lead..end,
            (_, Some(b',')) => start..next + 1,
            _ => start..end,
        })
    };
    let first = memchr::memchr(b'{', text).unwrap_or(text.len());
    memchr::memchr2_iter(b'{', b',', text).filter(|&lead| lead >= first).filter_map(pair).collect()
}

fn is_balanced(text: &[u8]) -> bool {
    let count = |brackets: &[u8]| text.iter().filter(|byte| brackets.contains(byte)).count();
    count(b"[{") == count(b"]}")
}

pub(super) fn without(text: &[u8], cuts: Vec<Range<usize>>) -> Vec<u8> {
    let (mut kept, mut at) = (Vec::new(), 0);
    for cut in content::merged(cuts) {
        kept.extend(&text[at..cut.start]);
        at = cut.end;
    }
    kept.extend(&text[at..]);
    kept
}
