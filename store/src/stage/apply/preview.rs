//! The host as it would be part of the way through a plan, without changing it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{Stat, found};

use super::Disk;
use super::step::Step;
use crate::stage::walk::rebase;

/// What a path would lead to.
#[derive(Clone)]
pub enum Seen {
    Nothing,
    /// What is now at this path.
    Real(PathBuf),
    NewFolder,
}

pub struct Preview<'a> {
    disk: &'a Disk,
    /// The paths that the steps so far have changed. As bytes, all below one are a single range.
    changed: BTreeMap<Vec<u8>, Seen>,
    /// The modes that they have set, by real path.
    pub modes: HashMap<PathBuf, u32>,
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Tells which steps bear on others. Most do not, and then take no room in a preview.
///
/// It holds only hashes. Where two collide, a step is previewed that need not have been.
#[derive(Default)]
pub struct Overlaps {
    hasher: foldhash::fast::RandomState,
    /// Whether more than one step names it.
    named: HashMap<u32, bool>,
    above_named: HashSet<u32>,
}

impl Overlaps {
    pub fn of(steps: &[Step]) -> Self {
        let mut overlaps = Self::default();
        for place in steps.iter().flat_map(Step::places) {
            let hash = overlaps.hash(place);
            overlaps.named.entry(hash).and_modify(|again| *again = true).or_default();
            for above in place.ancestors().skip(1) {
                overlaps.above_named.insert(overlaps.hash(above));
            }
        }
        overlaps
    }

    fn hash(&self, path: &Path) -> u32 {
        self.hasher.hash_one(bytes(path)) as u32
    }

    pub fn involve(&self, step: &Step) -> bool {
        let is_named = |path: &Path| self.named.contains_key(&self.hash(path));
        !matches!(step, Step::Move { .. } | Step::Replace { .. })
            || step.places().into_iter().any(|place| {
                let hash = self.hash(place);
                self.named[&hash]
                    || self.above_named.contains(&hash)
                    || place.ancestors().skip(1).any(is_named)
            })
    }
}

impl<'a> Preview<'a> {
    pub fn new(disk: &'a Disk) -> Self {
        Self { disk, changed: BTreeMap::new(), modes: HashMap::default() }
    }

    pub fn see(&self, path: &Path) -> Seen {
        let path = self.disk.at(path);
        match path.ancestors().find_map(|above| Some((above, self.changed.get(bytes(above))?))) {
            None => Seen::Real(path),
            Some((above, Seen::Real(real))) => Seen::Real(rebase(&path, above, real)),
            Some((above, Seen::NewFolder)) if above == path => Seen::NewFolder,
            Some(_) => Seen::Nothing,
        }
    }

    /// The real path and the attributes of what would be at `path`, unless that is not there yet.
    pub fn stat(&self, path: &Path) -> io::Result<Option<(PathBuf, Stat)>> {
        let Seen::Real(real) = self.see(path) else { return Ok(None) };
        Ok(found(self.disk.tree.stat(&real))?.map(|stat| {
            let mode = self.modes.get(&real).copied().unwrap_or(stat.mode);
            (real, Stat { mode, ..stat })
        }))
    }

    fn below(&self, path: &Path) -> Vec<(Vec<u8>, Seen)> {
        let range = [bytes(path), b"/"].concat()..[bytes(path), b"0"].concat();
        self.changed.range(range).map(|(path, seen)| (path.clone(), seen.clone())).collect()
    }

    fn set(&mut self, path: &Path, seen: Seen) {
        let path = self.disk.at(path);
        for (inside, _) in self.below(&path) {
            self.changed.remove(&inside);
        }
        self.changed.insert(bytes(&path).to_vec(), seen);
    }

    fn copy(&mut self, from: &Path, to: &Path) {
        self.set(to, self.see(from));
        let (from, to) = (self.disk.at(from), self.disk.at(to));
        for (inside, seen) in self.below(&from) {
            self.changed.insert([bytes(&to), &inside[bytes(&from).len()..]].concat(), seen);
        }
    }

    fn shift(&mut self, from: &Path, to: &Path) {
        self.copy(from, to);
        self.set(from, Seen::Nothing);
    }

    fn set_mode(&mut self, path: &Path, mode: Option<u32>) {
        if let (Seen::Real(real), Some(mode)) = (self.see(path), mode) {
            self.modes.insert(real, mode);
        }
    }

    pub fn take(&mut self, step: &Step) {
        match step {
            Step::Move { path, slot, inward: true, .. } => self.shift(slot, path),
            Step::Move { path, slot, .. } => self.shift(path, slot),
            Step::Replace { path, old, new } => {
                self.shift(path, &old.slot);
                self.shift(&new.slot, path);
            }
            Step::Overwrite { path, new, .. } => {
                self.copy(&new.slot, path);
                self.set_mode(path, new.is.mode);
            }
            Step::Set { path, new, .. } => self.set_mode(path, new.is.mode),
            Step::Link { path, slot, makes: true } => self.copy(path, slot),
            Step::Link { slot, .. } => self.set(slot, Seen::Nothing),
            Step::Copy { pairs, makes: true } => pairs.iter().for_each(|(a, b)| self.copy(a, b)),
            Step::Copy { pairs, .. } => pairs.iter().for_each(|(_, b)| self.set(b, Seen::Nothing)),
            Step::Folder { path, makes: true, .. } => self.set(path, Seen::NewFolder),
            Step::Folder { path, .. } => self.set(path, Seen::Nothing),
        }
    }
}
