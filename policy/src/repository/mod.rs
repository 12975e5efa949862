//! Git repositories, found as git finds them: by what a folder holds, whatever it is called.
//!
//! A [`Survey`] before a run's first change finds what is to be protected. The run leaves a
//! [`Trail`], and the [`Review`] at its end follows that to what tools will execute.
//!
//! What a repository's files say is a stranger's word: it is used to protect and to advise, never
//! to grant.

mod change;
mod config;
mod files;
mod inspect;
mod keys;
mod layout;
mod review;
mod signing;
mod survey;
mod trail;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use change::{Change, Place, What, active_changes, set_on_sight};
use config::Config;
pub use config::MAX_INCLUDES;
pub use files::{FileTree, Host, Overlay, READ_LIMIT, Staged, Stats};
pub(crate) use keys::HOOK_ON_SIGHT;
pub use layout::Repository;
use layout::keepers_of;
pub(crate) use layout::{is_git_dir, path_in};
pub use review::{Aftermath, Hazard, Review};
pub use signing::{Signing, signing};
pub(crate) use survey::{Ground, Role};
pub use survey::{MAX_FOLDERS, Survey};
pub use trail::Trail;

use crate::engine::Setup;
use crate::root::Root;

/// What a run knows of repositories. Every later version of its setup shares the survey.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    pub survey: Arc<Mutex<Survey>>,
    /// What the user has answered.
    pub approved: Vec<Change>,
    pub declined: Vec<Change>,
    /// Whether the command can reach the SSH agent.
    pub has_agent: bool,
    /// The public keys that it is shown, by which git asks that agent to sign.
    pub public_keys: Vec<Root>,
}

impl Setup {
    /// Whether the user has agreed to just this, by an answer or by naming the hook or its folder.
    pub fn approves(&self, change: &Change) -> bool {
        let covers = |path: &PathBuf| change.file.ancestors().take(2).any(|it| it == path);
        self.git.approved.iter().any(|approved| approved.is_like(change))
            || change.what == What::Hook && self.unprotected.iter().any(covers)
    }

    pub fn approves_hook(&self, file: &Path) -> bool {
        self.approves(&Change::of_hook(file))
    }
}

/// The folder that the `.git` file of `project` names, if `.git` is a file.
pub fn git_dir(project: &Path) -> Option<PathBuf> {
    layout::named_by(&Host::new(None), &project.join(".git"), b"gitdir: ")
}

/// The folder that git must be able to write when it works in the linked worktree `project`.
pub fn common_dir(project: &Path) -> Option<PathBuf> {
    git_dir(project)?;
    Some(Repository::at(&Host::new(None), project)?.common_dir)
}

/// Whether this is a repository's config, in which only some keys make git run a program.
pub fn is_config(path: &Path) -> bool {
    path.ends_with(".git/config")
}

/// Whether the config in the file `after` differs from that in `before` by none of those keys.
pub fn stays_inert(before: Option<&Path>, after: &Path) -> bool {
    let read = |file: &Path| Host::new(None).content(file);
    let versions = before.map_or(Some(Vec::new()), read).zip(read(after));
    versions.and_then(|(old, new)| active_changes(&old, &new, &Place::PLAIN)) == Some(Vec::new())
}
