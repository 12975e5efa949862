//! The view while the host works on the same files: events, caches and locks.

mod caches;
mod events;
mod keeping;
mod locks;

use crate::harness::{Outcome, World};

/// How many requests a run made, if it was started with `FUSEJAIL_LOG=fusejail=info`.
fn requests(run: &Outcome) -> u64 {
    let count = run.stderr.split("requests=").nth(1).and_then(|rest| rest.split(' ').next());
    count.unwrap_or_else(|| panic!("no count of requests in\n{run}")).parse().unwrap()
}

/// Both launchers, and a staged run.
fn ways() -> impl Iterator<Item = (World, &'static [&'static str])> {
    let plain = World::for_each_launcher().map(|world| (world, &[][..]));
    plain.chain([(World::new(), &["--stage"][..])])
}
