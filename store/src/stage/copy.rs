//! Copying files with all that belongs to them, never through a link.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;

use fusejail_policy::disk::{Attributes, New, Stat};
use fusejail_policy::text::{decode, encode};
use rustix::fs::{FileType, OFlags, SeekFrom, XattrFlags};
use rustix::io::Errno;

use crate::At;
use crate::open_file::is_full;

/// Extended attributes by their encoded names.
pub type Xattrs = BTreeMap<String, Vec<u8>>;

/// Fills an empty file: by a reflink where the disk has them, and otherwise keeping the holes.
pub fn content(mut from: &File, mut to: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if rustix::fs::ioctl_ficlone(to, from).is_ok() {
        return Ok(());
    }
    let stat = Stat::of(from)?;
    if stat.blocks * 512 >= stat.size {
        from.rewind().and(to.rewind())?;
        return io::copy(&mut from, &mut to).map(drop);
    }
    let mut end = 0;
    loop {
        let start = match rustix::fs::seek(from, SeekFrom::Data(end)) {
            Err(Errno::NXIO) => return to.set_len(stat.size),
            start => start?,
        };
        end = rustix::fs::seek(from, SeekFrom::Hole(start))?;
        from.seek(io::SeekFrom::Start(start))?;
        to.seek(io::SeekFrom::Start(start))?;
        io::copy(&mut from.take(end - start), &mut to)?;
    }
}

/// Makes the like of one entry, for its owner's use alone until [`attributes`] completes it.
pub fn entry(from: At, stat: &Stat, (tree, path): At, with_content: bool) -> io::Result<()> {
    match stat.kind {
        FileType::RegularFile => {
            let (copy, _) = tree.create(path, OFlags::WRONLY, 0o600)?;
            if with_content {
                content(&from.0.open(from.1, OFlags::RDONLY)?.0, &copy)?;
            }
            return Ok(());
        }
        FileType::Directory => tree.make(path, New::Folder { mode: 0o700 }),
        FileType::Symlink => tree.make(path, New::Link { target: &from.0.read_link(from.1)? }),
        kind => tree.make(path, New::Special { kind, mode: 0o600, device: stat.device }),
    }
    .map(drop)
}

/// Gives a copy the mode and times of `stat`, and as much of the rest as the user and disk allow.
pub fn attributes(from: At, stat: &Stat, (tree, path): At) -> io::Result<()> {
    for (name, value) in xattrs(from) {
        optional(tree.set_xattr(path, &decode(&name), Some((&value, XattrFlags::empty()))))?;
    }
    let made = tree.stat(path)?;
    let none = Attributes::default();
    if made.gid != stat.gid {
        optional(tree.set_attributes(path, &Attributes { gid: Some(stat.gid), ..none }))?;
    }
    if made.uid != stat.uid {
        optional(tree.set_attributes(path, &Attributes { uid: Some(stat.uid), ..none }))?;
    }
    if !stat.is_link() {
        optional(tree.set_attributes(path, &Attributes::mode(stat.mode)))?;
    }
    tree.set_attributes(path, &Attributes::times(stat))
}

/// Passes over what the user may not do or the disk cannot, but not over a full disk.
pub fn optional(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if is_full(&error) { Err(error) } else { Ok(()) })
}

/// Gives an entry just these.
pub fn set_xattrs((tree, path): At, wanted: &Xattrs) -> io::Result<()> {
    let present = xattrs((tree, path));
    for name in present.keys().chain(wanted.keys().filter(|name| !present.contains_key(*name))) {
        if present.get(name) != wanted.get(name) {
            let value = wanted.get(name).map(|value| (&value[..], XattrFlags::empty()));
            tree.set_xattr(path, &decode(name), value)?;
        }
    }
    Ok(())
}

/// Those that can be read.
pub fn xattrs((tree, path): At) -> Xattrs {
    let names = tree.xattr_names(path).unwrap_or_default();
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names
        .map(OsStr::from_bytes)
        .filter_map(|name| Some((encode(name).into_owned(), tree.xattr(path, name).ok()?)))
        .collect()
}
