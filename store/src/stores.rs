//! Which store a permit leads to, and moving files from one to the other.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, New, Stat, Tree, found};
use fusejail_policy::engine::{Move, Permit};
use rustix::fs::{FileType, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::{ScratchStore, Store};

pub struct Stores {
    pub host: Arc<dyn Store>,
    pub scratch: ScratchStore,
}

impl Stores {
    pub fn of(&self, at: &Permit) -> &dyn Store {
        if at.is_private() { &self.scratch } else { &*self.host }
    }

    /// The trees of the two ends, if the kernel can be asked to move or link between them.
    fn plain_trees(&self, allowed: &Move) -> io::Result<(&Tree, &Tree)> {
        if allowed.from.is_private() {
            self.scratch.check_removable(&allowed.from)?;
        } else {
            self.scratch.make_room(&allowed.to)?;
        }
        let trees = self.of(&allowed.from).plain_tree().zip(self.of(&allowed.to).plain_tree());
        Ok(trees.ok_or(Errno::XDEV)?)
    }

    pub fn link(&self, allowed: &Move) -> io::Result<()> {
        let Move { from, to, .. } = allowed;
        if from.is_private() == to.is_private() {
            return self.of(from).link(from, to);
        }
        let (old, new) = self.plain_trees(allowed)?;
        old.link(from.to_change()?, new, to.to_change()?)
    }

    /// Renames, by copying if need be: programs see one filesystem, and do not expect `EXDEV`.
    /// `copied` is told of each original and its copy.
    pub fn rename(
        &self,
        allowed: &Move,
        flags: RenameFlags,
        copied: impl FnMut(&Stat, &Stat),
    ) -> io::Result<()> {
        let Move { from, to, .. } = allowed;
        if from.is_private() == to.is_private() {
            return self.of(from).rename(from, to, flags);
        }
        let direct = self
            .plain_trees(allowed)
            .and_then(|(old, new)| old.rename(from.to_change()?, new, to.to_change()?, flags));
        match direct {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            done => return done,
        }
        if flags.contains(RenameFlags::EXCHANGE) {
            return Err(Errno::INVAL.into());
        }
        self.move_by_copying(allowed, copied)
    }

    /// Nothing is removed from the source until all of it has been copied.
    fn move_by_copying(
        &self,
        allowed: &Move,
        mut copied: impl FnMut(&Stat, &Stat),
    ) -> io::Result<()> {
        let (source, target) = (self.of(&allowed.from), self.of(&allowed.to));
        let mut done: Vec<(PathBuf, PathBuf, Stat)> = Vec::new();
        let mut ahead = vec![(allowed.from.path().to_owned(), allowed.to.path().to_owned())];
        while let Some((old, new)) = ahead.pop() {
            let (from, to) = allowed.inside(&old, &new)?;
            let stat = source.stat(&from)?;
            copied(&stat, &copy_entry((source, &from), (target, &to), &stat)?);
            if stat.is_folder() {
                ahead.extend(
                    source.names(&from)?.iter().map(|name| (old.join(name), new.join(name))),
                );
                if stat.mode & 0o700 != 0o700 {
                    source.set_attributes(&from, &Attributes::mode(stat.mode | 0o700))?;
                }
            }
            done.push((old, new, stat));
        }
        for (old, new, stat) in done.iter().rev() {
            let (from, to) = allowed.inside(old, new)?;
            let mode = stat.is_folder().then_some(stat.mode);
            target.set_attributes(&to, &Attributes { mode, ..Attributes::times(stat) })?;
            source.remove(&from, stat.is_folder())?;
        }
        Ok(())
    }
}

fn copy_entry(
    (source, from): (&dyn Store, &Permit),
    (target, to): (&dyn Store, &Permit),
    stat: &Stat,
) -> io::Result<Stat> {
    if stat.is_file() {
        let (original, _) = source.open(from, OFlags::RDONLY)?;
        return target.replace(to, &mut &*original.file(), stat.mode & 0o777);
    }
    found(target.remove(to, stat.is_folder()))?;
    let link = stat.is_link().then(|| source.read_link(from)).transpose()?;
    target.make(
        to,
        match stat.kind {
            FileType::Directory => New::Folder { mode: stat.mode | 0o700 },
            FileType::Symlink => New::Link { target: link.as_deref().unwrap_or(Path::new("")) },
            FileType::Fifo | FileType::Socket => {
                New::Special { kind: stat.kind, mode: stat.mode & 0o777, device: 0 }
            }
            _ => return Err(Errno::XDEV.into()),
        },
    )
}
