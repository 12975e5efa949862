//! What a file was at one moment, in enough detail to tell later whether it has changed.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use fusejail_policy::disk::{Stat, Tree};
use fusejail_policy::engine::EntryKind;
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use super::git_index;
use crate::read_at;

/// Larger files, like those of installed packages, are known by their size and time alone.
const LARGEST_DIGESTED: u64 = 16 << 20;

/// Seconds and nanoseconds since 1970. Unlike `SystemTime`, it can be stored when negative.
///
/// It is packed to be small: a plan holds several for each file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub struct Moment(i64, u32);

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        let all = match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Self(all.div_euclid(1_000_000_000) as i64, all.rem_euclid(1_000_000_000) as u32)
    }
}

impl From<Moment> for SystemTime {
    fn from(Moment(seconds, nanoseconds): Moment) -> Self {
        let (epoch, whole) = (Self::UNIX_EPOCH, Duration::from_secs(seconds.unsigned_abs()));
        let second = if seconds < 0 { epoch.checked_sub(whole) } else { epoch.checked_add(whole) };
        second.and_then(|at| at.checked_add(Duration::new(0, nanoseconds))).unwrap_or(epoch)
    }
}

/// The first half of a BLAKE3 hash, stored as hex digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub [u8; 16]);

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|at| hash.as_bytes()[at]))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:032x}", u128::from_be_bytes(digest.0))
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(|number| Self(number.to_be_bytes()))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "EntryKind", rename_all = "lowercase")]
pub enum StoredKind {
    File,
    Folder,
    Link,
    Special,
}

/// A part that is `None` is not compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    #[serde(with = "StoredKind")]
    pub kind: EntryKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Counts only where there is no digest to go by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modified: Option<Moment>,
    /// Of the content, or of a link's target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// For git's index, a digest of what it says. If that is the same, so is the content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meaning: Option<Box<Digest>>,
}

impl Fingerprint {
    /// Matches anything of this kind.
    pub fn any(kind: EntryKind) -> Self {
        Self { kind, mode: None, size: None, modified: None, digest: None, meaning: None }
    }

    /// Matches nothing.
    pub fn none(kind: EntryKind) -> Self {
        Self { size: Some(u64::MAX), ..Self::any(kind) }
    }

    /// Of what is at `path`, and has the name `known_as` in the project.
    pub fn take(tree: &Tree, path: &Path, stat: &Stat, known_as: &Path) -> Self {
        let unread = Self::unread(tree, path, stat, known_as);
        match is_worth_reading(stat, known_as) {
            true => Self { digest: digest(tree, path, stat).ok(), ..unread },
            false => unread,
        }
    }

    /// The same, but an ordinary file is known by its size and time alone.
    pub fn unread(tree: &Tree, path: &Path, stat: &Stat, known_as: &Path) -> Self {
        let any = Self::any(stat.kind.into());
        match any.kind {
            EntryKind::Folder | EntryKind::Special => any,
            EntryKind::Link => Self { digest: digest(tree, path, stat).ok(), ..any },
            EntryKind::File => Self {
                mode: Some(stat.mode),
                size: Some(stat.size),
                modified: Some(stat.modified.into()),
                meaning: known_as.ends_with(".git/index").then(|| meaning(tree, path)).flatten(),
                ..any
            },
        }
    }

    pub fn matches(&self, tree: &Tree, path: &Path, stat: &Stat) -> bool {
        self.mode.is_none_or(|mode| mode == stat.mode) && self.has_content_of(tree, path, stat)
    }

    pub fn has_content_of(&self, tree: &Tree, path: &Path, stat: &Stat) -> bool {
        if self.meaning.is_some() && self.meaning == meaning(tree, path) {
            return true;
        }
        if self.kind != stat.kind.into() || self.size.is_some_and(|size| size != stat.size) {
            return false;
        }
        match self.digest.as_ref().map(|known| (known, digest(tree, path, stat))) {
            Some((known, Ok(found))) => *known == found,
            _ => self.modified.is_none_or(|time| time == stat.modified.into()),
        }
    }
}

/// Of a package tree, that is only the installer's own notes at its top.
pub fn is_worth_reading(stat: &Stat, known_as: &Path) -> bool {
    stat.is_file()
        && stat.size <= LARGEST_DIGESTED
        && (!is_in_packages(known_as)
            || known_as.parent().is_some_and(|it| it.ends_with("node_modules")))
}

pub fn is_in_packages(path: &Path) -> bool {
    path.iter().any(|name| name == "node_modules")
}

pub fn digest(tree: &Tree, path: &Path, stat: &Stat) -> io::Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    if stat.is_link() {
        hasher.update(tree.read_link(path)?.as_os_str().as_bytes());
    } else {
        hasher.update_reader(tree.open(path, OFlags::RDONLY)?.0)?;
    }
    Ok(hasher.finalize().into())
}

fn meaning(tree: &Tree, path: &Path) -> Option<Box<Digest>> {
    let (file, stat) = tree.open(path, OFlags::RDONLY).ok()?;
    let index = read_at(&file, 0, stat.size.min(LARGEST_DIGESTED) as usize).ok()?;
    Some(Box::new(git_index::meaning(&index)?.into()))
}
