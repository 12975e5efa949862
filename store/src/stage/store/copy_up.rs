//! Giving a host entry a copy in the stage, if the host would let the user change it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusejail_policy::disk::{Attributes, FileId, Stat};
use rustix::fs::{Access, OFlags};
use rustix::io::Errno;

use super::state::{Overlay, Place, Source, Touched};
use crate::OpenFile;
use crate::quota::ENTRY;
use crate::stage::copy;
use crate::stage::fingerprint::Fingerprint;
use crate::stage::journal::{Origin, Record, Traits, copy_of};

pub const CHANGE_ENTRIES: Access = Access::WRITE_OK.union(Access::EXEC_OK);

impl Overlay {
    /// The number of the host's entry at `path`. The first time, notes what it is like.
    pub fn touch(&mut self, path: &Path) -> io::Result<usize> {
        if let Some(origin) = self.node(path).and_then(|node| node.origin) {
            return Ok(origin);
        }
        let stat = self.host.stat(path)?;
        let is_shared = stat.links > 1 && !stat.is_folder();
        // What the run writes may rest on what it read, so a change since then is a conflict.
        let read = self.first_reads.get_mut().remove(path);
        let outdated = read.filter(|read| !read.has_content_of(&self.host, path, &stat));
        self.journal.append(&Record::Touched(Origin {
            path: path.to_owned(),
            was: outdated.unwrap_or_else(|| Fingerprint::take(&self.host, path, &stat, path)),
            traits: Traits::of(&stat),
            shared: is_shared.then_some((stat.id.device, stat.id.inode)),
        }))?;
        let origin = self.origins.len();
        let (path, names) = (path.to_owned(), path.iter().skip(1));
        self.origins.push(Touched { path, stat, copy: None, is_written: false, is_taken: false });
        let node =
            names.fold(&mut self.top, |at, name| at.children.entry(name.into()).or_default());
        node.origin = Some(origin);
        Ok(origin)
    }

    /// The origin whose copy stands for the host's entry at `path`. A folder's is made empty.
    pub fn copy_up(&mut self, path: &Path, with_content: bool) -> io::Result<usize> {
        let origin = self.touch(path)?;
        if self.origins[origin].copy.is_some() {
            return Ok(origin);
        }
        // The mode may yet be changed, but a read-only disk or an immutable file stays so.
        let (stat, copy) = (self.host.stat(path)?, copy_of(origin));
        if !stat.is_link()
            && let Err(error) = self.host.check_access(path, Access::WRITE_OK)
            && matches!(error.raw_os_error(), Some(libc::EROFS | libc::EPERM))
        {
            return Err(error);
        }
        self.quota.charge(ENTRY + if with_content { stat.blocks * 512 } else { 0 })?;
        let made = self.make_copy(path, &stat, &copy, with_content).and_then(|made| {
            let records = [Record::Written(origin), Record::Copied(origin, made)];
            records[usize::from(with_content)..].iter().try_for_each(|r| self.journal.append(r))?;
            Ok(made)
        });
        let made = made.inspect_err(|_| drop(self.files.remove_all(&copy)))?;
        let touched = &mut self.origins[origin];
        (touched.stat, touched.copy, touched.is_written) = (stat, Some(made), !with_content);
        if !stat.is_folder() {
            self.copies.insert(stat.id, origin);
            self.redirect_readers(stat.id, &copy)?;
        }
        Ok(origin)
    }

    fn make_copy(&self, path: &Path, stat: &Stat, copy: &Path, full: bool) -> io::Result<Traits> {
        copy::entry((&self.host, path), stat, (&self.files, copy), full)?;
        copy::attributes((&self.host, path), stat, (&self.files, copy))?;
        let made = self.files.stat(copy)?;
        if made.uid != stat.uid && !made.is_link() {
            self.files.set_attributes(copy, &Attributes::mode(made.mode | 0o700))?;
        }
        Ok(Traits::of(&self.files.stat(copy)?))
    }

    pub fn add_reader(&self, path: &Path, stat: &Stat, file: &Arc<OpenFile>) {
        if !self.first_reads.lock().contains_key(path) {
            let read = Fingerprint::unread(&self.host, path, stat, path);
            self.first_reads.lock().entry(path.to_owned()).or_insert(read);
        }
        let mut readers = self.readers.lock();
        if readers.len() == readers.capacity() {
            readers.retain(|(_, reader)| reader.strong_count() > 0);
            let room = readers.len().max(32);
            readers.reserve(room);
        }
        readers.push((stat.id, Arc::downgrade(file)));
    }

    fn redirect_readers(&mut self, id: FileId, copy: &Path) -> io::Result<()> {
        let of_file = self.readers.get_mut().extract_if(.., |(read, _)| *read == id);
        for reader in of_file.filter_map(|(_, reader)| reader.upgrade()) {
            reader.redirect(self.files.open(copy, OFlags::RDONLY)?.0);
        }
        Ok(())
    }

    /// The file behind a place, in the stage. It needs `access` on the host, or else to be the user's.
    pub fn changeable(
        &mut self,
        place: &Place,
        access: Option<Access>,
        with_content: bool,
    ) -> io::Result<Source> {
        let source = self.source(place)?;
        let original = match &source {
            Source::Host(_, stat) => Some(stat),
            Source::Copy(origin) if self.origins[*origin].is_foreign() => {
                Some(&self.origins[*origin].stat)
            }
            _ => None,
        };
        match (original, access) {
            (Some(stat), Some(_)) if stat.is_link() => {}
            (Some(_), Some(access)) => self.check_access(&source, access)?,
            (Some(stat), None) if !is_owner(stat) => return Err(Errno::PERM.into()),
            _ => {}
        }
        match source {
            Source::Host(path, _) => self.copy_up(&path, with_content).map(Source::Copy),
            staged => Ok(staged),
        }
    }

    pub fn note_written(&mut self, source: &Source) -> io::Result<()> {
        if let Source::Copy(origin) = *source
            && !self.origins[origin].is_written
        {
            self.journal.append(&Record::Written(origin))?;
            self.origins[origin].is_written = true;
        }
        Ok(())
    }

    pub fn check_access(&self, source: &Source, access: Access) -> io::Result<()> {
        match source {
            Source::Copy(origin) if self.origins[*origin].is_foreign() => {
                self.host.check_access(&self.origins[*origin].path, access)
            }
            _ => self.at(source, |tree, path| tree.check_access(path, access)),
        }
    }

    /// The path in `files` that the name of a place has, or would have, if its folder may be changed.
    pub fn slot(&mut self, place: &Place) -> io::Result<PathBuf> {
        let (folder, slot) = match place {
            Place::Own(own) | Place::Pointer(own, _) => {
                let folder = own.parent().and_then(Path::to_str).and_then(|n| n.parse().ok());
                (folder, own.clone())
            }
            Place::Host(path) | Place::Gone(path) => {
                let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
                if self.node(folder).is_none() && !self.host.stat(folder)?.is_folder() {
                    return Err(Errno::NOTDIR.into());
                }
                let origin = self.copy_up(folder, true)?;
                (Some(origin), copy_of(origin).join(name))
            }
        };
        if let Some(origin) = folder {
            self.check_access(&Source::Copy(origin), CHANGE_ENTRIES)?;
        }
        Ok(slot)
    }
}

pub fn is_owner(stat: &Stat) -> bool {
    let user = rustix::process::geteuid();
    user.is_root() || user.as_raw() == stat.uid
}
