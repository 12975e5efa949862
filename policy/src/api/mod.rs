//! The in-process API. Its public items are re-exported at the top of the crate.

mod access_control;
mod asking;
mod builder;
pub(crate) mod denial;
mod files;
mod grants;
pub(crate) mod judge;
mod local;
mod module;
mod prompt;
mod remote;
mod request;
mod target;
#[cfg(test)]
mod tests;

pub use access_control::AccessControl;
pub use builder::Builder;
pub use files::{DirEntry, FileKind, Files, Match, Metadata, Searched};
pub use grants::SessionGrant;
pub use prompt::{Answer, Prompter, Question, Subject};
pub use request::{Allowed, Operation, Remember, Request, SavedGrant, Scope};
pub(crate) use target::MAX_PATH;
