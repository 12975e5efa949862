//! The guarded network: names, the relay, TLS and tokens. It asks the policy and holds no rule.
//!
//! A launcher keeps the command from every network, and hands its lookups and connections to a
//! [`Guard`]. Each name gets a stand-in address, by which the guard knows where a connection is
//! meant to go. Only then is the name resolved.
#![cfg(target_os = "linux")]
#![forbid(unsafe_code)]

mod authority;
mod body;
mod certificates;
mod connection;
mod credentials;
mod dns;
mod greeting;
mod guard;
mod http;
mod mask;
mod names;
mod seats;
mod splice;
mod trust;
mod upstream;

pub use authority::Authority;
pub use certificates::{Certificate, certificates, write_java_store, write_pem};
pub use guard::{Asker, Guard, Options};
pub use names::is_stand_in;

/// What reads the command's bytes, for the fuzz targets.
pub mod parsers {
    pub use crate::dns::answer;
    pub use crate::greeting::{Greeting, Reader};
    pub use crate::mask::Mask;
    pub use crate::names::Names;
}
