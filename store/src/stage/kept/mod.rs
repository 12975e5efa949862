//! Undo for runs that are not staged.
//!
//! [`UndoableStore`] changes the host, but first puts the old version aside and writes a journal.
//! At the end it notes what the run left. Together these read as the list of changes that leads
//! back, which is checked and carried out like that of a stage.

mod authors;
mod end;
mod expiry;
mod history;
mod objects;
mod read;
mod recorder;
mod rescue;
mod store;

pub use end::Outcome;
pub use expiry::{expire, note_unkept, noted_size, settle_killed, why_unkept};
pub(super) use expiry::{forget, note_size, settle};
pub(super) use read::{changes, lost};
pub use rescue::RESCUED;
pub use store::UndoableStore;

/// The folder's name in that of the run.
pub(super) const KEPT: &str = "kept";
/// The most that the plain runs of a user keep, all together.
pub const MOST_BYTES: u64 = 2 << 30;
/// How long they keep it.
pub const MOST_DAYS: u64 = 14;
