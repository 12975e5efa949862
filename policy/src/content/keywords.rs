//! The one pass over the text, which finds the places where a rule could match.

use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use super::finder::{Case, Finder};
use super::tokens::{self, Token};
use super::{Class, Finding, NOTHING, assignment, jwt, login, private_key};

/// Looks around a keyword at the given place.
type Check = fn(&[u8], Range<usize>) -> Finding;

const CHECKS: [(&[&str], Check); 12] = [
    (&["private key", "private+key", "private%20key"], private_key::armoured),
    (&["kty\"", "kty'", "kty:", "kty\\", "<RSAKeyValue>"], private_key::structured),
    (&["private-lines:"], private_key::putty),
    (&["eyJ"], jwt::check),
    (&["-us"], tokens::before_data_centre),
    (&["://"], login::in_url),
    (&["@tcp("], login::before_address),
    (&[" -u ", " --user ", " --user=", " --proxy-user ", "curl -u"], login::after_flag),
    (&assignment::CALLS, assignment::in_call),
    (&assignment::KEYWORDS, assignment::check),
    (&["confidential"], confidential),
    (&["internal use only", "do not distribute", "not for distribution"], marking),
];

enum KeywordRule {
    Check(Check),
    Token(Token),
}

struct Keywords {
    rules: Vec<KeywordRule>,
    /// Tags each keyword with the index of its rule.
    finder: Finder<usize>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let checks = CHECKS.iter().map(|(words, check)| (words.to_vec(), KeywordRule::Check(*check)));
    let programs = login::PROGRAMS.map(|(name, _)| name).to_vec();
    let checks = checks.chain([(programs, KeywordRule::Check(login::after_program))]);
    let tokens = tokens::all().map(|token| (token.prefixes().collect(), KeywordRule::Token(token)));
    let (mut keywords, mut rules) = (Vec::new(), Vec::new());
    for (words, rule) in checks.chain(tokens) {
        let case = if matches!(rule, KeywordRule::Token(_)) { Case::Exact } else { Case::Any };
        keywords.extend(words.iter().map(|word| (word.as_bytes(), case, rules.len())));
        rules.push(rule);
    }
    Keywords { rules, finder: Finder::new(keywords) }
});

/// Reports what the rules find, until `report` has heard enough.
pub(super) fn search(bytes: &[u8], mut report: impl FnMut(Finding) -> ControlFlow<()>) {
    let Keywords { rules, finder } = &*KEYWORDS;
    let mut resume = vec![0; rules.len()];
    let _ = finder.find(bytes, |keyword, owner| {
        let start = keyword.start;
        if start < resume[owner] {
            return ControlFlow::Continue(());
        }
        let finding = match &rules[owner] {
            KeywordRule::Check(check) => check(bytes, keyword),
            KeywordRule::Token(token) => token.check(bytes, keyword),
        };
        resume[owner] = match &finding {
            // A rule that looked back must not read the same stretch for every keyword.
            Finding::Secret(_, span) if span.end <= start => start + 64,
            Finding::Secret(_, span) => span.end,
            Finding::Sensitive(_) => bytes.len(),
            Finding::NothingBefore(offset) => *offset,
        };
        report(finding)
    });
}

/// The word is a marking in capitals or in a set phrase, but not in prose ("a confidential client").
fn confidential(bytes: &[u8], word: Range<usize>) -> Finding {
    const LEADS: [&str; 5] = ["company ", "strictly ", "highly ", " and ", "classification: "];
    let (before, after) = (&bytes[..word.start], &bytes[word.end..]);
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let led_by = |lead: &&str| {
        before[before.len().saturating_sub(lead.len())..].eq_ignore_ascii_case(lead.as_bytes())
    };
    let alone = !before.last().is_some_and(joins) && !after.first().is_some_and(joins);
    if alone && (bytes[word.start] == b'C' || LEADS.iter().any(led_by)) {
        Finding::Sensitive(Class::Internal)
    } else {
        NOTHING
    }
}

/// In lower case these phrases are remarks about an API, not markings.
fn marking(bytes: &[u8], phrase: Range<usize>) -> Finding {
    if bytes[phrase.start].is_ascii_uppercase() {
        Finding::Sensitive(Class::Internal)
    } else {
        NOTHING
    }
}
