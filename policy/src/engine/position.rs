//! Walking a path down the tree, and gathering all that its names and marks say about it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;

use super::builtin::BUILTIN;
use super::fold::fold;
use super::repositories::{Git, GitPart, WRITABLE};
use super::tree::{Mark, PathTree, steps};
use super::{Intent, Policy};

/// Where a path stands. A depth is a number of names from the top.
pub(super) struct Position<'t> {
    pub depth: usize,
    /// The nodes of the path and of its folder, if rules mention them.
    pub node: Option<&'t PathTree>,
    pub parent: Option<&'t PathTree>,
    /// The depth at which each inherited mark was first met.
    met: [Option<u32>; Mark::INHERITED],
    /// The depth from which the path is private.
    pub private: Option<usize>,
    /// Whether it is in a tree of installed packages, where no name is secret.
    pub in_packages: bool,
    /// Its place in a repository's folder.
    pub git: Option<Git>,
    /// Fails if it takes a survey to tell all this, and none could be taken.
    pub is_known: Result<(), Errno>,
}

impl Position<'_> {
    pub fn met(&self, mark: Mark) -> Option<usize> {
        Some((*self.met.get(mark.index())?)? as usize)
    }

    /// Whether the path itself has the mark.
    pub fn has(&self, mark: Mark) -> bool {
        self.node.is_some_and(|node| node.has(mark))
    }

    pub fn parent_has(&self, mark: Mark) -> bool {
        self.parent.is_some_and(|node| node.has(mark))
    }

    pub fn is_writable(&self) -> bool {
        (0..Mark::ROOTS).any(|index| WRITABLE.bits() >> index & 1 == 1 && self.met[index].is_some())
    }

    /// Whether it is among programs, where no name or content is secret.
    pub fn in_programs(&self) -> bool {
        let is_installed = self.met(Mark::Toolchain).or(self.met(Mark::System)).is_some();
        self.in_packages || is_installed && self.met(Mark::Checkout).is_none()
    }

    /// Whether each name below this folder is judged as the same name below `other` is.
    pub fn is_like(&self, other: &Self) -> bool {
        let traits = |at: &Self| {
            let git = at.git.filter(|git| git.part != GitPart::Inert || git.record.is_some());
            (at.met.map(|depth| depth.is_some()), at.private.is_some(), at.in_packages, git)
        };
        self.node.is_none()
            && other.node.is_none()
            && traits(self) == traits(other)
            && traits(self).3.is_none()
    }

    /// Makes it count as outside the system folders and toolchains.
    pub fn leave_programs(&mut self) {
        self.met[Mark::Toolchain.index()] = None;
        self.met[Mark::System.index()] = None;
    }

    fn take_marks(&mut self, node: &PathTree, is_last: bool) {
        if node.has(Mark::Project) || node.has(Mark::Home) || node.has(Mark::TakesNew) {
            // What is the user's own is not a program's, even in /usr or in a package tree.
            self.leave_programs();
            self.in_packages = false;
        }
        self.in_packages |= node.has(Mark::Packages);
        let mut marks = node.marks.bits() & ((1 << Mark::INHERITED) - 1);
        if node.has(Mark::File) && !is_last {
            marks &= u64::MAX << Mark::ROOTS;
        }
        while marks != 0 {
            self.met[marks.trailing_zeros() as usize].get_or_insert(self.depth as u32);
            marks &= marks - 1;
        }
        if node.has(Mark::Private) {
            self.private = Some(self.depth);
        } else if node.has(Mark::Closed) || node.has(Mark::Home) {
            self.private = None;
        }
    }
}

impl Policy {
    pub(super) fn locate(&self, path: &Path) -> Position<'_> {
        self.locate_in(&self.top, path)
    }

    pub(super) fn locate_to_change(&self, path: &Path) -> Position<'_> {
        self.locate_for(path, Intent::Write)
    }

    pub(super) fn locate_in<'t>(&self, top: &'t PathTree, path: &Path) -> Position<'t> {
        let mut at = Position {
            depth: 0,
            node: Some(top),
            parent: None,
            met: [None; Mark::INHERITED],
            private: None,
            in_packages: false,
            git: None,
            is_known: Ok(()),
        };
        let mut steps = steps(path).peekable();
        at.take_marks(top, steps.peek().is_none());
        while let Some((folder, name)) = steps.next() {
            at.depth += 1;
            at.parent = at.node;
            at.node = at.parent.and_then(|parent| parent.child(folder, name, &self.volumes));
            if at.parent_has(Mark::Home) && name.as_bytes().starts_with(b".") {
                at.private.get_or_insert(at.depth);
            }
            if let Some(node) = at.node {
                at.take_marks(node, steps.peek().is_none());
            }
            if BUILTIN.package_trees.contains(name) && !at.has(Mark::Project) {
                let roots = &at.met[..Mark::ROOTS];
                at.in_packages |= roots.iter().any(Option::is_some);
            }
            at.git = self.step_in_git(&at, folder, name);
        }
        at
    }

    /// Whether `name` passes `test`, as it is spelled or as the volume of `folder` folds it.
    pub(super) fn is_named(
        &self,
        folder: &Path,
        name: &OsStr,
        test: impl Fn(&OsStr) -> bool,
    ) -> bool {
        test(name)
            || matches!(fold(name), Cow::Owned(folded)
                if test(&folded) && self.volumes.confuses(folder, name, &folded))
    }
}
