//! Renames and hard links.

use std::ffi::OsStr;
use std::path::Path;

use fusejail_policy::disk::{Stat, found};
use fusejail_policy::engine::{Move, MoveKind};
use rustix::fs::{OFlags, RenameFlags};
use rustix::io::Errno;

use super::Found;
use crate::callers::Caller;
use crate::error::{Result, known};
use crate::facts::StoreFacts;
use crate::filesystem::Core;

impl Core {
    fn judge_move<'p>(
        &self,
        caller: &Caller,
        from: &'p Path,
        to: &'p Path,
        how: MoveKind,
    ) -> Result<Move<'p>> {
        Ok(self.session.judge_move(from, to, how, &StoreFacts::new(self), caller.actor())?)
    }

    pub fn rename(
        &self,
        caller: &Caller,
        from: (u64, &OsStr),
        to: (u64, &OsStr),
        flags: RenameFlags,
    ) -> Result<()> {
        if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
            return Err(Errno::INVAL.into());
        }
        let _shape = self.shape.write();
        let (old, new) = (self.path_in(from.0, from.1)?, self.path_in(to.0, to.1)?);
        let allowed = self.judge_move(caller, &old, &new, MoveKind::Rename)?;
        let exchange = flags.contains(RenameFlags::EXCHANGE);
        let back =
            exchange.then(|| self.judge_move(caller, &new, &old, MoveKind::Rename)).transpose()?;
        if back.as_ref().is_some_and(|back| back.rewrite.is_some() || allowed.rewrite.is_some()) {
            return Err(Errno::ACCESS.into());
        }

        let (source, target) = (self.stores.of(&allowed.from), self.stores.of(&allowed.to));
        let (moved, replaced) = (source.stat(&allowed.from)?, found(target.stat(&allowed.to))?);
        if replaced.is_some() && flags.contains(RenameFlags::NOREPLACE) {
            return Err(Errno::EXIST.into());
        }
        let mut copy = None;
        if let Some(content) = &allowed.rewrite {
            // The node goes on standing for the source, so the kernel finds it stale and looks again.
            target.replace(
                &allowed.to,
                &mut &content[..],
                replaced.unwrap_or(moved).mode & 0o777,
            )?;
            source.remove(&allowed.from, false)?;
        } else {
            self.stores.rename(&allowed, flags, |original, made| {
                self.session.changes().copied(original, made);
                copy.get_or_insert(*made);
            })?;
        }

        let mut changes = self.session.changes();
        changes.renamed(&allowed, &moved, replaced.as_ref().filter(|_| !exchange));
        if let Some((back, other)) = back.zip(replaced) {
            changes.renamed(&back, &other, None);
        }
        drop(changes);
        if let Some(replaced) = replaced.filter(|_| !exchange) {
            self.nodes.lock().remove(to.0, to.1, &replaced);
        }
        self.nodes.lock().rename(from, to, exchange);
        if let Some(copy) = copy.filter(Stat::is_file) {
            self.follow_copy(to, &allowed, &copy)?;
        }
        Ok(())
    }

    /// Makes a node, and whoever has it open, go on with the copy that a rename had to make.
    fn follow_copy(&self, name: (u64, &OsStr), allowed: &Move, copy: &Stat) -> Result<()> {
        let Some(number) = self.nodes.lock().child(name.0, name.1) else { return Ok(()) };
        if let Some(node) = self.nodes.lock().get_mut(number) {
            node.file = copy.id;
        }
        let handles = self.handles.lock().on(number);
        for handle in handles {
            let flags = if handle.writes { OFlags::RDWR } else { OFlags::RDONLY };
            let (opened, _) = self.stores.of(&allowed.to).open(&allowed.to, flags)?;
            handle.file.redirect(opened.file().try_clone()?);
        }
        Ok(())
    }

    pub fn link(&self, caller: &Caller, number: u64, folder: u64, name: &OsStr) -> Result<Found> {
        let _shape = self.shape.write();
        let (node, new) = (self.named(number)?, self.path_in(folder, name)?);
        let allowed = self.judge_move(caller, &node.path, &new, MoveKind::HardLink)?;
        node.confirm(known(self.stores.of(&allowed.from).stat(&allowed.from))?)?;
        self.stores.link(&allowed)?;
        let stat = self.stores.of(&allowed.to).stat(&allowed.to)?;
        self.session.changes().linked(&allowed.to, &stat);
        Ok(self.attach(folder, name, &allowed.to, &stat))
    }
}
