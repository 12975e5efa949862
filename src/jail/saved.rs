//! Keeping a running jail in step with the permissions file.

use std::collections::HashSet;
use std::path::PathBuf;

use fusejail_policy::permissions::{Permissions, Saved, Stamp};
use fusejail_policy::root::Rules;

use super::Jail;

#[derive(Default)]
pub(super) struct Watched {
    /// Of the file as last read.
    stamp: Option<Stamp>,
    /// Grants that the user saved during this run, for a version that it only learned later.
    pub answered: Vec<Saved>,
}

impl Watched {
    pub fn since(stamp: Stamp) -> Self {
        Self { stamp: Some(stamp), answered: Vec::new() }
    }
}

impl Jail {
    /// Takes in the saved rules if they have changed, and gives the paths whose rules did.
    pub fn reload(&self) -> Vec<PathBuf> {
        let mut watched = self.watched.lock();
        let stamp = Some(Permissions::stamp(&self.dirs));
        if watched.stamp == stamp {
            return Vec::new();
        }
        watched.stamp = stamp;
        let old = self.session.policy().setup().saved.clone();
        let new = match Permissions::load(&self.dirs) {
            Ok(permissions) => {
                let mut rules = permissions.rules_for(self.package.as_ref());
                let stands = |saved: &&Saved| permissions.saved().grants.contains(saved);
                rules.grants.extend(watched.answered.iter().filter(stands).map(|s| s.root.clone()));
                rules
            }
            Err(error) => {
                self.note(format!("saved grants were dropped during the run: {error}"));
                Rules { grants: Vec::new(), denies: old.denies.clone() }
            }
        };
        let [before, after] = [&old, &new].map(|rules| {
            let grants = rules.grants.iter().map(|root| (true, root));
            let all = grants.chain(rules.denies.iter().map(|root| (false, root)));
            all.map(|(grants, root)| (grants, root.access, root.path.clone()))
                .collect::<HashSet<_>>()
        });
        let changed: Vec<_> =
            before.symmetric_difference(&after).map(|(.., path)| path.clone()).collect();
        if !changed.is_empty() {
            self.session.update(|setup| setup.saved = new);
        }
        changed
    }

    /// Counts a grant that was just saved as this run's, whatever version it names.
    pub fn adopt(&self, saved: impl IntoIterator<Item = Saved>) {
        let mut watched = self.watched.lock();
        watched.answered.extend(saved);
        watched.stamp = None;
    }
}
