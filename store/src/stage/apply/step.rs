//! The steps of a plan. Each can be reversed, and can be taken up again after a kill.
//!
//! No step destroys anything of the host's. What has to go is moved to a slot, from which an undo
//! takes it back: a numbered name in the stage or, on another disk, in a temporary folder there.

use std::mem::swap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::stage::change::Stored;
use crate::stage::copy::Xattrs;
use crate::stage::fingerprint::{Fingerprint, Moment};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// One rename between `path` and a slot.
    Move {
        path: Stored,
        slot: Stored,
        inward: bool,
        holds: Manifest,
    },
    /// Puts the file in the slot `new` at `path`, which is never without a file, and keeps the old.
    Replace {
        path: Stored,
        old: Box<Version>,
        new: Box<Version>,
    },
    /// Writes over a file that must stay the same file. Both versions stay in the stage.
    Overwrite {
        path: Stored,
        old: Box<Version>,
        new: Box<Version>,
    },
    Set {
        path: Stored,
        old: Box<Settings>,
        new: Box<Settings>,
    },
    /// Makes, or else removes, a hard link to `path` in a slot.
    Link {
        path: Stored,
        slot: Stored,
        makes: bool,
    },
    /// Makes, or else removes, a copy of the first of each pair at the second.
    Copy {
        pairs: Vec<(Stored, Stored)>,
        makes: bool,
    },
    /// Makes, or else removes, an empty folder.
    Folder {
        path: Stored,
        mode: u32,
        makes: bool,
    },
}

/// What must be at a path for it to be taken away.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// By their paths from there.
    pub entries: Box<[(Stored, Fingerprint)]>,
    /// Whether its folders may hold nothing else.
    pub is_whole: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Version {
    pub slot: Stored,
    pub is: Fingerprint,
}

/// The attributes of an entry. Those that are `None` stay as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Its mode, and the content that it must have.
    pub is: Fingerprint,
    pub owner: Option<(u32, u32)>,
    pub modified: Option<Moment>,
    pub xattrs: Option<Xattrs>,
}

impl Manifest {
    /// Of one entry, whatever is below it.
    pub fn of(top: Fingerprint) -> Self {
        Self { entries: [(Path::new("").into(), top)].into(), is_whole: false }
    }

    pub fn whole(entries: Vec<(Stored, Fingerprint)>) -> Self {
        Self { entries: entries.into(), is_whole: true }
    }
}

impl Settings {
    pub fn of(is: &Fingerprint, mode: u32) -> Self {
        let is = Fingerprint { mode: Some(mode), ..is.clone() };
        Self { is, owner: None, modified: None, xattrs: None }
    }
}

impl Step {
    pub fn set(path: &Path, old: Settings, new: Settings) -> Self {
        Self::Set { path: path.into(), old: old.into(), new: new.into() }
    }

    /// Every path and slot that it names.
    pub fn places(&self) -> Vec<&Path> {
        match self {
            Self::Move { path, slot, .. } | Self::Link { path, slot, .. } => vec![path, slot],
            Self::Replace { path, old, new } | Self::Overwrite { path, old, new } => {
                vec![path, &old.slot, &new.slot]
            }
            Self::Set { path, .. } | Self::Folder { path, .. } => vec![path],
            Self::Copy { pairs, .. } => pairs.iter().flat_map(|(a, b)| [&**a, &**b]).collect(),
        }
    }

    pub fn reverse(&mut self) {
        match self {
            Self::Replace { old, new, .. } | Self::Overwrite { old, new, .. } => swap(old, new),
            Self::Set { old, new, .. } => swap(old, new),
            Self::Move { inward: flag, .. }
            | Self::Link { makes: flag, .. }
            | Self::Copy { makes: flag, .. }
            | Self::Folder { makes: flag, .. } => *flag = !*flag,
        }
    }

    /// Whether it takes something of the host's out of its place.
    pub fn displaces(&self) -> bool {
        match self {
            Self::Move { path, inward, .. } => !inward && path.is_absolute(),
            _ => matches!(self, Self::Replace { .. } | Self::Overwrite { .. }),
        }
    }
}
