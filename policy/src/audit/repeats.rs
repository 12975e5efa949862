//! Recognises an event that the log already holds, in bounded memory.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;

use super::Event;
use super::record::Counts;

/// How many distinct events are remembered at once. Unit tests get to the limit sooner.
pub const CAPACITY: usize = if cfg!(test) { 2_000 } else { 200_000 };

/// Stands for an event by 64 bits. The hash's key is secret, so a command cannot hide one access
/// behind another by choosing its names.
pub fn fingerprint(secret: &RandomState, event: &Event) -> u64 {
    let Event { op, path, result, reason, class, program, package, probe, folder } = *event;
    let mut hasher = secret.build_hasher();
    hasher.write(&[op as u8, result as u8, probe.into(), folder.into()]);
    for text in [Some(reason), class, program, package] {
        hasher.write(text.unwrap_or_default().as_bytes());
        hasher.write_u8(0xff); // No string holds this byte.
    }
    hasher.write(path.as_os_str().as_bytes());
    hasher.finish()
}

/// For each fingerprint, the number of its record and how often it came.
#[derive(Default)]
pub struct Repeats(HashMap<u64, (u64, u64)>);

impl Repeats {
    /// Counts an event, and says whether it is new. If so, its record must get the number `seq`.
    pub fn is_new(&mut self, fingerprint: u64, seq: u64) -> bool {
        match self.0.entry(fingerprint) {
            Entry::Occupied(seen) => {
                seen.into_mut().1 += 1;
                false
            }
            Entry::Vacant(place) => {
                place.insert((seq, 1));
                true
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= CAPACITY
    }

    /// Forgets every event, and gives the counts above one.
    pub fn take(&mut self) -> Counts {
        let mut counts: Vec<_> = self.0.drain().map(|(_, seen)| seen).filter(|s| s.1 > 1).collect();
        counts.sort_unstable();
        Counts { counts }
    }
}
