//! Splits a dotenv file into lines. Where dialects differ, more is taken to be a value, not less.

use std::ops::Range;

use crate::content::{is_blank, is_line_break, run_end, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Entry,
    Comment,
    /// Neither: a line of shell, or of a key that was pasted without quotes.
    Stray,
}

/// One line, or several if a value goes on.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub kind: Kind,
    pub span: Range<usize>,
    /// Of a comment, the key of the assignment that it holds, if any.
    pub key: Range<usize>,
    /// Without its quotes. Of a comment or a stray line, all that follows the key.
    pub value: Range<usize>,
    pub quote: Option<u8>,
    /// Whether the quote is never closed.
    pub is_open: bool,
    /// What follows the value and any `#`.
    pub note: Range<usize>,
}

impl Line {
    /// The value with its quotes, and the note.
    pub fn tail(&self) -> Range<usize> {
        self.value.start - usize::from(self.quote.is_some())..self.span.end
    }
}

/// `None` unless it is text, and begins as a dotenv file does.
pub(super) fn parse(bytes: &[u8]) -> Option<Vec<Line>> {
    if bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        return None;
    }
    let (mut lines, mut has_entry) = (Vec::new(), false);
    let mut at = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    loop {
        let start = run_end(bytes, at, |byte| byte.is_ascii_whitespace());
        if start == bytes.len() {
            return Some(lines);
        }
        let line = line_at(bytes, start);
        has_entry |= line.kind == Kind::Entry;
        if line.kind == Kind::Stray && !has_entry {
            return None;
        }
        at = line.span.end;
        lines.push(line);
    }
}

fn line_at(bytes: &[u8], start: usize) -> Line {
    let end = line_end(bytes, start);
    let whole = |kind, key, from| Line {
        kind,
        span: start..end,
        key,
        value: from..end,
        quote: None,
        is_open: false,
        note: end..end,
    };
    if bytes[start] == b'#' {
        let text = run_end(bytes, start, |byte| byte == b'#' || is_blank(byte));
        let is_constant =
            |key: &Range<usize>| !bytes[key.clone()].iter().any(u8::is_ascii_lowercase);
        let (key, from) =
            key_at(bytes, text).filter(|it| is_constant(&it.0)).unwrap_or((0..0, text));
        return whole(Kind::Comment, key, from);
    }
    let Some((key, from)) = key_at(bytes, start) else { return whole(Kind::Stray, 0..0, start) };
    let quote = bytes.get(from).copied().filter(|byte| b"\"'`".contains(byte));
    let (value, after) = match quote.map(|quote| closing(bytes, from + 1, quote)) {
        Some(Some(close)) => (from + 1..close, close + 1),
        Some(None) => (from + 1..bytes.len(), bytes.len()),
        None => {
            let text = &bytes[from..continued(bytes, end)];
            let note = text.windows(2).position(|pair| is_blank(pair[0]) && pair[1] == b'#');
            let after = from + text[..note.unwrap_or(text.len())].trim_ascii_end().len();
            (from..after, after)
        }
    };
    let end = if quote.is_some() { line_end(bytes, after) } else { continued(bytes, end) };
    let note = run_end(&bytes[..end], after, |byte| is_blank(byte) || byte == b'#')..end;
    let is_open = quote.is_some() && value.end == bytes.len();
    Line { kind: Kind::Entry, span: start..end, key, value, quote, is_open, note }
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    run_end(bytes, from, |byte| !is_line_break(byte))
}

/// The end of the lines that backslashes join. After `DIR=c:\dir\`, an assignment is its own line.
fn continued(bytes: &[u8], mut end: usize) -> usize {
    while bytes[end - 1] == b'\\' && end < bytes.len() {
        let next = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        if key_at(bytes, next).is_some() || line_end(bytes, next) == next {
            break;
        }
        end = line_end(bytes, next);
    }
    end
}

/// The quote that closes a value. A backslash may escape it, or may be the last letter of
/// `'c:\dir\'`, so the reading counts after which the line ends.
fn closing(bytes: &[u8], start: usize, quote: u8) -> Option<usize> {
    let ends_line = |at: usize| {
        bytes.get(run_end(bytes, at + 1, is_blank)).is_none_or(|next| b"#\r\n".contains(next))
    };
    let (mut at, mut escaped) = (start, None);
    loop {
        at += match bytes.get(at..) {
            None | Some([]) => return escaped,
            Some([b'\\', next, ..]) if *next == quote && ends_line(at + 1) => {
                escaped.get_or_insert(at + 1);
                2
            }
            Some([b'\\', ..]) => 2,
            Some([byte, ..]) if *byte == quote => {
                return escaped.filter(|_| !ends_line(at)).or(Some(at));
            }
            _ => 1,
        };
    }
}

/// The key of `export KEY = value`, and where the value starts.
fn key_at(bytes: &[u8], at: usize) -> Option<(Range<usize>, usize)> {
    let start =
        if bytes[at..].starts_with(b"export ") { run_end(bytes, at + 6, is_blank) } else { at };
    let end = run_end(bytes, start, |byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let key = &bytes[start..end];
    let sign = run_end(bytes, end, is_blank);
    if key.first().is_none_or(u8::is_ascii_digit) || bytes.get(sign) != Some(&b'=') {
        return None;
    }
    let value = run_end(bytes, sign + 1, is_blank);
    // The last line of base64 also has the form `letters=`.
    let has = |test: fn(&u8) -> bool| key.iter().any(test);
    let is_plain = !(has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase))
        && (key.contains(&b'_') || !has(u8::is_ascii_digit));
    let is_key = match bytes.get(value) {
        Some(b'=') => false,
        None | Some(b'\r' | b'\n') => is_plain,
        Some(_) => is_plain || !value::is_random(key),
    };
    is_key.then_some((start..end, value))
}
