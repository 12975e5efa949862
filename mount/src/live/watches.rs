//! Which folders are watched, and so how long the kernel may keep each answer.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{FileId, Stat, Tree};
use parking_lot::Mutex;
use rustix::io::Errno;
use smallvec::SmallVec;

use super::ahead::Prospect;
use super::fanotify::{Group, Key};
use super::replay::Name;
use super::{BRIEFLY, WHILE_WATCHED, What};

/// A mark pins its folder in the kernel's memory, and all of a user's runs share one limit.
const MOST_FOLDERS: usize = 50_000;
/// How many missing names the kernel may keep, in one folder and in all.
const MOST_MISSING: (usize, usize) = (256, 100_000);

struct Watch {
    folder: FileId,
    /// The names that the kernel keeps as missing, which it can only be told of one by one.
    missing: HashSet<OsString>,
    prospect: Prospect,
}

#[derive(Default)]
struct Table {
    watched: HashMap<u64, Watch>,
    /// The folders that could not be, so that none is tried twice.
    refused: HashMap<u64, FileId>,
    marks: HashMap<Key, SmallVec<[u64; 1]>>,
    missing: usize,
}

#[derive(Default)]
pub(crate) struct Watches {
    source: OnceLock<(Arc<Group>, Tree)>,
    table: Mutex<Table>,
    /// Held from reading events until the kernel has been told of them. It has the names that
    /// could not be looked at for a shortage.
    pub(super) reading: Mutex<Vec<(Name, What)>>,
}

impl Watches {
    pub(super) fn start(&self) -> Option<Arc<Group>> {
        let source = Group::new().and_then(|group| Ok((Arc::new(group), Tree::host()?)));
        let source =
            source.inspect_err(|error| tracing::debug!(%error, "nothing is watched")).ok()?;
        Some(Arc::clone(&self.source.get_or_init(|| source).0))
    }

    pub(super) fn group(&self) -> Option<&Group> {
        self.source.get().map(|(group, _)| &**group)
    }

    #[cfg(target_os = "linux")]
    pub fn queue(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        self.group().map(|group| std::os::fd::AsFd::as_fd(&group.queue))
    }

    /// Whether watching this node has been tried, or need not be.
    pub fn knows(&self, node: u64) -> bool {
        let table = self.table.lock();
        self.source.get().is_none()
            || table.watched.contains_key(&node)
            || table.refused.contains_key(&node)
    }

    /// Watches the folder at `path`, if the host has the one called `id` there. If that is new, it
    /// gives the folder's attributes from after the watch began.
    pub fn watch(&self, node: u64, path: &Path, id: FileId) -> Option<Stat> {
        let (group, host) = self.source.get()?;
        let table = self.table.lock();
        let known = table.watched.get(&node).map(|it| &it.folder).or(table.refused.get(&node));
        if known == Some(&id) {
            return None;
        }
        let has_room = table.marks.len() < MOST_FOLDERS;
        drop(table);
        let marked = (|| -> io::Result<_> {
            let folder = if has_room { host.open_folder(path)? } else { Err(Errno::NOSPC)? };
            let (key, stat) = (group.mark(&folder)?, Stat::of(&folder)?);
            if stat.id == id { Ok((key, stat)) } else { Err(Errno::STALE.into()) }
        })();
        let mut table = self.table.lock();
        let Ok((key, stat)) =
            marked.inspect_err(|error| tracing::debug!(%error, ?path, "unwatched"))
        else {
            table.forget(node);
            table.refused.insert(node, id);
            return None;
        };
        table.refused.remove(&node);
        let prospect = Prospect::new(stat.size);
        let new = || Watch { folder: id, missing: HashSet::default(), prospect };
        table.watched.entry(node).or_insert_with(new).folder = id;
        let nodes = table.marks.entry(key).or_default();
        if !nodes.contains(&node) {
            nodes.push(node);
        }
        Some(stat)
    }

    pub fn forget(&self, node: u64) {
        self.table.lock().forget(node);
    }

    /// How long a name of the host's in `folder` may be kept.
    pub fn keeps_name(&self, folder: u64, name: &OsStr, exists: bool) -> Duration {
        let table = &mut *self.table.lock();
        let Some(watch) = table.watched.get_mut(&folder) else { return BRIEFLY };
        if exists {
            table.missing -= usize::from(!watch.missing.is_empty() && watch.missing.remove(name));
        } else if watch.missing.len() < MOST_MISSING.0 && table.missing < MOST_MISSING.1 {
            table.missing += usize::from(watch.missing.insert(name.to_owned()));
        } else {
            return BRIEFLY;
        }
        WHILE_WATCHED
    }

    /// How long the attributes of a file of the host's may be kept.
    pub fn keeps_attributes(&self, folder: u64, node: u64, stat: &Stat) -> Duration {
        let table = self.table.lock();
        let watched = |node| table.watched.get(&node).map(|watch| watch.folder);
        let is_told = match stat.is_folder() {
            true => watched(node) == Some(stat.id),
            // A change through another name, or of a file mounted here, is told elsewhere.
            false => {
                stat.links == 1 && watched(folder).is_some_and(|it| it.device == stat.id.device)
            }
        };
        if is_told { WHILE_WATCHED } else { BRIEFLY }
    }

    /// What `ask` says of a folder, or `false` if that is not watched.
    pub(super) fn with_prospect(
        &self,
        folder: u64,
        ask: impl FnOnce(&mut Prospect) -> bool,
    ) -> bool {
        self.table.lock().watched.get_mut(&folder).is_some_and(|watch| ask(&mut watch.prospect))
    }

    /// The nodes that stand for a marked folder. The mark `ends` when that is deleted.
    pub(super) fn nodes_of(&self, key: Key, ends: bool) -> SmallVec<[u64; 1]> {
        let mut table = self.table.lock();
        let mut nodes =
            if ends { table.marks.remove(&key) } else { table.marks.get(&key).cloned() };
        nodes.iter_mut().for_each(|nodes| nodes.retain(|node| table.watched.contains_key(node)));
        nodes.unwrap_or_default()
    }

    /// The names that the kernel keeps as missing in `folder`, which it must now be made to forget.
    pub fn take_missing(&self, folder: u64) -> HashSet<OsString> {
        let mut table = self.table.lock();
        let watch = table.watched.get_mut(&folder);
        let missing = watch.map(|watch| std::mem::take(&mut watch.missing)).unwrap_or_default();
        table.missing -= missing.len();
        missing
    }
}

impl Table {
    fn forget(&mut self, node: u64) {
        self.refused.remove(&node);
        self.missing -= self.watched.remove(&node).map_or(0, |watch| watch.missing.len());
    }
}
