//! Acting on files by path so that no link can redirect the action.
//!
//! Every call opens its path afresh from the top of a [`Tree`], refusing links on the way, and
//! then works on that descriptor, or on one name in the opened folder without following it. So
//! the file acted on is the one at the path that was judged, whatever is swapped meanwhile. No
//! folder is kept open between calls: one that was moved away would still be reachable.

mod attributes;
mod open;
#[cfg(any(test, not(target_os = "linux")))]
mod socket;
mod stat;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

pub use attributes::{Attributes, Time};
pub use stat::{FileId, Stat};

/// Something to make, other than a regular file.
#[derive(Clone, Copy, Debug)]
pub enum New<'a> {
    Folder { mode: u32 },
    Link { target: &'a Path },
    Special { kind: FileType, mode: u32, device: u64 },
}

/// A folder and all below it. Its methods take paths from its top; a leading `/` is ignored.
#[derive(Debug)]
pub struct Tree {
    top: OwnedFd,
}

fn permissions(mode: u32) -> Mode {
    Mode::from_raw_mode((mode & 0o7777) as fs::RawMode)
}

fn removing(is_folder: bool) -> AtFlags {
    if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() }
}

/// `None` for a path at which there is nothing.
pub fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// The error, if it says nothing about a file but that descriptors or memory have run out. A
/// command can bring that about, so it must never pass for a file that is not there.
pub fn shortage(error: &io::Error) -> Option<Errno> {
    Errno::from_io_error(error).filter(|it| [Errno::MFILE, Errno::NFILE, Errno::NOMEM].contains(it))
}

/// The first [`shortage`] among looks whose errors are otherwise passed over.
#[derive(Default)]
pub(crate) struct Shortage(std::cell::Cell<Option<Errno>>);

impl Shortage {
    pub fn noting<T>(&self, result: io::Result<T>) -> io::Result<T> {
        result.inspect_err(|error| self.0.update(|known| known.or(shortage(error))))
    }

    pub fn check(&self) -> Result<(), Errno> {
        self.0.get().map_or(Ok(()), Err)
    }
}

impl Tree {
    pub fn at(top: &Path) -> io::Result<Self> {
        Ok(Self { top: fs::open(top, open::FOLDER | OFlags::CLOEXEC, Mode::empty())? })
    }

    /// The whole machine.
    pub fn host() -> io::Result<Self> {
        Self::at(Path::new("/"))
    }

