//! A repository's git folder, its common folder and its working trees: gitrepository-layout(5).

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FileTree, Host};

/// One working tree of a repository, or a git folder by itself. Every path is resolved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repository {
    /// The folder whose `.git` leads here.
    pub work_tree: Option<PathBuf>,
    /// Holds `HEAD` and the index.
    pub git_dir: PathBuf,
    /// Holds the objects, the config and the hooks. Only a linked worktree's is another folder.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository that git works in when it starts in the resolved `folder` on the host.
    pub fn discover(folder: &Path) -> Option<Self> {
        let host = Host::new(None);
        folder.ancestors().find_map(|folder| Self::at(&host, folder))
    }

    /// The repository that git finds in `folder` itself, without going up.
    pub fn at(files: &dyn FileTree, folder: &Path) -> Option<Self> {
        Self::by_dot_git(files, folder).or_else(|| Self::in_git_dir(files, folder))
    }

    pub(super) fn by_dot_git(files: &dyn FileTree, folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        files.stat(&dot_git)?;
        let git_dir = named_by(files, &dot_git, b"gitdir: ")
            .or_else(|| Some(files.resolve(&dot_git)?.path))?;
        Some(Self { work_tree: Some(folder.to_owned()), ..Self::in_git_dir(files, &git_dir)? })
    }

    pub(super) fn in_git_dir(files: &dyn FileTree, folder: &Path) -> Option<Self> {
        let has = |name: &str| files.stat(&folder.join(name)).map(|stat| stat.is_folder());
        is_git_dir(has).then(|| Self {
            work_tree: None,
            git_dir: folder.to_owned(),
            common_dir: named_by(files, &folder.join("commondir"), b"")
                .unwrap_or_else(|| folder.to_owned()),
        })
    }

    /// The folders of all its working trees on the host, the main one first if it has one.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let (host, records) = (Host::new(None), self.common_dir.join("worktrees"));
        let mut names = host.entries(&records).unwrap_or_default();
        names.sort_by(|a, b| a.0.cmp(&b.0));
        let linked = names
            .iter()
            .filter_map(|(name, _)| named_by(&host, &records.join(name).join("gitdir"), b""));
        let main = match &self.work_tree {
            Some(folder) if self.git_dir == self.common_dir => Some(folder.join(".git")),
            _ => Some(self.common_dir.clone()).filter(|folder| folder.ends_with(".git")),
        };
        main.into_iter().chain(linked).filter_map(|it| Some(it.parent()?.to_owned())).collect()
    }
}

/// Whether git can take a folder for a git folder. `is_folder` says what it has by a name, if
/// anything. Git also reads `HEAD` and follows links, but what those give can change unseen.
pub(crate) fn is_git_dir(is_folder: impl Fn(&str) -> Option<bool>) -> bool {
    let has = |name| is_folder(name).is_some();
    is_folder("HEAD") == Some(false) && (has("objects") && has("refs") || has("commondir"))
}

/// The folders above `path` that may keep it as the git folder of a submodule or a worktree.
pub(super) fn keepers_of(path: &Path) -> impl Iterator<Item = &Path> {
    let is_store = |folder: &&Path| folder.ends_with("modules") || folder.ends_with("worktrees");
    path.ancestors().skip(1).filter(is_store).filter_map(Path::parent)
}

/// The path in a `.git`, `commondir` or `gitdir` file, as written. Git drops only line breaks.
pub(crate) fn path_in<'c>(content: &'c [u8], prefix: &[u8]) -> Option<&'c Path> {
    let text = content.strip_prefix(prefix)?;
    let end = text.iter().rposition(|byte| !b"\r\n".contains(byte))? + 1;
    let text = text[..end].split(|byte| *byte == 0).next()?;
    Some(Path::new(OsStr::from_bytes(text)))
}

/// Where the path in such a file leads.
pub(super) fn named_by(files: &dyn FileTree, file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let content = files.read(file)?;
    // Git resolves it name by name, so `a/../a/..` may go on for longer than any real path.
    Some(files.resolve(&file.parent()?.join(path_in(&content, prefix)?))?.path)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn finds_the_folders_that_git_finds() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        let sh = |folder: &Path, script: &str| {
            let mut command = Command::new("sh");
            command.args(["-ec", script]).current_dir(folder).env("HOME", &top);
            let output = command.output().unwrap();
            assert!(output.status.success(), "{script}: {output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        sh(
            &top,
            "git config --global user.name A; git config --global user.email a@example.com
            git init -q main; git -C main commit -qm One --allow-empty; mkdir main/below
            git -C main worktree add -qd '../a side'; git clone -q --bare main bare
            git -C bare worktree add -q ../of-bare; git init -q --separate-git-dir kept apart
            mkdir linked; ln -s ../kept linked/.git",
        );
        for folder in ["main/below", "a side", "bare/refs", "of-bare", "apart", "linked"] {
            let found = Repository::discover(&top.join(folder)).unwrap();
            let ask = "git rev-parse --path-format=absolute --git-dir --git-common-dir";
            let (git_dir, common_dir) = (found.git_dir.display(), found.common_dir.display());
            assert_eq!(sh(&top.join(folder), ask), format!("{git_dir}\n{common_dir}\n"));
        }
        let worktrees = |folder| Repository::discover(&top.join(folder)).unwrap().worktrees();
        assert_eq!(worktrees("a side"), [top.join("main"), top.join("a side")]);
        assert_eq!(worktrees("bare"), [top.join("of-bare")]);
    }
}
