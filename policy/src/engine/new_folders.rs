//! A folder in which a run may make new folders, and touch nothing that was there.
//!
//! A folder becomes a root only as the run makes it. So one that the user makes meanwhile stays
//! closed.

use std::path::{Path, PathBuf};

use super::builtin::BUILTIN;
use super::decide::Case;
use super::tree::Mark;
use super::{Backing, EntryKind, Facts, Intent, Policy, Reason, Setup, Verdict};
use crate::root::Root;
use crate::{Access, Error, Result};

#[derive(Clone, Debug)]
pub struct NewFolders {
    pub parent: PathBuf,
    /// Those that the run was allowed to make. Each counts as a project.
    pub made: Vec<PathBuf>,
}

impl NewFolders {
    /// The most that one run may make.
    pub const LIMIT: usize = 256;
}

impl Setup {
    /// The folder that the run is about: its project, or the one in which it makes new ones.
    pub fn place(&self) -> Option<&Path> {
        let project = self.project.as_ref().map(|root| root.path.as_path());
        project.or(self.new_folders.as_ref().map(|new| new.parent.as_path()))
    }
}

impl Policy {
    /// Whether `path` is no root yet, and becomes one if the run makes a folder there.
    pub(crate) fn can_become_root(&self, path: &Path, facts: &dyn Facts) -> bool {
        let is_next = |new: &NewFolders| {
            path.parent() == Some(&new.parent) && !new.made.iter().any(|made| made == path)
        };
        self.setup.new_folders.as_ref().is_some_and(is_next) && {
            let verdict = self.decide(path, Intent::Create(EntryKind::Folder), facts);
            verdict.permit().is_some() && verdict.rule.reason == Reason::Project
        }
    }

    pub(super) fn check_new_folders(&self) -> Result<()> {
        let Some(NewFolders { parent, .. }) = &self.setup.new_folders else { return Ok(()) };
        let home = self.setup.dirs.home();
        let problem = match () {
            () if !parent.is_dir() => "is no folder",
            () if home.starts_with(parent) && home != parent => "holds your home folder",
            () if self.locate(parent).has(Mark::Private) => "is private to each run",
            () => {
                let root = Root { path: parent.clone(), links: Vec::new(), access: Access::Write };
                return self.check_root(&root);
            }
        };
        let parent = self.setup.dirs.show(parent);
        Err(Error::invalid(format!("--new cannot work in {parent}, which {problem}; use another")))
    }
}

impl<'p> Case<'_, 'p> {
    /// The verdict on the folder that takes new ones, and on its entries that are no roots.
    pub fn beside_new_folders(&self) -> Option<Verdict<'p>> {
        let (at, here) = (&self.at, self.at.depth);
        if at.has(Mark::TakesNew) && self.intent == Intent::List {
            return Some(self.allow(Backing::Host, Reason::Ancestor, here));
        }
        // A marker that was listed but could not be read would stop the tools that look for it.
        let is_marker = |name: &_| BUILTIN.markers.contains(name);
        let folder = self.path.parent().filter(|_| at.parent_has(Mark::TakesNew))?;
        if at.has(Mark::Ancestor) || self.policy.is_named(folder, self.name(), is_marker) {
            return None;
        }
        Some(match self.intent {
            Intent::Lookup => self.allow(Backing::Host, Reason::Outside, here),
            Intent::Create(EntryKind::Folder) if self.is_vacant(folder) => {
                self.allow(Backing::Host, Reason::Project, here)
            }
            _ => self.refuse(Reason::Outside, here),
        })
    }

    /// Whether something other than a folder would take the name of a new one.
    pub fn displaces_new_folder(&self) -> bool {
        self.at.parent_has(Mark::TakesNew)
            && self.intent.puts().is_some_and(|kind| kind != EntryKind::Folder)
    }

    fn is_vacant(&self, folder: &Path) -> bool {
        // Login shells put `~/bin` on `PATH` as soon as it exists.
        let is_on_path = self.at.parent_has(Mark::Home)
            && self.policy.is_named(folder, self.name(), |name| name == "bin")
            || self.policy.setup.dirs.search_path().any(|it| it.starts_with(self.path));
        let made = self.policy.setup.new_folders.as_ref().map_or(0, |new| new.made.len());
        !is_on_path
            && !self.name().as_encoded_bytes().starts_with(b".")
            && made < NewFolders::LIMIT
            && matches!(self.entry(Backing::Host), Ok(None))
    }
}
