//! Staged runs: a store that leaves the host as it is, and the means to apply what it holds.
//!
//! While the command runs, [`StagedStore`] fills a folder. Afterwards [`Stage`] reads that folder
//! as a list of [`Change`]s, turns the chosen ones into a plan of reversible steps, tries the plan
//! on a preview of the host, and only then carries it out. An undo is the same plan backwards.
//! A plain run leaves such a list too, in the other direction: see [`kept`].
//!
//! `docs/staging.md` describes the behaviour, and the files of a stage.

mod act;
mod apply;
mod change;
pub(crate) mod copy;
mod fingerprint;
mod folder;
mod git_index;
mod journal;
pub mod kept;
mod listing;
mod read;
mod rules;
mod seal;
mod store;
#[cfg(test)]
mod tests;
mod walk;

pub use act::Done;
pub use apply::select::Selection;
pub use apply::{Conflict, Direction, Problem, Progress};
pub use change::Change;
pub use folder::{Error, Stage, Status};
pub use listing::{Entry, Side};
pub use rules::RunRules;
pub use store::StagedStore;
