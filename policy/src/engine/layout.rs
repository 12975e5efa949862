//! What the filesystem and the launchers need to know about the shape of the view.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Policy;
use super::position::Position;
use super::tree::{Mark, PathTree};

/// The most folders that a system folder is split into, to bind what is around a root in it.
const MAX_PARTS: usize = 32;

impl Policy {
    /// The names in `folder` that rules mention, among which are those on the way to a root.
    pub fn mentioned_in(&self, folder: &Path) -> Vec<OsString> {
        let children = self.locate(folder).node.into_iter().flat_map(PathTree::children);
        children.map(|child| child.name.clone()).collect()
    }

    /// Whether `folder` is a private one itself, or on the way to something visible.
    pub fn leads_to_a_root(&self, folder: &Path) -> bool {
        self.locate(folder).has(Mark::Ancestor)
    }

    /// Whether `path` is in the project, or in a root that is granted for writing.
    pub fn is_in_writable_root(&self, path: &Path) -> bool {
        self.locate(path).is_writable()
    }

    /// Whether private files can appear in `folder` though it is not private itself.
    pub fn may_hold_private(&self, folder: &Path) -> bool {
        let at = self.locate(folder);
        at.has(Mark::Home) || at.has(Mark::SavesBeside)
    }

    /// Whether `folder` must seem writable because some names can be made in it, as the project
    /// can in its parent. Generators check that first.
    pub fn takes_new_entries(&self, folder: &Path) -> bool {
        let at = self.locate(folder);
        at.has(Mark::ProjectParent)
            || at.has(Mark::SavesBeside)
            || at.has(Mark::Home)
            || at.node.is_some_and(|node| node.children().any(|child| child.has(Mark::ToBeMade)))
    }

    /// Whether every path in `folder` is readable and none is writable, whatever its name or
    /// content, so that a read-only bind gives the same answers as the filesystem.
    pub fn is_plainly_read_only(&self, folder: &Path) -> bool {
        !self.setup.audit_only && self.holds_only_programs(&self.locate(folder))
    }

    pub(super) fn holds_only_programs(&self, at: &Position) -> bool {
        let writable =
            Mark::SessionWrite | Mark::SavedWrite | Mark::Project | Mark::Home | Mark::TakesNew;
        let protected = Mark::Own | Mark::Kernel | Mark::Credentials;
        let mut exceptions = writable | protected | Mark::SavedDeny | Mark::SessionDeny;
        exceptions.set(Mark::Checkout, !at.in_packages);
        fn is_plain(node: &PathTree, exceptions: Mark) -> bool {
            node.format.is_none()
                && !node.has(exceptions)
                && node.children().all(|child| is_plain(child, exceptions))
        }
        at.met(Mark::Toolchain).or(at.met(Mark::System)).is_some()
            && exceptions.iter().all(|mark| at.met(mark).is_none())
            && at.node.is_none_or(|node| is_plain(node, exceptions))
    }

    /// The system folders, or the parts of them, that can be bound read-only.
    pub fn system_binds(&self) -> Vec<PathBuf> {
        self.binds(Mark::System)
    }

    /// The system folders themselves, resolved.
    pub fn system_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        let mut ahead = vec![(PathBuf::from("/"), &self.top)];
        while let Some((path, node)) = ahead.pop() {
            if node.has(Mark::System) {
                folders.push(path);
            } else {
                ahead.extend(node.children().map(|child| (path.join(&child.name), child)));
            }
        }
        folders
    }

    /// The toolchains, or the parts of them, that can be bound read-only.
    pub fn toolchain_binds(&self) -> Vec<PathBuf> {
        self.binds(Mark::Toolchain)
    }

    fn binds(&self, mark: Mark) -> Vec<PathBuf> {
        let mut binds = Vec::new();
        let mut ahead = vec![(PathBuf::from("/"), &self.top)];
        while let Some((path, node)) = ahead.pop() {
            if node.has(mark) && !node.has(Mark::File) {
                self.split(path, &mut binds);
            } else if !node.has(Mark::System) {
                ahead.extend(node.children().map(|child| (path.join(&child.name), child)));
            }
        }
        binds.sort();
        binds
    }

    fn split(&self, folder: PathBuf, binds: &mut Vec<PathBuf>) {
        if self.is_plainly_read_only(&folder) {
            return binds.extend(folder.is_dir().then_some(folder));
        }
        let at = self.locate(&folder);
        if self.setup.audit_only || at.node.is_none() || at.has(Mark::Project) || at.has(Mark::Home)
        {
            return;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let parts = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let parts: Vec<_> = parts.take(MAX_PARTS + 1).collect();
        if parts.len() <= MAX_PARTS {
            parts.into_iter().for_each(|part| self.split(part.path(), binds));
        }
    }
}