    /// The names in a folder, in no order.
    pub fn names(&self, path: &Path) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in fs::Dir::new(self.open_folder(path)?)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                names.push(OsStr::from_bytes(name).to_owned());
            }
        }
        Ok(names)
    }

    pub fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let (folder, name) = self.parent(path)?;
        Ok(OsString::from_vec(fs::readlinkat(folder, name, Vec::new())?.into_bytes()).into())
    }

    pub fn open_folder(&self, path: &Path) -> io::Result<OwnedFd> {
        self.open_any(path, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty())
    }

    /// Opens a regular file. Anything else gives `ESTALE`, and never blocks.
    pub fn open(&self, path: &Path, flags: OFlags) -> io::Result<(File, Stat)> {
        let flags = flags | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(self.open_any(path, flags, Mode::empty())?);
        let stat = Stat::of(&file)?;
        if stat.kind == FileType::RegularFile { Ok((file, stat)) } else { Err(Errno::STALE.into()) }
    }

    /// Makes a regular file where nothing is, with exactly this mode, whatever the umask.
    pub fn create(&self, path: &Path, flags: OFlags, mode: u32) -> io::Result<(File, Stat)> {
        let flags = flags | OFlags::CREATE | OFlags::EXCL;
        let file = File::from(self.open_any(path, flags, permissions(mode))?);
        let mut stat = Stat::of(&file)?;
        // Some volumes have no modes, and say so.
        if stat.mode != mode & 0o7777 && fs::fchmod(&file, permissions(mode)).is_ok() {
            stat = Stat::of(&file)?;
        }
        Ok((file, stat))
    }

    /// Makes something where nothing is, with exactly its mode, whatever the umask.
    pub fn make(&self, path: &Path, new: New) -> io::Result<Stat> {
        let (folder, name) = self.parent(path)?;
        let mode = match new {
            New::Link { target } => fs::symlinkat(target, &folder, name).map(|()| None)?,
            New::Folder { mode } => {
                fs::mkdirat(&folder, name, permissions(mode)).map(|()| Some(mode))?
            }
            #[cfg(not(target_os = "linux"))]
            New::Special { kind: fs::FileType::Socket, mode, .. } => {
                socket::make(&folder, name, mode).map(|()| None)?
            }
            New::Special { kind, mode, device } => {
                fs::mknodat(&folder, name, kind, permissions(mode), device as fs::Dev)
                    .map(|()| Some(mode))?
            }
        };
        let stat = Stat::at(&folder, name)?;
        let Some(missing) = mode.map(|mode| mode & 0o777 & !stat.mode).filter(|bits| *bits != 0)
        else {
            return Ok(stat);
        };
        let _ = self.set_attributes(path, &Attributes::mode(stat.mode | missing));
        Stat::at(&folder, name)
    }

    /// Makes the missing folders in `path`, with `mode`.
    pub fn make_folders(&self, path: &Path, mode: u32) -> io::Result<()> {
        let mut missing = Vec::new();
        for folder in path.ancestors() {
            if found(self.stat(folder))?.is_some() {
                break;
            }
            missing.push(folder);
        }
        missing.into_iter().rev().try_for_each(|folder| {
            match self.make(folder, New::Folder { mode }) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => Ok(()),
            }
        })
    }

    pub fn remove(&self, path: &Path, is_folder: bool) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        Ok(fs::unlinkat(folder, name, removing(is_folder))?)
    }

    /// Removes it, and says what it was.
    pub fn take(&self, path: &Path, is_folder: bool) -> io::Result<Stat> {
        let (folder, name) = self.parent(path)?;
        let stat = Stat::at(&folder, name)?;
        Ok(fs::unlinkat(folder, name, removing(is_folder)).map(|()| stat)?)
    }

    /// Removes whatever is at `path` with all below it, read-only folders too.
    pub fn remove_all(&self, path: &Path) -> io::Result<()> {
        let mut ahead = vec![(path.to_owned(), false)];
        while let Some((path, is_emptied)) = ahead.pop() {
            let Err(error) = found(self.remove(&path, is_emptied)) else { continue };
            let stat = self.stat(&path)?;
            if is_emptied || !stat.is_folder() {
                return Err(error);
            }
            if stat.mode & 0o700 != 0o700 {
                self.set_attributes(&path, &Attributes::mode(0o700))?;
            }
            let names = self.names(&path)?;
            ahead.push((path.clone(), true));
            ahead.extend(names.into_iter().map(|name| (path.join(name), false)));
        }
        Ok(())
    }

    pub fn rename(
        &self,
        from: &Path,
        tree: &Tree,
        to: &Path,
        flags: RenameFlags,
    ) -> io::Result<()> {
        let ((old_folder, old), (new_folder, new)) = (self.parent(from)?, tree.parent(to)?);
        Ok(fs::renameat_with(old_folder, old, new_folder, new, flags)?)
    }

    pub fn link(&self, from: &Path, tree: &Tree, to: &Path) -> io::Result<()> {
        let ((old_folder, old), (new_folder, new)) = (self.parent(from)?, tree.parent(to)?);
        Ok(fs::linkat(old_folder, old, new_folder, new, AtFlags::empty())?)
    }

    /// Puts a new regular file with this content at `path` in one step, over whatever is there.
    pub fn replace(&self, path: &Path, content: &mut dyn Read, mode: u32) -> io::Result<Stat> {
        use std::hash::{BuildHasher, RandomState};
        let beside =
            path.with_file_name(format!(".fusejail-{:016x}", RandomState::new().hash_one(())));
        let (mut file, _) = self.create(&beside, OFlags::WRONLY, mode)?;
        let placed = io::copy(content, &mut file)
            .and_then(|_| self.rename(&beside, self, path, RenameFlags::empty()));
        if placed.is_err() {
            let _ = self.remove(&beside, false);
        }
        placed.and_then(|()| Stat::of(&file))
    }

    /// Whether the user may read, write or execute it, as `access(2)` says.
    pub fn check_access(&self, path: &Path, access: fs::Access) -> io::Result<()> {
        let (folder, name) = self.parent(path)?;
        // Following a link that was just swapped in tells the caller one bit, and changes nothing.
        Ok(fs::accessat(folder, name, access, AtFlags::empty())?)
    }

    /// The sizes of the volume that holds `path`.
    pub fn volume(&self, path: &Path) -> io::Result<fs::StatVfs> {
        Ok(fs::fstatvfs(self.handle(path)?)?)
    }
}
