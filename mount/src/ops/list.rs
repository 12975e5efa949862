//! Listing a folder.
//!
//! Folders are never opened, which saves two requests each and lets the kernel keep listings. So a
//! position must mean the same to every reader at any time: it is a hash of the last name read.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fusejail_policy::disk::{Stat, found};
use fusejail_policy::engine::{Backing, Intent, Permit};
use parking_lot::Mutex;

use super::lookup::{Described, Found, attach, blank, describe, forget, visible};
use crate::call::Call;
use crate::error::{Result, known};
use fusejail_store::Store;

/// How many unfinished listings are kept, with how many names in all, and for how long. One that
/// was dropped is read from the store again.
const KEPT: (usize, usize, Duration) = (1024, 2_000_000, Duration::from_secs(10));
/// Positions up to this one are those of `.` and `..`.
const DOTS: u64 = 2;

/// Names with their positions, in order.
pub(crate) type Listing = Arc<[(u64, OsString)]>;

/// The one that was used longest ago comes first.
#[derive(Default)]
pub(crate) struct Listings(Mutex<VecDeque<(u64, Listing, Instant)>>);

impl Listings {
    fn take(&self, folder: u64) -> Option<Listing> {
        let mut recent = self.0.lock();
        let index = recent.iter().rposition(|(number, ..)| *number == folder)?;
        Some(recent.remove(index)?.1)
    }

    fn keep(&self, folder: u64, listing: &Listing) {
        let mut recent = self.0.lock();
        let mut names = recent.iter().map(|(_, kept, _)| kept.len()).sum::<usize>() + listing.len();
        while let Some((_, oldest, used)) = recent.front()
            && (recent.len() >= KEPT.0 || names > KEPT.1 || used.elapsed() > KEPT.2)
        {
            names -= oldest.len();
            recent.pop_front();
        }
        recent.push_back((folder, Arc::clone(listing), Instant::now()));
    }
}

/// The order is the same in every run, as it is on a disk.
fn ordered(names: Vec<OsString>) -> Listing {
    let hasher = foldhash::quality::FixedState::default();
    let position = |name: &OsString| (hasher.hash_one(name) >> 2) + DOTS + 1;
    let mut listing: Vec<_> = names.into_iter().map(|name| (position(&name), name)).collect();
    listing.sort_unstable();
    listing.dedup();
    listing.into()
}

/// The names that may be in a folder, for a reader that is at `position`.
pub fn listing(call: &Call, folder: u64, position: u64) -> Result<Listing> {
    let node = call.named(folder)?;
    let permit = call.judge(&node.path, Intent::List)?;
    crate::live::ahead::note_listing(call, folder);
    let listing = match call.listings.take(folder).filter(|_| position > 0) {
        Some(listing) => listing,
        None => ordered(candidates(call, &permit)?),
    };
    if position < listing.last().map_or(DOTS, |(last, _)| *last) {
        call.listings.keep(folder, &listing);
    }
    Ok(listing)
}

fn candidates(call: &Call, folder: &Permit) -> Result<Vec<OsString>> {
    let policy = call.session.policy();
    let mut names = match folder.backing() {
        Backing::Host | Backing::Scratch(_) => known(call.stores.of(folder).names(folder))?,
        Backing::Ancestor | Backing::Outline => Vec::new(),
    };
    if !folder.is_private() && policy.may_hold_private(folder.path()) {
        names.extend(found(call.stores.scratch.names(folder))?.unwrap_or_default());
    }
    names.extend(policy.mentioned_in(folder.path()));
    Ok(names)
}

/// Gives `add` each visible entry after `position`, until it says that it is full.
///
/// With `attaches`, the kernel takes each entry that fits as if it had looked it up. An entry
/// that cannot be examined ends the batch, and fails the next: it must not seem to be missing.
pub fn fill(
    call: &Call,
    folder: u64,
    listing: &Listing,
    position: u64,
    attaches: bool,
    mut add: impl FnMut(u64, &OsStr, &Found) -> bool,
) -> Result<()> {
    let node = call.named(folder)?;
    let unattached = |file| Found { file, named_for: Duration::ZERO };
    let parent = call.nodes.lock().parent(folder).unwrap_or(folder);
    for (at, name, number) in [(1, ".", folder), (DOTS, "..", parent)] {
        let file = Described {
            attr: blank(number, node.kind, call.mount.owner),
            fresh_for: Default::default(),
        };
        if position < at && add(at, name.as_ref(), &unattached(file)) {
            return Ok(());
        }
    }

    let rest = &listing[listing.partition_point(|(at, _)| *at <= position)..];
    if rest.is_empty() {
        return Ok(());
    }
    let (policy, facts) = (call.session.policy(), call.facts());
    let here = policy.decide(&node.path, Intent::Lookup, &facts).permit();
    let on_host = here.filter(|here| !here.is_private());
    let on_host = on_host.and_then(|here| call.stores.host.stats_in(&here).ok());
    let mut is_empty = position >= DOTS;
    for (at, name) in rest {
        let end_batch = |error| if is_empty { Err(error) } else { Ok(()) };
        let path = node.path.join(name);
        let permit = match policy.decide(&path, Intent::Lookup, &facts).try_permit() {
            Ok(Some(permit)) if permit.backing() != Backing::Outline => permit,
            Ok(_) => continue,
            Err(error) => return end_batch(error.into()),
        };
        let stored = match &on_host {
            Some(stat) if !permit.is_private() => stat(&permit),
            _ => call.stores.of(&permit).stat(&permit),
        };
        let stat = match visible(&permit, stored) {
            Ok(Some(stat)) => stat,
            Err(error) if error.is_passing() => return end_batch(error),
            _ => continue,
        };
        let entry = if attaches || call.mount.dialect.skips_lookups() {
            attach(call, folder, name, &permit, &stat)
        } else {
            unattached(describe(
                call,
                number_of(call, folder, name, &stat),
                &stat,
                permit.backing(),
            ))
        };
        if !attaches && call.mount.dialect.skips_lookups() {
            call.nodes.lock().uncount(entry.file.attr.ino.0);
        }
        if add(*at, name, &entry) {
            if attaches {
                forget(call, entry.file.attr.ino.0, 1);
            }
            break;
        }
        is_empty = false;
    }
    Ok(())
}

fn number_of(call: &Call, folder: u64, name: &OsStr, stat: &Stat) -> u64 {
    let mut nodes = call.nodes.lock();
    nodes.child(folder, name).or_else(|| nodes.own_number(stat.id)).unwrap_or(u64::MAX)
}

pub fn sync_folder(call: &Call, folder: u64) -> Result<()> {
    let node = call.named(folder)?;
    let permit = call.judge(&node.path, Intent::List)?;
    known(call.stores.of(&permit).sync_folder(&permit))
}
