//! The crate's one error type.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::text::printable;
use crate::{Operation, Package};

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
    denial: Option<Box<Denial>>,
}

/// What was refused, to whom, and by which rule.
#[derive(Debug)]
pub(crate) struct Denial {
    pub path: Option<PathBuf>,
    pub operation: Option<Operation>,
    pub rule: &'static str,
    pub generator: Option<Package>,
}

impl Error {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, message: message.into(), cause: None, denial: None }
    }

    pub(crate) fn denied(message: String, denial: Denial) -> Self {
        Self { kind: ErrorKind::Denied, message, cause: None, denial: Some(Box::new(denial)) }
    }

    pub(crate) fn closed() -> Self {
        Self::invalid("this access control has been closed; build a new one for each execution")
    }

    /// A failure after which no access can be judged.
    pub(crate) fn stopped(message: impl Into<String>, cause: io::Error) -> Self {
        Self { kind: ErrorKind::Io, message: message.into(), cause: Some(cause), denial: None }
    }

    /// A failure to `verb` the file at `path`.
    pub(crate) fn io(verb: &str, path: &Path, cause: impl Into<io::Error>) -> Self {
        let cause = cause.into();
        let message = format!("cannot {verb} {}: {cause}", printable(path));
        Self { kind: ErrorKind::Io, message, cause: Some(cause), denial: None }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The operating system's error, for [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.cause.as_ref()
    }

    /// The resolved path to which access was denied. For a recursive delete or the move of a
    /// folder, that may be something inside.
    pub fn path(&self) -> Option<&Path> {
        self.denial.as_ref()?.path.as_deref()
    }

    /// What may not be done to that [path](Self::path).
    pub fn operation(&self) -> Option<Operation> {
        self.denial.as_ref()?.operation
    }

    /// The rule behind a denial, as the audit log names it: `outside` or `secret-name`, say, and
    /// for a generator `blocked` or `not-admitted`.
    pub fn rule(&self) -> Option<&str> {
        Some(self.denial.as_ref()?.rule)
    }

    /// The generator that was denied, if it is known.
    pub fn generator(&self) -> Option<&Package> {
        self.denial.as_ref()?.generator.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
