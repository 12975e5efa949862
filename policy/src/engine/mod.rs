//! The decision: what may be done to a path, and by which rule.
//!
//! A [`Setup`] is compiled into a [`Policy`], a tree of marked paths. [`Policy::decide`] walks a
//! path down that tree, and applies the layers in order of precedence to what it met.

mod advice;
mod aliases;
mod build;
mod builtin;
mod decide;
mod facts;
mod fold;
mod git;
mod guard;
mod kept;
mod layout;
mod links;
mod machine;
mod moves;
mod new_folders;
mod optional;
mod position;
mod proposal;
mod repositories;
mod secrets;
mod shortage;
mod tree;
mod validate;
mod verdict;
mod worktrees;

pub use advice::Remedy;
pub use build::{FoundLinks, Policy, Secrets, Setup, check_grantable};
pub use builtin::{Name, is_executed};
pub(crate) use builtin::{holds_executed, is_optional_write, is_package_tree, places};
pub use facts::{Entry, EntryKind, Facts, HostFacts};
pub use fold::Folding;
pub(crate) use fold::fold;
pub use links::{Followed, LinkReader};
pub use moves::{Arrivals, Move, MoveKind, Refused};
pub use new_folders::NewFolders;
pub use proposal::{Proposal, Vetting};
pub use validate::check_deniable;
pub use verdict::{
    Backing, Effect, Filter, Intent, Lower, Permit, Question, Reason, Rule, Verdict,
};
pub use worktrees::StandIn;
