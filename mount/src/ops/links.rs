//! Reading symbolic links. In a host mount, that is where following one is judged.

use std::path::PathBuf;

use fusejail_policy::disk::Stat;
use fusejail_policy::engine::{Intent, Permit};

use crate::callers::Caller;
use crate::error::{Error, Result, known};
use crate::facts::StoreFacts;
use crate::filesystem::Core;

impl Core {
    pub fn read_link(&self, caller: &Caller, number: u64) -> Result<PathBuf> {
        let _shape = self.shape.read();
        let node = self.named(number)?;
        let (permit, _) = self.judge_node(caller, &node, Intent::Lookup)?;
        let target = match self.stores.of(&permit).read_link(&permit) {
            // The host has just put something else in its place.
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => Err(Error::stale()),
            read => known(read),
        }?;
        let (facts, read) = (StoreFacts::new(self), |at: &Permit| self.target_at(at));
        Ok(self.session.judge_link(&node.path, &target, &facts, &read, caller.actor())?)
    }

    fn target_at(&self, at: &Permit) -> Option<PathBuf> {
        self.stores.of(at).read_link(at).ok()
    }

    /// Gives a link the size of the target that is shown, by which programs size their buffers.
    pub(super) fn as_shown(&self, at: &Permit, stat: Stat) -> Stat {
        if !stat.is_link() || self.host_mount.get().is_none() {
            return stat;
        }
        let (facts, read) = (StoreFacts::new(self), |at: &Permit| self.target_at(at));
        let follow =
            |target: PathBuf| self.session.policy().follow(at.path(), &target, &facts, &read);
        let shown = self.target_at(at).and_then(|target| follow(target).target);
        Stat { size: shown.map_or(stat.size, |target| target.as_os_str().len() as u64), ..stat }
    }
}
