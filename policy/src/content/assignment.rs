//! Random values assigned to names such as `password` or `API_KEY`, in code or in settings.

use std::ops::Range;

use super::{Finding, NOTHING, contains, is_blank, run_end, run_start, value};

pub(super) const KEYWORDS: [&str; 7] =
    ["pass", "pwd", "secret", "token", "key", "auth", "credential"];

/// A name that ends in one of these words names a credential.
const CREDENTIALS: &str = "password passwd passphrase pass pwd secret token auth authorization \
    credential credentials apikey secretkey accesskey privatekey authtoken apitoken accesstoken \
    clientsecret dbpassword pgpassword";
/// So does one that ends in "key" after one of these. Most other keys are those of a map.
const KINDS_OF_KEY: &str = "api secret private access auth signing encryption master app admin \
    service role license subscription";
/// One of these anywhere in the name says that the value opens nothing.
const HARMLESS: &str = "public publishable anon example sample test fake dummy mock expected \
    invalid hash hashed encrypted page next continuation pagination sync change lock task \
    idempotency update verification request csrf xsrf search docsearch";
/// How password hashes and digests begin.
const HASHES: [&str; 9] =
    ["sha1", "sha256", "sha384", "sha512", "md5", "pbkdf2", "argon2", "bcrypt", "scrypt"];

const SHORTEST: usize = 16;
const LONGEST_NAME: usize = 80;

pub(super) fn check(bytes: &[u8], keyword: Range<usize>) -> Finding {
    let name_end = run_end(bytes, keyword.end, is_name_byte);
    let Some(span) = assigned_value(bytes, name_end) else {
        return Finding::NothingBefore(name_end);
    };
    let name = &bytes[run_start(bytes, name_end, LONGEST_NAME, is_name_byte)..name_end];
    if span.len() < SHORTEST || !names_credential(name) {
        return Finding::NothingBefore(name_end);
    }
    if is_credential(&bytes[span.clone()]) && !value::is_public(bytes, &span) {
        Finding::Secret("a password or key", span)
    } else if span.len() > 256 {
        Finding::NothingBefore(span.end)
    } else {
        NOTHING
    }
}

/// The literal in `name = "value"`, `"name": "value"`, `name: str = 'value'`, `NAME=value` and kin.
fn assigned_value(bytes: &[u8], name_end: usize) -> Option<Range<usize>> {
    let skip = |at, test: fn(u8) -> bool| run_end(bytes, at, test);
    let mut at = skip(skip(name_end, |byte| is_quote(byte) || b"]\\".contains(&byte)), is_blank);
    let is_element = bytes.get(name_end) == Some(&b'>');
    at += match &bytes[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        // A part of an identifier such as `arn:aws:secret:name`.
        [b':', next, ..] if next.is_ascii_alphanumeric() => return None,
        [b':', b'=', ..] | [b'=', b'>', ..] => 2,
        [b':', ..] => type_annotation(&bytes[at..]).unwrap_or(1),
        [b'=', ..] => 1,
        _ if is_element => 1,
        _ => return None,
    };
    at = skip(at, is_blank);
    if let [b'\\', b'"', ..] | [b'b', b'"' | b'\'', ..] = bytes[at..] {
        at += 1;
    }
    let quote = bytes.get(at).copied().filter(|&byte| is_quote(byte));
    at += usize::from(quote.is_some());
    for scheme in ["Bearer ", "Basic ", "token "] {
        if bytes[at..].starts_with(scheme.as_bytes()) {
            at += scheme.len();
        }
    }
    let rest = &bytes[at..];
    let length = match quote {
        Some(quote) => run_end(rest, 0, |b| b.is_ascii_graphic() && b != quote && b != b'\\'),
        None => bare_length(rest),
    };
    let closed = match (quote, rest.get(length)) {
        (Some(quote), next) => next == Some(&quote) || rest[length..].starts_with(b"\\\""),
        (None, next) => !matches!(next, Some(b'(' | b'[' | b'{' | b':')),
    };
    closed.then_some(at..at + length)
}

/// The length of an unquoted value. `=` may only pad its end, so `a=b=c` is no value of `a`.
fn bare_length(rest: &[u8]) -> usize {
    let body = run_end(rest, 0, |b| b.is_ascii_alphanumeric() || b"_-+/.~!@#%^*$".contains(&b));
    run_end(rest, body, |byte| byte == b'=')
}

/// The length of `: &str =` and the like.
fn type_annotation(rest: &[u8]) -> Option<usize> {
    let head = &rest[..rest.len().min(24)];
    let end = run_end(head, 1, |byte| byte.is_ascii_alphabetic() || b" &'".contains(&byte));
    head[end - 1..].starts_with(b" =").then_some(end + 1)
}

fn names_credential(name: &[u8]) -> bool {
    let among = |list: &str, word: &[u8]| {
        list.split(' ').any(|known| known.as_bytes().eq_ignore_ascii_case(word))
    };
    let words: Vec<_> = value::words(name).collect();
    let ends_well = match words[..] {
        [.., kind, key] | [.., kind, key, b"base" | b"BASE"] if among("key", key) => {
            among(KINDS_OF_KEY, kind)
        }
        [.., last] => among(CREDENTIALS, last),
        [] => false,
    };
    ends_well && !words.iter().any(|word| among(HARMLESS, word))
}

fn is_credential(value: &[u8]) -> bool {
    const CODE: [&str; 12] =
        ["HMAC-SHA", "arn:", "${", "$(", "{{", "%(", "#{", "://", "...", "(?", "\",", "',"];
    let is_reference = b"$%<{[(@/.~^".contains(&value[0]) && !is_base64(value);
    let is_code = CODE.iter().any(|part| contains(value, part));
    let is_hash = HASHES.iter().any(|name| value.starts_with(name.as_bytes()));
    !is_reference
        && !is_code
        && !is_hash
        && !is_dotted_name(value)
        && value::is_random(value)
        && !value::is_placeholder(value)
}

/// `config.v2.s3Key` or `tls/k8s.pem`: the dotted parts of a token are longer, or less tame.
fn is_dotted_name(value: &[u8]) -> bool {
    value.contains(&b'.')
        && value.iter().all(|&byte| is_name_byte(byte) || b"./$".contains(&byte))
        && !value.split(|byte| b"./".contains(byte)).any(value::is_random)
}

fn is_base64(value: &[u8]) -> bool {
    value.len().is_multiple_of(4)
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}
