//! The decision: what may be done to a path, and by which rule.
//!
//! A [`Setup`] is compiled into a [`Policy`], a tree of marked paths. [`Policy::decide`] walks a
//! path down that tree, and applies the layers in order of precedence to what it met.

mod advice;
mod build;
mod builtin;
mod decide;
mod facts;
mod fold;
mod guard;
mod kept;
mod layout;
mod links;
mod moves;
mod new_folders;
mod optional;
mod position;
mod tree;
mod validate;
mod verdict;

pub use advice::Remedy;
pub use build::{Policy, Secrets, Setup, check_grantable};
pub use builtin::is_executed;
pub use facts::{Entry, EntryKind, Facts, HostFacts};
pub use fold::Folding;
pub use links::{Followed, LinkReader};
pub use moves::{Arrivals, Move, MoveKind, Refused};
pub use new_folders::NewFolders;
pub use validate::check_deniable;
pub use verdict::{
    Backing, Effect, Filter, Intent, Lower, Permit, Question, Reason, Rule, Verdict,
};
