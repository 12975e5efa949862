//! Keeping secrets out of the diff of changes that are in the project.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::rc::Rc;

use fusejail_policy::Secrets;
use fusejail_policy::content::{SCAN_LIMIT, redact};
use fusejail_policy::engine::{Entry, EntryKind, Facts, Intent, Permit, Policy, Setup};

/// Shows each version of a file as `--secrets redact` would, had it been there before a run.
pub struct Masking(Policy);

/// A host with one old file on it.
struct Version<'a>(&'a Path, &'a [u8]);

impl Facts for Version<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        let kind = if at.path() == self.0 { EntryKind::File } else { EntryKind::Folder };
        Ok(self.0.starts_with(at.path()).then_some(Entry { kind, created: false }))
    }

    fn head(&self, _: &Permit) -> io::Result<Rc<[u8]>> {
        Ok(self.1[..self.1.len().min(SCAN_LIMIT + 1)].into())
    }

    fn names(&self, _: &Permit) -> io::Result<Vec<OsString>> {
        Ok(Vec::new())
    }
}

impl Masking {
    pub fn new(of_run: &Policy) -> Self {
        let (secrets, unprotected) = (Secrets::Redact, Vec::new());
        Self(Policy::new(Setup {
            secrets,
            unprotected,
            audit_only: false,
            ..of_run.setup().clone()
        }))
    }

    /// `None` if nothing of it may be shown.
    pub fn shown(&self, path: &Path, content: &[u8]) -> Option<Vec<u8>> {
        let permit = self.0.decide(path, Intent::Read, &Version(path, content)).permit()?;
        let filtered = permit.filter().map(|filter| filter.apply(content));
        // The policy judges a file by its start.
        Some(redact(filtered.as_deref().unwrap_or(content)))
    }
}
