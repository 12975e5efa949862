//! The changes that can be made to the permissions file.

use std::path::Path;

use toml_edit::Value;

use super::document::{Document, Fields};
use super::syntax::{Source, tidy, write_path};
use super::{Admission, Lists, Saved};
use crate::path::resolve;
use crate::root::{Access, Root};
use crate::{Package, Result};

/// The permissions file while it is being changed.
pub struct Edit {
    document: Document,
    /// Entry for entry, what `document` says.
    pub(super) lists: Lists,
}

/// The rules that a revoke removed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revoked {
    pub grants: Vec<Saved>,
    pub denies: Vec<Saved>,
}

impl Revoked {
    pub fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.denies.is_empty()
    }
}

impl Edit {
    pub(super) fn open(source: &Source) -> Result<Self> {
        Ok(Self { lists: source.parse()?, document: Document::open(source)? })
    }

    pub(super) fn finish(self) -> Option<String> {
        self.document.finish()
    }

    /// Saves a grant, for the series of `package` if its version is known. Gives the rule that now
    /// stands, which is an earlier one if that gave more.
    pub fn grant(&mut self, root: &Root, package: Option<&Package>) -> Saved {
        let new = Saved { root: root.clone(), package: package.map(series) };
        save(&mut self.document, "grant", &mut self.lists.grants, new, Access::max)
    }

    /// Saves a deny, for every version of `package`. Gives the rule that now stands.
    pub fn deny(&mut self, root: &Root, package: Option<&Package>) -> Saved {
        let new = Saved { root: root.clone(), package: package.map(|package| package.at(None)) };
        save(&mut self.document, "deny", &mut self.lists.denies, new, Access::min)
    }

    /// Removes the grants and denies of the absolute `path`, whichever package they are for.
    ///
    /// Links are followed only if no rule has the name itself. Otherwise, revoking a grant that
    /// was swapped for a link would lift a deny of the link's target.
    pub fn revoke(&mut self, path: &Path) -> Revoked {
        self.remove_named(path, true)
    }

    /// [`revoke`](Self::revoke), for grants alone.
    pub fn revoke_grants(&mut self, path: &Path) -> Vec<Saved> {
        self.remove_named(path, false).grants
    }

    fn remove_named(&mut self, path: &Path, denies_too: bool) -> Revoked {
        let resolved = |path: &Path| resolve(path).ok().map(|resolved| resolved.path);
        let written = Some(tidy(path)).filter(|tidy| resolved(tidy) == resolved(path));
        let entry = || Some(resolved(path.parent()?)?.join(path.file_name()?));
        let mut revoked = Revoked::default();
        for name in [written, entry(), resolved(path)].into_iter().flatten() {
            let Self { document, lists } = self;
            let has_name = |saved: &Saved| saved.root.path == name;
            revoked.grants = remove(document, "grant", &mut lists.grants, has_name);
            if denies_too {
                revoked.denies = remove(document, "deny", &mut lists.denies, has_name);
            }
            if !revoked.is_empty() {
                break;
            }
        }
        revoked
    }

    /// Allows or blocks `package`, in place of what was decided for the same label.
    pub fn admit(&mut self, package: &Package, admission: Admission) {
        let package = series(package);
        let is_same = |other: &Package| series(other) == package;
        let Lists { allowed, blocked, .. } = &mut self.lists;
        let ((key, list), (opposite_key, opposite)) = match admission {
            Admission::Allowed => (("allow", allowed), ("block", blocked)),
            Admission::Blocked => (("block", blocked), ("allow", allowed)),
        };
        remove(&mut self.document, opposite_key, opposite, is_same);
        if !list.iter().any(is_same) {
            self.document.push(key, vec![("generator", package.label().into())]);
            list.push(package);
        }
    }

    /// Removes what was decided about one series of `package` or, without a version, about all.
    pub fn forget(&mut self, package: &Package) -> Vec<(Package, Admission)> {
        let Self { document, lists } = self;
        let allowed = remove(document, "allow", &mut lists.allowed, |own| package.includes(own));
        let blocked = remove(document, "block", &mut lists.blocked, |own| package.includes(own));
        let allowed = allowed.into_iter().map(|package| (package, Admission::Allowed));
        allowed.chain(blocked.into_iter().map(|package| (package, Admission::Blocked))).collect()
    }
}

fn series(package: &Package) -> Package {
    package.at(package.series().as_deref())
}

/// Adds `new`, or merges it into the rule for the same path and package, which never weakens.
fn save(
    document: &mut Document,
    key: &str,
    list: &mut Vec<Saved>,
    new: Saved,
    stronger: fn(Access, Access) -> Access,
) -> Saved {
    let is_same = |old: &Saved| {
        old.root.path == new.root.path && old.package.as_ref().map(series) == new.package
    };
    let Some(index) = list.iter().position(is_same) else {
        let mut fields = vec![("path", write_path(&new.root.path).into())];
        fields.extend(new.package.as_ref().map(|package| ("for", package.label().into())));
        fields.extend(reach(&new.root));
        document.push(key, fields);
        list.push(new.clone());
        return new;
    };
    let mut merged = list[index].root.clone();
    merged.access = stronger(merged.access, new.root.access);
    merged.links.extend(new.root.links.into_iter().filter(|l| !list[index].root.links.contains(l)));
    if merged != list[index].root {
        document.set(key, index, reach(&merged));
        list[index].root = merged;
    }
    list[index].clone()
}

/// The fields that saving a path again can change.
fn reach(root: &Root) -> Fields {
    let mut fields = vec![("access", root.access.to_string().into())];
    if !root.links.is_empty() {
        fields.push(("links", root.links.iter().map(|link| write_path(link)).collect::<Value>()));
    }
    fields
}

fn remove<T>(
    document: &mut Document,
    key: &str,
    list: &mut Vec<T>,
    matches: impl Fn(&T) -> bool,
) -> Vec<T> {
    for (index, _) in list.iter().enumerate().rev().filter(|(_, entry)| matches(entry)) {
        document.remove(key, index);
    }
    list.extract_if(.., |entry| matches(entry)).collect()
}
