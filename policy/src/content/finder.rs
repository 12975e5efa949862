//! Finds many short words at once.
//!
//! An Aho-Corasick automaton for these words takes about 2 ms to build, a fifth of a whole short
//! run. A table of their first four bytes takes microseconds.

use std::ops::{ControlFlow, Range};

const SLOT_BITS: u32 = 12;
const FILTER_BITS: u32 = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Any,
    /// Only as it is written, though another spelling may be reported too.
    Exact,
}

pub(super) struct Finder<T> {
    /// Each word with its tag, in the order of their slots.
    words: Vec<(&'static [u8], Case, T)>,
    /// For each slot, one more than the index of its first word, or zero.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    /// For a hash of three bytes, a bit for each kind of fourth with which a word may start.
    filter: Box<[u8; 1 << FILTER_BITS]>,
}

impl<T: Copy> Finder<T> {
    /// Every word has at least three bytes. One of just three is not found at the very end of a text.
    pub(super) fn new(mut words: Vec<(&'static [u8], Case, T)>) -> Self {
        words.sort_by_key(|(word, ..)| slot(word));
        let (mut slots, mut filter) =
            (Box::new([0; 1 << SLOT_BITS]), Box::new([0; 1 << FILTER_BITS]));
        for (index, (word, case, _)) in words.iter().enumerate().rev() {
            slots[slot(word)] = index as u16 + 1;
            let fourth = word.get(3).map_or(u8::MAX, |byte| 1 << (byte & 7));
            for flips in 0..if *case == Case::Any { 8 } else { 1 } {
                let spelled = |at: usize| {
                    let flips = flips >> at & 1 == 1 && word[at].is_ascii_alphabetic();
                    word[at] ^ if flips { 0x20 } else { 0 }
                };
                let head = u32::from_le_bytes([spelled(0), spelled(1), spelled(2), 0]);
                filter[hash(head, FILTER_BITS)] |= fourth;
            }
        }
        Self { words, slots, filter }
    }

    /// Reports every occurrence, overlapping ones too, in the order in which they start.
    pub(super) fn find(
        &self,
        text: &[u8],
        mut report: impl FnMut(Range<usize>, T) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut at = 0;
        while let Some(skipped) = self.next_candidate(&text[at..]) {
            at += skipped;
            let rest = &text[at..];
            let first = self.slots[slot(rest)].checked_sub(1);
            let words = first.map_or(&[][..], |first| &self.words[usize::from(first)..]);
            for (word, _, tag) in words.iter().take_while(|(word, ..)| slot(word) == slot(rest)) {
                if rest.get(..word.len()).is_some_and(|part| part.eq_ignore_ascii_case(word)) {
                    report(at..at + word.len(), *tag)?;
                }
            }
            at += 1;
        }
        ControlFlow::Continue(())
    }

    /// Nearly all the time goes here. On its own, the loop keeps everything in registers.
    #[inline(never)]
    fn next_candidate(&self, text: &[u8]) -> Option<usize> {
        text.array_windows::<4>().position(|head| {
            self.filter[hash(u32::from_le_bytes(*head), FILTER_BITS)] >> (head[3] & 7) & 1 == 1
        })
    }
}

/// The first three bytes count, without the bit that tells their case.
fn slot(text: &[u8]) -> usize {
    hash(u32::from_le_bytes([text[0], text[1], text[2], 0]) & 0xdf_dfdf, SLOT_BITS)
}

/// A multiplicative hash of the three low bytes. The factor shifts the fourth out.
fn hash(head: u32, bits: u32) -> usize {
    (head.wrapping_mul(0x9e37_7900) >> (32 - bits)) as usize
}
