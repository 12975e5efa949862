//! How much a command may add to private space and to its stage.
//!
//! Every change is charged at the most that it can take, and nothing is credited when a file goes.
//! Only when the credit runs out is the true use measured, so no way of freeing space is missed.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use foldhash::HashSet;
use fusejail_policy::disk::{Stat, Tree};
use parking_lot::Mutex;
use rustix::io::Errno;

use crate::OpenFile;
use crate::open_file::Observer;

/// What an entry counts for at least, so that empty files are not free.
pub(crate) const ENTRY: u64 = 4096;
/// This much of the disk is left for the log, or an eighth of a small disk.
const RESERVE: u64 = 16 << 20;
/// Others fill the disk too, so it is looked at again after this many bytes.
const LOOKS_EVERY: u64 = 4 << 20;

/// Why a command was told that the disk is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// It reached this limit.
    Limit(u64),
    /// The rest of the disk is kept for the log.
    Disk,
}

pub struct Quota {
    limit: Option<u64>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    folders: Vec<PathBuf>,
    /// What they held before the command.
    at_start: u64,
    /// The files that may be open for writing, which take room even when they have no name.
    open: Vec<Weak<OpenFile>>,
    below_limit: u64,
    on_disk: u64,
    shortage: Option<Shortage>,
}

impl Quota {
    pub fn new(limit: Option<u64>) -> Arc<Self> {
        let state = State { below_limit: limit.unwrap_or_default(), ..State::default() };
        Arc::new(Self { limit, state: Mutex::new(state) })
    }

    /// Counts what is added to this folder from now on. All such folders are on the log's disk.
    pub(crate) fn cover(&self, folder: &Path) {
        let mut state = self.state.lock();
        state.folders.push(folder.to_owned());
        if self.limit.is_some() {
            state.at_start += usage(folder, &mut HashSet::default());
        }
    }

    /// The first reason for which a change was refused, if one was.
    pub fn shortage(&self) -> Option<Shortage> {
        self.state.lock().shortage
    }

    pub(crate) fn open(self: &Arc<Self>, file: File) -> Arc<OpenFile> {
        let file = OpenFile::observed(file, Arc::<Self>::clone(self));
        if self.limit.is_some() {
            let open = &mut self.state.lock().open;
            if open.len() == open.capacity() {
                open.retain(|file| file.strong_count() > 0);
                open.reserve(open.len().max(32));
            }
            open.push(Arc::downgrade(&file));
        }
        file
    }

    /// Gives `ENOSPC` unless there is room for `bytes` more.
    pub(crate) fn charge(&self, bytes: u64) -> io::Result<()> {
        let mut state = self.state.lock();
        if let Some(limit) = self.limit.filter(|_| bytes > state.below_limit) {
            state.below_limit = limit.saturating_sub(state.added());
            if bytes > state.below_limit {
                return state.refuse(Shortage::Limit(limit));
            }
        }
        if bytes > state.on_disk {
            let spare = state.folders.first().map_or(u64::MAX, |folder| spare_room(folder));
            if bytes > spare {
                return state.refuse(Shortage::Disk);
            }
            state.on_disk = spare.min(bytes.saturating_add(LOOKS_EVERY));
        }
        state.below_limit = state.below_limit.saturating_sub(bytes);
        state.on_disk -= bytes;
        Ok(())
    }
}

impl Observer for Quota {
    fn before(&self, _: &File, adds: u64) -> io::Result<()> {
        self.charge(adds)
    }
}

impl State {
    fn refuse(&mut self, shortage: Shortage) -> io::Result<()> {
        self.shortage.get_or_insert(shortage);
        Err(Errno::NOSPC.into())
    }

    fn added(&self) -> u64 {
        let mut counted = HashSet::default();
        let named: u64 = self.folders.iter().map(|folder| usage(folder, &mut counted)).sum();
        let open = self.open.iter().filter_map(|file| Stat::of(file.upgrade()?.file()).ok());
        let nameless = open.filter(|stat| stat.links == 0 && counted.insert(stat.id));
        (named + nameless.map(|stat| stat.blocks * 512).sum::<u64>()).saturating_sub(self.at_start)
    }
}

/// The bytes on the disk of `folder` that may be taken without endangering the log.
pub(crate) fn spare_room(folder: &Path) -> u64 {
    match rustix::fs::statvfs(folder) {
        // Some filesystems give no sizes.
        Ok(disk) if disk.f_blocks > 0 => {
            let reserve = RESERVE.min(disk.f_blocks * disk.f_frsize / 8);
            (disk.f_bavail * disk.f_frsize).saturating_sub(reserve)
        }
        _ => u64::MAX,
    }
}

/// The bytes that a tree takes while it is being changed. What its owner is shut out of cannot be
/// measured, and so counts as more than any limit.
fn usage(top: &Path, counted: &mut HashSet<fusejail_policy::disk::FileId>) -> u64 {
    const UNKNOWN: u64 = 1 << 56;
    let Ok(tree) = Tree::at(top) else { return 0 };
    let (mut bytes, mut ahead) = (0, vec![PathBuf::new()]);
    while let Some(folder) = ahead.pop() {
        let names = tree.names(&folder).into_iter().flatten();
        let opened = match tree.check_access(&folder, READ_AND_ENTER).and(tree.folder(&folder)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return UNKNOWN,
            Err(_) => continue,
            Ok(opened) => opened,
        };
        for name in names {
            let Ok(stat) = Stat::at(&opened, &name) else { continue };
            let is_first = stat.is_folder() || stat.links == 1 || counted.insert(stat.id);
            bytes += if is_first { (stat.blocks * 512).max(ENTRY) } else { 0 };
            ahead.extend(stat.is_folder().then(|| folder.join(name)));
        }
    }
    bytes
}

const READ_AND_ENTER: rustix::fs::Access =
    rustix::fs::Access::READ_OK.union(rustix::fs::Access::EXEC_OK);
