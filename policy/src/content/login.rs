//! Logins: `user:password` in a URL, before an address, after a flag, or encoded for a header.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;

use super::{Finding, NOTHING, contains, run_end, run_start, value};

const LONGEST: usize = 256;

/// Each `user:password@` or `token@` of a URL that may be a credential, whatever it looks like.
/// On the web a name alone counts, since tokens are sent that way; `ssh://git@host` does not.
pub fn logins(text: &[u8]) -> Vec<Range<usize>> {
    let login = |at: usize| {
        let is_web = text[..at].ends_with(b"http") || text[..at].ends_with(b"https");
        let end_from = |&start: &usize| {
            let span = userinfo(text, start).or_else(|| userinfo_with_slash(text, start))?;
            (is_web || text[span.clone()].contains(&b':')).then_some(span.end + 1)
        };
        // The rest of a password such as `a@b;c@d` is again a login.
        Some(at + 3..std::iter::successors(end_from(&(at + 3)), end_from).last()?)
    };
    memmem::find_iter(text, "://").filter_map(login).collect()
}

/// The `user:password@` that starts an address with no scheme, as a proxy's or a database's may.
pub fn bare_login(text: &[u8]) -> Option<Range<usize>> {
    let word = &text[..run_end(text, 0, |byte| !byte.is_ascii_whitespace())];
    let colon = run_end(word, 0, is_user_byte);
    let at = memchr::memrchr(b'@', word).filter(|at| *at > colon + 1)?;
    let host = &word[at + 1..run_end(word, at + 1, is_user_byte)];
    // Not `npm:name@1`, `image:tag@sha256:…`, `mailto:a@b` or a list of paths.
    let is_host = !host.is_empty() && host != b"sha256";
    let has_port =
        matches!(word[at + 1 + host.len()..], [b':', b'0'..=b'9', ..] | [b'(' | b'/', ..]);
    let is_scheme = [&b"npm"[..], b"jsr", b"mailto", b"sip"].contains(&&word[..colon]);
    let is_path = b"/@".contains(&word[colon + 1]);
    let is_name = !word[..at].contains(&b'/')
        && (host.first().is_some_and(u8::is_ascii_alphabetic)
            || host.iter().filter(|byte| **byte == b'.').count() == 3);
    (word[colon] == b':' && colon > 0 && is_host && (has_port || is_name) && !is_scheme && !is_path)
        .then_some(0..at + 1)
}

/// The `user:password` or `user` of the URL whose `://` ends at `start`, without the `@`.
fn userinfo(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let in_authority = |byte: u8| byte > b' ' && !b"/\"`".contains(&byte);
    // People leave an `@` in a password unescaped, so it is the last one before the host that counts.
    let first = run_end(bytes, start, |byte| in_authority(byte) && byte != b'@');
    let end = run_end(bytes, first, |byte| in_authority(byte) && !b"',;?)>]".contains(&byte));
    Some(start..first + bytes[first..end].iter().rposition(|&byte| byte == b'@')?)
}

/// `user:pass/word@`, which no tool can use but anyone can read. A port would be a number.
fn userinfo_with_slash(text: &[u8], start: usize) -> Option<Range<usize>> {
    let colon = run_end(text, start, is_user_byte);
    let port_end = run_end(text, colon + 1, |byte| byte.is_ascii_digit());
    let at = run_end(text, colon + 1, |byte| byte.is_ascii_graphic() && !b"@:\"$".contains(&byte));
    let is_port = port_end > colon + 1 && text.get(port_end) == Some(&b'/');
    (text.get(colon) == Some(&b':') && text.get(at) == Some(&b'@') && !is_port).then_some(start..at)
}

fn is_user_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(&byte)
}

pub(super) fn in_url(bytes: &[u8], separator: Range<usize>) -> Finding {
    let Some(span) = userinfo(bytes, separator.end) else { return NOTHING };
    let host_end = run_end(bytes, span.end + 1, is_user_byte);
    let host = bytes[span.end + 1..host_end].to_ascii_lowercase();
    // The key in the address of an error tracker is public, and its path is a number.
    let is_tracker =
        contains(&host, "sentry") || matches!(bytes[host_end..], [b'/', b'0'..=b'9', ..]);
    let is_web = bytes[..separator.start].ends_with(b"https");
    let text = &bytes[span.clone()];
    let is_token = |name: &[u8]| name.len() >= 20 && is_web && !is_tracker && value::is_key(name);
    match text.split(|byte| *byte == b':').next().filter(|name| is_token(name)) {
        Some(_) => Finding::Secret("a token in a URL", span),
        None => password_of(bytes, span, is_real_host(&host), "a password in a URL"),
    }
}

/// `user:password@tcp(host)/database`, as Go's drivers take it.
pub(super) fn before_address(bytes: &[u8], at: Range<usize>) -> Finding {
    let start = run_start(bytes, at.start, LONGEST, |b| b > b' ' && !b"\"'`=()".contains(&b));
    let host = &bytes[at.end..run_end(bytes, at.end, is_user_byte)];
    password_of(bytes, start..at.start, is_real_host(host), "a password in an address")
}

