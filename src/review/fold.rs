//! The trees that tools fill and people do not read, which a terminal gets one line for.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fusejail_policy::text::{counted, printable};

/// More files than this in one folder, or with one name, are named together.
const FOLDED: usize = 6;
/// How many of those with one name are named by themselves as well.
const SHALLOWEST: usize = 3;
const TREES: [&str; 6] =
    ["node_modules", ".git", ".venv", "site-packages", ".pnpm-store", "__pycache__"];
const LOCK_FILES: [&str; 10] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    ".pnp.cjs",
    ".pnp.loader.mjs",
    "bun.lock",
    "uv.lock",
    "poetry.lock",
    "Cargo.lock",
];

pub fn is_tree(name: &OsStr) -> bool {
    TREES.iter().any(|tree| name == *tree)
}

pub fn is_lock_file(path: &Path) -> bool {
    LOCK_FILES.iter().any(|name| path.ends_with(name))
}

/// The highest such tree that holds `path`. Those that hold one of the paths in `open` do not count.
pub fn tree_of<'p>(path: &'p Path, project: &Path, open: &[PathBuf]) -> Option<&'p Path> {
    let is_closed = |tree: &&Path| {
        tree.file_name().is_some_and(is_tree)
            && !project.starts_with(tree)
            && !open.iter().any(|path| path.starts_with(tree))
    };
    path.ancestors().filter(is_closed).last()
}

/// Names and patterns that cover every one of `files`, so that none can hide behind others.
pub fn covering(
    files: &BTreeSet<PathBuf>,
    project: &Path,
    show: impl Fn(&Path) -> String,
) -> Vec<String> {
    let mut by_folder: BTreeMap<_, Vec<&PathBuf>> = BTreeMap::new();
    for path in files {
        by_folder.entry(path.parent()).or_default().push(path);
    }
    let (mut names, mut by_name) = (Vec::new(), BTreeMap::<_, Vec<&PathBuf>>::new());
    for (folder, paths) in by_folder {
        match folder.filter(|folder| paths.len() > FOLDED && *folder != project) {
            Some(folder) => {
                names.push(format!("{}/* ({})", show(folder), counted(paths.len(), "file")))
            }
            None => paths.iter().for_each(|it| by_name.entry(it.file_name()).or_default().push(it)),
        }
    }
    for (name, mut paths) in by_name {
        paths.sort_by_key(|path| path.iter().count());
        let more = paths.split_off(if paths.len() > FOLDED { SHALLOWEST } else { paths.len() });
        names.extend(paths.iter().map(|path| show(path)));
        if !more.is_empty() {
            names.push(format!("**/{} ({} more)", printable(name.unwrap_or_default()), more.len()));
        }
    }
    names.sort();
    names
}
