//! Whether a name stands for a credential, by the words in `data/names.txt`.
//!
//! The words are the same everywhere. What differs is how much of a sign is enough, which depends on
//! what a wrong guess costs: a variable, a setting, or a whole file.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::spelling::words;

/// What a name says about its value, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    None,
    /// `VENDOR_KEY`, `TOKEN_FOR_CI`
    Weak,
    /// `API_KEY`, `clientSecret`
    Strong,
    /// `DB_PASSWORD`
    Password,
}

struct Vocabulary {
    roles: HashMap<&'static [u8], Vec<&'static str>>,
    /// The words that count inside longer ones, each with its role.
    parts: Vec<(&'static [u8], &'static str)>,
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut all = Vocabulary { roles: HashMap::default(), parts: Vec::new() };
    for line in include_str!("../../data/names.txt").lines().filter(|it| !it.starts_with('#')) {
        let Some((role, words)) = line.split_once(' ') else { continue };
        for word in words.split_whitespace() {
            match word.strip_prefix('*') {
                Some(part) => all.parts.push((part.as_bytes(), role)),
                None => all.roles.entry(word.as_bytes()).or_default().push(role),
            }
        }
    }
    all
});

fn has_role(word: &[u8], role: &str) -> bool {
    let Vocabulary { roles, parts } = &*VOCABULARY;
    roles.get(word).is_some_and(|roles| roles.contains(&role))
        || parts.iter().any(|(part, its)| word.ends_with(part) && *its == role)
}

fn lower_words(name: &[u8]) -> Vec<Vec<u8>> {
    words(name).map(<[u8]>::to_ascii_lowercase).collect()
}

/// What the last of these words says, with the one before it.
fn sign_of_end(words: &[Vec<u8>]) -> Sign {
    let Some((last, before)) = words.split_last() else { return Sign::None };
    let before = before.last().map_or(&[][..], Vec::as_slice);
    let joined = [before, last].concat();
    let is = |role| has_role(last, role) || has_role(&joined, role);
    match last.strip_suffix(b"key") {
        _ if is("password") => Sign::Password,
        _ if is("secret") => Sign::Strong,
        Some([]) if has_role(before, "opens") => Sign::Strong,
        Some([]) if !has_role(before, "finds") => Sign::Weak,
        Some(kind @ [_, ..]) if !has_role(kind, "finds") => Sign::Weak,
        _ => Sign::None,
    }
}

/// What a name in a file says about the value after it.
pub(super) fn sign(name: &[u8]) -> Sign {
    let words = lower_words(name);
    if words.iter().any(|word| has_role(word, "harmless")) {
        return Sign::None;
    }
    let end = words.iter().rposition(|word| !has_role(word, "which")).map_or(0, |at| at + 1);
    let words = &words[..end];
    if matches!(words, [.., before, last] if has_role(before, "routine") && !has_role(last, "password"))
    {
        return Sign::None;
    }
    let leads = |count: usize| {
        sign_of_end(&words[..count]) >= Sign::Strong
            && !words[count..].iter().any(|word| has_role(word, "about"))
    };
    let is_loose = || matches!(words, [.., _, last] if has_role(last, "loose"));
    match sign_of_end(words) {
        Sign::None if (1..end).any(leads) || is_loose() => Sign::Weak,
        sign => sign,
    }
}

/// Whether what follows a credential's name only says which one it is, as in `token.github`.
pub(super) fn says_which(rest: &[u8]) -> bool {
    !lower_words(rest).iter().any(|word| has_role(word, "about") || has_role(word, "harmless"))
}

/// Whether the name ends as a credential's does, so that any value of such a setting is one.
pub fn is_credential_name(name: &[u8]) -> bool {
    sign_of_end(&lower_words(name)) >= Sign::Strong
}

/// Whether any word of the name hints at a credential.
pub fn hints_at_credential(name: &[u8]) -> bool {
    let words = lower_words(name);
    let holds_part = |word: &[u8]| {
        let is_other_word = word.starts_with(b"tokeni") || word.starts_with(b"secretar");
        let mut parts = VOCABULARY.parts.iter();
        !is_other_word && parts.any(|(part, _)| word.windows(part.len()).any(|it| it == *part))
    };
    words.iter().enumerate().any(|(at, word)| {
        word == b"key"
            || has_role(word, "hint")
            || holds_part(word)
            || sign_of_end(&words[..=at]) > Sign::None
    })
}

/// Whether a value in a dotenv file is masked for its name alone. `is_public` says that the name
/// came after a framework's public prefix.
pub(super) fn masks_value(name: &[u8], is_public: bool) -> bool {
    let words = lower_words(name);
    let is_about = words.last().is_some_and(|last| last != b"key" && has_role(last, "about"));
    let is_shipped = is_public && words.iter().any(|word| has_role(word, "shipped"));
    hints_at_credential(name) && !is_about && !is_shipped
}
