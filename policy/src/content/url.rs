//! Passwords in URLs.

use std::ops::Range;

use super::{Finding, NOTHING, contains, run_end, value};

/// The `user:password` or `user` of the URL whose `://` ends at `start`, without the `@`.
pub(crate) fn userinfo(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run_end(bytes, start, |byte| byte > b' ' && !b"/\"`".contains(&byte));
    let authority = &bytes[start..end];
    // People leave an `@` in a password unescaped, so it is the last one before the host that counts.
    let first = authority.iter().position(|&byte| byte == b'@')?;
    let tail = &authority[..run_end(authority, first, |byte| !b"',;?)>]".contains(&byte))];
    Some(start..start + tail.iter().rposition(|&byte| byte == b'@')?)
}

pub(super) fn password(bytes: &[u8], separator: Range<usize>) -> Finding {
    let Some(span) = userinfo(bytes, separator.end) else { return NOTHING };
    let Some(colon) = bytes[span.clone()].iter().position(|&byte| byte == b':') else {
        return NOTHING;
    };
    let (user, password) =
        (&bytes[span.start..][..colon], &bytes[span.start + colon + 1..span.end]);
    let host_end =
        run_end(bytes, span.end + 1, |b| b.is_ascii_alphanumeric() || b".-".contains(&b));
    let host = bytes[span.end + 1..host_end].to_ascii_lowercase();

    let is_template = password.starts_with(b"$")
        || password.iter().chain(user).any(|byte| b"{}<>[]()',\\".contains(byte));
    if password.len() < 7 || is_template || password == user || value::is_placeholder(password) {
        return NOTHING;
    }
    let password = without_escapes(password);
    if value::is_random(&password) || (is_real_host(&host) && is_chosen(&password)) {
        Finding::Secret("a password in a URL", span.start + colon + 1..span.end)
    } else {
        NOTHING
    }
}

/// Shortens each `%2F` to `%`: the digits of an escape do not make a password any less of a word.
fn without_escapes(password: &[u8]) -> Vec<u8> {
    let mut parts: Vec<_> = password.split(|&byte| byte == b'%').collect();
    parts[1..].iter_mut().for_each(|part| *part = part.get(2..).unwrap_or_default());
    parts.join(&b'%')
}

/// Whether the host could be somebody's server, not a name from a manual or a local container.
fn is_real_host(host: &[u8]) -> bool {
    const MADE_UP: &str = "example test invalid localhost local host hostname domain server proxy \
        foo bar baz 127 0";
    let labels = host.split(|&byte| byte == b'.');
    let made_up = |label: &[u8]| MADE_UP.split(' ').any(|word| word.as_bytes() == label);
    let is_address = host.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    let looked_at = if is_address { 1 } else { usize::MAX };
    host.contains(&b'.') && !labels.take(looked_at).any(made_up)
}

/// Whether the password is more than a word that stands for one.
fn is_chosen(password: &[u8]) -> bool {
    let lower = password.to_ascii_lowercase();
    password.len() >= 7
        && password.iter().any(u8::is_ascii_alphabetic)
        && password.iter().any(u8::is_ascii_digit)
        && !["pass", "secret", "token", "pwd", "test"].iter().any(|word| contains(&lower, word))
}
