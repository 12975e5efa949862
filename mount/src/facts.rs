//! The facts that the policy asks for, from the stores.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use fusejail_policy::content::SCAN_LIMIT;
use fusejail_policy::disk::{FileId, Stat, found};
use fusejail_policy::engine::{Entry, EntryKind, Facts, Permit};
use rustix::fs::OFlags;
use rustix::io::Errno;

use crate::filesystem::Core;
use fusejail_store::OpenFile;
use fusejail_store::read_at;

/// A file that was opened to be judged by its content.
pub(crate) struct Inspected {
    pub file: Arc<OpenFile>,
    pub stat: Stat,
    pub head: Rc<[u8]>,
}

/// Answers for one request, and can then say whether all that it told was about the right file.
pub(crate) struct StoreFacts<'a> {
    core: &'a Core,
    subject: Option<(&'a Path, FileId)>,
    /// Whether the subject is taken to be in its place, as whoever opens it will check that.
    presumes: bool,
    saw_another: Cell<bool>,
    inspected: RefCell<Option<Inspected>>,
}

impl<'a> StoreFacts<'a> {
    pub fn new(core: &'a Core) -> Self {
        Self {
            core,
            subject: None,
            presumes: false,
            saw_another: Cell::new(false),
            inspected: RefCell::new(None),
        }
    }

    /// For opening the regular file `id`, which is believed to be at `path`. Opening it to change it
    /// can copy it, so then its place is checked beforehand too.
    pub fn about(core: &'a Core, path: &'a Path, id: FileId, changes: bool) -> Self {
        Self { subject: Some((path, id)), presumes: !changes, ..Self::new(core) }
    }

    /// Whether something else was found in the subject's place, so that the verdict is void.
    pub fn saw_another(&self) -> bool {
        self.saw_another.get()
    }

    pub fn into_inspected(self) -> Option<Inspected> {
        self.inspected.into_inner()
    }

    fn subject_at(&self, at: &Permit) -> Option<FileId> {
        self.subject.filter(|(path, _)| path.as_os_str() == at.path().as_os_str()).map(|(_, id)| id)
    }
}

impl Facts for StoreFacts<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        // Looking at the mount point would be a request to this very daemon.
        if self
            .core
            .mount
            .on_host
            .get()
            .is_some_and(|(mountpoint, _)| at.path().starts_with(mountpoint))
        {
            return Ok(None);
        }
        let created = |id| self.core.session.is_created(id);
        let subject = self.subject_at(at).filter(|_| at.is_inspection());
        if let (Some(id), true) = (subject, self.presumes) {
            return Ok(Some(Entry { kind: EntryKind::File, created: created(id) }));
        }
        let stat = found(self.core.stores.of(at).stat(at))?;
        if let Some(id) = subject {
            self.saw_another.set(self.saw_another() || stat.is_none_or(|stat| stat.id != id));
        }
        Ok(stat.map(|stat| Entry { kind: stat.kind.into(), created: created(stat.id) }))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        let subject = self.subject_at(at);
        if let (Some(_), Some(inspected)) = (subject, &*self.inspected.borrow()) {
            return Ok(Rc::clone(&inspected.head));
        }
        let opened = found(self.core.stores.of(at).open(at, OFlags::RDONLY))?;
        let (file, stat) = opened.ok_or(Errno::STALE)?;
        let size = stat.size.min(SCAN_LIMIT as u64 + 1) as usize;
        let head: Rc<[u8]> = read_at(&file.file(), 0, size)?.into();
        if let Some(id) = subject {
            self.saw_another.set(self.saw_another() || stat.id != id);
            self.inspected.replace(Some(Inspected { file, stat, head: Rc::clone(&head) }));
        }
        Ok(head)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.core.stores.of(at).names(at)
    }
}
