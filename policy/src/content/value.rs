//! Telling a generated credential from words, placeholders and values that are meant to be seen.

use std::ops::Range;
use std::sync::LazyLock;

use super::contains;

static PLACEHOLDERS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lines = include_str!("../../data/placeholders.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
});

/// Whether a person made the value up: it says so, counts upwards, or repeats itself.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    // Long random values hold short words by chance, and long encoded ones hold runs of zeros.
    let value = &value[..value.len().min(80)];
    let says = |word: &str| {
        value.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    let steps_by = |step: u8, length: usize| {
        value.windows(length).any(|run| run.windows(2).all(|p| p[0].wrapping_add(step) == p[1]))
    };
    steps_by(1, 7)
        || steps_by(0, 8)
        || (value.len() >= 16 && entropy(value) < 2.5)
        || PLACEHOLDERS.iter().any(|word| says(word))
}

/// Whether the value looks drawn at random.
pub(crate) fn is_random(value: &[u8]) -> bool {
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let (digit, lower, upper) =
        (has(u8::is_ascii_digit), has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase));
    if value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-') {
        return value.len() >= 20 && digit && (lower || upper) && entropy(value) >= 2.8;
    }
    // Chance spells short words too, so the more numbers are strewn about, the more may pass.
    let numbers = value.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty()).count();
    let most_words = match numbers {
        0 if lower && upper => 0.2,
        0 => 0.0,
        1 | 2 => 0.45,
        _ => 0.65,
    };
    let mixed = (lower || upper) && share_of_words(value) < most_words;
    value.len() >= 12 && mixed && entropy(value) >= 0.75 * (value.len().min(32) as f32).log2()
}

/// Whether the value is plainly a name or a phrase.
pub(super) fn is_prose(value: &[u8]) -> bool {
    !value.iter().any(u8::is_ascii_digit) && share_of_words(value) > 0.7
}

/// Whether the value is a key that is made to be shipped to browsers and phones.
pub(super) fn is_public(bytes: &[u8], span: &Range<usize>) -> bool {
    const PREFIXES: [&str; 6] = ["pk_", "pk.", "phc_", "sb_publishable_", "sk_test_", "0x"];
    const FIREBASE: [&str; 5] =
        ["authDomain", "messagingSenderId", "current_key", "GCM_SENDER_ID", "firebase"];
    let value = &bytes[span.clone()];
    if value.starts_with(b"AIza") {
        let around = &bytes[span.start.saturating_sub(300)..bytes.len().min(span.end + 300)];
        return FIREBASE.iter().any(|word| contains(around, word));
    }
    // Of numbers written as 0x..., one as long as a 256-bit key is not an address.
    let is_key = value.starts_with(b"0x") && value.len() == 66;
    !is_key && PREFIXES.iter().any(|prefix| value.starts_with(prefix.as_bytes()))
}

/// Splits a name at punctuation, digits and capitals: `myAPIKey_2` is `my`, `API`, `Key`.
pub(super) fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let capitals = rest.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let small = rest[capitals..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let length = if capitals > 1 && small > 0 { capitals - 1 } else { capitals + small };
        rest.split_off(..length)
    })
}

/// How much of the letters and digits lies in words that could be pronounced.
fn share_of_words(value: &[u8]) -> f32 {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_word = |word: &&[u8]| {
        let vowels = word.iter().filter(|byte| is_vowel(byte)).count();
        word.len() >= 3
            && vowels * 5 >= word.len()
            && (word.len() > 3 || word[1].is_ascii_lowercase())
            && word.split(is_vowel).all(|consonants| consonants.len() <= 3)
    };
    let in_words: usize = words(value).filter(is_word).map(<[u8]>::len).sum();
    in_words as f32 / value.iter().filter(|byte| byte.is_ascii_alphanumeric()).count().max(1) as f32
}

/// Shannon entropy, in bits a byte.
pub(super) fn entropy(value: &[u8]) -> f32 {
    let mut counts = [0u32; 256];
    value.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.iter().filter(|&&n| n > 0).map(|&n| n as f32 / value.len() as f32);
    shares.map(|share| -share * share.log2()).sum()
}
