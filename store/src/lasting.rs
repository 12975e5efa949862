//! The part of private space that outlasts the run.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use fusejail_policy::disk::{Attributes, FileId, Tree, found};
use rustix::fs::OFlags;

use crate::HostStore;

/// Keeps the private files that `lasts` picks, each at its own path below one folder.
pub struct Lasting {
    pub(crate) store: HostStore,
    pub(crate) folder: PathBuf,
    pub(crate) lasts: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    borrowed: HashSet<FileId>,
}

impl Lasting {
    /// The `borrowed` files are hard links to another folder's, which must stay as they are.
    pub fn new(
        folder: &Path,
        lasts: impl Fn(&Path) -> bool + Send + Sync + 'static,
        borrowed: impl IntoIterator<Item = FileId>,
    ) -> io::Result<Self> {
        Ok(Self {
            store: HostStore(Tree::at(folder)?),
            folder: folder.to_owned(),
            lasts: Box::new(lasts),
            borrowed: borrowed.into_iter().collect(),
        })
    }

    pub(crate) fn has_borrowed(&self) -> bool {
        !self.borrowed.is_empty()
    }

    /// Puts a copy in the place of a borrowed file, wherever it was moved, and gives its size.
    pub(crate) fn unshare(&self, tree: &Tree, path: &Path) -> io::Result<u64> {
        let stat = if self.has_borrowed() { found(tree.stat(path))? } else { None };
        let Some(stat) = stat.filter(|it| it.is_file() && self.borrowed.contains(&it.id)) else {
            return Ok(0);
        };
        let (mut original, _) = tree.open(path, OFlags::RDONLY)?;
        tree.replace(path, &mut original, stat.mode & 0o777)?;
        tree.set_attributes(path, &Attributes::times(&stat)).map(|()| stat.size)
    }
}
