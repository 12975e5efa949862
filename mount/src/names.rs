//! The names of one node. Nearly every file has one, and some have tens of thousands.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::sync::Arc;

/// A folder, and a name in it.
pub(crate) type Name = (u64, Arc<OsStr>);

#[derive(Default)]
pub(crate) struct Names {
    last_used: Option<Name>,
    #[allow(clippy::box_collection, reason = "an empty one then takes a third of the room")]
    others: Option<Box<BTreeSet<Name>>>,
}

impl Names {
    pub fn last_used(&self) -> Option<&Name> {
        self.last_used.as_ref()
    }

    pub fn are_several(&self) -> bool {
        self.others.as_ref().is_some_and(|others| !others.is_empty())
    }

    fn is_last_used(&self, folder: u64, name: &OsStr) -> bool {
        self.last_used.as_ref().is_some_and(|used| used.0 == folder && *used.1 == *name)
    }

    /// Adds it if need be, as the one used last.
    pub fn prefer(&mut self, folder: u64, name: &Arc<OsStr>) {
        if !self.is_last_used(folder, name) {
            let new = (folder, Arc::clone(name));
            self.others.iter_mut().for_each(|others| _ = others.remove(&new));
            if let Some(old) = self.last_used.replace(new) {
                self.others.get_or_insert_default().insert(old);
            }
        }
    }

    pub fn remove(&mut self, folder: u64, name: &OsStr) {
        if self.is_last_used(folder, name) {
            self.last_used = self.others.as_mut().and_then(|others| others.pop_first());
        } else if let Some(others) = &mut self.others {
            others.remove(&(folder, name.into()));
        }
    }
}
