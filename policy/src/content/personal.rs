//! E-mail addresses, phone numbers and card numbers.

use super::{run_end, run_start};

/// Endings that make `icon@2x.png` or `me@site.test` something other than an address.
const NOT_DOMAINS: &str =
    "png jpg jpeg gif svg webp js ts css json patch tgz example test invalid localhost local";
const NOT_PEOPLE: &str = "git noreply no-reply user you";

pub(super) fn is_present(bytes: &[u8]) -> bool {
    memchr::memchr_iter(b'@', bytes).any(|at| is_email(bytes, at)) || has_number(bytes)
}

fn is_email(bytes: &[u8], at: usize) -> bool {
    let start = run_start(bytes, at, 64, |b| b.is_ascii_alphanumeric() || b"._+-".contains(&b));
    if start == at || bytes[..start].ends_with(b"/") {
        return false;
    }
    let end = run_end(bytes, at + 1, |b| b.is_ascii_alphanumeric() || b".-".contains(&b));
    let among = |list: &str, word: &[u8]| list.split(' ').any(|known| known.as_bytes() == word);
    let mut labels = bytes[at + 1..end].rsplit(|&byte| byte == b'.').filter(|l| !l.is_empty());
    let (Some(top), Some(domain)) = (labels.next(), labels.next()) else { return false };
    top.len() >= 2
        && top.iter().all(u8::is_ascii_alphabetic)
        && !among(NOT_DOMAINS, top)
        && domain != b"example"
        && !among(NOT_PEOPLE, &bytes[start..at])
}

/// Whether the text holds a phone or card number.
fn has_number(bytes: &[u8]) -> bool {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-/".contains(byte);
    let mut at = 0;
    while let Some(offset) = first_digit(&bytes[at..]) {
        let start = at + offset;
        at = run_end(bytes, start, |byte| byte.is_ascii_digit() || b" -()".contains(&byte));
        let end = run_start(bytes, at, usize::MAX, |byte| !byte.is_ascii_digit());
        let runs_on = match &bytes[end..] {
            [b'.', next, ..] => next.is_ascii_digit(),
            [next, ..] => *next != b'.' && joins(next),
            [] => false,
        };
        let before = bytes[..start].last();
        if !(10..=23).contains(&(end - start)) || runs_on || before.is_some_and(joins) {
            continue;
        }
        let number = &bytes[start..end];
        if is_phone(number, before == Some(&b'+')) || is_card(number) {
            return true;
        }
    }
    false
}

/// Skips whole blocks without a digit, in a form that the compiler turns into vector instructions.
fn first_digit(bytes: &[u8]) -> Option<usize> {
    let has_digit = |block: &[u8; 16]| block.iter().fold(false, |any, b| any | b.is_ascii_digit());
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(|block| !has_digit(block)).count();
    Some(skipped + bytes[skipped..].iter().position(u8::is_ascii_digit)?)
}

/// An international number, or a North American one in its usual punctuation.
fn is_phone(number: &[u8], after_plus: bool) -> bool {
    let shape = number.iter().map(|&byte| if byte.is_ascii_digit() { b'9' } else { byte });
    let digits = number.iter().filter(|byte| byte.is_ascii_digit()).count();
    (after_plus && number[0] != b'0' && (10..=15).contains(&digits))
        || ["999) 999-9999", "999-999-9999"].iter().any(|known| shape.clone().eq(known.bytes()))
}

/// A number with the prefix and length of a large card network, and a correct Luhn check digit.
fn is_card(number: &[u8]) -> bool {
    let digits: Vec<u8> = number.iter().copied().filter(u8::is_ascii_digit).collect();
    let is_issued = match digits[..] {
        [b'3', b'4' | b'7', ..] => digits.len() == 15,
        [b'4', ..]
        | [b'5', b'1'..=b'5', ..]
        | [b'3', b'5', ..]
        | [b'6', b'0' | b'2' | b'5', ..] => digits.len() == 16,
        _ => false,
    };
    let weighted = digits.iter().rev().enumerate().map(|(place, digit)| {
        let value = u32::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    });
    is_issued
        && number.split(|byte| !byte.is_ascii_digit()).all(|group| group.len() >= 4)
        && weighted.sum::<u32>() % 10 == 0
}
