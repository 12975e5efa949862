//! Telling a generated credential from words, placeholders and values that are meant to be seen.

use std::ops::Range;
use std::sync::LazyLock;

use super::spelling::{is_name, share_of_words, surprises};
use super::{contains, jwt, run_end};

/// How password hashes and digests begin.
const HASHES: [&str; 9] =
    ["sha1", "sha256", "sha384", "sha512", "md5", "pbkdf2", "argon2", "bcrypt", "scrypt"];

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

/// A quick test that nearly every credential passes, and few words do.
pub(super) fn is_mixed(value: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| value.iter().take(64).filter(|byte| test(byte)).count();
    let (capitals, length) = (count(u8::is_ascii_uppercase), value.len().min(64));
    count(u8::is_ascii_digit) > 0
        || capitals * 4 >= length && count(u8::is_ascii_lowercase) > 0
        || length >= 12 && surprises(&value[..length]) * 3 >= length - 1
}

/// Whether the value reads as no word or name does, though it may be too short or too plain for a key.
pub(super) fn is_drawn(value: &[u8]) -> bool {
    let least = if value.iter().any(u8::is_ascii_digit) { 3 } else { 5 };
    let is_code = |byte: &u8| b"_.:/,;()[]<>{}|=\\".contains(byte);
    (8..=128).contains(&value.len())
        && surprises(value) >= least.max((value.len() - 1).div_ceil(3))
        && (!value.iter().any(is_code) || value.len() >= 12 && is_random(value) && !is_name(value))
        && entropy(value) >= 0.7 * (value.len().min(32) as f32).log2()
        && is_literal(value)
}

/// Whether the value is hex digits of both kinds, and more than a commit's short hash has.
pub(super) fn is_short_hex(value: &[u8]) -> bool {
    let turns = value.windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
    (14..20).contains(&value.len())
        && value.iter().all(u8::is_ascii_hexdigit)
        && turns.count() >= 3
        && is_literal(value)
}

/// Whether a person may have picked the value for a real account: a word that says nothing of
/// passwords, and a number that does not count up.
pub(super) fn is_picked(value: &[u8]) -> bool {
    let end = value.iter().rposition(u8::is_ascii_alphabetic).map_or(0, |at| at + 1);
    let is_stock = |number: &str| value[end..].starts_with(number.as_bytes());
    (8..=32).contains(&value.len())
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!@#$%&*_".contains(byte))
        && value.iter().any(u8::is_ascii_lowercase)
        && value[end..].iter().filter(|byte| byte.is_ascii_digit()).count() >= 2
        && !["12", "01", "00", "16", "32", "64", "25", "51", "42"].into_iter().any(is_stock)
        && is_chosen(value)
        && is_literal(value)
}

/// Whether the value could be a key that a machine made.
pub(super) fn is_key(value: &[u8]) -> bool {
    // A key often starts with words that say whose it is, and may be a login's second half.
    let last = value.rsplit(|byte| b"_-:".contains(byte)).next().unwrap_or(value);
    value.len() >= 16
        && [value, if last.len() >= 24 { last } else { value }]
            .iter()
            .any(|part| is_random(part) && !is_name(part))
        && is_literal(value)
}

/// Whether the value could be a password: a key, or something shorter that is more than a word.
pub(super) fn is_password(value: &[u8]) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let turns = value.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let has_symbol = value.iter().any(|byte| b"!@#%^&*+?~$".contains(byte));
    let has_cases =
        value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
    let is_varied = turns + usize::from(has_symbol) + usize::from(has_cases) >= 4;
    let is_code =
        value.iter().any(|byte| b"_.:/()[]<>".contains(byte)) && share_of_words(value) > 0.4;
    let is_a_name = (value.len() >= 16 || value.contains(&b'_')) && is_name(value);
    is_key(value)
        || (8..=40).contains(&value.len())
            && is_varied
            && !(is_code || is_a_name || contains(value, "123"))
            && is_chosen(value)
            && is_literal(value)
}

/// Whether the password is more than a word.
pub(super) fn is_chosen(password: &[u8]) -> bool {
    password.len() >= 7
        && password.iter().any(u8::is_ascii_alphabetic)
        && password.iter().any(u8::is_ascii_digit)
        && !stands_in(password)
}

/// Whether the password only says that it is one, however that is spelled.
pub(super) fn stands_in(password: &[u8]) -> bool {
    let plain = |byte: &u8| match byte.to_ascii_lowercase() {
        b'4' | b'@' => b'a',
        b'3' => b'e',
        b'0' => b'o',
        b'5' | b'$' => b's',
        b'7' => b't',
        other => other,
    };
    let spelled: Vec<u8> = password.iter().map(plain).collect();
    ["pass", "secret", "token", "pwd", "test"].iter().any(|word| contains(&spelled, word))
}

