//! A store as the policy looks at it once a run is over.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use fusejail_policy::disk::{Attributes, Stat};
use fusejail_policy::engine::Permit;
use fusejail_policy::repository::{Overlay, Stats};
use rustix::fs::{OFlags, RenameFlags};

use crate::{Store, read_at};

pub struct AsOverlay<'a>(pub &'a dyn Store);

impl Overlay for AsOverlay<'_> {
    fn stat(&self, at: &Permit) -> io::Result<Stat> {
        self.0.stat(at)
    }

    fn stats_in<'a>(&'a self, folder: &Permit) -> io::Result<Stats<'a>> {
        self.0.stats_in(folder)
    }

    fn start_of(&self, at: &Permit, most: usize) -> io::Result<Vec<u8>> {
        let (opened, stat) = self.0.open(at, OFlags::RDONLY)?;
        read_at(&opened.file(), 0, most.min(stat.size as usize))
    }

    fn read_link(&self, at: &Permit) -> io::Result<PathBuf> {
        self.0.read_link(at)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.0.names(at)
    }

    fn set_attributes(&self, at: &Permit, change: &Attributes) -> io::Result<()> {
        self.0.set_attributes(at, change)
    }

    fn rename(&self, from: &Permit, to: &Permit) -> io::Result<()> {
        self.0.rename(from, to, RenameFlags::empty())
    }
}
