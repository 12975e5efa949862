//! A credential's name, followed closely by a value that could be one.

use std::ops::Range;

use super::names::{self, Sign};
use super::nearby::{self, Nearby};
use super::{Finding, is_line_break, login, run_end, run_start, value};

pub(super) const KEYWORDS: [&str; 22] = [
    "pass",
    "pwd",
    "_pw",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "bearer",
    "jwt",
    "_pat",
    "psk",
    "_api",
    "&sig",
    "login",
    "rootpw",
    "bindpw",
    "pepper",
    "senha",
    "sessi",
    "appid",
    "identified by",
];

const NAME: &str = "a password or key";
const SESSIONS: [&str; 3] = ["sessionid", "JSESSIONID", "PHPSESSID"];
const LONGEST_NAME: usize = 80;
/// How long the first two lines of a table may be.
const LONGEST_ROW: usize = 400;

pub(super) fn check(bytes: &[u8], keyword: Range<usize>) -> Finding {
    let name_end = run_end(bytes, keyword.end, is_name_byte);
    let name = || name_before(bytes, name_end);
    let (mut sign, mut resume) = (None, name_end);
    let mut values = nearby::values(bytes, name_end);
    let whole = in_column(bytes, name_end).or_else(|| nearby::rest_of_line(bytes, name_end));
    for nearby in whole.into_iter().chain(&mut values) {
        let text = &bytes[nearby.span.clone()];
        if text.len() > 256 {
            resume = nearby.span.end;
        }
        if !value::is_mixed(text) {
            continue;
        }
        let sign = *sign.get_or_insert_with(|| sign_of(bytes, name()));
        if sign == Sign::None {
            resume = name_end;
            break;
        }
        if is_enough(sign, &bytes[name()], text, &nearby)
            && !value::is_public(bytes, &nearby.span)
            && !(name().len() == 3
                && sign == Sign::Weak
                && value::is_among_numbers(bytes, &nearby.span))
        {
            return Finding::Secret(NAME, nearby.span);
        }
    }
    Finding::NothingBefore(resume.max(values.resume()))
}

/// The name that ends here. `key` takes the word before it, if that says which kind: `API key`.
fn name_before(bytes: &[u8], end: usize) -> Range<usize> {
    let start = run_start(bytes, end, LONGEST_NAME, is_name_byte);
    match bytes[..start] {
        [.., gap @ (b' ' | b'.')] if bytes[start..end].eq_ignore_ascii_case(b"key") => {
            let both = run_start(bytes, start - 1, LONGEST_NAME, is_name_byte)..end;
            let says_nothing = gap == b' ' && names::sign(&bytes[both.clone()]) == Sign::Weak;
            if says_nothing { start..end } else { both }
        }
        [.., b'\\'] if b"nrt".contains(&bytes[start]) => start + 1..end,
        _ => start..end,
    }
}

fn sign_of(bytes: &[u8], name: Range<usize>) -> Sign {
    let (before, after) = (bytes[..name.start].last(), bytes.get(name.end));
    match (before, after) {
        // A part of an identifier, a path or encoded data, such as `arn:aws:secret:name`.
        (Some(b':'), Some(b':')) | (_, Some(b'/' | b'+')) => Sign::None,
        // An image and its tag.
        (Some(b'/'), Some(b':')) if matches!(bytes[..name.start], [.., b'a'..=b'z', _]) => {
            Sign::None
        }
        // The first line of a key in PEM, which has a rule of its own.
        _ if bytes[name.clone()].ends_with(b"--") => Sign::None,
        _ if name.len() >= 32 && value::is_key(&bytes[name.clone()]) => Sign::None,
        // SQL's way to give a password.
        _ if bytes[name.clone()].eq_ignore_ascii_case(b"by") => Sign::Password,
        _ if bytes[name.clone()].eq_ignore_ascii_case(b"login") && after == Some(&b'(') => {
            Sign::Strong
        }
        _ if bytes[..name.end].ends_with(b"sonar.login") => Sign::Strong,
        // A session's cookie lets one in. Elsewhere its name is that of any record.
        (_, Some(b'=')) if SESSIONS.iter().any(|it| it.as_bytes() == &bytes[name.clone()]) => {
            Sign::Strong
        }
        // In a query, a key is seldom that of a map, and a signature is all that lets one in.
        (Some(b'?' | b'&'), Some(b'='))
            if matches!(&bytes[name.clone()], b"key" | b"sig" | b"appid") =>
        {
            Sign::Strong
        }
        _ => names::sign(&bytes[name]),
    }
}

