//! The control socket, through which the API inside `fusejail run` reaches the supervisor.
//!
//! Each message is one line of JSON, and gets one line back. No message grants anything: at most
//! it has the user asked. The sender is not trusted, so it learns no more than the mount shows it.

mod client;
mod desk;
mod protocol;
#[cfg(test)]
mod tests;

pub(crate) use client::Client;
pub use desk::{Desk, Supervisor};
pub use protocol::{Ask, MAX_MESSAGE, Message, Mode, Need, Reply, read_line, write_line};

/// The variable that holds the socket's path.
pub const VARIABLE: &str = "FUSEJAIL_CONTROL";
