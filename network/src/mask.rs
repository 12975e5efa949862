//! Masking secrets in a stream, at their own length.

use memchr::memmem;

#[derive(Default)]
pub struct Mask {
    secrets: Vec<Vec<u8>>,
    /// The end of what came so far, if it could be the start of a secret.
    held: Vec<u8>,
}

impl Mask {
    pub fn new(mut secrets: Vec<Vec<u8>>) -> Self {
        secrets.retain(|secret| !secret.is_empty());
        // JSON may escape the slashes that tokens have, and a URL or a form the signs of base64.
        let spellings: [&[(u8, &[u8])]; 2] =
            [&[(b'/', b"\\/")], &[(b'/', b"%2F"), (b'+', b"%2B"), (b'=', b"%3D")]];
        let respell = |secret: &[u8], escapes: &[(u8, &[u8])]| -> Vec<u8> {
            let escape = |byte: &u8| {
                escapes.iter().find(|it| it.0 == *byte).map_or(vec![*byte], |it| it.1.to_vec())
            };
            secret.iter().flat_map(escape).collect()
        };
        let others: Vec<_> =
            secrets.iter().flat_map(|it| spellings.map(|escapes| respell(it, escapes))).collect();
        secrets.extend(others);
        // The shortest goes first, so that what stands around it stays readable.
        secrets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        secrets.dedup();
        Self { secrets, held: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Masks a text that is whole.
    pub fn apply(&self, text: &mut [u8]) {
        for secret in &self.secrets {
            let found: Vec<_> = memmem::find_iter(text, secret).collect();
            found.into_iter().for_each(|at| text[at..at + secret.len()].fill(b'*'));
        }
    }

    /// Takes the next piece, and gives all that is safe to pass on. Only what could be the start of
    /// a secret waits, so that streamed replies keep their pace.
    pub fn feed(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(piece);
        self.apply(&mut text);
        let longest = self.secrets.last().map_or(0, Vec::len);
        let is_open =
            |at: &usize| self.secrets.iter().any(|secret| secret.starts_with(&text[*at..]));
        let open = (text.len().saturating_sub(longest)..text.len()).find(is_open);
        self.held = text.split_off(open.unwrap_or(text.len()));
        text
    }

    /// What was still waiting when the stream ended.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_a_possible_start_waits() {
        let mut mask = Mask::new(vec![b"se/cret".to_vec()]);
        assert_eq!(mask.feed(b"data: 1\n\n"), b"data: 1\n\n");
        assert_eq!(mask.feed(br"se\/cret se%2Fcret se/"), b"******** ********* ");
        assert_eq!(mask.feed(b"cret s"), b"******* ");
        assert_eq!(mask.finish(), b"s");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_cut_lets_a_secret_through(secret in "[ab]{1,5}", pieces in prop::collection::vec("[abc]{0,6}", 0..12)) {
            let mut mask = Mask::new(vec![secret.clone().into()]);
            let mut out: Vec<u8> = pieces.iter().flat_map(|piece| mask.feed(piece.as_bytes())).collect();
            out.extend(mask.finish());
            let masked = pieces.concat().replace(&secret, &"*".repeat(secret.len()));
            prop_assert_eq!(String::from_utf8(out).unwrap(), masked);
        }
    }
}
