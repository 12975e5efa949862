//! The trees that tools fill and people do not read, which a terminal gets one line for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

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
