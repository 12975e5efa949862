//! The lines of a log, as they are stored.

use std::borrow::Cow;
use std::fmt;
use std::ops::Not;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Event, Op, Outcome, RunKind, Start, VERSION, command};
use crate::Access;
use crate::root::Root;
use crate::text::{decode, encode, lossless, shell_word};

pub const START: &str = "start";
pub const ACCESS: &str = "access";
pub const REPEATS: &str = "repeats";
pub const END: &str = "end";

/// A moment, written in UTC to the millisecond, so that times sort as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Timestamp);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

/// The first line: what was run, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub run: String,
    pub kind: RunKind,
    /// Each argument with credentials masked, through [`encode`].
    pub command: Vec<String>,
    #[serde(default, with = "optional_path", skip_serializing_if = "Option::is_none")]
    pub project: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    pub audit_only: bool,
    pub staged: bool,
    pub grants: Vec<LoggedRule>,
    pub denies: Vec<LoggedRule>,
}

impl Header {
    pub(super) fn new(id: &str, start: Start) -> Self {
        Self {
            version: VERSION,
            run: id.into(),
            kind: start.kind,
            command: command::masked(start.command),
            project: start.project.map(Into::into),
            package: start.package.map(ToString::to_string),
            audit_only: start.audit_only,
            staged: start.staged,
            grants: start.rules.grants.iter().map(LoggedRule::from).collect(),
            denies: start.rules.denies.iter().map(LoggedRule::from).collect(),
        }
    }

    /// The command as one printable line.
    pub fn command_line(&self) -> String {
        self.command.iter().map(|word| shell_word(decode(word))).collect::<Vec<_>>().join(" ")
    }
}

/// A grant or a deny.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedRule {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    pub access: Access,
    /// The links in the name that the user gave, through [`encode`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
}

impl From<&Root> for LoggedRule {
    fn from(root: &Root) -> Self {
        let links = root.links.iter().map(|link| encode(link).into()).collect();
        Self { path: root.path.clone(), access: root.access, links }
    }
}

/// An [`Event`] as it is written.
#[derive(Serialize)]
pub struct Written<'a> {
    op: Op,
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    port: Option<u16>,
    result: Outcome,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<&'a str>,
    #[serde(skip_serializing_if = "Not::not")]
    probe: bool,
    #[serde(skip_serializing_if = "Not::not")]
    folder: bool,
}

impl<'a> From<&Event<'a>> for Written<'a> {
    fn from(event: &Event<'a>) -> Self {
        let Event { op, subject, result, reason, class, program, package, probe, folder } = *event;
        let (path, host) = subject.fields();
        let (path, (host, port)) = (encode(path), host.unzip());
        Self { op, path, host, port, result, reason, class, program, package, probe, folder }
    }
}

/// An [`Event`] as it is read back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its line in the log, from 1.
    pub seq: u64,
    /// When it first happened.
    pub time: Time,
    pub op: Op,
    #[serde(with = "lossless")]
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    pub result: Outcome,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub probe: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub folder: bool,
    /// How often it happened. The log keeps this in a later line.
    #[serde(skip_deserializing)]
    pub count: u64,
}

/// How often the records since the last such line happened, for those that happened again.
#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    /// Pairs of a record's number and its count, in order.
    pub counts: Vec<(u64, u64)>,
}

/// The last line.
#[derive(Serialize, Deserialize)]
pub struct End {
    pub status: Option<i32>,
}

mod optional_path {
    use super::*;

    pub fn serialize<S: Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(encode).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<String>::deserialize(from)?.map(|text| decode(&text).into()))
    }
}
