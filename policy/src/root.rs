//! What a user grants or denies.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::path::{Resolved, resolve};

/// How much a grant gives, or a deny takes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// A grant of this allows reading; a deny of this refuses everything.
    Read,
    /// A grant of this allows reading and changing; a deny of this refuses changes.
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

/// A folder with all below it, or one exact file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// Where it is, resolved.
    pub path: PathBuf,
    /// The links in the name that the user gave, which lead to it as well.
    pub links: Vec<PathBuf>,
    pub access: Access,
}

impl Root {
    /// The root that `name` leads to on the host now.
    pub fn named(name: &Path, access: Access) -> Result<Self> {
        let Resolved { path, links } = resolve(name)?;
        Ok(Self { path, links, access })
    }
}

/// The grants and denies from one source: the command line, a policy file, or the saved ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub grants: Vec<Root>,
    pub denies: Vec<Root>,
}
