//! The journal of a plain run, and the picture of the host that follows from it.
//!
//! Each line is a list of records, and is written before the change that it tells of. What happens
//! inside a folder that the run made needs no record, as an undo takes that folder away whole.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use fusejail_policy::disk::Tree;
use fusejail_policy::engine::EntryKind;
use fusejail_policy::path::Clean;
use serde::{Deserialize, Serialize};

use crate::stage::change::Stored;
use crate::stage::copy::Xattrs;
use crate::stage::fingerprint::StoredKind;
use crate::stage::journal::{FILES, JOURNAL, Traits, check_version, damaged};

/// An entry of the host before the run changed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Was {
    #[serde(with = "StoredKind")]
    pub kind: EntryKind,
    pub traits: Traits,
    pub size: u64,
    pub links: u32,
    /// An earlier origin that is the same file under another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<usize>,
}

/// A path is the one that an entry had at the time. A number is that of an origin.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Version(u32),
    /// The next origin.
    Found(Stored, Was),
    /// Its content or its attributes may change.
    Altered(usize),
    /// The extended attributes that it had.
    Xattrs(usize, Xattrs),
    /// `files/N.old` is a copy of it.
    Copied(usize),
    /// `files/N` is the very file.
    Held(usize),
    /// Nothing of it is kept.
    Lost(usize),
    /// It was not changed after all, so nothing is lost.
    Intact(usize),
    /// The user has given it this size since it was found.
    Sized(usize, u64),
    Made(Stored),
    /// With the inode, which shows after a kill whether it came to that.
    Gone(Stored, u64),
    Renamed {
        from: Stored,
        to: Stored,
        inode: u64,
        exchanges: bool,
    },
}

pub struct Origin {
    /// Where it was before the run.
    pub path: PathBuf,
    pub was: Was,
    pub xattrs: Option<Xattrs>,
    pub is_altered: bool,
    pub is_copied: bool,
    pub is_held: bool,
    pub is_lost: bool,
    pub is_gone: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Old(usize),
    New,
}

/// A name as it is now. One without a role is as old or as new as its folder.
#[derive(Default)]
pub struct Node {
    pub role: Option<Role>,
    pub children: HashMap<OsString, Node>,
}

/// What is known of a path.
pub enum Place {
    /// The run made it, or a folder above it. `is_noted` if it has a node.
    New {
        is_noted: bool,
    },
    Old(usize),
    /// The run has not touched it, but may have moved the origin that it is `below`, at that depth.
    Untouched {
        below: Option<(usize, usize)>,
    },
}

/// An origin that is still there, or the top of something new.
pub struct Placed<'a> {
    pub path: PathBuf,
    pub node: &'a Node,
    pub is_moved: bool,
}

#[derive(Default)]
pub struct History {
    top: Node,
    pub origins: Vec<Origin>,
}

/// How many origins share a folder. Adding a name to a full one can cost more than the deletion.
pub const BUCKET: usize = 64;

pub fn bucket(origin: usize) -> PathBuf {
    let mut path = held(origin);
    path.pop();
    path
}

pub fn held(origin: usize) -> PathBuf {
    match origin / BUCKET {
        0 => format!("{FILES}/{origin}").into(),
        number => format!("{FILES}/{number}.d/{origin}").into(),
    }
}

pub fn copy(origin: usize) -> PathBuf {
    held(origin).with_extension("old")
}

