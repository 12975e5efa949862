//! Which values of a dotenv file are plainly no secret.

use crate::content::{assigned, bare_login, contains, logins, names, random_spans, secret_spans};

/// Frameworks put the variables that start so into what they send to browsers.
const PUBLIC_PREFIXES: &str =
    "VITE_ NEXT_PUBLIC_ NUXT_PUBLIC_ EXPO_PUBLIC_ PUBLIC_ REACT_APP_ VUE_APP_ GATSBY_ STORYBOOK_";
/// Booleans, and the words that pick a mode.
const CHOICES: &str = "true false yes no on off null none development dev production prod test \
    staging local localhost trace debug info warn warning error";
/// The endings by which a word such as `local.db` is a file's name.
const EXTENSIONS: &str = ".db .sqlite .sqlite3 .json .yaml .yml .toml .log .txt .js .ts .pem .crt";
/// A longer number may be an account's or a card's.
const LONGEST_NUMBER: usize = 10;

pub(super) fn is_plain(key: &[u8], value: &[u8], quote: Option<u8>) -> bool {
    let public = PUBLIC_PREFIXES.split(' ').find_map(|prefix| key.strip_prefix(prefix.as_bytes()));
    if value.is_empty() {
        return true;
    }
    if names::masks_value(public.unwrap_or(key), public.is_some()) {
        return false;
    }
    // To a shell, a lone quote would open a value that goes on over the next lines.
    let is_closed = quote.is_some_and(|quote| !value.contains(&quote)) || is_balanced(value);
    if value.iter().any(|byte| b"\r\n".contains(byte)) || !is_closed {
        return false;
    }
    let has_password =
        logins(value).into_iter().any(|at| public.is_none() || value[at].contains(&b':'));
    let is_shaped = || is_literal(key, value) && random_spans(past_host(value)).is_empty();
    (public.is_some() || is_shaped())
        && !has_password
        && bare_login(value).is_none()
        && assigned(value).is_empty()
        && secret_spans(value).is_empty()
}

fn is_literal(key: &[u8], value: &[u8]) -> bool {
    let is_all = |text: &[u8], extra: &[u8]| {
        text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte > 127 || extra.contains(byte))
    };
    let digits = value.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_number = value.iter().all(|byte| byte.is_ascii_digit() || b"-.:".contains(byte))
        && (digits <= LONGEST_NUMBER || value.split(|byte| *byte == b'.').count() == 4);
    let is_rooted =
        ["/", "./", "../", "~/", "file:"].iter().any(|it| value.starts_with(it.as_bytes()))
            || matches!(value, [b'a'..=b'z' | b'A'..=b'Z', b':', b'\\', ..]);
    let is_file = EXTENSIONS.split(' ').any(|end| value.ends_with(end.as_bytes()));
    let ends_in = |ends: &[&str]| ends.iter().any(|end| key.ends_with(end.as_bytes()));
    let is_path = (is_rooted || is_file || ends_in(&["DIR", "FOLDER", "_PATH"]))
        && is_all(value, b"/\\._-~: ${}");
    let is_host = ends_in(&["HOST", "HOSTNAME", "DOMAIN"])
        || value
            .strip_prefix(b"localhost:")
            .is_some_and(|port| port.iter().all(u8::is_ascii_digit));
    let is_reference = matches!(value, [b'$', b'{', name @ .., b'}'] if is_all(name, b"_"));
    is_number
        || is_path
        || is_reference
        || is_host && is_all(value, b".-:")
        || CHOICES.split(' ').any(|word| word.as_bytes().eq_ignore_ascii_case(value))
        || contains(value, "://") && is_all(value, b"/:._-~?&=%+,#[]${}")
}

/// A host's name may well look random. A path or a query that does may be a token.
fn past_host(value: &[u8]) -> &[u8] {
    let Some(at) = memchr::memmem::find(value, b"://") else { return value };
    let rest = &value[at + 3..];
    &rest[rest.iter().position(|byte| b"/?".contains(byte)).unwrap_or(rest.len())..]
}

/// Whether every quote in the text has a partner.
pub(super) fn is_balanced(text: &[u8]) -> bool {
    let mut open = None;
    for &byte in text.iter().filter(|byte| b"\"'`".contains(byte)) {
        open = if open == Some(byte) { None } else { open.or(Some(byte)) };
    }
    open.is_none()
}