/// Whether the value stands for itself, and is no code, reference, hash or placeholder.
fn is_literal(value: &[u8]) -> bool {
    const CODE: &str = "HMAC-SHA aws4_request %2F20 arn: urn: ${ $( {{ %( #{ :// ... (? \", ', a-z 0-9 \
        ()( || ); ){ => $2a$ $2b$ $2y$ $apr1$ ENC( ENC[ %E2% %C3%";
    let is_query = value.contains(&b'=') && value.contains(&b'&') && share_of_words(value) > 0.2;
    let is_reference = b"$%<{[(@/.~^,:)*".contains(&value[0]) && !is_base64(value);
    let is_date = matches!(value, [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', ..]);
    !is_reference
        && !is_date
        && !is_query
        && !CODE.split(' ').any(|part| contains(value, part))
        && !HASHES.iter().any(|name| value.starts_with(name.as_bytes()))
        && !is_dotted_name(value)
        && !is_identifier(value)
        && !is_placeholder(value)
}

/// `snmpv3_authpassphrase` or `isAuthKey8021x_SHA256`: it speaks of credentials, and is none.
fn is_identifier(value: &[u8]) -> bool {
    let says = |word: &str| contains(&value.to_ascii_lowercase(), word);
    value.contains(&b'_')
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        && ["key", "token", "secret", "pass", "auth", "string"].into_iter().any(says)
        && value.split(|byte| *byte == b'_').all(|part| surprises(part) * 3 < part.len().max(9))
        && !value.split(|byte| *byte == b'_').any(is_hex_key)
}

/// `sum-` and hex digits, as a cache or a graph of tasks names its entries.
pub(super) fn is_labelled_hash(value: &[u8]) -> bool {
    let label = run_end(value, 0, |byte| byte.is_ascii_lowercase());
    label >= 3 && value.get(label) == Some(&b'-') && is_hex_key(&value[label + 1..])
}

fn is_hex_key(value: &[u8]) -> bool {
    value.len() >= 16 && value.iter().all(u8::is_ascii_hexdigit)
}

/// Whether other long numbers stand around the value, as around the key of a test vector.
pub(super) fn is_among_numbers(bytes: &[u8], span: &Range<usize>) -> bool {
    let around = &bytes[span.start.saturating_sub(160)..bytes.len().min(span.end + 160)];
    around.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| is_hex_key(word)).count() > 2
}

/// `config.v2.s3Key` or `tls/k8s.pem`: the dotted parts of a token are longer, or less tame.
fn is_dotted_name(value: &[u8]) -> bool {
    value.contains(&b'.')
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-./$".contains(byte))
        && !value.split(|byte| b"./".contains(byte)).any(is_random)
}

fn is_base64(value: &[u8]) -> bool {
    value.len().is_multiple_of(4)
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
}

/// Whether the value might be random, for where a miss costs more than a wrong match.
pub(super) fn may_be_random(value: &[u8]) -> bool {
    is_hex_key(value)
        || is_mixed(value) && (is_random(value) || value.len() >= 20 && share_of_words(value) < 0.7)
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
    !value.iter().any(u8::is_ascii_digit)
        && share_of_words(value) > 0.7
        && surprises(value) * 3 < value.len()
}

/// Whether the value is a key that is made to be shipped to browsers and phones.
pub(super) fn is_public(bytes: &[u8], span: &Range<usize>) -> bool {
    const PREFIXES: &str =
        "pk_ pk. phc_ sb_publishable_ pub 0x MIIB MFkw MCow AAAAB3Nza AAAAC3Nza AAAAE2Vj";
    const FIREBASE: [&str; 5] =
        ["authDomain", "messagingSenderId", "current_key", "GCM_SENDER_ID", "firebase"];
    let value = &bytes[span.clone()];
    if value.starts_with(b"AIza") {
        let around = &bytes[span.start.saturating_sub(300)..bytes.len().min(span.end + 300)];
        return FIREBASE.iter().any(|word| contains(around, word));
    }
    // The token of a badge in a README shows that one picture.
    if jwt::is_public(value) || bytes[..span.start].ends_with(b".svg?token=") {
        return true;
    }
    // Encoded JSON that is too short to hold a key.
    if value.starts_with(b"eyJ") && value.len() < 44 {
        return true;
    }
    // A point on the curve P-256, as for web push.
    if value.len() == 87 && matches!(value, [b'B', b'A'..=b'P', ..]) && value[4] != b'-' {
        return true;
    }
    // Of numbers written as 0x..., one as long as a 256-bit key is not an address.
    let is_key = value.starts_with(b"0x") && value.len() == 66;
    !is_key && PREFIXES.split(' ').any(|prefix| value.starts_with(prefix.as_bytes()))
}

/// Shannon entropy, in bits a byte.
pub(super) fn entropy(value: &[u8]) -> f32 {
    let mut counts = [0u32; 256];
    value.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.iter().filter(|&&n| n > 0).map(|&n| n as f32 / value.len() as f32);
    shares.map(|share| -share * share.log2()).sum()
}
