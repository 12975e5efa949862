//! Keeping a session in step with the permissions file.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Session;
use crate::permissions::{Permissions, Saved, Stamp};
use crate::root::Rules;
use crate::{Package, Result};

#[derive(Default)]
pub(super) struct Watched {
    /// The file as it was last read, and when that was last found to be so.
    seen: Option<(Stamp, Instant)>,
    /// The generators that have acted so far. The saved rules of all of them count.
    members: Vec<Package>,
    /// Grants that the user saved during this run, perhaps for a version that it learned later.
    adopted: Vec<Saved>,
    /// The paths whose rules have changed since somebody last asked.
    changed: HashSet<PathBuf>,
}

impl Session {
    /// Takes in the saved rules, with those of `member`, unless that was done within `fresh`.
    /// While the file cannot be read, this fails, and its grants are dropped and its denies kept.
    pub fn reload(&self, member: Option<&Package>, fresh: Duration) -> Result<()> {
        let mut watched = self.watched.lock();
        if let Some(new) = member.filter(|new| !watched.members.contains(new)) {
            watched.members.push(new.clone());
            watched.seen = None;
        }
        if watched.seen.is_some_and(|(_, when)| when.elapsed() < fresh) {
            return Ok(());
        }
        let policy = self.policy();
        let (dirs, old) = (&policy.setup().dirs, &policy.setup().saved);
        let stamp = Permissions::stamp(dirs);
        if watched.seen.take().is_none_or(|(seen, _)| seen != stamp) {
            let loaded = Permissions::load(dirs);
            let new = match &loaded {
                Ok(permissions) => watched.rules(permissions),
                Err(_) => Rules { grants: Vec::new(), denies: old.denies.clone() },
            };
            if new != *old {
                watched.changed.extend(differences(old, &new));
                self.update(|setup| setup.saved = new);
            }
            loaded?;
        }
        watched.seen = Some((stamp, Instant::now()));
        Ok(())
    }

    /// The paths whose saved rules have changed since the last call.
    pub fn take_changed(&self) -> Vec<PathBuf> {
        self.watched.lock().changed.drain().collect()
    }

    /// Takes in what was just saved, and counts `grants` as this run's, whatever version they name.
    pub(crate) fn adopt(&self, grants: Vec<Saved>) -> Result<()> {
        let mut watched = self.watched.lock();
        watched.adopted.extend(grants);
        watched.seen = None;
        drop(watched);
        self.reload(None, Duration::ZERO)
    }

    pub(crate) fn is_member(&self, package: &Package) -> bool {
        self.watched.lock().members.contains(package)
    }
}

impl Watched {
    pub fn of(package: Option<&Package>) -> Self {
        Self { members: package.into_iter().cloned().collect(), ..Self::default() }
    }

    fn rules(&self, permissions: &Permissions) -> Rules {
        let mut rules = permissions.rules_for(self.members.first());
        for member in self.members.iter().skip(1) {
            let Rules { grants, denies } = permissions.rules_for(Some(member));
            rules.grants.extend(grants);
            rules.denies.extend(denies);
        }
        let stands = |saved: &&Saved| permissions.saved().grants.contains(saved);
        rules.grants.extend(self.adopted.iter().filter(stands).map(|saved| saved.root.clone()));
        rules
    }
}

fn differences(old: &Rules, new: &Rules) -> Vec<PathBuf> {
    let [before, after] = [old, new].map(|rules| {
        let grants = rules.grants.iter().map(|root| (true, root));
        let all = grants.chain(rules.denies.iter().map(|root| (false, root)));
        all.map(|(grants, root)| (grants, root.access, &root.path)).collect::<HashSet<_>>()
    });
    before.symmetric_difference(&after).map(|(.., path)| PathBuf::clone(path)).collect()
}
