//! The crate's one error type.

use std::path::Path;
use std::{fmt, io};

use crate::text::printable;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The policy refused an access or a generator.
    Denied,
    /// A path, a name or a file's content cannot be used.
    Invalid,
    /// The operating system reported a failure.
    Io,
}

/// A failure. Its message names the cause and, where there is one, the fix, and is safe to print.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    cause: Option<io::Error>,
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, message: message.into(), cause: None }
    }

    /// A failure to `verb` the file at `path`.
    pub(crate) fn io(verb: &str, path: &Path, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let message = format!("cannot {verb} {}: {cause}", printable(path));
        Self { kind: ErrorKind::Io, message, cause: Some(cause) }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The operating system's error, for [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.cause.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
