//! Links with a protected name, such as `.env`, whose protection their targets share.
//!
//! A file does not know what links to it, so the tops of the roots are searched before the run.
//! A link that lies deeper counts from when the run first reads it.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::builtin::BUILTIN;
use super::tree::Mark;
use super::{Policy, Setup};
use crate::disk::Shortage;

/// How far the search goes: it costs every run its time.
const DEPTH: usize = 3;
const FOLDERS: usize = 256;
const ENTRIES: usize = 8192;

/// The folders from which the search starts.
pub(super) fn tops(setup: &Setup) -> impl Iterator<Item = &PathBuf> {
    let roots = setup.project.iter().chain(&setup.session.grants).chain(&setup.saved.grants);
    roots.map(|root| &root.path).chain(&setup.checkouts)
}

/// The links, nearest to the top of a root first. `is_closed` says where not to look.
pub(super) fn protected_links(
    setup: &Setup,
    shortage: &Shortage,
    is_closed: impl Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let mut ahead: VecDeque<_> = tops(setup).map(|top| (top.clone(), 0)).collect();
    let (mut links, mut seen, mut room) = (Vec::new(), Vec::new(), ENTRIES);
    while let Some((folder, depth)) = ahead.pop_front().filter(|_| seen.len() < FOLDERS) {
        if seen.contains(&folder) || is_closed(&folder) {
            continue;
        }
        // The top of each root is read whole.
        let limit = if depth == 0 { usize::MAX } else { room };
        for entry in
            shortage.noting(fs::read_dir(&folder)).into_iter().flatten().flatten().take(limit)
        {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            room = room.saturating_sub(1);
            if kind.is_symlink() && setup.is_protected_name(&name) {
                links.push(entry.path());
            } else if kind.is_dir()
                && depth < DEPTH
                && !name.as_encoded_bytes().starts_with(b".")
                && !BUILTIN.package_trees.contains(&name)
            {
                ahead.push_back((entry.path(), depth + 1));
            }
        }
        seen.push(folder);
    }
    links
}

impl Setup {
    fn is_protected_name(&self, name: &OsStr) -> bool {
        self.is_secret_name(name) || name == ".npmrc"
    }
}

impl Policy {
    /// Whether `path` is in a root that only a new compilation of the setup can open.
    pub(crate) fn awaits_search(&self, path: &Path) -> bool {
        self.has_unsearched && self.locate(path).met(Mark::Unsearched).is_some()
    }

    /// Whether `link` has a protected name, which its target does not share yet.
    pub(crate) fn lacks_alias(&self, link: &Path) -> bool {
        let Some(name) = link.file_name().filter(|name| self.setup.is_protected_name(name)) else {
            return false;
        };
        let is_known = |target: &Path| {
            self.locate(target)
                .node
                .is_some_and(|node| node.aliases.iter().any(|alias| alias == name))
        };
        !self.locate(link).in_programs()
            && !self.setup.secret_links.iter().any(|known| known == link)
            && crate::path::resolve(link)
                .is_ok_and(|it| !it.links.is_empty() && !is_known(&it.path))
    }
}
