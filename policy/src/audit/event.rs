//! What a caller tells the log.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Package;
use crate::root::Rules;

/// What is known about a run when it starts.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    pub kind: RunKind,
    /// The command line as given. The log masks the credentials in it.
    pub command: &'a [OsString],
    pub project: Option<&'a Path>,
    pub package: Option<&'a Package>,
    pub audit_only: bool,
    pub staged: bool,
    /// The run's own grants and denies, so that a suggested policy can repeat them.
    pub rules: &'a Rules,
}

/// One access, or one decision of the user's.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub op: Op,
    pub subject: Subject<'a>,
    pub result: Outcome,
    /// The stable name of the rule that decided, such as `project` or `secret-name`.
    pub reason: &'a str,
    /// The content's class: `secret`, `personal`, `internal` or `public`.
    pub class: Option<&'static str>,
    pub program: Option<&'a str>,
    pub package: Option<&'a str>,
    /// A denial that does not count under `--strict`: of a missing path or a marker.
    pub probe: bool,
    /// The path is known to be a folder.
    pub folder: bool,
}

impl<'a> Event<'a> {
    /// An event of which no more is known.
    pub fn new(op: Op, subject: impl Into<Subject<'a>>, result: Outcome, reason: &'a str) -> Self {
        let (subject, class, program, package) = (subject.into(), None, None, None);
        Self { op, subject, result, reason, class, program, package, probe: false, folder: false }
    }
}

/// What an event is about.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Path(&'a Path),
    Host {
        name: &'a str,
        port: u16,
    },
    /// The event's own package.
    Generator,
}

impl<'a> Subject<'a> {
    /// The path, which is empty for other subjects, and the host with its port.
    pub(super) fn fields(self) -> (&'a Path, Option<(&'a str, u16)>) {
        match self {
            Self::Path(path) => (path, None),
            Self::Host { name, port } => (Path::new(""), Some((name, port))),
            Self::Generator => (Path::new(""), None),
        }
    }
}

impl<'a> From<&'a Path> for Subject<'a> {
    fn from(path: &'a Path) -> Self {
        Self::Path(path)
    }
}

impl<'a> From<&'a PathBuf> for Subject<'a> {
    fn from(path: &'a PathBuf) -> Self {
        Self::Path(path)
    }
}

/// The way in which fusejail was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunKind {
    Run,
    Mount,
    Files,
    Mcp,
    Api,
    /// An apply of a staged run, or an undo of one.
    Apply,
}

/// What was attempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    Lookup,
    List,
    Read,
    Search,
    Create,
    Write,
    Delete,
    /// The user answered a question.
    Answer,
    /// A generator was let in or kept out.
    Admit,
    /// The user lifted a file's protection.
    Unprotect,
    /// A toolchain folder was bound read-only. Reads below it are not logged.
    Bind,
    /// A connection to a host, or to a Unix socket that the user named.
    Connect,
    /// The command began to listen, on an address that this machine can reach.
    Listen,
}

/// What came of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Allowed,
    Denied,
    /// It went to scratch space, which ends with the run.
    Discarded,
    /// It went ahead only because the run was audit-only.
    WouldDeny,
}

impl Outcome {
    /// Whether the policy said no, enforced or not.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Denied | Self::WouldDeny)
    }
}

// Each is shown by the name that it has in the log.

impl fmt::Display for RunKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
