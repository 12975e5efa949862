//! The values that follow a name closely, in any syntax.
//!
//! Nothing here parses a language. It steps over punctuation and a few words, and stops where the
//! statement ends or another name is given a value.

use std::ops::Range;

use super::{is_blank, is_line_break, names, run_end};

/// No password is shorter.
pub(super) const SHORTEST: usize = 8;
/// How far after its name a value may start.
const REACH: usize = 200;
const MOST_WORDS: usize = 6;

/// Words that stand between a name and its value, and name nothing themselves.
const LINKS: [&str; 26] = [
    "value",
    "default",
    "defaultValue",
    "val",
    "content",
    "fallback",
    "string",
    "str",
    "text",
    "data",
    "is",
    "to",
    "as",
    "or",
    "Bearer",
    "Basic",
    "token",
    "key",
    "Bot",
    "SSWS",
    "CDATA",
    "base64",
    "hex",
    "p",
    "b",
    "r",
];

/// Fields that describe a setting, and may come between its name and its value.
const ASIDES: [&str; 5] = ["type", "description", "sensitive", "nullable", "required"];

pub(super) struct Nearby {
    pub span: Range<usize>,
    pub is_quoted: bool,
    /// Whether `=` or `:` gives it to the name.
    pub is_assigned: bool,
    /// Whether nothing else is named between the two.
    pub is_next: bool,
}

/// The possible values after the name that ends at `name_end`, nearest first.
pub(super) fn values(bytes: &[u8], name_end: usize) -> Walk<'_> {
    let end = bytes.len().min(name_end + REACH);
    let has_scheme = bytes[..name_end].ends_with(b"uthorization");
    Walk { bytes, at: name_end, end, last: b'a', has_scheme, ..Walk::default() }
}

/// All the rest of the line in `name=value` or `name: value`, where any punctuation may be in it.
pub(super) fn rest_of_line(bytes: &[u8], name_end: usize) -> Option<Nearby> {
    let bytes = &bytes[..bytes.len().min(name_end + REACH)];
    let sign = run_end(bytes, name_end, is_blank);
    let start = run_end(bytes, sign + 1, is_blank);
    bytes.get(sign).filter(|sign| b"=:".contains(sign))?;
    let end = run_end(bytes, start, |byte| byte.is_ascii_graphic() && !b"\"'`,;.".contains(&byte));
    let ends_line = bytes.get(end).map_or(end < name_end + REACH, |next| is_line_break(*next));
    let is_whole = ends_line && end >= start + 12 && !b"()[]{}".contains(&bytes[end - 1]);
    (is_whole && !bytes[start..end].iter().all(|byte| is_bare(*byte))).then_some(Nearby {
        span: start..end,
        is_quoted: false,
        is_assigned: true,
        is_next: true,
    })
}

/// The strings that are passed, without a name, to the call whose bracket opens at `open`.
pub(super) fn arguments(bytes: &[u8], open: usize) -> impl Iterator<Item = Range<usize>> {
    let bytes = &bytes[..bytes.len().min(open + REACH)];
    let (mut at, mut is_named) = (open + 1, false);
    std::iter::from_fn(move || {
        loop {
            let byte = *bytes.get(at).filter(|byte| !b"(){;".contains(byte))?;
            at += 1;
            is_named = b"=:".contains(&byte) || is_named && byte != b',';
            if b"\"'".contains(&byte) {
                let string = at..run_end(bytes, at, |other| other != byte && other != b'\n');
                at = string.end + 1;
                bytes.get(string.end).filter(|close| **close == byte)?;
                if !is_named && string.len() >= SHORTEST {
                    return Some(string);
                }
            }
        }
    })
}

/// The length of a quote or a sign at the start of `text` that is escaped for a URL or for HTML.
fn escaped_sign(text: &[u8]) -> Option<usize> {
    let mut signs = ["%22", "%27", "%3A", "%3D", "%20", "&quot;", "&#34;", "&#39;"].into_iter();
    signs.find(|sign| text.starts_with(sign.as_bytes())).map(str::len)
}

