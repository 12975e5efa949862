//! One module for each command. Each has an `Args` whose `execute` gives the exit status.

pub mod apply;
pub mod cat;
pub mod completions;
pub mod deny;
pub mod diff;
pub mod discard;
pub mod doctor;
pub mod generators;
pub mod grant;
pub mod grants;
pub mod log;
pub mod ls;
pub mod man;
pub mod mcp;
pub mod mount;
pub mod prune;
pub mod revoke;
pub mod run;
pub mod runs;
pub mod search;
pub mod stat;
pub mod suggest;
pub mod undo;
pub mod unmount;
pub mod verify;
pub mod why;
