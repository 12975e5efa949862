//! Where a project's git repository is. What a `.git` file says is a stranger's word: it is used
//! to protect and to advise, never to grant.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::bounded;
use crate::path::resolve;
use crate::settings::git_change_is_inert;

/// The folder that the `.git` file of `project` names, if `.git` is a file.
pub fn git_dir(project: &Path) -> Option<PathBuf> {
    named_in(&project.join(".git"), b"gitdir:")
}

/// The folder that git must be able to write when it works in the linked worktree `project`.
pub fn common_dir(project: &Path) -> Option<PathBuf> {
    let git_dir = git_dir(project)?;
    Some(named_in(&git_dir.join("commondir"), b"").unwrap_or(git_dir))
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

fn named_in(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
    let mut text = Vec::new();
    File::open(file).ok()?.take(8192).read_to_end(&mut text).ok()?;
    let named = OsStr::from_bytes(text.strip_prefix(prefix)?.trim_ascii());
    Some(resolve(&file.parent()?.join(named)).ok()?.path)
}
