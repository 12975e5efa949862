//! Seeded mutation of valid input.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// What means something to one of the parsers, separated by `|`.
const PIECES: &[u8] =
    b"\n|\r\n|\r|\\\n|\\|\"|'|\"\"\"|`|=|: |#|;| |\t|[|]|{|}|,|/|/..|//|@|://|${|\0|\xff\
    |\xc3|\xc3\xa9|\xef\xbb\xbf|\\u0000|\\u00002f|\\u001b|\\ud800|null|true|0|1|2|-1|4294967295\
    |18446744073709551615|9223372036854775807|1e999|token|password|-----BEGIN |PRIVATE KEY-----";

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % end.max(1)
    }

    fn pick<'a>(&mut self, from: &[&'a [u8]]) -> &'a [u8] {
        from[self.below(from.len())]
    }

    /// Replaces a few bytes, a word, a line or the end by a byte, a piece, or a part of `other`.
    fn edit(&mut self, input: &mut Vec<u8>, other: &[u8]) {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric();
        let is_in_line = |byte: &u8| *byte != b'\n';
        let at = self.below(input.len() + 1);
        let around = |test: &dyn Fn(&u8) -> bool| {
            let before = input[..at].iter().rev().take_while(|byte| test(byte)).count();
            at - before..at + input[at..].iter().take_while(|byte| test(byte)).count()
        };
        let (removed, parts): (_, Vec<&[u8]>) = match self.below(12) {
            0 => (at..input.len(), vec![b""]),
            1 | 2 => (around(&is_in_line), other.split(|byte| !is_in_line(byte)).collect()),
            3 | 4 => (around(&is_word), other.split(|byte| !is_word(byte)).collect()),
            5 | 6 => (around(&is_word), PIECES.split(|byte| *byte == b'|').collect()),
            7 => (at..at, other.chunks(1 + self.below(60)).chain([&b""[..]]).collect()),
            8 => return input.insert(at, self.below(256) as u8),
            _ => (
                at..input.len().min(at + self.below(3)),
                PIECES.split(|byte| *byte == b'|').collect(),
            ),
        };
        let times = if self.below(40) == 0 { 70 } else { 1 };
        input.splice(removed, self.pick(&parts).repeat(times));
    }
}

/// Gives `check` the index of a sample and a mutation of it, `rounds` times. `check` says whether
/// the parser accepted it, and both answers must come.
///
/// `FUZZ_TIMES=N` multiplies the rounds, and `FUZZ_SEED=N` picks other ones.
pub fn fuzz(
    rounds: u64,
    samples: &[impl AsRef<[u8]>],
    mut check: impl FnMut(usize, &[u8]) -> bool,
) {
    let setting = |name| std::env::var(name).map_or(1, |value| value.parse::<u64>().expect(name));
    let (mut random, rounds) = (Random(setting("FUZZ_SEED")), rounds * setting("FUZZ_TIMES"));
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    let mut accepted = 0;
    for _ in 0..rounds {
        let index = random.below(samples.len());
        let mut input = samples[index].to_vec();
        for _ in 0..=random.below(4) {
            let other = random.pick(&samples);
            random.edit(&mut input, other);
        }
        let answer = catch_unwind(AssertUnwindSafe(|| check(index, &input)));
        accepted += u64::from(answer.unwrap_or_else(|_| panic!("on {}", input.escape_ascii())));
    }
    println!("{accepted} of {rounds} accepted");
    assert!(0 < accepted && accepted < rounds);
}
