//! Changes that are judged by the content that a file is to have.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::rc::Rc;

use super::decide::Case;
use super::repositories::GitPart;
use super::tree::Mark;
use super::{Backing, Entry, EntryKind, Facts, Intent, Permit, Policy};

/// Why the content of a file decides whether it may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vetting {
    /// It is the config of a repository that the run has made.
    New,
    /// It is the config of an earlier repository, or says where that is.
    Old,
    /// It is protected, and may only be given the content that it has.
    Unchanged,
}

/// Facts that also say what a file is about to hold. Whoever gets a permit by them must write
/// exactly that, with any credentials put back.
pub struct Proposal<'a> {
    pub facts: &'a dyn Facts,
    pub path: &'a Path,
    pub content: &'a [u8],
}

impl Facts for Proposal<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        self.facts.entry(at)
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        self.facts.head(at)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.facts.names(at)
    }

    fn proposed(&self, path: &Path) -> Option<&[u8]> {
        (path == self.path).then_some(self.content)
    }
}

impl Policy {
    /// Whether writing a file at `path` is to be judged with a [`Proposal`].
    pub fn vetting(&self, path: &Path, facts: &dyn Facts) -> io::Result<Option<Vetting>> {
        let (vetting, is_sound) = self.minding_shortage(facts, |facts| {
            self.case(path, Intent::Replace(EntryKind::File), facts).vetting()
        });
        is_sound.and(vetting)
    }
}

impl Case<'_, '_> {
    pub fn vetting(&self) -> io::Result<Option<Vetting>> {
        self.at.is_known?;
        if !self.at.is_writable() && !self.policy.setup.audit_only || self.at.has(Mark::Unprotected)
        {
            return Ok(None);
        }
        if self.at.met(Mark::RunsLater).is_some() {
            // A start-up file cannot even be opened for writing. An included config can.
            let is_included = self.policy.locate(self.path).met(Mark::RunsLater).is_none();
            return Ok(self
                .entry(Backing::Host)?
                .filter(|_| is_included)
                .map(|_| Vetting::Unchanged));
        }
        Ok(match self.at.git {
            Some(git) if self.steers(git)? && self.is_old(git)? => match git.part {
                GitPart::Config | GitPart::CommonDir => Some(Vetting::Old),
                GitPart::Top => self.is_git_file()?.then_some(Vetting::Old),
                _ => self.entry(Backing::Host)?.map(|_| Vetting::Unchanged),
            },
            _ => self.is_git_config().then_some(Vetting::New),
        })
    }
}
