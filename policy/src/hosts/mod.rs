//! The rules of the guarded network: which hosts a command may reach, and what it may send them.
//!
//! [`HostRules::decide`] is the one decision about a destination. A [`Gate`] adds the log and the
//! tally behind the summary. `docs/network.md` describes the rules.

mod address;
mod credential;
mod decide;
mod gate;
mod name;
mod question;
mod request;
mod saved;
#[cfg(test)]
mod tests;

pub use address::is_local;
pub use credential::{Credential, Registry, Token, TokenRule, stand_in_for};
pub use decide::{HostReason, HostRules, HostVerdict, Reach, built_in};
pub use gate::{Gate, Greeted, HostTally, Refusal};
pub use name::{Destination, Host, HostPattern};
pub use question::WantedHost;
pub use request::{HEAD_LIMIT, HttpRequest, QUERY_BODY_LIMIT, RUN_LIMIT};
pub use saved::{HOST_KEYS, SavedHost, Watched};