impl History {
    /// If the run `was_killed`, the host is asked whether its last change was made. If it was not,
    /// that line is taken out.
    pub fn read(folder: &Path, host: &Tree, was_killed: bool) -> io::Result<Self> {
        let file = File::options().read(true).write(was_killed).open(folder.join(JOURNAL))?;
        let mut journal = BufReader::new(&file);
        let (mut history, mut line) = (Self::default(), Vec::new());
        for number in 1.. {
            line.clear();
            journal.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }
            let damaged = || damaged(JOURNAL, number);
            let records: Vec<Record> = serde_json::from_slice(&line).map_err(|_| damaged())?;
            if let [Record::Version(version)] = records[..] {
                check_version(version)?;
            }
            let is_still_there = |record: &Record| match record {
                Record::Gone(from, inode) | Record::Renamed { from, inode, .. } => {
                    Some(host.stat(from).is_ok_and(|stat| stat.id.inode == *inode))
                }
                _ => None,
            };
            let is_in_doubt = was_killed && journal.fill_buf()?.is_empty();
            if is_in_doubt && records.iter().rev().find_map(is_still_there) == Some(true) {
                file.set_len(file.metadata()?.len() - line.len() as u64)?;
                break;
            }
            records.into_iter().try_for_each(|record| history.learn(record)).ok_or_else(damaged)?;
        }
        Ok(history)
    }

    /// `None` if the record makes no sense here.
    pub fn learn(&mut self, record: Record) -> Option<()> {
        let origins = &mut self.origins;
        match record {
            Record::Version(_) => {}
            Record::Found(now, was) => {
                let Place::Untouched { below } = self.locate(&now) else { return None };
                let path = below.map_or_else(
                    || now.to_path_buf(),
                    |(folder, depth)| {
                        let mut path = self.origins[folder].path.clone();
                        path.extend(now.names().skip(depth));
                        path
                    },
                );
                let number = self.origins.len();
                was.same_as.is_none_or(|first| first < number).then_some(())?;
                self.node(&now).role = Some(Role::Old(number));
                self.origins.push(Origin {
                    path,
                    was,
                    xattrs: None,
                    is_altered: false,
                    is_copied: false,
                    is_held: false,
                    is_lost: false,
                    is_gone: false,
                });
            }
            Record::Altered(origin) => origins.get_mut(origin)?.is_altered = true,
            Record::Xattrs(origin, xattrs) => origins.get_mut(origin)?.xattrs = Some(xattrs),
            Record::Copied(origin) => origins.get_mut(origin)?.is_copied = true,
            Record::Held(origin) => origins.get_mut(origin)?.is_held = true,
            Record::Lost(origin) => {
                let origin = origins.get_mut(origin)?;
                (origin.is_copied, origin.is_held, origin.is_lost) = (false, false, true);
            }
            Record::Intact(origin) => origins.get_mut(origin)?.is_lost = false,
            Record::Sized(origin, size) => origins.get_mut(origin)?.was.size = size,
            Record::Made(path) => self.put(&path, Node::default()),
            Record::Gone(path, _) => {
                let node = self.take(&path);
                self.drop_node(node);
            }
            Record::Renamed { from, to, exchanges, .. } => {
                let (moved, other) = (self.take(&from), exchanges.then(|| self.take(&to)));
                self.put(&to, moved);
                other.into_iter().for_each(|other| self.put(&from, other));
            }
        }
        Some(())
    }

    fn node(&mut self, path: &Path) -> &mut Node {
        path.names().fold(&mut self.top, |node, name| node.children.entry(name.into()).or_default())
    }

    fn take(&mut self, path: &Path) -> Node {
        let mut names = path.names();
        let Some(name) = names.next_back() else { return Node::default() };
        let folder = names.try_fold(&mut self.top, |node, name| node.children.get_mut(name));
        folder.and_then(|folder| folder.children.remove(name)).unwrap_or_default()
    }

    /// What is old has been given its role before it is moved, so one without is new.
    fn put(&mut self, path: &Path, mut node: Node) {
        node.role.get_or_insert(Role::New);
        let replaced = std::mem::replace(self.node(path), node);
        self.drop_node(replaced);
    }

    fn drop_node(&mut self, node: Node) {
        let mut ahead = vec![node];
        while let Some(node) = ahead.pop() {
            if let Some(Role::Old(origin)) = node.role {
                self.origins[origin].is_gone = true;
            }
            ahead.extend(node.children.into_values());
        }
    }

    pub fn locate(&self, path: &Path) -> Place {
        let (mut node, mut nearest) = (Some(&self.top), None);
        for (depth, name) in path.names().enumerate() {
            node = node.and_then(|folder| folder.children.get(name));
            let Some(Node { role, .. }) = node else { break };
            nearest = role.map(|role| (role, depth + 1)).or(nearest);
        }
        match nearest {
            None => Place::Untouched { below: None },
            Some((Role::New, _)) => Place::New { is_noted: node.is_some() },
            Some((Role::Old(origin), depth)) if path.names().count() == depth => Place::Old(origin),
            Some((Role::Old(folder), depth)) => Place::Untouched { below: Some((folder, depth)) },
        }
    }

    /// The origin whose records speak for all names of a file.
    pub fn first_name(&self, origin: usize) -> usize {
        self.origins[origin].was.same_as.unwrap_or(origin)
    }

    pub fn placed(&self) -> Vec<Placed<'_>> {
        let (root, mut placed) = (PathBuf::from("/"), Vec::new());
        // With each folder goes the path that it had, unless it is new.
        let mut ahead = vec![(&self.top, root.clone(), Some(root))];
        while let Some((folder, now, before)) = ahead.pop() {
            for (name, node) in &folder.children {
                let (path, unmoved) = (now.join(name), before.as_ref().map(|it| it.join(name)));
                let before = match node.role {
                    Some(Role::Old(origin)) => Some(self.origins[origin].path.clone()),
                    Some(Role::New) => None,
                    None => unmoved.clone(),
                };
                if node.role.is_some() && (before.is_some() || unmoved.is_some()) {
                    placed.push(Placed { path: path.clone(), node, is_moved: before != unmoved });
                }
                if !node.children.is_empty() {
                    ahead.push((node, path, before));
                }
            }
        }
        placed
    }
}
