//! Staged runs: a store that leaves the host as it is, and the means to apply what it holds.
//!
//! `docs/staging.md` describes the behaviour, and the files of a stage.

mod copy;
mod fingerprint;
mod journal;
mod store;

pub use store::StagedStore;
