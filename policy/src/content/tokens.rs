//! Tokens in a format that their service has published, listed in `data/tokens.txt`.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{Finding, NOTHING, private_key, run_end, run_start, value};

/// No format has less than this after its prefix.
const SHORTEST: usize = 16;
/// Room for what comes before a mark in the middle of a token.
const LONGEST_LEAD: usize = 64;
/// Room for a twice-encoded RSA key of 8,192 bits.
const LONGEST: usize = 16 << 10;

pub(super) struct Token {
    pub(super) name: &'static str,
    prefixes: &'static str,
    pub(super) pattern: &'static str,
    regex: OnceLock<Option<Regex>>,
}

pub(super) fn all() -> impl Iterator<Item = Token> {
    let lines = include_str!("../../data/tokens.txt").lines();
    lines.filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, rest) = line.split_once("  ")?;
        let (prefixes, pattern) = rest.rsplit_once(' ')?;
        Some(Token { name, prefixes: prefixes.trim(), pattern, regex: OnceLock::new() })
    })
}

impl Token {
    pub(super) fn prefixes(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.prefixes.split(' ').map(|prefix| prefix.trim_start_matches('*'))
    }

    /// Whether the prefixes are marks in the middle of a token.
    pub(super) fn is_marked_inside(&self) -> bool {
        self.prefixes.starts_with('*')
    }

    pub(super) fn check(&self, bytes: &[u8], prefix: Range<usize>) -> Finding {
        let lead = if self.is_marked_inside() { LONGEST_LEAD } else { 0 };
        let start = run_start(bytes, prefix.start, lead, |byte| is_word_byte(byte) || byte == b'.');
        if lead > 0 && start == prefix.start || !starts_word(&bytes[..start]) {
            return NOTHING;
        }
        // Ordinary words end here, before they cost the compilation of a pattern.
        let rest = &bytes[prefix.end..bytes.len().min(prefix.end + LONGEST)];
        let could_be =
            rest.get(..SHORTEST).is_some_and(|head| head.iter().all(|&byte| is_token_byte(byte)));
        if !could_be || !self.prefixes().any(|known| known.as_bytes() == &bytes[prefix.clone()]) {
            return NOTHING;
        }
        let word_end = prefix.end + run_end(rest, 0, is_word_byte);
        let sample = &rest[..run_end(&rest[..rest.len().min(64)], 0, is_token_byte)];
        if value::is_prose(sample) {
            return Finding::NothingBefore(word_end);
        }
        let Some(body) = self.regex().and_then(|regex| regex.find(rest)) else {
            return Finding::NothingBefore(word_end);
        };
        let span = start..prefix.end + body.end();
        let runs_on = rest.get(body.end()).is_some_and(u8::is_ascii_alphanumeric);
        // A key starts with runs of zeros.
        let is_made_up = self.name != private_key::NAME && value::is_placeholder(body.as_bytes());
        if runs_on || is_made_up || value::is_public(bytes, &span) {
            return Finding::NothingBefore(span.end.max(word_end));
        }
        Finding::Secret(self.name, span)
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || RegexBuilder::new(&format!("^{}", self.pattern)).unicode(false).build();
        self.regex.get_or_init(|| compile().ok()).as_ref()
    }
}

/// Mailchimp's keys are known by their end, which names a data centre: `-us14`.
pub(super) fn before_data_centre(bytes: &[u8], mark: Range<usize>) -> Finding {
    let start = run_start(bytes, mark.start, 33, is_word_byte);
    let end = run_end(bytes, mark.end, |byte| byte.is_ascii_digit());
    let key = &bytes[start..mark.start];
    let is_key = key.len() == 32 && key.iter().all(u8::is_ascii_hexdigit) && value::is_key(key);
    match end - mark.end {
        1 | 2 if is_key => Finding::Secret("a Mailchimp API key", start..end),
        _ => NOTHING,
    }
}

/// Whether a token can start after this text, and not in the middle of a name or of encoded data.
fn starts_word(before: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _] | [.., b':', b'-'] => true,
        [.., b'+' | b'/'] => before.iter().rev().take(40).take_while(|b| is_base64(b)).count() < 40,
        [.., last] => !is_word_byte(*last),
        [] => true,
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_token_byte(byte: u8) -> bool {
    is_word_byte(byte) || matches!(byte, b'.' | b'+' | b'/' | b'=' | b'~' | b'%' | b'$' | b'@')
}
