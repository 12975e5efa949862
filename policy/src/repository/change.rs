//! The changes to a repository that can make git run a program, and so need the user's consent.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::keys;
use crate::settings::{GitEntry, git_entries};
use crate::text::printable;

/// One thing that the user is asked about. A yes covers just this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Change {
    /// The config file, or the hook.
    pub file: PathBuf,
    pub what: What,
}

/// Keys and values are fit to print, and no two are written alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    Hook,
    Set { key: String, value: String },
    Unset { key: String },
}

impl Change {
    /// A change to the hook at `file`, or to what its installer keeps beside it as `NAME.old`.
    pub(crate) fn of_hook(file: &Path) -> Self {
        let name = file.file_prefix().unwrap_or_default();
        Self { file: file.with_file_name(name), what: What::Hook }
    }

    /// Git takes the last name of a key in any case, and writes it as it was given.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_same = |one: &str, other: &str| {
            let [one, other] = [one, other].map(|key| key.rsplit_once('.').unwrap_or_default());
            one.0 == other.0 && one.1.eq_ignore_ascii_case(other.1)
        };
        self.file == other.file
            && match (&self.what, &other.what) {
                (What::Set { key, value }, What::Set { key: other, value: same }) => {
                    is_same(key, other) && value == same
                }
                (one, other) => one == other,
            }
    }
}

impl fmt::Display for What {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hook => f.write_str("a hook"),
            Self::Set { key, value } => write!(f, "{key} = {value}"),
            Self::Unset { key } => write!(f, "unset {key}"),
        }
    }
}

impl What {
    fn set(entry: &GitEntry) -> Self {
        let value = entry.value.as_deref().map_or("true".into(), shown);
        Self::Set { key: key_of(entry), value }
    }
}

fn key_of(entry: &GitEntry) -> String {
    format!("{}.{}", shown(&entry.scope), entry.name)
}

fn shown(text: &[u8]) -> String {
    let parts = text.split(|byte| *byte == b'\\').map(|part| printable(OsStr::from_bytes(part)));
    parts.collect::<Vec<_>>().join("\\\\")
}

/// What is inert in one config file only.
pub struct Place<'a> {
    /// Whether `core.bare` may be true: git moves it to `config.worktree`.
    pub may_be_bare: bool,
    /// Whether a value of `core.worktree` names the working tree of a submodule.
    pub is_work_tree: &'a dyn Fn(&Path) -> bool,
}

impl Place<'_> {
    /// The config of an ordinary repository.
    pub const PLAIN: Place<'static> = Place { may_be_bare: false, is_work_tree: &|_| false };

    fn is_inert(&self, entry: &GitEntry) -> bool {
        keys::is_inert(entry)
            || entry.is("core.bare") && self.may_be_bare
            || entry.is("core.worktree")
                && (self.is_work_tree)(Path::new(OsStr::from_bytes(entry.value())))
    }
}

/// What an edit of an existing repository's config changes, but for inert keys.
///
/// `None` if that cannot be put in words: either version does not parse, or the order has changed.
pub fn active_changes(original: &[u8], edited: &[u8], place: &Place) -> Option<Vec<What>> {
    let (mut before, mut after) = (git_entries(original)?, git_entries(edited)?);
    // Without these two, git works in the folder in which it finds `.git`.
    let is_layout = |entry: &GitEntry| entry.is("core.bare") || entry.is("core.worktree");
    after.retain(|entry| !is_layout(entry) || !before.contains(entry) && !place.is_inert(entry));
    before.retain(|entry| !is_layout(entry));
    follow_sections(&mut before, &after);

    // One active value freezes its key: removing a harmless value after it would bring it to life.
    let active = before.iter().chain(&after).filter(|entry| !place.is_inert(entry));
    let frozen: HashSet<_> = active.map(GitEntry::key).collect();
    let [before, after] = [&before, &after].map(|entries| {
        entries.iter().filter(|entry| frozen.contains(&entry.key())).collect::<Vec<_>>()
    });
    let (added, removed) = (missing_from(&before, &after), missing_from(&after, &before));
    let set: HashSet<_> = added.iter().map(|entry| entry.key()).collect();
    let changed: HashSet<_> = added.iter().chain(&removed).map(|entry| entry.key()).collect();

    // Order counts across keys too, since an include can set any of them.
    let is_kept = |entry: &&&GitEntry| !changed.contains(&entry.key());
    if !before.iter().filter(is_kept).eq(after.iter().filter(is_kept)) {
        return None;
    }
    let unset = removed.iter().filter(|entry| !set.contains(&entry.key()));
    let unset = unset.map(|entry| What::Unset { key: key_of(entry) });
    Some(added.into_iter().map(What::set).chain(unset).collect())
}

/// Lets a branch, a remote or a submodule be removed or renamed with all its keys. Git saves the
/// config last, when a refusal would leave the rest done.
fn follow_sections(before: &mut Vec<GitEntry>, after: &[GitEntry]) {
    let scopes = |entries: &[GitEntry]| -> HashSet<Vec<u8>> {
        let named = entries.iter().filter(|entry| entry.subsection().is_some());
        let is_movable =
            |it: &&GitEntry| matches!(it.section(), b"branch" | b"remote" | b"submodule");
        named.filter(is_movable).map(|entry| entry.scope.clone()).collect()
    };
    let (old, new) = (scopes(before), scopes(after));
    let section = |scope: &[u8]| scope.split(|byte| *byte == b'.').next().map(<[u8]>::to_vec);
    let renamed = match [old.difference(&new), new.difference(&old)].map(Vec::from_iter) {
        [from, to] if from.len() == 1 && to.len() == 1 && section(from[0]) == section(to[0]) => {
            Some(to[0])
        }
        _ => None,
    };
    before.retain_mut(|entry| {
        if old.contains(&entry.scope) && !new.contains(&entry.scope) {
            let Some(scope) = renamed else { return false };
            entry.scope.clone_from(scope);
        }
        true
    });
}

/// The entries of `these` that `others` lacks, or has fewer of.
fn missing_from<'e>(others: &[&'e GitEntry], these: &[&'e GitEntry]) -> Vec<&'e GitEntry> {
    let mut counts: HashMap<_, isize> = HashMap::new();
    others.iter().for_each(|entry| *counts.entry((entry.key(), &entry.value)).or_default() += 1);
    let is_missing = |entry: &&'e GitEntry| {
        let count = counts.entry((entry.key(), &entry.value)).or_default();
        *count -= 1;
        *count < 0
    };
    these.iter().copied().filter(is_missing).collect()
}

/// What a config sets that runs when a shell prompt or an editor merely looks at its repository.
///
/// `None` if it seems to set such a thing, but does not parse.
pub fn set_on_sight(config: &[u8]) -> Option<Vec<What>> {
    match git_entries(config) {
        Some(entries) => Some(keys::on_sight(&entries).into_iter().map(What::set).collect()),
        None => (!keys::mentions_on_sight(config)).then(Vec::new),
    }
}
