//! Looking through a folder for repositories, and for the names that tools execute.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::FileTree;
use crate::engine::{EntryKind, fold, holds_executed, is_executed};
use crate::path::Clean;

/// The names that make a folder a repository, or say what git runs there.
const OF_REPOSITORY: [&str; 8] =
    [".git", "head", "commondir", "objects", "refs", "config", "config.worktree", "hooks"];
/// What a git folder keeps in bulk.
const STORES: [&str; 4] = ["objects", "refs", "logs", "lfs"];

pub(super) type Entries = [(OsString, EntryKind)];

/// Whether the folder that holds `path` may be a repository because of it.
pub(super) fn marks_repository(path: &Path) -> bool {
    let name = fold(path.last_name());
    OF_REPOSITORY.iter().any(|it| *name == **it)
}

/// Whether what is at `path` may be executed, or lead to something that is.
pub(super) fn may_be_executed(path: &Path, kind: EntryKind) -> bool {
    kind != EntryKind::Folder && is_executed(path)
        || kind == EntryKind::Link && holds_executed(path)
}

/// What [`is_git_dir`](super::is_git_dir) asks about a folder that has been listed.
pub(super) fn is_folder_in(entries: &Entries, name: &str) -> Option<bool> {
    let exact = entries.iter().find(|(found, _)| found == name);
    let found =
        exact.or_else(|| entries.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)));
    found.map(|(_, kind)| *kind == EntryKind::Folder)
}

/// Shows `visit` each folder from `top` down that `enters` lets in, the shallow ones first, with
/// its entries if it can be listed. It follows no link. Gives whether `most` folders were enough.
pub(super) fn walk(
    files: &dyn FileTree,
    (top, most): (&Path, usize),
    enters: impl Fn(&Path) -> bool,
    mut visit: impl FnMut(&Path, Option<&Entries>),
) -> bool {
    let mut ahead = VecDeque::from([PathBuf::from(top)]);
    for _ in 0..most {
        let Some(folder) = ahead.pop_front() else { break };
        let entries = files.entries(&folder).ok();
        visit(&folder, entries.as_deref());
        let folders = entries.into_iter().flatten().filter(|(_, kind)| *kind == EntryKind::Folder);
        ahead.extend(folders.map(|(name, _)| folder.join(name)).filter(|path| enters(path)));
    }
    ahead.is_empty()
}

/// Whether this is where a git folder keeps its objects or its refs.
pub(super) fn is_store(files: &dyn FileTree, folder: &Path) -> bool {
    STORES.iter().any(|name| folder.ends_with(name))
        && folder.parent().is_some_and(|it| super::Repository::in_git_dir(files, it).is_some())
}
