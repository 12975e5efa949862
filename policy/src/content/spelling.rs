//! Telling words, and names that are made of them, from letters drawn at random.

use std::sync::LazyLock;

/// For each letter, a bit for each that often follows it.
static PAIRS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let lines = include_str!("../../data/pairs.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.bytes().skip(2).map(|next| 1 << (next - b'a')).sum()).collect()
});

/// Whether the value is built as names are, from words that need not be English:
/// `XmlStringMaxLen256`, `NO_EC2_SUBSCRIPTION`.
pub(super) fn is_name(value: &[u8]) -> bool {
    if is_spelled(value) {
        return true;
    }
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    if has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase) {
        // Chance changes case after two letters, on average.
        let (count, letters) =
            words(value).fold((0, 0), |(n, sum), word| (n + 1, sum + word.len()));
        let numbers = value.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty());
        let is_wordy = letters * 10 >= count * 37 && share_of_words(value) > 0.25;
        return (is_wordy || letters >= count * 6) && numbers.count() <= 3;
    }
    let parts = || value.split(|byte| b"_.,/".contains(byte));
    let plain = parts().filter(|part| part.len() > 1 && part.iter().all(u8::is_ascii_alphabetic));
    parts().count() >= 3 && plain.count() >= 2
}

/// Whether nearly all of the value lies in words whose letters follow one another as is usual.
fn is_spelled(value: &[u8]) -> bool {
    let usual = words(value).filter(|word| word.len() >= 3 && word.windows(2).all(is_usual));
    let all = value.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
    usual.map(<[u8]>::len).sum::<usize>() * 4 >= all * 3
}

/// Whether these two letters often follow one another.
fn is_usual(pair: &[u8]) -> bool {
    let index = |letter: u8| usize::from(letter.to_ascii_lowercase() - b'a');
    PAIRS[index(pair[0])] >> index(pair[1]) & 1 == 1
}

/// How many characters follow the one before as they seldom do in a word or a name. Of those drawn
/// at random about half do.
pub(super) fn surprises(value: &[u8]) -> usize {
    let is_surprise = |at: &usize| {
        let (before, byte, rest) = (value[at - 1], value[*at], &value[at + 1..]);
        let starts_word = byte.is_ascii_uppercase()
            && matches!(rest, [b'a'..=b'z', b'a'..=b'z', ..])
            && is_usual(&value[*at..])
            && is_usual(rest);
        match (before, byte) {
            (b'a'..=b'z' | b'0'..=b'9', b'A'..=b'Z') => !starts_word,
            (b'0'..=b'9', b'a'..=b'z') => true,
            (b'A'..=b'Z', b'A'..=b'Z') if starts_word => false,
            (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z' | b'A'..=b'Z') => !is_usual(&[before, byte]),
            _ => b"!@#$%^&*".contains(&before),
        }
    };
    (1..value.len()).filter(is_surprise).count()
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
pub(super) fn share_of_words(value: &[u8]) -> f32 {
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
