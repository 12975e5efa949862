//! Visiting everything below a path.

use std::io;
use std::path::{Path, PathBuf};

use fusejail_policy::disk::{Stat, Tree};

/// Calls `visit` for `top` and all below it, each folder before its entries and before it is opened.
pub fn walk(
    tree: &Tree,
    top: &Path,
    mut visit: impl FnMut(&Path, &Stat) -> io::Result<()>,
) -> io::Result<()> {
    let stat = tree.stat(top)?;
    visit(top, &stat)?;
    let mut folders = Vec::from_iter(stat.is_folder().then(|| top.to_owned()));
    while let Some(folder) = folders.pop() {
        let opened = tree.open_folder(&folder)?;
        for name in tree.names(&folder)? {
            let (stat, path) = (Stat::at(&opened, &name)?, folder.join(name));
            visit(&path, &stat)?;
            folders.extend(stat.is_folder().then_some(path));
        }
    }
    Ok(())
}

/// Where `path`, which is `from` or below it, would be if `from` were at `to`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    let mut rest = path.iter();
    rest.by_ref().take(from.iter().count()).count();
    // Plans hold very many of these, so none has room to spare.
    let mut rebased =
        PathBuf::with_capacity(to.as_os_str().len() + 1 + rest.as_path().as_os_str().len());
    rebased.extend(to.iter().chain(rest));
    rebased
}
