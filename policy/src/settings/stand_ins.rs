//! Settings with a stand-in for each registry's credential, for when the real one is added outside.
//!
//! With none at all, npm and Yarn give up before they ask the registry.

use super::{Format, ItemKind, credentials, lines};
use crate::content::secret_spans;

const KEYS: [&str; 5] = ["_authToken", "_auth", "_password", "npmAuthToken", "npmAuthIdent"];

/// The file, of npm's or a plain `format`, at its own length.
pub(super) fn strip(format: Format, bytes: &[u8]) -> Vec<u8> {
    let items = lines::parse(format, bytes);
    let mut stripped = credentials::remove(format, bytes, &items);
    for item in items.iter().filter(|item| item.kind == ItemKind::Entry) {
        let (text, key) = (&bytes[item.span.clone()], &item.key[..]);
        let place = &mut stripped[item.span.clone()];
        let is_login = KEYS.iter().any(|known| key.ends_with(known.as_bytes()));
        let is_harmless = || !key.contains(&b'@') && secret_spans(key).is_empty();
        // It is valid base64 too.
        let rest: &[u8] = if format == Format::Npmrc { b"=xxxx" } else { b": xxxx" };
        let line = [key, rest].concat();
        if is_login && place != text && line.len() <= place.len() && is_harmless() {
            place.fill(b' ');
            place[..line.len()].copy_from_slice(&line);
        }
    }
    stripped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(format: Format, text: &str) -> Vec<String> {
        let stripped = String::from_utf8(strip(format, text.as_bytes())).unwrap();
        assert_eq!(stripped.len(), text.len());
        stripped.lines().map(|line| line.trim_end().into()).collect()
    }

    #[test]
    fn only_a_registrys_login_keeps_its_key() {
        let npm = "//a/:_authToken=\"hunter22\" ; old\n//b/:_authToken=${B}\npassword=hunter22";
        let served = ["//a/:_authToken=xxxx", "//b/:_authToken=${B}", "#"];
        assert_eq!(lines_of(Format::Npmrc, npm), served);
        let yarn = "npmScopes:\n  acme:\n    npmAuthToken: hunter22\n";
        assert_eq!(lines_of(Format::Plain, yarn)[2], "    npmAuthToken: xxxx");
    }
}
