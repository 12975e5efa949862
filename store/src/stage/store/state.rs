//! What the store knows of the host's entries, and how a path is led to the file that shows there.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use foldhash::HashMap;
use fusejail_policy::disk::{FileId, Stat, Tree, found};
use parking_lot::Mutex;
use rustix::io::Errno;

use crate::stage::fingerprint::Fingerprint;
use crate::stage::journal::{Journal, Traits, copy_of, pointed_at};
use crate::{OpenFile, Quota};

/// A host entry that the run has touched.
pub struct Touched {
    pub path: PathBuf,
    pub stat: Stat,
    /// What its copy was like when it was made.
    pub copy: Option<Traits>,
    pub is_written: bool,
    pub is_taken: bool,
}

impl Touched {
    /// Whether the copy could not be given to the owner, so that only the host knows who may use it.
    pub fn is_foreign(&self) -> bool {
        self.copy.is_some_and(|copy| copy.uid != self.stat.uid)
    }
}

/// The host's paths that lead to a touched entry.
#[derive(Default)]
pub struct OverlayEntry {
    pub children: HashMap<OsString, OverlayEntry>,
    pub origin: Option<usize>,
}

/// What is behind a name.
pub enum Place {
    /// Whatever the host has at this path, under its own name.
    Host(PathBuf),
    /// Nothing: the host's entry at this path was taken away.
    Gone(PathBuf),
    /// Whatever the run has made at this path in `files`.
    Own(PathBuf),
    /// A host entry under another name, for which a link at this path in `files` stands.
    Pointer(PathBuf, usize),
}

/// Where the attributes of a file are.
pub enum Source {
    Host(PathBuf, Stat),
    Copy(usize),
    Own(PathBuf),
}

pub struct Overlay {
    pub host: Tree,
    pub files: Tree,
    pub files_folder: OwnedFd,
    pub journal: Journal,
    /// How the target of a pointer starts. It is random and never shown, so none can be forged.
    pub pointer: String,
    pub has_pointers: bool,
    pub top: OverlayEntry,
    pub origins: Vec<Touched>,
    /// The origin that holds a file's copy, which shows under all of the file's names.
    pub copies: HashMap<FileId, usize>,
    /// How many links a file has gained that no disk counts, and when that last changed.
    pub links: HashMap<FileId, (i32, SystemTime)>,
    /// The host's files that may be open for reading.
    pub readers: Mutex<Vec<(FileId, Weak<OpenFile>)>>,
    /// What each of the host's files was like when the run first read it.
    pub first_reads: Mutex<HashMap<PathBuf, Fingerprint>>,
    /// Where `files` is.
    pub folder: PathBuf,
    pub quota: Arc<Quota>,
}

impl Overlay {
    pub fn node(&self, path: &Path) -> Option<&OverlayEntry> {
        path.iter().skip(1).try_fold(&self.top, |node, name| node.children.get(name))
    }

    pub fn is_taken(&self, node: Option<&OverlayEntry>) -> bool {
        node.and_then(|node| node.origin).is_some_and(|origin| self.origins[origin].is_taken)
    }

    fn copied(&self, node: &OverlayEntry) -> Option<usize> {
        node.origin.filter(|origin| self.origins[*origin].copy.is_some())
    }

    pub fn resolve(&self, path: &Path) -> io::Result<Place> {
        let mut names = path.iter();
        let mut host = PathBuf::with_capacity(path.as_os_str().len());
        host.extend(names.next());
        let mut node = Some(&self.top);
        while let Some(folder) = node {
            let Some(name) = names.next() else { break };
            if let Some(mut own) = self.made_in(folder, name)? {
                let Some(origin) = self.walk_own(&mut own, &mut names)? else {
                    return Ok(Place::Own(own));
                };
                if names.clone().next().is_none() {
                    return Ok(Place::Pointer(own, origin));
                }
                host.clone_from(&self.origins[origin].path);
                node = self.node(&host);
                continue;
            }
            host.push(name);
            node = folder.children.get(name);
            if self.is_taken(node) {
                return names.next().map_or(Ok(Place::Gone(host)), |_| Err(Errno::NOENT.into()));
            }
        }
        host.extend(names);
        Ok(Place::Host(host))
    }