#[derive(Default)]
pub(super) struct Walk<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
    /// The last byte that was not blank.
    last: u8,
    /// How many words were passed that are no links.
    words: usize,
    links: usize,
    lines: usize,
    commas: usize,
    is_assigned: bool,
    in_brackets: bool,
    /// Whether the first word may name a scheme, as in a header.
    has_scheme: bool,
    /// Whether the signs were escaped, so that the next escape ends the value.
    is_escaped: bool,
    /// After a comma or a line break, where another name may be given a value.
    in_new_field: bool,
    /// On a line that does not continue the one before, so that only a link leads on.
    is_adrift: bool,
}

impl Iterator for Walk<'_> {
    type Item = Nearby;

    fn next(&mut self) -> Option<Nearby> {
        while self.at < self.end
            && self.words.max(self.links) <= MOST_WORDS
            && self.lines.max(self.commas) <= 2
        {
            let (start, byte) = (self.at, self.bytes[self.at]);
            self.at += 1;
            let mut found = None;
            match byte {
                b' ' | b'\t' | b'\r' => continue,
                b'\\' if matches!(self.bytes.get(self.at), Some(b'n' | b'r' | b't' | b'"')) => {
                    self.in_new_field |= self.bytes[self.at] == b'n';
                    self.at += usize::from(self.bytes[self.at] != b'"');
                    continue;
                }
                b'%' | b'&' if let Some(length) = escaped_sign(&self.bytes[start..]) => {
                    self.is_assigned |= self.bytes[start..].starts_with(b"%3");
                    (self.at, self.is_escaped) = (start + length, true);
                    continue;
                }
                b'\n' => {
                    self.is_adrift |= !b"=:(,|>+\\[?-".contains(&self.last);
                    (self.lines, self.in_new_field) = (self.lines + 1, true);
                }
                b';' | b'}' => return None,
                b',' => (self.commas, self.in_new_field) = (self.commas + 1, true),
                b'&' => self.in_new_field |= !is_blank(self.bytes[start - 1]),
                b'=' | b':' => self.is_assigned = true,
                b'>' => self.is_assigned |= self.words == 0,
                b'(' | b'[' | b'{' => self.in_brackets = true,
                b'"' | b'\'' | b'`' => found = self.quoted(start),
                b'-' if self.last == b':' => {}
                b'*' => {}
                _ if is_bare(byte) => {
                    found = self.bare(start);
                    self.at = self.at.max(start + 1);
                }
                _ => {}
            }
            self.last = self.bytes[self.at - 1];
            if found.is_some() {
                return found;
            }
        }
        None
    }
}