/// The less the name says and the looser the tie, the more the value itself has to show.
fn is_enough(sign: Sign, name: &[u8], text: &[u8], nearby: &Nearby) -> bool {
    let is_tied = nearby.is_next && (nearby.is_assigned || nearby.is_quoted);
    let is_hex = text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    // In prose, as in a list of changes, what follows a plain word is often a commit's hash.
    let is_plain_word =
        name[1..].iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-') && name[0] != b'-';
    let is_constant = !name.iter().any(u8::is_ascii_lowercase);
    if let Some(plain) = login::decoded(text) {
        let is_long =
            plain.len() >= nearby::SHORTEST && value::is_key(text) && !value::stands_in(&plain);
        let is_secret = value::is_key(&plain)
            || sign >= Sign::Strong
                && (is_long || value::is_password(&plain) || value::is_picked(&plain));
        return is_secret && !plain.contains(&b' ') && !value::is_placeholder(text);
    }
    let is_drawn = |least: usize| text.len() >= least && !is_hex && value::is_drawn(text);
    // Alone, `pass` and `pw` are as often a compiler's or an abbreviation.
    let is_picked = || (name.len() > 4 || name == b"pwd") && value::is_picked(text);
    match sign {
        Sign::None => false,
        Sign::Weak if name.eq_ignore_ascii_case(b"key") => {
            let least = if is_constant && nearby.is_quoted { 16 } else { 24 };
            is_tied
                && nearby.is_assigned
                && (!is_hex || text.len() == 32 && nearby.is_quoted)
                && text.len() >= least
                && value::is_key(text)
        }
        Sign::Weak if value::is_labelled_hash(text) => false,
        Sign::Weak => {
            (is_tied || is_constant) && text.len() >= 20 && value::is_key(text)
                || is_tied && is_drawn(16)
        }
        Sign::Strong if is_hex && is_plain_word && !nearby.is_assigned && !nearby.is_quoted => {
            (text.len() != 40 || name.eq_ignore_ascii_case(b"bearer")) && value::is_key(text)
        }
        Sign::Password if is_tied || nearby.is_next && !is_plain_word => {
            value::is_password(text) || is_drawn(8) || is_tied && is_picked()
        }
        Sign::Password => value::is_key(text) || is_drawn(12),
        Sign::Strong if is_tied && text.len() < 16 => {
            let has_capital = text.iter().any(u8::is_ascii_uppercase);
            has_capital && value::is_random(text) && value::is_password(text)
                || is_drawn(10)
                || value::is_short_hex(text)
        }
        Sign::Strong => {
            value::is_key(text) || is_tied && (is_drawn(16) || value::is_short_hex(text))
        }
    }
}

/// Calls that are given a credential with no name for it.
pub(super) const CALLS: [&str; 14] = [
    "connect(",
    "connection(",
    "PDO(",
    "client(",
    "auth(",
    "login(",
    "authenticate(",
    "credential(",
    "credentials(",
    "KeySpec(",
    "Fernet(",
    "Hmac(",
    "Wallet(",
    "cookieParser(",
];

pub(super) fn in_call(bytes: &[u8], call: Range<usize>) -> Finding {
    let is_secret = |span: &Range<usize>| {
        let text = &bytes[span.clone()];
        let is_word = || text.iter().all(|byte| byte.is_ascii_graphic() && !b".:".contains(byte));
        // A client is as often given its own identifier.
        let is_identifier = text.len() == 36 && text[8] == b'-';
        value::is_mixed(text)
            && is_word()
            && (value::is_key(text) && !is_identifier || text.len() >= 10 && value::is_drawn(text))
            && !value::is_public(bytes, span)
    };
    let found = nearby::arguments(bytes, call.end - 1).filter(is_secret).last();
    found.map_or(Finding::NothingBefore(call.end + 8), |span| Finding::Secret(NAME, span))
}

/// The cell below a name in the first line of a table, as in a console's download of new keys.
fn in_column(bytes: &[u8], name_end: usize) -> Option<Nearby> {
    let head = bytes.get(..name_end).filter(|head| head.len() < LONGEST_ROW)?;
    let is_heading = |byte: u8| is_name_byte(byte) || b" ,\"".contains(&byte) || byte > 127;
    let ends_cell = b",\"\r\n".contains(bytes.get(name_end)?);
    let line_end = run_end(&bytes[..bytes.len().min(LONGEST_ROW)], 0, is_heading);
    if !ends_cell || line_end < name_end || !is_line_break(*bytes.get(line_end)?) {
        return None;
    }
    let bytes = &bytes[..bytes.len().min(2 * LONGEST_ROW)];
    let cell_end = |from| run_end(bytes, from, |byte| byte != b',' && !is_line_break(byte));
    let mut start = run_end(bytes, line_end, is_line_break);
    for _ in memchr::memchr_iter(b',', head) {
        start = Some(cell_end(start)).filter(|end| bytes.get(*end) == Some(&b','))? + 1;
    }
    let start = run_end(bytes, start, |byte| byte == b'"');
    let span = start..run_end(&bytes[..cell_end(start)], start, |b| b != b'"' && b != b' ');
    let is_table = bytes[..line_end].contains(&b',') && span.len() >= nearby::SHORTEST;
    is_table.then_some(Nearby { span, is_quoted: false, is_assigned: true, is_next: true })
}

/// What follows each `password=` and the like, as in a connection string or a query.
pub(crate) fn assigned(value: &[u8]) -> Vec<Range<usize>> {
    let (mut spans, mut done) = (Vec::new(), 0);
    for sign in memchr::memchr_iter(b'=', value) {
        let start =
            run_start(value, sign, 80, |b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
        // `*passwd=` is a pattern, as in `LS_COLORS`.
        if sign >= done
            && !value[..start].ends_with(b"*")
            && names::is_credential_name(&value[start..sign])
        {
            done = run_end(value, sign + 1, |byte| !b"&; ,|".contains(&byte));
            spans.push(sign + 1..done);
        }
    }
    spans
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}
