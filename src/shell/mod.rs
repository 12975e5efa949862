//! Shell functions that put package managers and generators in the jail, with nothing to remember.
//!
//! A function only hands its words to `fusejail shim`, so the rule is not written once a shell.

mod tools;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use tools::{Treatment, treatment};

/// It is set for every confined command, so that a prompt can show it and nothing is jailed twice.
pub const ACTIVE: &str = "FUSEJAIL_ACTIVE";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    /// The functions. They name `fusejail` by its path, so that a project's folder on `PATH` cannot
    /// supply another.
    pub fn functions(self, fusejail: &Path) -> Vec<u8> {
        let (head, tail) = match self {
            Self::Bash | Self::Zsh => (
                // With the keyword, an alias of the same name is not expanded here.
                "function TOOL { if [ -n \"${ACTIVE-}\" ]; then command TOOL \"$@\"; else ",
                " shim -- TOOL \"$@\"; fi; }\n",
            ),
            Self::Fish => (
                "function TOOL; if test -n \"$ACTIVE\"; command TOOL $argv; else; ",
                " shim -- TOOL $argv; end; end\n",
            ),
        };
        let fusejail = self.quoted(fusejail);
        let function = |name| {
            let [head, tail] =
                [head, tail].map(|it| it.replace("TOOL", name).replace("ACTIVE", ACTIVE));
            [head.as_bytes(), &fusejail, tail.as_bytes()].concat()
        };
        tools::names().flat_map(function).collect()
    }

    /// The line for a start-up file.
    pub fn line(self) -> &'static str {
        match self {
            Self::Bash => r#"eval "$(fusejail shell bash)""#,
            Self::Zsh => r#"eval "$(fusejail shell zsh)""#,
            Self::Fish => "status is-interactive; and fusejail shell fish | source",
        }
    }

    fn quoted(self, path: &Path) -> Vec<u8> {
        let inner = path.as_os_str().as_bytes().iter().flat_map(|byte| match (self, byte) {
            (Self::Fish, b'\'' | b'\\') => vec![b'\\', *byte],
            (_, b'\'') => br"'\''".to_vec(),
            _ => vec![*byte],
        });
        [b'\''].into_iter().chain(inner).chain([b'\'']).collect()
    }
}
