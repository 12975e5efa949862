//! What a file holds: credentials, personal data, or a marking that keeps it in-house.
//!
//! One search for keywords runs over the text, and each hit is handed to the rule that asked for
//! it. A rule reads a bounded stretch or is not asked again within what it read, so time is linear.

mod assignment;
pub mod dotenv;
mod finder;
mod jwt;
mod keywords;
mod login;
mod names;
mod nearby;
mod personal;
mod private_key;
mod spelling;
#[cfg(test)]
pub(crate) mod tests;
mod tokens;
mod value;

use std::fmt;
use std::ops::{ControlFlow, Range};

use serde::{Deserialize, Serialize};

pub(crate) use assignment::assigned;
pub use dotenv::redact_all_values;
pub use login::{bare_login, logins};
pub use names::{hints_at_credential, is_credential_name};
pub use private_key::has_private_key;
pub(crate) use value::is_random;

/// How much of the start of a file [`scan`] looks at.
pub const SCAN_LIMIT: usize = 1 << 20;

/// How sensitive the content of a file is. Classes are ordered from least to most sensitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Class {
    /// Nothing sensitive was recognised.
    Public,
    /// Marked as confidential or for internal use.
    Internal,
    /// Holds an e-mail address, a phone number or a card number.
    Personal,
    /// Holds a private key, a token or a password.
    Secret,
}

impl Class {
    /// The name of the class in lower case, as the audit log has it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Internal => "internal",
            Self::Personal => "personal",
            Self::Secret => "secret",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What [`scan`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scan {
    pub class: Class,
    /// What the first secret is ("a GitHub token"). Set exactly when the class is `Secret`.
    pub secret: Option<&'static str>,
}

/// What a rule made of one keyword.
enum Finding {
    Secret(&'static str, Range<usize>),
    Sensitive(Class),
    /// Nothing, and the rule need not be asked again before this offset.
    NothingBefore(usize),
}

const NOTHING: Finding = Finding::NothingBefore(0);

/// Classifies the first [`SCAN_LIMIT`] bytes.
pub fn scan(bytes: &[u8]) -> Scan {
    let bytes = &bytes[..bytes.len().min(SCAN_LIMIT)];
    let mut scan = Scan { class: Class::Public, secret: None };
    keywords::search(bytes, |finding| {
        match finding {
            Finding::Secret(name, _) => {
                scan = Scan { class: Class::Secret, secret: Some(name) };
                return ControlFlow::Break(());
            }
            Finding::Sensitive(class) => scan.class = scan.class.max(class),
            Finding::NothingBefore(_) => {}
        }
        ControlFlow::Continue(())
    });
    if scan.class < Class::Personal && personal::is_present(bytes) {
        scan.class = Class::Personal;
    }
    scan
}

/// Where every secret value is, in order and without overlaps, however long the text.
pub fn secret_spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    keywords::search(bytes, |finding| {
        if let Finding::Secret(_, span) = finding {
            spans.push(span);
        }
        ControlFlow::Continue(())
    });
    merged(spans)
}

/// The secrets and, if there is one, whatever else looks random: it may be the other half.
pub fn sensitive_spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut spans = secret_spans(bytes);
    if !spans.is_empty() {
        spans.extend(random_spans(bytes));
    }
    merged(spans)
}

/// The words that might be random. They are cut in two ways, since `/` and `.` may or may not be
/// part of a key.
fn random_spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for joins in [&b"_-"[..], b"_-+/~!@#%^&*$?"] {
        let mut at = 0;
        while at < bytes.len() {
            let end =
                run_end(bytes, at, |byte| byte.is_ascii_alphanumeric() || joins.contains(&byte));
            // The letter of an escape such as `\n` stays, so that a string still parses.
            let start = at + usize::from(at > 0 && bytes[at - 1] == b'\\');
            if end >= start + 12 && value::may_be_random(&bytes[start..end]) {
                spans.push(start..end);
            }
            at = end + 1;
        }
    }
    spans
}

/// The text with its [`sensitive_spans`] masked by `*`. Its length and its line breaks stay.
pub fn redact(bytes: &[u8]) -> Vec<u8> {
    let mut masked = bytes.to_vec();
    for span in sensitive_spans(bytes) {
        mask(&mut masked[span]);
    }
    masked
}

/// Sorts the spans and joins those that overlap.
pub(crate) fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}

fn mask(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| !is_line_break(**byte)).for_each(|byte| *byte = b'*');
}

pub(crate) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The end of the run of bytes that starts at `from` and passes the test.
pub(crate) fn run_end(bytes: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    from + bytes.iter().skip(from).take_while(|&&byte| test(byte)).count()
}

/// The start of the run of bytes that ends at `to` and passes the test, at most `limit` back.
pub(crate) fn run_start(bytes: &[u8], to: usize, limit: usize, test: impl Fn(u8) -> bool) -> usize {
    to - bytes[..to].iter().rev().take(limit).take_while(|&&byte| test(byte)).count()
}

pub(crate) fn contains(bytes: &[u8], part: &str) -> bool {
    memchr::memmem::find(bytes, part.as_bytes()).is_some()
}
