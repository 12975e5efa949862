//! Private keys in PEM, OpenSSH, PGP and PuTTY form.

use std::ops::Range;

use memchr::memmem;

use super::{Finding, NOTHING, contains, is_line_break, run_end, run_start, value};

pub(super) const NAME: &str = "a private key";
/// An Ed25519 key, the smallest kind, has 64 characters in PEM and 48 in a PuTTY file.
const SHORTEST_LINE: usize = 40;
/// Room for `Proc-Type` or `Comment` lines before the body.
const LONGEST_PREAMBLE: usize = 240;
/// Room for a short line, indentation and string syntax between two lines of the body.
const LONGEST_GAP: usize = 160;

/// Whether a `.pem` file may hold a private key. Only text with no sign of one is cleared.
pub fn has_private_key(bytes: &[u8]) -> bool {
    let upper = bytes.to_ascii_uppercase();
    let is_binary = bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    // Base64 with no armour around it could be anything.
    let is_bare = !contains(bytes, "-----BEGIN ") && next_line(bytes, 0, bytes.len()).is_some();
    is_binary
        || is_bare
        || ["PRIVATE KEY", "PRIVATE-LINES", "SECRET KEY", "STATIC KEY"]
            .iter()
            .any(|words| contains(&upper, words))
}

/// A `BEGIN ... PRIVATE KEY` line counts only with a body: parsers and manuals hold the line alone.
pub(super) fn armoured(bytes: &[u8], words: Range<usize>) -> Finding {
    let label = run_start(bytes, words.start, 32, |byte| {
        byte.is_ascii_uppercase() || byte.is_ascii_digit() || b" +%".contains(&byte)
    });
    let label_end = run_end(bytes, words.end, |byte| byte.is_ascii_uppercase() || byte == b' ');
    if !bytes[label..].trim_ascii_start().starts_with(b"BEGIN") {
        return Finding::NothingBefore(label_end);
    }
    if !bytes[label_end..].starts_with(b"----") {
        return Finding::NothingBefore(label_end);
    }
    body(bytes, run_end(bytes, label_end, |byte| byte == b'-'), &["-----END", "---- END"])
}

/// A JSON web key, or .NET's XML for a key, counts only with its private member.
pub(super) fn structured(bytes: &[u8], mark: Range<usize>) -> Finding {
    const MEMBERS: [&str; 6] = ["\"d\"", "\"d\\\"", "'d'", " d:", "\"k\"", "<D>"];
    const REACH: usize = 2048;
    if bytes[..mark.start].last().is_some_and(u8::is_ascii_alphanumeric) {
        return NOTHING;
    }
    let (from, to) = (mark.start.saturating_sub(REACH), bytes.len().min(mark.end + REACH));
    let ends = MEMBERS.iter().flat_map(|member| {
        memmem::find_iter(&bytes[from..to], member).map(|at| from + at + member.len())
    });
    let mut values = ends.map(|end| {
        let start = run_end(&bytes[..to], end, |byte| b": \\\"'".contains(&byte));
        start..run_end(bytes, start, |byte| is_base64(byte) || b"-_".contains(&byte))
    });
    match values.find(|span| span.len() >= SHORTEST_LINE && value::is_key(&bytes[span.clone()])) {
        Some(span) => Finding::Secret(NAME, span),
        None => Finding::NothingBefore(mark.end + REACH / 2),
    }
}

pub(super) fn putty(bytes: &[u8], words: Range<usize>) -> Finding {
    let count_end = run_end(bytes, words.end, |byte| byte == b' ' || byte.is_ascii_digit());
    body(bytes, count_end, &["Private-MAC"])
}

/// Follows lines of base64 from `start` to one of the closing marks, or to the last of them.
fn body(bytes: &[u8], start: usize, marks: &[&str]) -> Finding {
    let mark_within = |from: usize, to: usize| {
        let gap = &bytes[from..to.min(bytes.len())];
        marks.iter().find_map(|mark| memmem::find(gap, mark.as_bytes())).map(|at| from + at)
    };
    let Some(first) = next_line(bytes, start, LONGEST_PREAMBLE) else { return NOTHING };
    if mark_within(start, first.start).is_some() {
        return NOTHING;
    }
    let is_cut_short = contains(&bytes[first.end..bytes.len().min(first.end + 12)], "...");
    if is_cut_short || !is_encoded_key(&bytes[first.clone()]) {
        return Finding::NothingBefore(first.end);
    }
    let mut end = first.end;
    let end = loop {
        let next = next_line(bytes, end, LONGEST_GAP);
        let gap_end = next.as_ref().map_or(end + LONGEST_GAP, |line| line.start);
        match (mark_within(end, gap_end), next) {
            (Some(mark), _) => break run_start(bytes, mark, 2, is_line_break),
            (None, Some(line)) => end = line.end,
            (None, None) => break base64_end(bytes, run_end(bytes, end, is_line_break)),
        }
    };
    Finding::Secret(NAME, run_end(bytes, start, is_line_break)..end)
}

/// Encoded data uses most of the alphabet, but for the fixed header of an OpenSSH key.
fn is_encoded_key(line: &[u8]) -> bool {
    contains(line, "b3BlbnNzaC1rZXktdjE") || value::entropy(line) >= 4.2 && !value::is_prose(line)
}

/// The first long run of base64 that starts within `reach` bytes of `from`.
fn next_line(bytes: &[u8], from: usize, reach: usize) -> Option<Range<usize>> {
    let mut at = from;
    while at < bytes.len().min(from + reach) {
        let end = base64_end(bytes, at);
        if end - at >= SHORTEST_LINE {
            return Some(at..end);
        }
        at = end + 1;
    }
    None
}

/// The end of a run of base64, in which JSON or a URL may have escaped `/` and `+`.
fn base64_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = run_end(bytes, at, is_base64);
        match bytes[at..] {
            [b'\\', b'/', ..] | [b'\\', b'u', b'0', b'0', b'2', ..] => at += 1,
            [b'%', b'2', b'B' | b'F' | b'b' | b'f', ..] => at += 1,
            _ => return at,
        }
    }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}
