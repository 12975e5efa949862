//! The options of a run: one struct behind the flags, the `[run]` tables of a policy file, and
//! `options.toml`.
//!
//! A new option is one entry in `list.rs`. Each source becomes a [`Layer`] of settings, and
//! [`Sources::resolve`] applies the layers in order of precedence.

mod layers;
mod list;
mod saved;
mod secrets;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::ffi::OsStr;

pub use layers::{Layer, Program, Sources, Tables};
pub use list::{Launcher, Network, RunOptions};
pub use saved::{OptionsEdit, SavedOptions};
pub use secrets::SecretsMode;
pub use value::{Arity, Value};

/// What the command line and the files need to know about an option.
#[derive(Debug)]
pub struct Spec {
    field: &'static str,
    help: &'static str,
    pub value_name: &'static str,
    pub heading: &'static str,
    pub commands: Commands,
    pub effect: Effect,
    pub arity: Arity,
    /// Its values if they are few: the one that protects least comes first.
    pub choices: &'static [&'static str],
    pub is_path: bool,
    set: fn(&mut RunOptions, &OsStr) -> Result<(), String>,
}

/// The commands that take an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commands {
    /// `why`, `mount` and `run`.
    Why,
    /// `mount` and `run`.
    Mount,
    /// `why` and `run`: a mount has no say over the network, and no private home.
    NotMount,
    Run,
}

impl Commands {
    pub fn include(self, command: &str) -> bool {
        match self {
            Self::Why => true,
            Self::Mount => ["mount", "run"].contains(&command),
            Self::NotMount => command != "mount",
            Self::Run => command == "run",
        }
    }
}

/// What an option does to the confinement, which says who may get it from a `[run.for]` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It gives the command something, or takes a safeguard away.
    Opens,
    /// It opens a host, and so turns an open network into a guarded one.
    OpensHost,
    /// It closes a host, which also takes a guarded network.
    ClosesHost,
    Narrows,
    /// That depends on which of its [`Spec::choices`] was in force. This one is, if none is set.
    Ranked(&'static str),
}

impl Spec {
    /// Its key in a file, which is also its flag.
    pub fn key(&self) -> String {
        self.field.replace('_', "-")
    }

    pub fn help(&self) -> &'static str {
        self.help.trim()
    }

    pub fn named(key: &str) -> Option<&'static Self> {
        RunOptions::SPECS.iter().find(|spec| spec.key() == key)
    }

    /// Fails with the cause if the option cannot have this value.
    pub fn check(&self, value: &OsStr) -> Result<(), String> {
        (self.set)(&mut RunOptions::default(), value)
    }
}

/// Declares [`RunOptions`] and its [`Spec`]s, under the headings of `--help`.
macro_rules! options {
    ($($heading:literal { $(
        $(#[doc = $help:literal])+
        $field:ident: $type:ty = ($value_name:literal, $commands:ident, $effect:expr);
    )* })*) => {
        /// The options in force. Their paths are absolute, and not yet resolved.
        #[derive(Clone, Debug, Default)]
        pub struct RunOptions {
            $($($(#[doc = $help])+ pub $field: $type,)*)*
        }

        impl RunOptions {
            pub const SPECS: &[Spec] = &[$($(Spec {
                field: stringify!($field),
                help: concat!($($help),+),
                value_name: $value_name,
                heading: $heading,
                commands: Commands::$commands,
                effect: $effect,
                arity: <$type>::ARITY,
                choices: <$type>::CHOICES,
                is_path: <$type>::IS_PATH,
                set: |options, text| Value::parse(text).map(|new| options.$field.take_in(new)),
            },)*)*];
        }
    };
}
use options;
