//! Recognises an event that the log already holds, in bounded memory.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;

use super::Event;
use super::record::Counts;

/// How many distinct events are remembered at once. Unit tests get to the limit sooner.
pub const CAPACITY: usize = if cfg!(test) { 2_000 } else { 200_000 };

/// The random keys of a run's fingerprints.
#[derive(Default)]
pub struct Secret {
    path: RandomState,
    fields: foldhash::quality::RandomState,
}

/// Stands for an event by 64 bits. The hash's key is secret, so a command cannot hide one access
/// behind another by choosing its names.
pub fn fingerprint(secret: &Secret, event: &Event) -> u64 {
    let Event { op, subject, result, reason, class, program, package, probe, folder } = *event;
    let (path, host) = subject.fields();
    // A faster hash will do for the short fields, which cannot make one path pass for another.
    let rest = (op, result, reason, class, program, package, probe, folder);
    let mut hasher = secret.path.build_hasher();
    hasher.write_u64(secret.fields.hash_one(rest));
    host.inspect(|host| host.hash(&mut hasher));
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
