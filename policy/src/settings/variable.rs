//! Variables without their credentials.

use super::credentials::{bare_proxy_login, stop_at_refusal, without};
use crate::content::{self, assigned, contains, hints_at_credential, is_credential_name};

/// These only look like credentials.
const HARMLESS: [&str; 3] = ["PWD", "OLDPWD", "COREPACK_INTEGRITY_KEYS"];
/// A variable with one of these words in its name says which server to ask. Without it a tool would
/// quietly turn to another, so it keeps its address.
const ROUTES: [&str; 18] = [
    "proxy",
    "registry",
    "registries",
    "index",
    "mirror",
    "repo",
    "repourl",
    "repository",
    "repositories",
    "server",
    "endpoint",
    "links",
    "channel",
    "channels",
    "base",
    "host",
    "sumdb",
    "disturl",
];

/// The value that a command may see, or `None` if it is better left out.
pub fn strip_variable(name: &[u8], value: &[u8]) -> Option<Vec<u8>> {
    if HARMLESS.iter().any(|harmless| harmless.as_bytes() == name) {
        return Some(value.to_vec());
    }
    let lower = name.to_ascii_lowercase();
    let is_proxy = lower.ends_with(b"proxy");
    let words: Vec<_> = lower.split(|byte| !byte.is_ascii_alphabetic()).collect();
    let is_route = |word: &&[u8]| ROUTES.iter().any(|end| word.ends_with(end.as_bytes()));
    let is_address = is_proxy || contains(value, "http://") || contains(value, "https://");
    // A registry may well be called `auth`.
    let is_named = hints_at_credential(name)
        && !(is_address && words.iter().rfind(|word| **word != b"url").is_some_and(is_route));
    let is_switch = matches!(value, b"true" | b"false")
        || matches!(value, b"0" | b"1") && !is_credential_name(name);
    if is_named && !is_switch {
        None
    } else if lower.ends_with(b"path") && !contains(value, "://")
        || !holds_credential(value, is_proxy)
    {
        Some(value.to_vec())
    } else if value.starts_with(b"-") {
        without_properties(value)
    } else if is_address && words.iter().any(is_route) || is_web_address(value) {
        let mut kept = address(value, is_proxy);
        stop_at_refusal(name, &mut kept);
        Some(kept)
    } else {
        None
    }
}

/// Whatever its variable is called, one address of the web says which server to ask.
fn is_web_address(value: &[u8]) -> bool {
    (value.starts_with(b"http://") || value.starts_with(b"https://"))
        && !value.iter().any(u8::is_ascii_whitespace)
}

/// The addresses in `value` without their logins, and with `x` for any other secret in them.
pub fn address(value: &[u8], is_proxy: bool) -> Vec<u8> {
    let mut cuts = content::logins(value);
    cuts.extend(bare_proxy_login(value, value).filter(|_| is_proxy));
    let mut kept = without(value, cuts);
    for span in content::secret_spans(&kept).into_iter().chain(assigned(&kept)) {
        kept[span].fill(b'x');
    }
    kept
}

fn holds_credential(value: &[u8], is_proxy: bool) -> bool {
    let lower = value.to_ascii_lowercase();
    ["private key-----", "authorization:"].iter().any(|mark| contains(&lower, mark))
        || is_proxy && bare_proxy_login(value, value).is_some()
        || content::bare_login(value).is_some()
        || !content::logins(value).is_empty()
        || !assigned(value).is_empty()
        || !content::secret_spans(value).is_empty()
}

/// Java's options without those that hold a credential. The others may name a proxy or a mirror.
fn without_properties(options: &[u8]) -> Option<Vec<u8>> {
    let words = options.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let kept = words.filter_map(|word| match word.iter().position(|byte| *byte == b'=') {
        Some(sign) if word.starts_with(b"-D") && !word[sign + 1..].starts_with(b"-") => {
            let (name, value) = (&word[2..sign], &word[sign + 1..]);
            let value = match is_credential_name(name) {
                true => None,
                false if !holds_credential(value, false) => Some(value.to_vec()),
                false => contains(value, "://").then(|| address(value, false)),
            };
            Some([&word[..=sign], &value?].concat())
        }
        _ => Some(word.to_vec()),
    });
    let kept = kept.collect::<Vec<_>>().join(&b' ');
    // Quotes may have spread a password over several words.
    let is_plain = !options.iter().any(|byte| b"\"'\\".contains(byte));
    (is_plain && !holds_credential(&kept, false)).then_some(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_password_with_several_at_signs_is_passed_on() {
        let passed = strip_variable(b"PIP_INDEX_URL", b"https://bob:a@b)c@d;e@pypi.acme.io/simple");
        assert_eq!(passed.as_deref(), Some(&b"https://pypi.acme.io/simple"[..]));
    }
}
