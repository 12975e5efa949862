//! The nodes that the kernel knows, and the names by which it reached them.
//!
//! A node holds no descriptor, only its names, so there can be any number of them. Its number is
//! also the inode number that programs see, so it is the host's wherever that is free. It is not
//! free until the kernel has forgotten it: a request names no generation, and one that is still on
//! its way would act on the new file.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use fusejail_policy::disk::{FileId, Stat};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use rustix::fs::FileType;
use smallvec::SmallVec;

use crate::names::{Name, Names};

pub(crate) const TOP: u64 = 1;
/// Inode numbers of other volumes than the first have the volume's index above this many bits.
const VOLUME_SHIFT: u32 = 48;
/// Numbers from here up are made up, for files whose own number is taken or too large.
const MADE_UP: u64 = 1 << 62;

/// How many nodes that lost a name to the host are remembered until its event is read.
const DISPLACED: usize = 64;

/// A rename holds this alone, so that no path changes between being judged and being used.
#[derive(Default)]
pub(crate) struct RenameLock(RwLock<()>);

/// Without one, no path can be built.
pub(crate) struct RenameGuard<'a> {
    _held: Result<RwLockReadGuard<'a, ()>, RwLockWriteGuard<'a, ()>>,
}

impl RenameLock {
    pub fn shared(&self) -> RenameGuard<'_> {
        RenameGuard { _held: Ok(self.0.read()) }
    }

    pub fn exclusive(&self) -> RenameGuard<'_> {
        RenameGuard { _held: Err(self.0.write()) }
    }
}

pub(crate) struct Node {
    pub file: FileId,
    pub kind: FileType,
    /// A digest of the size and time that the kernel was last told.
    pub reported: u32,
    /// Whether the kernel was given its content as of `reported`.
    pub prefilled: bool,
    /// It stops at its maximum, which is enough: the kernel forgets an inode all at once.
    lookups: u32,
    names: Names,
}

impl Node {
    fn new(file: FileId, kind: FileType) -> Self {
        Self { file, kind, reported: 0, prefilled: false, lookups: 0, names: Names::default() }
    }

    /// Whether `stat` is of this node. A folder stands for whichever folder is at its path.
    pub fn is(&self, stat: &Stat) -> bool {
        self.kind == stat.kind && (self.file == stat.id || stat.is_folder())
    }

    pub fn has_several_names(&self) -> bool {
        self.names.are_several()
    }

    pub fn report(&mut self, stat: &Stat) {
        let stamp = stamp(stat);
        self.prefilled &= self.reported == stamp;
        self.reported = stamp;
    }
}

pub(crate) fn stamp(stat: &Stat) -> u32 {
    use std::hash::BuildHasher;
    foldhash::fast::FixedState::default().hash_one((stat.size, stat.modified)) as u32
}

pub(crate) struct Nodes {
    nodes: HashMap<u64, Box<Node>>,
    children: HashMap<u64, HashMap<Arc<OsStr>, u64>>,
    volumes: Vec<u32>,
    /// The made-up numbers of files with hard links, which must share them.
    renumbered: HashMap<FileId, u64>,
    next_made_up: u64,
    displaced: VecDeque<(Name, u64)>,
}

