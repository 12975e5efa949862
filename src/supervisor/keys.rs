//! Telling a key that the user pressed from what a terminal sends on the command's behalf.
//!
//! A command can make the terminal answer a query, and some answers end in `y` or `n`.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
pub const CTRL_C: u8 = 0x03;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Escape {
    #[default]
    Ground,
    Begun,
    /// In a sequence that ends with a letter or the like.
    Sequence,
    /// In a string that ends with a bell or with `ESC \`.
    Text,
}

#[derive(Default)]
pub struct Keys(Escape);

impl Keys {
    /// The key, if `chunk` is just one, perhaps with Enter, and is no part of an escape sequence.
    pub fn single(&mut self, chunk: &[u8]) -> Option<u8> {
        let began_plain = self.0 == Escape::Ground;
        for byte in chunk {
            self.0 = match (self.0, *byte) {
                (_, ESCAPE) => Escape::Begun,
                (Escape::Begun, b'[' | b'O') => Escape::Sequence,
                (Escape::Begun, b']' | b'P' | b'X' | b'^' | b'_') => Escape::Text,
                (Escape::Sequence, 0x20..=0x3f) => Escape::Sequence,
                (Escape::Text, byte) if byte != BELL => Escape::Text,
                _ => Escape::Ground,
            };
        }
        match chunk {
            [CTRL_C, ..] => Some(CTRL_C),
            [key] | [key, b'\r' | b'\n'] if began_plain => Some(key.to_ascii_lowercase()),
            _ => None,
        }
    }

    /// Nothing has come for a while, so an open sequence was only the Escape key.
    pub fn pause(&mut self) {
        self.0 = Escape::Ground;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn letters(chunks: &[&[u8]]) -> Vec<u8> {
        let mut keys = Keys::default();
        chunks
            .iter()
            .filter_map(|chunk| keys.single(chunk))
            .filter(u8::is_ascii_alphabetic)
            .collect()
    }

    #[test]
    fn a_terminals_reply_is_no_key_however_it_is_cut() {
        for reply in [
            &b"\x1b[?1;2$y"[..],
            b"\x1b[0n",
            b"\x1b]lyay\x1b\\",
            b"\x1b]52;c;yy\x07",
            b"\x1bP1+ra\x1b\\",
        ] {
            for size in 1..=reply.len() {
                let chunks: Vec<&[u8]> = reply.chunks(size).chain([&b"n"[..]]).collect();
                assert_eq!(letters(&chunks), b"n", "{reply:?} in pieces of {size}");
            }
        }
    }

    #[test]
    fn a_paste_is_no_key() {
        assert_eq!(letters(&[b"yes please", b"Y", b"a\r"]), b"ya");
    }
}
