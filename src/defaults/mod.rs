//! What a confined command gets with no flags: its toolchains, the settings of its tools, private
//! folders to write in, and an environment without credentials.

pub mod caches;
pub mod environment;
#[cfg(test)]
mod fake;
mod finder;
pub mod profiles;
pub mod toolchain;

pub use finder::Finder;
