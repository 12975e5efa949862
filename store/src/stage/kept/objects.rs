//! The objects that a run added to a repository, which later commits and refs may need.

use std::path::Path;
use std::time::SystemTime;

use foldhash::HashMap;
use fusejail_policy::disk::Tree;

use crate::stage::change::{Change, What};
use crate::stage::walk::walk;

/// What names the objects that a repository needs.
const REFERRING: [&str; 6] = ["HEAD", "packed-refs", "refs", "reftable", "logs", "worktrees"];

/// Drops the removal of new objects from each repository whose refs have moved since `ended`.
/// `was_there` says whether something was at a path before the run.
pub fn spare_needed(
    host: &Tree,
    changes: &mut Vec<Change>,
    ended: SystemTime,
    was_there: impl Fn(&Path) -> bool,
) {
    let has_moved_on = |git_dir: &Path| {
        let mut is_later = false;
        for name in REFERRING {
            let _ = walk(host, &git_dir.join(name), |path, stat| {
                is_later |= stat.is_file() && stat.modified > ended && !path.ends_with("index");
                Ok(())
            });
        }
        is_later && host.stat(&git_dir.join("HEAD")).is_ok()
    };
    let is_removal = |change: &&Change| matches!(change.what, What::Remove { .. });
    let stores =
        changes.iter().filter(is_removal).map(|it| &it.path).filter(|it| it.ends_with("objects"));
    let new_stores: Vec<_> = stores.cloned().collect();
    let mut known = HashMap::default();
    changes.retain(|change| {
        let store = change.path.ancestors().find(|above| above.ends_with("objects"));
        let store =
            store.filter(|store| is_removal(&change) && !new_stores.iter().any(|it| it == store));
        let Some(git_dir) = store.and_then(Path::parent) else { return true };
        was_there(&change.path)
            || !*known.entry(git_dir.to_owned()).or_insert_with(|| has_moved_on(git_dir))
    });
}
