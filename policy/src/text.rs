//! Names are bytes. These functions turn them into text that stays text wherever it is written.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Whether a terminal would act on `c`, or `c` would hide or reorder the text around it.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// The name for a terminal, with control characters and invalid bytes written as `\xNN`.
pub fn printable(name: impl AsRef<OsStr>) -> String {
    let mut text = String::new();
    let escape = |text: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(text, "\\x{byte:02x}");
        }
    };
    for chunk in name.as_ref().as_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_active(c) {
                escape(&mut text, c.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                text.push(c);
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text
}

/// The name as one printable word that a shell reads back unchanged.
pub fn shell_word(name: impl AsRef<OsStr>) -> String {
    let bytes = name.as_ref().as_bytes();
    let text = printable(&name);
    if text.as_bytes() != bytes {
        let quoted = bytes.iter().flat_map(|byte| match byte {
            b'\\' | b'\'' => vec![b'\\', *byte],
            _ => vec![*byte],
        });
        return format!("$'{}'", printable(OsString::from_vec(quoted.collect())));
    }
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./@:+,=%".contains(c)) {
        return text;
    }
    format!("'{}'", text.replace('\'', "'\\''"))
}

/// The name as a string for JSON or TOML, without loss.
///
/// Valid UTF-8 is unchanged. Any other byte becomes NUL, which no name holds, and two hex digits.
pub fn encode(name: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, str> {
    let name = name.as_ref();
    if let Some(text) = name.to_str() {
        return Cow::Borrowed(text);
    }
    let mut text = String::new();
    for chunk in name.as_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\0{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// The inverse of [`encode`].
pub fn decode(text: &str) -> OsString {
    let mut parts = text.split('\0');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let escape = part.split_at_checked(2);
        let (byte, rest) = escape
            .and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)))
            .unwrap_or((0, part));
        bytes.push(byte);
        bytes.extend_from_slice(rest.as_bytes());
    }
    OsString::from_vec(bytes)
}

/// `1 file`, `2 files`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// For `#[serde(with = "...")]` on a `PathBuf` or an `OsString`: stores it through [`encode`].
pub mod lossless {
    use std::ffi::{OsStr, OsString};

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(name: &impl AsRef<OsStr>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&super::encode(name))
    }

    pub fn deserialize<'de, T: From<OsString>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from).map(|text| super::decode(&text).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_stay_text() {
        let name = OsStr::from_bytes(b"a\x1b[2J\n\xff\xe2\x80\xae\xc3\xa9");
        assert_eq!(printable(name), r"a\x1b[2J\x0a\xff\xe2\x80\xaeé");
        assert_eq!(decode(&encode(name)), name);
        assert_eq!(encode("100%\\ é"), "100%\\ é");
    }

    #[test]
    fn a_shell_reads_a_word_back() {
        for name in [&b"plain"[..], b"two words", b"it's $(x)", b"a'\\\n\xffb", b"~x", b""] {
            let script = format!("printf %s {}", shell_word(OsStr::from_bytes(name)));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, name);
        }
    }
}
