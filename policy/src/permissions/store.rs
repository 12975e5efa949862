//! A file of settings on disk: reading it, noticing changes, and replacing it whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use super::syntax::MAX_MIB;
use crate::dirs::{Dirs, create_private};
use crate::path::resolve;
use crate::text::printable;
use crate::{Error, Result, bounded};

/// The next content has this name until it is whole. Only the holder of the lock uses it.
const DRAFT: &str = ".fusejail-permissions.new";

/// The file's content. A link that leads nowhere is an error, as it may have led to denies.
pub fn read(file: &Path) -> Result<Vec<u8>> {
    match bounded::read(file, MAX_MIB)? {
        None if file.is_symlink() => Err(Error::invalid(format!(
            "{} is a link to a missing file; restore that file, or remove the link",
            printable(file)
        ))),
        content => Ok(content.unwrap_or_default()),
    }
}

/// Tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(Result<([u64; 3], [i64; 4]), io::ErrorKind>);

impl Stamp {
    pub(crate) fn of(file: &Path) -> Self {
        Self(fs::metadata(file).map_err(|error| error.kind()).map(|stat| {
            let times = [stat.mtime(), stat.mtime_nsec(), stat.ctime(), stat.ctime_nsec()];
            ([stat.dev(), stat.ino(), stat.size()], times)
        }))
    }
}

/// The right to change the files. It is held on the folder, since a file itself gets replaced.
pub struct Lock<'a> {
    dirs: &'a Dirs,
    _folder: File,
}

impl<'a> Lock<'a> {
    pub fn take(dirs: &'a Dirs) -> Result<Self> {
        create_private(dirs.config())?;
        let locked = File::open(dirs.config()).and_then(|folder| folder.lock().map(|()| folder));
        let folder = locked.map_err(|cause| Error::io("lock", dirs.config(), cause))?;
        Ok(Self { dirs, _folder: folder })
    }

    /// Replaces the file, or the one that it is a link to, in one step.
    pub fn replace(&self, file: &Path, content: &[u8]) -> Result<()> {
        let target = resolve(file)?.path;
        // A running command may have been granted the target's folder, but never fusejail's own.
        match replace_through(&self.dirs.config().join(DRAFT), &target, content) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                replace_through(&target.with_file_name(DRAFT), &target, content)
            }
            result => result,
        }
        .map_err(|cause| Error::io("save", &target, cause))
    }
}

fn replace_through(draft: &Path, target: &Path, content: &[u8]) -> io::Result<()> {
    // A process that was killed may have left one.
    let _ = fs::remove_file(draft);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(draft)?;
    file.write_all(content)
        // The kernel's own time is too coarse for the stamps of two quick changes to differ.
        .and_then(|()| file.set_modified(SystemTime::now()))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(draft, target))
        .inspect_err(|_| drop(fs::remove_file(draft)))?;
    // Makes a revoke outlast a power cut, on the volumes that can sync a folder.
    let _ = target.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
}
