//! Reading and changing a file's attributes, and `access(2)`.

use fusejail_policy::disk::{Attributes, Stat};
use fusejail_policy::engine::{Backing, Effect, Intent};
use rustix::fs::{Access, FileType, OFlags};
use rustix::io::Errno;

use super::lookup::{Described, blank};
use crate::callers::Caller;
use crate::error::{Error, Result, known};
use crate::facts::StoreFacts;
use crate::filesystem::Core;

impl Core {
    pub fn attributes(&self, caller: &Caller, number: u64) -> Result<Described> {
        let _shape = self.shape.read();
        self.current_attributes(caller, number)
    }

    fn current_attributes(&self, caller: &Caller, number: u64) -> Result<Described> {
        let named = self.named(number).ok();
        let (mut backing, mut stat) = (Backing::Host, Err(Error::stale()));
        if let Some(node) = &named {
            let permit = self.judge(caller, &node.path, Intent::Lookup)?;
            backing = permit.backing();
            stat = known(self.stores.of(&permit).stat(&permit))
                .and_then(|stat| node.confirm(stat))
                .map(|stat| self.as_shown(&permit, stat));
        }
        // A file that was removed or replaced is still there for those who have it open.
        let open =
            stat.is_err().then(|| self.handles.lock().on(number).into_iter().next()).flatten();
        if let Some(handle) = open {
            stat = Ok(self.stores.host.stat_of_open(Stat::of(handle.file.file())?));
        }
        let mut nodes = self.nodes.lock();
        let node = nodes.get_mut(number).ok_or_else(Error::stale)?;
        // So is a folder or a FIFO, which needs no handle. A file or a link was just replaced.
        let needs_no_handle = !matches!(node.kind, FileType::RegularFile | FileType::Symlink);
        if named.is_none() && stat.is_err() && needs_no_handle {
            let attr = fuser::FileAttr { nlink: 0, ..blank(number, node.kind, self.owner) };
            return Ok(Described { attr, fresh_for: std::time::Duration::ZERO });
        }
        let stat = stat?;
        node.report(&stat);
        Ok(self.describe(number, &stat, backing))
    }

    pub fn set_attributes(
        &self,
        caller: &Caller,
        number: u64,
        mut change: Attributes,
        size: Option<u64>,
        handle: Option<u64>,
    ) -> Result<Described> {
        let _shape = self.shape.read();
        self.check_owner(&mut change)?;
        if let Some(size) = size {
            let empties = if size == 0 { OFlags::TRUNC } else { OFlags::empty() };
            let handle = match handle {
                Some(handle) => self.writable(caller, handle)?,
                None => self.open_node(caller, number, OFlags::WRONLY | empties)?.0.into(),
            };
            self.drop_set_id(caller, &handle)?;
            handle.truncate(size)?;
        }
        if change != Attributes::default() {
            self.change_attributes(caller, number, &change)?;
        }
        self.current_attributes(caller, number).or_else(|_| self.attributes_of_copy(caller, number))
    }

    fn change_attributes(&self, caller: &Caller, number: u64, change: &Attributes) -> Result<()> {
        let Ok(node) = self.named(number) else {
            let open = self.handles.lock().on(number).into_iter().find(|handle| handle.writes);
            let file = self.still_allowed(caller, open.ok_or(Errno::NOENT)?)?.file.file();
            self.check_mode(change, &Stat::of(&file)?)?;
            return Ok(change.apply(&file)?);
        };
        let (permit, stat) = self.judge_node(caller, &node, Intent::Attributes)?;
        self.check_mode(change, &stat)?;
        self.stores.of(&permit).set_attributes(&permit, change)?;
        if stat.is_file() && change.mode.is_some_and(|mode| mode != stat.mode) {
            self.session.changes().edited(&permit, &stat, false);
        }
        Ok(())
    }

    /// After a change that copied the file into private space, the copy answers for it.
    fn attributes_of_copy(&self, caller: &Caller, number: u64) -> Result<Described> {
        let node = self.named(number)?;
        let permit = self.judge(caller, &node.path, Intent::Lookup)?;
        let stat = known(self.stores.of(&permit).stat(&permit))?;
        if stat.kind != node.kind {
            return Err(Error::stale());
        }
        Ok(Described {
            fresh_for: std::time::Duration::ZERO,
            ..self.describe(number, &stat, permit.backing())
        })
    }

    pub fn access(&self, caller: &Caller, number: u64, wanted: Access) -> Result<()> {
        let _shape = self.shape.read();
        let node = self.named(number)?;
        let intent = match node.kind {
            _ if !wanted.contains(Access::READ_OK) => Intent::Lookup,
            FileType::Directory => Intent::List,
            _ => Intent::Read,
        };
        let permit = self.judge(caller, &node.path, intent)?;
        let mut on_host = wanted;
        if wanted.contains(Access::WRITE_OK) {
            // This only wonders about a write, so it is neither asked about nor logged as one.
            let policy = self.session.policy();
            match policy.decide(&node.path, Intent::Write, &StoreFacts::new(self)).effect {
                Effect::Allow(_) | Effect::Ask(_) => {}
                _ if policy.takes_new_entries(&node.path) => on_host -= Access::WRITE_OK,
                _ => return Err(Errno::ACCESS.into()),
            }
        }
        known(self.stores.of(&permit).check_access(&permit, on_host))
    }
}
