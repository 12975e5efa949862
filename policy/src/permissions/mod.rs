//! The permissions file, and policy files, which have the same syntax.
//!
//! A command may swap a saved path for a link, to be given the link's target in its next run. So a
//! saved grant is never resolved again: it covers the path that is written, and a path with a link
//! in it covers nothing that the link leads to. A deny can only take away, so it covers both the
//! path that is written and wherever that leads now.

mod document;
mod edit;
mod policy_file;
pub(crate) mod store;
mod syntax;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

pub(crate) use self::document::Document;
pub use self::edit::{Edit, Revoked};
pub use self::policy_file::PolicyFile;
pub use self::store::Stamp;
pub(crate) use self::syntax::{Source, write_path};
use crate::dirs::Dirs;
use crate::path::resolve_with;
use crate::root::{Root, Rules};
use crate::{Package, Result};

/// A grant or a deny, for one package or for every run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub root: Root,
    /// Without a version it stands for every version. A deny never has one.
    pub package: Option<Package>,
}

impl Saved {
    /// Whether the rule counts in a run of `package`.
    pub fn applies_to(&self, package: Option<&Package>) -> bool {
        self.package.as_ref().is_none_or(|own| package.is_some_and(|other| own.includes(other)))
    }
}

/// Whether a generator may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Allowed,
    Blocked,
}

/// All that a file holds, in the file's order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lists {
    pub grants: Vec<Saved>,
    pub denies: Vec<Saved>,
    pub allowed: Vec<Package>,
    pub blocked: Vec<Package>,
}

/// What the user has saved.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    lists: Lists,
}

impl Permissions {
    /// Reads the permissions file. A missing one is empty.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let file = dirs.permissions();
        let content = store::read(&file)?;
        Ok(Self { lists: Source { file: &file, content: &content, dirs, base: None }.parse()? })
    }

    /// Changes the file, while no other process does. It is left as it was if anything fails.
    pub fn update<T>(dirs: &Dirs, change: impl FnOnce(&mut Edit) -> Result<T>) -> Result<T> {
        let lock = store::Lock::take(dirs)?;
        let file = dirs.permissions();
        let old = store::read(&file)?;
        let source = Source { file: &file, content: &old, dirs, base: None };
        let mut edit = Edit::open(&source)?;
        let outcome = change(&mut edit)?;
        if let Some(new) = edit.finish() {
            // Never save what would stop the next run.
            Source { content: new.as_bytes(), ..source }.parse()?;
            lock.replace(&file, new.as_bytes())?;
        }
        Ok(outcome)
    }

    /// A value that changes whenever the file does. Take it before [`load`](Self::load).
    pub fn stamp(dirs: &Dirs) -> Stamp {
        Stamp::of(&dirs.permissions())
    }

    /// Every rule, as it is written.
    pub fn saved(&self) -> &Lists {
        &self.lists
    }

    /// The rules for a run of `package`. For `None`, those that name no package.
    pub fn rules_for(&self, package: Option<&Package>) -> Rules {
        let roots = |list: &[Saved]| -> Vec<Root> {
            let fitting = list.iter().filter(|saved| saved.applies_to(package));
            fitting.map(|saved| saved.root.clone()).collect()
        };
        let mut denies = roots(&self.lists.denies);
        denies.extend(targets(&denies));
        Rules { grants: roots(&self.lists.grants), denies }
    }

    /// The grants for other versions of `package`, apart from those that it has anyway.
    pub fn lapsed_for(&self, package: &Package) -> Vec<Saved> {
        let (current, others): (Vec<_>, Vec<_>) =
            self.lists.grants.iter().partition(|saved| saved.applies_to(Some(package)));
        let mut held = HashMap::default();
        for Saved { root, .. } in current {
            let access = held.entry(root.path.as_path()).or_insert(root.access);
            *access = root.access.max(*access);
        }
        let is_held = |root: &Root| {
            root.path.ancestors().any(|at| held.get(at).is_some_and(|has| *has >= root.access))
        };
        others
            .into_iter()
            .filter(|saved| saved.package.as_ref().is_some_and(|own| own.name() == package.name()))
            .filter(|saved| !is_held(&saved.root))
            .cloned()
            .collect()
    }

    /// What was decided about `package`. A block wins, and stops any version that it might be.
    pub fn admission(&self, package: &Package) -> Option<Admission> {
        let might_be = |blocked: &Package| blocked.includes(package) || package.includes(blocked);
        if self.lists.blocked.iter().any(might_be) {
            return Some(Admission::Blocked);
        }
        let allowed = self.lists.allowed.iter().any(|allowed| allowed.includes(package));
        allowed.then_some(Admission::Allowed)
    }
}

/// Where those of `roots` that have a link in them lead now. A loop of links leads nowhere.
fn targets(roots: &[Root]) -> Vec<Root> {
    let mut seen: HashMap<PathBuf, Option<PathBuf>> = HashMap::default();
    let mut target_of =
        |at: &Path| seen.entry(at.into()).or_insert_with(|| fs::read_link(at).ok()).clone();
    let follow = |root: &Root| {
        let now = resolve_with(&root.path, &mut target_of).ok()?;
        (now.path != root.path).then_some(Root { path: now.path, links: now.links, ..*root })
    };
    roots.iter().filter_map(follow).collect()
}
