//! Which store a permit leads to, and moving files from one to the other.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use fusejail_policy::disk::{Attributes, FileId, New, Stat, found};
use fusejail_policy::engine::{Move, Permit};
use rustix::fs::{FileType, OFlags, RenameFlags, XattrFlags};
use rustix::io::Errno;

use crate::stage::copy;
use crate::{ScratchStore, Store, Transfer};

pub struct Stores {
    pub host: Arc<dyn Store>,
    pub scratch: ScratchStore,
}

impl Stores {
    pub fn of(&self, at: &Permit) -> &dyn Store {
        if at.is_private() { &self.scratch } else { &*self.host }
    }

    /// Leaves a rename or a link between private space and the host to the kernel.
    fn transfer(&self, Move { from, to, .. }: &Move, how: Transfer) -> io::Result<()> {
        if from.is_private() {
            self.scratch.check_removable(from)?;
            if self.scratch.must_copy_out() {
                return Err(Errno::XDEV.into());
            }
            return self.host.bring_in(self.scratch.place(from)?, to, how);
        }
        self.scratch.quota().charge(self.host.stat(from)?.blocks * 512)?;
        self.scratch.make_room(to)?;
        self.host.send_out(from, self.scratch.place(to)?, how)
    }

    pub fn link(&self, allowed: &Move) -> io::Result<()> {
        let Move { from, to, .. } = allowed;
        if from.is_private() == to.is_private() {
            return self.of(from).link(from, to);
        }
        self.transfer(allowed, Transfer::Link)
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
        match self.transfer(allowed, Transfer::Rename(flags)) {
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
        let mut first_names: HashMap<FileId, (PathBuf, PathBuf)> = HashMap::default();
        while let Some((old, new)) = ahead.pop() {
            let (from, to) = allowed.inside(&old, &new)?;
            let stat = source.stat(&from)?;
            let copy = match first_names.get(&stat.id) {
                Some((old, new)) => {
                    target.link(&allowed.inside(old, new)?.1, &to).and_then(|()| target.stat(&to))
                }
                None => copy_entry((source, &from), (target, &to), &stat),
            };
            copied(&stat, &copy?);
            if stat.links > 1 && !stat.is_folder() {
                first_names.entry(stat.id).or_insert((old.clone(), new.clone()));
            }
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
            let mode = (!stat.is_link())
                .then_some(stat.mode & if stat.is_folder() { 0o7777 } else { 0o777 });
            target.set_attributes(&to, &Attributes { mode, ..Attributes::times(stat) })?;
            source.remove(&from, stat.is_folder())?;
        }
        Ok(())
    }
}

/// Copies one entry with its holes and extended attributes. Its owner can use it until it gets its mode.
fn copy_entry(
    (source, from): (&dyn Store, &Permit),
    (target, to): (&dyn Store, &Permit),
    stat: &Stat,
) -> io::Result<Stat> {
    let made = match stat.kind {
        FileType::RegularFile => copy_file((source, from), (target, to), stat)?,
        kind => {
            found(target.remove(to, stat.is_folder()))?;
            let link = stat.is_link().then(|| source.read_link(from)).transpose()?;
            let new = match (kind, &link) {
                (_, Some(target)) => New::Link { target },
                (FileType::Directory, _) => New::Folder { mode: stat.mode | 0o700 },
                (FileType::Fifo | FileType::Socket, _) => {
                    New::Special { kind, mode: 0o600, device: 0 }
                }
                _ => return Err(Errno::XDEV.into()),
            };
            target.make(to, new)?
        }
    };
    let names = source.xattr_names(from).unwrap_or_default();
    for name in names.split(|byte| *byte == 0).filter(|name| name.starts_with(b"user.")) {
        let name = OsStr::from_bytes(name);
        let set = |value: Vec<u8>| target.set_xattr(to, name, Some((&value, XattrFlags::empty())));
        copy::optional(source.xattr(from, name).and_then(set))?;
    }
    Ok(made)
}

fn copy_file(
    (source, from): (&dyn Store, &Permit),
    (target, to): (&dyn Store, &Permit),
    stat: &Stat,
) -> io::Result<Stat> {
    let original = source.open(from, OFlags::RDONLY)?.0.file();
    let mode = stat.mode & 0o777 | 0o600;
    // What is in the way must be replaced in one step.
    if found(target.stat(to))?.is_some() {
        return target.replace(to, &mut &*original, mode);
    }
    let (file, _) = target.create(to, OFlags::WRONLY, mode)?;
    let filled = file.change(stat.blocks * 512, |file| copy::content(&original, file));
    filled.inspect_err(|_| drop(target.remove(to, false))).and_then(|()| target.stat(to))
}