impl Nodes {
    /// The files of `first_volume` keep their inode numbers exactly.
    pub fn new(top: &Stat, first_volume: u32) -> Self {
        let nodes = [(TOP, Box::new(Node { lookups: 1, ..Node::new(top.id, top.kind) }))]
            .into_iter()
            .collect();
        let (children, renumbered, displaced) = Default::default();
        Self {
            nodes,
            children,
            volumes: vec![first_volume],
            renumbered,
            displaced,
            next_made_up: MADE_UP,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn get(&self, number: u64) -> Option<&Node> {
        self.nodes.get(&number).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut Node> {
        self.nodes.get_mut(&number).map(Box::as_mut)
    }

    pub fn child(&self, folder: u64, name: &OsStr) -> Option<u64> {
        self.children.get(&folder)?.get(name).copied()
    }

    pub fn children(&self, folder: u64) -> impl Iterator<Item = (&Arc<OsStr>, u64)> {
        self.children.get(&folder).into_iter().flatten().map(|(name, number)| (name, *number))
    }

    pub fn parent(&self, number: u64) -> Option<u64> {
        Some(self.get(number)?.names.last_used()?.0)
    }

    pub fn name_of(&self, number: u64) -> Option<(u64, OsString)> {
        self.get(number)?.names.last_used().map(|(folder, name)| (*folder, name.to_os_string()))
    }

    /// The node's path, and then `last`. `None` once it or a folder above it has been removed.
    pub fn path(&self, _: &RenameGuard, mut number: u64, last: Option<&OsStr>) -> Option<PathBuf> {
        let mut names: SmallVec<[&OsStr; 24]> = last.into_iter().collect();
        while number != TOP {
            let (folder, name) =
                self.get(number)?.names.last_used().filter(|_| names.len() <= self.len())?;
            names.push(name);
            number = *folder;
        }
        let mut path = OsString::with_capacity(names.iter().map(|n| n.len() + 1).sum());
        for name in names.iter().rev() {
            path.push("/");
            path.push(name);
        }
        Some(if names.is_empty() { "/".into() } else { path.into() })
    }

    /// Counts one more reference by the kernel to the file called `name`, and gives its number.
    ///
    /// Hard links share a node, or sizes and link counts would go stale. But a request on a node
    /// does not say by which name it came, so they share only if the policy treats them alike. It
    /// fails with the other node and its path, until `judged` says whether that is so.
    pub fn attach(
        &mut self,
        guard: &RenameGuard,
        (folder, name): (u64, &OsStr),
        stat: &Stat,
        judged: Option<(u64, bool)>,
    ) -> Result<u64, (u64, PathBuf)> {
        let known =
            self.child(folder, name).filter(|n| self.get(*n).is_some_and(|node| node.is(stat)));
        let number = match known {
            Some(number) => number,
            None => {
                self.displace(folder, name);
                let number = self.number_for(guard, stat, judged)?;
                self.nodes.entry(number).or_insert_with(|| Box::new(Node::new(stat.id, stat.kind)));
                self.name(number, folder, name.into());
                number
            }
        };
        let node =
            self.nodes.entry(number).or_insert_with(|| Box::new(Node::new(stat.id, stat.kind)));
        if node.has_several_names()
            && let Some((name, _)) =
                self.children.get(&folder).and_then(|it| it.get_key_value(name))
        {
            node.names.prefer(folder, name);
        }
        node.lookups = node.lookups.saturating_add(1);
        node.file = stat.id;
        node.report(stat);
        Ok(number)
    }

    fn number_for(
        &mut self,
        guard: &RenameGuard,
        stat: &Stat,
        judged: Option<(u64, bool)>,
    ) -> Result<u64, (u64, PathBuf)> {
        let wanted = self.renumbered.get(&stat.id).copied().or_else(|| self.own_number(stat.id));
        if let Some(number) = wanted {
            let Some(node) = self.get(number) else { return Ok(number) };
            let is_same = (node.file, node.kind) == (stat.id, stat.kind);
            let can_share = match (self.path(guard, number, None), judged) {
                _ if !is_same || stat.is_folder() => is_same && node.names.last_used().is_none(),
                (Some(_), Some((rival, is_alike))) if rival == number => is_alike,
                (Some(other), _) => return Err((number, other)),
                (None, _) => true,
            };
            if can_share {
                return Ok(number);
            }
        }
        self.next_made_up += 1;
        if !stat.is_folder() && wanted.and_then(|n| self.get(n)).is_none_or(|node| !node.is(stat)) {
            self.renumbered.insert(stat.id, self.next_made_up);
        }
        Ok(self.next_made_up)
    }

    /// The number that the file has unless that is taken.
    pub fn own_number(&mut self, file: FileId) -> Option<u64> {
        let volume =
            self.volumes.iter().position(|known| *known == file.device).unwrap_or_else(|| {
                self.volumes.push(file.device);
                self.volumes.len() - 1
            });
        let fits = volume == 0 || file.inode >> VOLUME_SHIFT == 0;
        let number = (volume as u64) << VOLUME_SHIFT | file.inode;
        (fits && (TOP + 1..MADE_UP).contains(&number)).then_some(number)
    }

    fn name(&mut self, number: u64, folder: u64, name: Arc<OsStr>) {
        if let Some(node) = self.nodes.get_mut(&number) {
            node.names.prefer(folder, &name);
            self.children.entry(folder).or_default().insert(name, number);
        }
    }

    /// Takes a name from its node, which lives on while the kernel knows it.
    pub fn detach(&mut self, folder: u64, name: &OsStr) -> Option<u64> {
        let children = self.children.get_mut(&folder)?;
        let number = children.remove(name)?;
        if children.is_empty() {
            self.children.remove(&folder);
        }
        self.nodes.get_mut(&number)?.names.remove(folder, name);
        Some(number)
    }

    /// Takes away a name that was deleted. `stat` is from before that.
    pub fn remove(&mut self, folder: u64, name: &OsStr, stat: &Stat) {
        let node = self.detach(folder, name).and_then(|number| self.nodes.get_mut(&number));
        // A file made within the same tick of the clock can have the very same identity.
        if let Some(node) = node.filter(|_| stat.is_folder() || stat.links <= 1) {
            self.renumbered.remove(&std::mem::take(&mut node.file));
        }
    }

    pub fn rename(&mut self, from: (u64, &OsStr), to: (u64, &OsStr), exchange: bool) {
        let (moved, replaced) = (self.detach(from.0, from.1), self.detach(to.0, to.1));
        for (number, (folder, name)) in [(moved, to), (replaced.filter(|_| exchange), from)] {
            if let Some(number) = number {
                self.name(number, folder, name.into());
            }
        }
    }

    /// Takes a name from its node because the host has something else there, or nothing.
    pub fn displace(&mut self, folder: u64, name: &OsStr) {
        if let Some(number) = self.detach(folder, name) {
            self.displaced.truncate(DISPLACED - 1);
            self.displaced.push_front(((folder, name.into()), number));
        }
    }

    /// The node that was displaced from this name, unless it has another by now.
    pub fn take_displaced(&mut self, folder: u64, name: &OsStr) -> Option<u64> {
        let index = self.displaced.iter().position(|(at, _)| at.0 == folder && *at.1 == *name)?;
        self.displaced
            .remove(index)
            .map(|(_, number)| number)
            .filter(|it| self.parent(*it).is_none())
    }

    /// Keeps a node that has no name from ever getting one. Says whether it had none.
    pub fn retire(&mut self, number: u64) -> bool {
        let node = self.get_mut(number).filter(|node| node.names.last_used().is_none());
        let Some(file) = node.map(|node| std::mem::take(&mut node.file)) else { return false };
        self.free_number(file, number);
        true
    }

    fn free_number(&mut self, file: FileId, number: u64) {
        if self.renumbered.get(&file) == Some(&number) {
            self.renumbered.remove(&file);
        }
    }

    /// Counts a reference to `number` or, if that is forgotten, to a new node for no file.
    pub fn stand_in(&mut self, number: Option<u64>, kind: FileType) -> (u64, FileType) {
        let is_usable = |node: &Node| {
            node.kind.is_dir() == kind.is_dir()
                && (!kind.is_dir() || node.file == FileId::default())
        };
        let number =
            number.filter(|it| self.get(*it).is_some_and(is_usable)).unwrap_or_else(|| {
                self.next_made_up += 1;
                self.next_made_up
            });
        let node = self
            .nodes
            .entry(number)
            .or_insert_with(|| Box::new(Node::new(FileId::default(), kind)));
        node.lookups = node.lookups.saturating_add(1);
        (number, node.kind)
    }

    /// Takes back a reference that the kernel does not count. The node stays as long as its folder.
    pub fn uncount(&mut self, number: u64) {
        self.nodes.entry(number).and_modify(|node| node.lookups = node.lookups.saturating_sub(1));
    }

    /// Says whether the kernel now knows it no more.
    pub fn forget(&mut self, number: u64, lookups: u64) -> bool {
        let Some(node) = self.nodes.get_mut(&number).filter(|_| number != TOP) else {
            return false;
        };
        node.lookups = node.lookups.saturating_sub(lookups.try_into().unwrap_or(u32::MAX));
        if node.lookups > 0 {
            return false;
        }
        let file = node.file;
        while let Some((folder, name)) = self.name_of(number)
            && self.detach(folder, &name) == Some(number)
        {}
        for (name, child) in self.children.remove(&number).unwrap_or_default() {
            self.nodes.entry(child).and_modify(|child| child.names.remove(number, &name));
            self.forget(child, 0);
        }
        self.nodes.remove(&number);
        self.free_number(file, number);
        true
    }
}
