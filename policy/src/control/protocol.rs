//! The messages, and the checks that each must pass before anything acts on it.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::api::MAX_PATH;
use crate::engine::Reason;
use crate::manifest::MAX_REQUESTS;
use crate::text::lossless;
use crate::{Access, Operation, Package};

/// A client may be older or newer than the supervisor, as it comes with the generator.
const VERSION: u32 = 1;

/// The longest line in either direction, in bytes.
pub const MAX_MESSAGE: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    version: u32,
    /// Who the sender says it is. It goes into the log, and unlocks nothing.
    #[serde(default, with = "package::optional")]
    pub from: Option<Package>,
    pub ask: Ask,
}

/// Every path is absolute, has no `.` or `..` in it, and is taken to have no link in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ask {
    /// Is anybody there?
    Hello,
    /// May this be done? Without an operation: may the path be seen?
    Access {
        #[serde(with = "lossless")]
        path: PathBuf,
        operation: Option<Operation>,
        mode: Mode,
    },
    /// Is this granted? If not, and with `asks`, the user is asked.
    Scope { need: Need, asks: bool },
    /// Asks about all that a manifest declares, each with its reason.
    Declared(Vec<(Need, String)>),
    /// May it run? One that the user has `named` needs no question. A yes opens no path.
    Admit {
        #[serde(with = "package")]
        package: Package,
        named: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Neither log nor ask.
    Probe,
    /// Log, and do not ask.
    Assert,
    /// Log, and ask if that could help.
    Check,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    #[serde(with = "lossless")]
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Done,
    Allowed(Reason),
    Denied {
        #[serde(with = "lossless")]
        path: PathBuf,
        operation: Operation,
        rule: Reason,
        message: String,
    },
    NotAdmitted {
        blocked: bool,
    },
    Failed(String),
}

impl Message {
    pub fn new(from: Option<Package>, ask: Ask) -> Self {
        Self { version: VERSION, from, ask }
    }

    /// The error holds nothing of the line.
    pub fn parse(line: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let message = serde_json::from_slice::<Self>(line).ok().filter(|it| it.version == VERSION);
        let Some(message) = message else {
            return Err(match serde_json::from_slice(line) {
                Ok(Versioned { version }) if version != VERSION => format!(
                    "the generator speaks version {version} of the control protocol, and this \
                     fusejail version {VERSION}; update the older of the two"
                ),
                _ => "that is not a message of the control protocol".into(),
            });
        };
        let is_sound = match &message.ask {
            Ask::Hello | Ask::Admit { .. } => true,
            Ask::Access { path, .. } | Ask::Scope { need: Need { path, .. }, .. } => is_tidy(path),
            Ask::Declared(needs) => {
                needs.len() <= MAX_REQUESTS && needs.iter().all(|(need, _)| is_tidy(&need.path))
            }
        };
        is_sound.then_some(message).ok_or_else(|| {
            format!("a message holds at most {MAX_REQUESTS} paths, each absolute and resolved")
        })
    }
}

/// The policy compares names, so a `..` would take a path out of the root that it starts with.
fn is_tidy(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
    let has_names = |rest: &[u8]| rest.is_empty() || rest.split(|byte| *byte == b'/').all(is_name);
    bytes.len() <= MAX_PATH && bytes.strip_prefix(b"/").is_some_and(has_names)
}

/// The next line, or `None` at the end. No more than [`MAX_MESSAGE`] bytes are ever held.
pub fn read_line(from: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    from.take(MAX_MESSAGE as u64).read_until(b'\n', &mut line)?;
    match line.pop() {
        None => Ok(None),
        Some(b'\n') => Ok(Some(line)),
        Some(_) => Err(io::Error::new(io::ErrorKind::InvalidData, "a line is too long or cut off")),
    }
}

pub fn write_line(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

mod package {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Package;

    pub fn serialize<S: Serializer>(package: &Package, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(package)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Package, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }

    pub mod optional {
        use serde::Serialize;

        use super::*;

        pub fn serialize<S: Serializer>(it: &Option<Package>, to: S) -> Result<S::Ok, S::Error> {
            it.as_ref().map(Package::to_string).serialize(to)
        }

        pub fn deserialize<'de, D: Deserializer<'de>>(
            from: D,
        ) -> Result<Option<Package>, D::Error> {
            let text = Option::<String>::deserialize(from)?;
            text.map(|text| text.parse().map_err(D::Error::custom)).transpose()
        }
    }
}
