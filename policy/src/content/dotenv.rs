//! Masking a file that is secret by its name, where every value may be a credential.

use super::{is_blank, is_line_break, mask, run_end, secret_spans, value};

/// The file at the same length with nothing left but the keys and layout of a dotenv file.
///
/// Comments are masked too, except for the key of a commented-out assignment. A file that does not
/// begin as a dotenv file does is masked whole.
pub fn redact_all_values(bytes: &[u8]) -> Vec<u8> {
    if bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return vec![b'*'; bytes.len()];
    }
    let mut masked = bytes.to_vec();
    mask(&mut masked);
    let mut kept = masked.clone();
    if keep_layout(bytes, &mut kept).is_none() {
        return masked;
    }
    // What passed for a key may be a token.
    for span in secret_spans(&kept) {
        mask(&mut kept[span]);
    }
    kept
}

/// Copies what is harmless from `bytes` into `masked`. `None` if this is no dotenv file.
fn keep_layout(bytes: &[u8], masked: &mut [u8]) -> Option<()> {
    let mut keep = |from: usize, part: &[u8]| masked[from..from + part.len()].copy_from_slice(part);
    let line_end = |from| run_end(bytes, from, |byte| !is_line_break(byte));
    let mut at = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    keep(0, &bytes[..at]);
    let mut seen_assignment = false;
    loop {
        let start = run_end(bytes, at, |byte| byte.is_ascii_whitespace());
        keep(at, &bytes[at..start]);
        at = line_end(start);
        let line = &bytes[start..at];
        if line.is_empty() {
            return Some(());
        } else if line[0] == b'#' {
            let text = run_end(line, 0, |byte| byte == b'#' || is_blank(byte));
            let key = key_length(&line[text..]).filter(|&length| {
                let key = &line[text..text + length];
                !key.strip_prefix(b"export ").unwrap_or(key).iter().any(u8::is_ascii_lowercase)
            });
            keep(start, &line[..text + key.unwrap_or(0)]);
        } else if let Some(length) = key_length(line) {
            seen_assignment = true;
            keep(start, &line[..length]);
            let value = start + length;
            if let Some(&quote @ (b'"' | b'\'' | b'`')) = bytes.get(value) {
                keep(value, &[quote]);
                let Some(close) = closing(bytes, value + 1, |byte| byte == quote) else {
                    return Some(());
                };
                let rest = run_end(bytes, close + 1, |byte| is_blank(byte) || byte == b'#');
                keep(close, &bytes[close..rest]);
                at = line_end(close);
            } else {
                at = closing(bytes, value, is_line_break).unwrap_or(bytes.len());
            }
        } else if seen_assignment {
            // A stray line becomes a comment, so that strict parsers still read the rest.
            keep(start, b"#");
        } else {
            return None;
        }
    }
}

/// The first byte from `at` on that passes the test and has no backslash before it.
fn closing(bytes: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> Option<usize> {
    loop {
        at += match bytes.get(at..)? {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            [byte, ..] if test(*byte) => return Some(at),
            _ => 1,
        };
    }
}

/// The length of `export KEY = ` at the start of a line.
fn key_length(line: &[u8]) -> Option<usize> {
    let start = if line.starts_with(b"export ") { run_end(line, 6, is_blank) } else { 0 };
    let end = run_end(line, start, |byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let key = &line[start..end];
    let sign = run_end(line, end, is_blank);
    if key.first().is_none_or(u8::is_ascii_digit) || line.get(sign) != Some(&b'=') {
        return None;
    }
    let value = run_end(line, sign + 1, is_blank);
    // The last line of base64 also has the form `letters=`.
    let has = |test: fn(&u8) -> bool| key.iter().any(test);
    let is_plain = !(has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase))
        && (key.contains(&b'_') || !has(u8::is_ascii_digit));
    let is_key = match line.get(value) {
        Some(b'=') => false,
        Some(_) => is_plain || !value::is_random(key),
        None => is_plain,
    };
    is_key.then_some(value)
}