    /// The path in `files` of what the run has put in a host folder under this name, if anything.
    fn made_in(&self, folder: &OverlayEntry, name: &OsStr) -> io::Result<Option<PathBuf>> {
        let Some(origin) = self.copied(folder) else { return Ok(None) };
        let own = copy_of(origin).join(name);
        Ok(found(Stat::at(&self.files_folder, own.as_os_str()))?.map(|_| own))
    }

    /// Adds `names` to `own` up to the first pointer, and gives the origin that it stands for.
    fn walk_own(
        &self,
        own: &mut PathBuf,
        names: &mut std::path::Iter,
    ) -> io::Result<Option<usize>> {
        let meets_link = |whole: PathBuf| match self.files.stat(&whole) {
            Ok(stat) => stat.is_link(),
            Err(error) => error.raw_os_error() == Some(libc::ELOOP),
        };
        if !self.has_pointers || !meets_link(own.iter().chain(names.clone()).collect()) {
            own.extend(names);
            return Ok(None);
        }
        loop {
            if let Ok(target) = self.files.read_link(own) {
                let origin = pointed_at(&self.pointer, &target);
                if origin.is_some() {
                    return Ok(origin);
                }
            }
            let Some(name) = names.next() else { return Ok(None) };
            own.push(name);
        }
    }

    pub fn source(&self, place: &Place) -> io::Result<Source> {
        let path = match place {
            Place::Own(own) => return Ok(Source::Own(own.clone())),
            Place::Gone(_) => return Err(Errno::NOENT.into()),
            Place::Host(path) => path,
            Place::Pointer(_, origin) => &self.origins[*origin].path,
        };
        if let Some(origin) = self.node(path).and_then(|node| self.copied(node)) {
            return Ok(Source::Copy(origin));
        }
        let stat = self.host.stat(path)?;
        Ok(self
            .copies
            .get(&stat.id)
            .map_or_else(|| Source::Host(path.clone(), stat), |origin| Source::Copy(*origin)))
    }

    /// Does something to the real file behind a source.
    pub fn at<T>(&self, source: &Source, act: impl FnOnce(&Tree, &Path) -> T) -> T {
        match source {
            Source::Host(path, _) => act(&self.host, path),
            Source::Copy(origin) => act(&self.files, &copy_of(*origin)),
            Source::Own(own) => act(&self.files, own),
        }
    }

    pub fn stat(&self, place: &Place) -> io::Result<Stat> {
        let source = self.source(place)?;
        let real = match source {
            Source::Host(_, stat) => stat,
            _ => self.at(&source, Tree::stat)?,
        };
        Ok(self.shown(&source, real))
    }

    /// The attributes of a real file as the command sees them.
    pub fn shown(&self, source: &Source, real: Stat) -> Stat {
        let mut stat = real;
        if let Source::Copy(origin) = source {
            let Touched { stat: original, copy, .. } = &self.origins[*origin];
            let now = Traits::of(&real);
            let Traits { mode, uid, gid, .. } =
                Traits::of(original).updated(copy.unwrap_or(now), now);
            stat = Stat { id: original.id, links: original.links, mode, uid, gid, ..real };
            if real.is_folder() && original.links > 1 {
                stat.links += real.links.saturating_sub(2);
            }
        }
        if let Some((gained, when)) = self.links.get(&stat.id) {
            // Some disks give every folder one link.
            if !stat.is_folder() || stat.links > 1 {
                stat.links = stat.links.saturating_add_signed(*gained);
            }
            stat.changed = stat.changed.max(*when);
        }
        stat
    }

    pub fn names(&self, place: &Place) -> io::Result<Vec<OsString>> {
        let source = self.source(place)?;
        let mut names = self.at(&source, Tree::names)?;
        if let Source::Copy(origin) = source {
            let path = &self.origins[origin].path;
            let touched = |name: &OsString| self.node(path)?.children.get(name);
            let below = found(self.host.names(path))?.unwrap_or_default();
            names.extend(below.into_iter().filter(|name| !self.is_taken(touched(name))));
            names.sort_unstable();
            names.dedup();
        }
        Ok(names)
    }
}
