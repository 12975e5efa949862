//! Git repositories, found as git finds them: by what a folder holds, whatever it is called.
//!
//! What their files say is a stranger's word: it is used to protect and to advise, never to grant.

mod files;
mod layout;

use std::path::{Path, PathBuf};

pub use files::{FileTree, Host, READ_LIMIT};
pub use layout::Repository;

use crate::bounded;
use crate::settings::git_change_is_inert;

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
    let read = |file: &Path| bounded::read(file, 4).ok().flatten().filter(|_| !file.is_symlink());
    let versions = before.map_or(Some(Vec::new()), read).zip(read(after));
    versions.is_some_and(|(before, after)| git_change_is_inert(&before, &after).is_ok())
}