/// `-u user:password`, as curl takes it.
pub(super) fn after_flag(bytes: &[u8], flag: Range<usize>) -> Finding {
    let start = run_end(bytes, flag.end, |byte| b"\"'".contains(&byte));
    let end = run_end(bytes, start, |byte| byte > b' ' && !b"\"'`".contains(&byte));
    match &bytes[start..end] {
        [key @ .., b':'] if value::is_key(key) && !value::is_public(bytes, &(start..end)) => {
            Finding::Secret("a password or key", start..end - 1)
        }
        login => {
            let password = login.splitn(2, |byte| *byte == b':').nth(1).unwrap_or_default();
            match is_password(password) {
                true => Finding::Secret("a password or key", end - password.len()..end),
                false => NOTHING,
            }
        }
    }
}

/// Programs that log in, each with what comes before the password on its line.
pub(super) const PROGRAMS: [(&str, &str); 15] = [
    ("login -", " -p"),
    ("mysql -", " -p"),
    ("mysqldump -", " -p"),
    ("mysqladmin -", " -p"),
    ("mariadb -", " -p"),
    ("mongosh -", " -p"),
    ("mongo -", " -p"),
    ("mongodump -", " -p"),
    ("redis-cli -", " -a "),
    ("ldapsearch -", " -w "),
    ("sqlcmd -", " -P"),
    ("sqlplus ", "/"),
    ("oracle:thin:", "/"),
    ("ConvertTo-SecureString ", "String "),
    ("snmp-server community ", "community "),
];

pub(super) fn after_program(bytes: &[u8], program: Range<usize>) -> Finding {
    let is_it =
        |(name, _): &&(&str, _)| bytes[program.clone()].eq_ignore_ascii_case(name.as_bytes());
    let Some((_, lead)) = PROGRAMS.iter().find(is_it) else { return NOTHING };
    let line = &bytes[..bytes.len().min(program.end + LONGEST)];
    let line = &line
        [..memchr::memchr(b'\n', &line[program.end..]).map_or(line.len(), |at| program.end + at)];
    let Some(flag) = memmem::find(&line[program.start..], lead.as_bytes()) else {
        return Finding::NothingBefore(line.len().saturating_sub(LONGEST / 2));
    };
    let start = run_end(line, program.start + flag + lead.len(), |byte| b" \"'".contains(&byte));
    let ends = if *lead == "/" { &b"\"'`@"[..] } else { b"\"'`" };
    let end = run_end(bytes, start, |byte| byte > b' ' && !ends.contains(&byte));
    match is_password(&bytes[start..end]) {
        true => Finding::Secret("a password or key", start..end),
        false => Finding::NothingBefore(end),
    }
}

fn is_password(text: &[u8]) -> bool {
    value::is_password(text) || text.len() >= 10 && value::is_drawn(text) || value::is_picked(text)
}

/// The text that `encoded` is the base64 of, if it is text. Of a login, that is the password, or
/// the user where that is a key.
pub(super) fn decoded(encoded: &[u8]) -> Option<Vec<u8>> {
    let text = BASE64_STANDARD.decode(encoded.get(..encoded.len().min(LONGEST))?).ok()?;
    let text = str::from_utf8(text.trim_ascii_end()).ok()?;
    let (user, password) = text.split_once(':').unwrap_or(("", text));
    let secret = if value::is_key(user.as_bytes()) {
        user
    } else if user == password {
        ""
    } else {
        password
    };
    (!text.contains(char::is_control) && !text.starts_with('{')).then(|| secret.into())
}

fn password_of(bytes: &[u8], login: Range<usize>, is_real: bool, name: &'static str) -> Finding {
    let text = &bytes[login.clone()];
    let Some(colon) = text.iter().position(|&byte| byte == b':') else { return NOTHING };
    let (user, password) = (&text[..colon], &text[colon + 1..]);
    let is_template =
        password.starts_with(b"$") || text.iter().any(|byte| b"{}<>[]()',\\".contains(byte));
    if password.len() < 7 || is_template || password == user || value::is_placeholder(password) {
        return NOTHING;
    }
    let password = without_escapes(password);
    if value::is_random(&password)
        || password.len() >= 12 && value::is_password(&password)
        || password.len() >= 10 && value::is_drawn(&password)
        || is_real && value::is_chosen(&password)
    {
        Finding::Secret(name, login.start + colon + 1..login.end)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_covers_a_password_with_several_at_signs_and_no_other_address() {
        let text = "https://bob:a@b)c@d;e@one.test,https://eve:f@two.test/@scope";
        let found: Vec<_> = logins(text.as_bytes()).into_iter().map(|at| &text[at]).collect();
        assert_eq!(found, ["bob:a@b)c@d;e@", "eve:f@"]);
    }
}