impl Walk<'_> {
    /// Where the next name may be. Those in a very long word are passed over, but for one at its
    /// end, or each would read the rest of it again.
    pub fn resume(&self) -> usize {
        self.at.saturating_sub(2 * REACH)
    }

    /// The string that this quote opens. The walk goes on inside it, for the sake of `"Bearer …"`.
    fn quoted(&mut self, open: usize) -> Option<Nearby> {
        let (bytes, quote) = (self.bytes, self.bytes[open]);
        let closes = match bytes[..open] {
            [.., before, b'b' | b'r' | b'u' | b'f' | b'L'] => before.is_ascii_alphanumeric(),
            [.., before, b'\\'] | [.., before] => before.is_ascii_alphanumeric(),
            [] => false,
        };
        let ends_empty = bytes[open - 1] == quote && bytes[open.saturating_sub(2)] != quote;
        if closes || ends_empty || self.is_adrift {
            return None;
        }
        let end = run_end(bytes, open + 1, |b| b.is_ascii_graphic() && b != quote && b != b'\\');
        let is_closed = bytes.get(end) == Some(&quote) || bytes[end..].starts_with(b"\\\"");
        let is_value = is_closed && end - open > SHORTEST && !self.is_label(end + 1);
        is_value.then(|| self.found(open + 1..end, true))
    }

    /// Steps over a word, which may be the value, a link, or the name of something else.
    fn bare(&mut self, start: usize) -> Option<Nearby> {
        let bytes = self.bytes;
        let end = run_end(bytes, start, |byte| is_bare(byte) && !(self.is_escaped && byte == b'%'));
        self.at = end;
        let word = &bytes[start..end];
        let first = word.iter().position(u8::is_ascii_alphanumeric)?;
        let padded = run_end(bytes, end, |byte| byte == b'=');
        let is_bare_at = |at: usize| bytes.get(at).is_some_and(|&next| is_bare(next));
        let opens_value = is_bare_at(run_end(bytes, padded, |byte| b"\"'".contains(&byte)));
        let is_padded = (word.len() >= 16 || (padded - start).is_multiple_of(4))
            && word.len() >= 10
            && !opens_value;
        let is_encoding = bytes[start..].starts_with(b"base64:") && self.is_assigned;
        let is_label = self.is_label(end) && !(is_padded && padded > end || is_encoding);
        let is_among = |list: &[&str]| {
            list.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(&word[first..]))
        };
        // The end of an element, or the prefix in `android:value`.
        if bytes[start - 1..].starts_with(b"</") || bytes[end..].starts_with(b":value") {
            return None;
        }
        if word == b"return" && self.lines <= 1 {
            (self.is_adrift, self.in_new_field) = (false, false);
        }
        if is_label && self.in_new_field && is_among(&ASIDES) {
            self.at = run_end(&bytes[..self.end], end, |byte| byte != b'\n').max(end);
            self.lines = self.lines.saturating_sub(1);
            return None;
        }
        let is_scheme = self.has_scheme && self.is_assigned && self.links == 0 && word.len() <= 12;
        let goes_on = self.last == b'a' && word[0] == b'.' && bytes.get(end) == Some(&b'=');
        if is_among(&LINKS)
            || goes_on && self.words == 0 && names::says_which(word)
            || is_scheme && bytes.get(end) == Some(&b' ')
        {
            self.links += 1;
            self.is_adrift &= !is_label && bytes[start - 1] != b'<';
            self.in_new_field &= !is_label;
            return None;
        }
        // In `a="b" c="d"`, a blank is all that sets two fields apart.
        let is_attribute = bytes.get(end) == Some(&b'=') && b"\"'".contains(&self.last);
        let names_other =
            ["_id", "ID", "Id", "_hash"].iter().any(|it| word.ends_with(it.as_bytes()));
        if is_label && (self.in_new_field || is_attribute)
            || names_other && self.words > 0
            || bytes[end..].starts_with(b"://")
        {
            self.end = 0;
            return None;
        }
        let end = if is_padded { padded } else { end };
        let is_alone = || bytes.get(end).is_none_or(|next| b"\r\n".contains(next));
        let before = bytes[start - 1];
        let stands_apart =
            b"\"'`".contains(&before) || !self.in_brackets && b" \t\n*".contains(&before);
        let is_value = word.len() >= SHORTEST
            && self.words == 0
            && !is_label
            && (self.is_assigned || stands_apart)
            && !matches!(bytes.get(end), Some(b'(' | b'[' | b'{'))
            && (!self.is_adrift || self.last == b'\n' && is_alone());
        let found = is_value.then(|| self.found(start..end, false));
        self.words += 1;
        found
    }

    /// Whether what ends here is being given a value.
    fn is_label(&self, end: usize) -> bool {
        let rest = self.bytes.get(end..).unwrap_or_default();
        let signs = rest.iter().take(40).skip_while(|byte| b"\"'\\ \t".contains(byte));
        matches!(signs.copied().next(), Some(b'=' | b':'))
    }

    fn found(&self, span: Range<usize>, is_quoted: bool) -> Nearby {
        Nearby { span, is_quoted, is_assigned: self.is_assigned, is_next: self.words == 0 }
    }
}

/// Whether the byte can be in a value that has no quotes.
pub(super) fn is_bare(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'.' | b'~' | b'!' | b'@' | b'#')
        || matches!(byte, b'%' | b'^' | b'*' | b'$')
}
