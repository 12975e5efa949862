//! The repository or workspace around a folder.
//!
//! A command may have written anything in the folder itself. So what is there can only stop the
//! search: no path is taken from it, unless what it names outside points back.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::bounded;
use crate::dirs::Dirs;
use crate::path::resolve;
use crate::repository::{Host, Repository};
use crate::settings::git_values;

/// Files that make their folder the top of a workspace.
const WORKSPACE_FILES: [&str; 4] = ["pnpm-workspace.yaml", "lerna.json", "rush.json", "go.work"];
/// Files that make their folder a package, which tools find from the folders below it.
const PACKAGE_FILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock \
    bun.lock bun.lockb Cargo.lock uv.lock poetry.lock go.mod";
const MAX_MIB: u64 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    pub root: PathBuf,
    /// The repository's own folder, if `root` is a linked worktree or a submodule.
    pub repository: Option<PathBuf>,
    kind: &'static str,
}

impl Workspace {
    /// The nearest repository around the resolved `folder`, unless that is a member of a workspace;
    /// or else the nearest workspace, or else the nearest package. `None` if that adds nothing to `folder`.
    pub fn around(folder: &Path, dirs: &Dirs) -> Option<Self> {
        let is_within = |at: &&Path| !dirs.home().starts_with(at) && !is_shared(at);
        let mut above = folder.ancestors().take_while(is_within);
        let plain = |kind| move |root: &Path| Self { root: root.into(), repository: None, kind };
        // A command could spoil a repository, to have the next run take the one around it.
        let checkout = above.clone().find(|at| at.join(".git").symlink_metadata().is_ok());
        let checkout = checkout.map(|root| Self::checkout(root, dirs));
        let workspace = above.clone().find(|at| is_workspace(at)).map(plain("workspace"));
        let stands_alone = |it: &Self| {
            it.kind == "worktree"
                || workspace.as_ref().is_none_or(|top| top.root.starts_with(&it.root))
        };
        let found = (checkout.filter(stands_alone).or(workspace))
            .or_else(|| above.find(|at| is_package(at)).map(plain("project")))?;
        (found.root != folder || found.repository.is_some()).then_some(found)
    }

    fn checkout(root: &Path, dirs: &Dirs) -> Self {
        let plain = Self { root: root.into(), repository: None, kind: "repository" };
        let found = Repository::at(&Host::new(None), root)
            .filter(|it| !it.git_dir.starts_with(root) && !dirs.home().starts_with(&it.common_dir));
        let Some(found @ Repository { git_dir, common_dir, .. }) = &found else { return plain };
        let is_worktree = git_dir.parent() == Some(&common_dir.join("worktrees"))
            && found.worktrees().iter().any(|worktree| worktree == root);
        let is_submodule = || {
            let named = git_values(text(git_dir, "config")?.as_bytes(), "core.worktree").pop()?;
            Some(git_dir == common_dir && resolve(&git_dir.join(named)).ok()?.path == root)
        };
        let kind = match () {
            () if is_worktree => "worktree",
            () if is_submodule() == Some(true) => "submodule",
            () => return plain,
        };
        Self { repository: Some(common_dir.clone()), kind, ..plain }
    }

    /// All that it makes writable.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.repository)
    }

    /// How `folder` stands to it, in words.
    pub fn relation(&self, folder: &Path, dirs: &Dirs) -> String {
        let (name, root) = (dirs.show(folder), dirs.show(&self.root));
        match self.repository.as_ref().filter(|_| self.root == folder) {
            Some(repository) => format!("{name} is a {} of {}", self.kind, dirs.show(repository)),
            None => format!("{name} is part of the {} {root}", self.kind),
        }
    }

    pub(super) fn extent(&self, dirs: &Dirs) -> String {
        let folders: Vec<_> = self.folders().map(|folder| dirs.show(folder)).collect();
        format!("all of {}", folders.join(" and "))
    }
}

/// Whether anybody may put things there, as in `/tmp`.
pub(super) fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|stat| stat.mode() & 0o1002 == 0o1002)
}

fn is_workspace(folder: &Path) -> bool {
    let lists_packages = || {
        let json: serde_json::Value = serde_json::from_str(&text(folder, "package.json")?).ok()?;
        json.get("workspaces").map(drop)
    };
    WORKSPACE_FILES.iter().any(|name| folder.join(name).is_file())
        || lists_packages().is_some()
        || has_table(folder, "Cargo.toml", &["workspace"])
        || has_table(folder, "pyproject.toml", &["tool", "uv", "workspace"])
}

/// A `package.json` alone may be a stray one. uv makes a workspace of any project above a new one.
fn is_package(folder: &Path) -> bool {
    PACKAGE_FILES.split(' ').any(|name| folder.join(name).is_file())
        || has_table(folder, "pyproject.toml", &["project"])
        || has_table(folder, "Cargo.toml", &["package"])
}

fn has_table(folder: &Path, file: &str, keys: &[&str]) -> bool {
    let top = text(folder, file).and_then(|text| text.parse::<toml::Table>().ok());
    top.is_some_and(|top| keys.iter().try_fold(&top, |at, key| at.get(*key)?.as_table()).is_some())
}

fn text(folder: &Path, file: &str) -> Option<String> {
    let content = bounded::read(&folder.join(file), MAX_MIB).ok()??;
    Some(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').to_owned())
}
