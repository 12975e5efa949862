//! Finds many short words at once, in any case.
//!
//! An Aho-Corasick automaton for these words takes about 2 ms to build, a fifth of a whole short
//! run. A table of their first three bytes takes microseconds.

use std::ops::{ControlFlow, Range};

const SLOT_BITS: u32 = 14;

pub(super) struct Finder<T> {
    /// Each word with its tag, in the order of their slots.
    words: Vec<(&'static [u8], T)>,
    /// For each slot, one more than the index of its first word, or zero.
    slots: Box<[u16; 1 << SLOT_BITS]>,
}

impl<T: Copy> Finder<T> {
    /// Every word has at least three bytes. One of just three is not found at the very end of a text.
    pub(super) fn new(mut words: Vec<(&'static [u8], T)>) -> Self {
        words.sort_by_key(|(word, _)| slot(word));
        let mut slots = Box::new([0; 1 << SLOT_BITS]);
        for (index, (word, _)) in words.iter().enumerate().rev() {
            slots[slot(word)] = index as u16 + 1;
        }
        Self { words, slots }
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
            let words = &self.words[usize::from(self.slots[slot(rest)]) - 1..];
            for (word, tag) in words.iter().take_while(|(word, _)| slot(word) == slot(rest)) {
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
        text.array_windows::<4>().position(|head| self.slots[slot_of(*head)] != 0)
    }
}

fn slot(text: &[u8]) -> usize {
    slot_of([text[0], text[1], text[2], 0])
}

/// A multiplicative hash of the first three bytes, without the bit that tells their case.
fn slot_of(head: [u8; 4]) -> usize {
    let folded = u32::from_le_bytes(head) & 0xdf_dfdf;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
}
