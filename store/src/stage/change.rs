//! What a staged run would do to the host.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{Stat, Tree};
use fusejail_policy::engine::EntryKind;
use fusejail_policy::text::lossless;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::copy::Xattrs;
use super::fingerprint::{Fingerprint, StoredKind};
use super::journal::Traits;
use super::walk::rebase;

/// A path that is stored without loss. A relative one starts in the stage's folder.
///
/// It is boxed to be small: a plan holds several for each file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored(Box<Path>);

impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        lossless::serialize(&&*self.0, to)
    }
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        lossless::deserialize::<PathBuf, D>(from).map(Self::from)
    }
}

impl std::ops::Deref for Stored {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl From<&Path> for Stored {
    fn from(path: &Path) -> Self {
        Self(path.into())
    }
}

impl From<PathBuf> for Stored {
    fn from(path: PathBuf) -> Self {
        Self(path.into())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// For a removal or an edit, the path before the run. For the others, the path after it.
    #[serde(with = "lossless")]
    pub path: PathBuf,
    pub(super) what: What,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum What {
    /// Something that the run made, with all below it.
    Add {
        source: Stored,
    },
    /// A new folder alone, when only a part of what it holds is applied.
    Folder {
        mode: u32,
        xattrs: Xattrs,
    },
    /// One entry. Those that were in a removed folder each have their own change.
    Remove {
        was: Fingerprint,
    },
    Move {
        from: Stored,
        was: Fingerprint,
        /// The link in the stage that stands for it, if there is one.
        pointer: Option<Stored>,
    },
    /// One more name for a file of the host.
    Link {
        from: Stored,
        was: Fingerprint,
        pointer: Option<Stored>,
    },
    Edit(Box<Edit>),
    /// The mode that something new gets last of all, as it shuts its owner out.
    Lock {
        #[serde(with = "StoredKind")]
        kind: EntryKind,
        open: u32,
        mode: u32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub was: Fingerprint,
    /// The new content, if it is new.
    pub content: Option<Stored>,
    pub before: Traits,
    pub after: Traits,
    /// All of the extended attributes, if the run changed any.
    pub xattrs: Option<Xattrs>,
}

impl Change {
    /// The intent by which the audit log should know it.
    pub fn op(&self) -> fusejail_policy::audit::Op {
        use fusejail_policy::audit::Op;
        match self.what {
            What::Remove { .. } => Op::Delete,
            What::Edit(_) | What::Lock { .. } => Op::Write,
            _ => Op::Create,
        }
    }

    /// The name that a renamed entry loses.
    pub fn moved_from(&self) -> Option<&Path> {
        match &self.what {
            What::Move { from, .. } => Some(from),
            _ => None,
        }
    }
}

/// An edit is made first, and has then checked a file under all of its names, and changed it.
pub fn defer_to_edits(host: &Tree, changes: &mut [Change]) {
    let shared = |path: &Path| host.stat(path).ok().filter(|it| it.links > 1 && !it.is_folder());
    let edits = changes.iter().filter(|change| matches!(change.what, What::Edit(_)));
    let edited: HashSet<_> = edits.filter_map(|edit| Some(shared(&edit.path)?.id)).collect();
    for Change { path, what } in changes.iter_mut().filter(|_| !edited.is_empty()) {
        let (path, was) = match what {
            What::Remove { was } => (&**path, was),
            What::Move { from, was, .. } | What::Link { from, was, .. } => (&**from, was),
            _ => continue,
        };
        if shared(path).is_some_and(|stat| edited.contains(&stat.id)) {
            *was = Fingerprint::any(was.kind);
        }
    }
}

/// Translates between paths before and after a list of changes.
#[derive(Default)]
pub struct Layout<'a> {
    /// Where each thing that comes to a path was, if it is not new.
    arrivals: HashMap<&'a Path, Option<&'a Path>>,
    /// Where each thing that leaves a path goes, if it is not removed.
    departures: HashMap<&'a Path, Option<&'a Path>>,
    /// The links in the stage that stand for host entries.
    pub pointers: HashSet<&'a Path>,
}

impl<'a> Layout<'a> {
    pub fn of(changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut layout = Self::default();
        for Change { path, what } in changes {
            match what {
                What::Add { .. } | What::Folder { .. } => drop(layout.arrivals.insert(path, None)),
                What::Remove { .. } => drop(layout.departures.insert(path, None)),
                What::Move { from, pointer, .. } | What::Link { from, pointer, .. } => {
                    layout.arrivals.insert(path, Some(from));
                    layout.pointers.extend(pointer.as_deref());
                    if matches!(what, What::Move { .. }) {
                        layout.departures.insert(from, Some(path));
                    }
                }
                What::Edit(_) | What::Lock { .. } => {}
            }
        }
        layout
    }

    fn translate(by: &HashMap<&Path, Option<&Path>>, path: &Path) -> Option<PathBuf> {
        match path.ancestors().find_map(|above| by.get_key_value(above)) {
            Some((from, to)) => Some(rebase(path, from, (*to)?)),
            None => Some(path.to_owned()),
        }
    }

    /// Where what will be at `path` is now. `None` if it is new.
    pub fn before(&self, path: &Path) -> Option<PathBuf> {
        Self::translate(&self.arrivals, path)
    }

    /// Where what is at `path` will be. `None` if it is removed.
    pub fn after(&self, path: &Path) -> Option<PathBuf> {
        Self::translate(&self.departures, path)
    }

    /// The same name in the folder that will hold `path`, where that folder is now.
    pub fn name_before(&self, path: &Path) -> Option<PathBuf> {
        Some(self.before(path.parent()?)?.join(path.file_name()?))
    }

    /// Whether a file in the stage only stands for a host entry.
    pub fn is_pointer(&self, stage: &Path, file: &Path, stat: &Stat) -> bool {
        stat.is_link() && file.strip_prefix(stage).is_ok_and(|file| self.pointers.contains(file))
    }

    pub fn departs(&self, path: &Path) -> bool {
        self.departures.contains_key(path)
    }

    pub fn is_removed(&self, path: &Path) -> bool {
        self.departures.get(path) == Some(&None)
    }
}
