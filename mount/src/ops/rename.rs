//! Renames and hard links.

use std::ffi::OsStr;
use std::path::Path;

use fusejail_policy::disk::{Stat, found};
use fusejail_policy::engine::{Move, MoveKind};
use rustix::fs::{OFlags, RenameFlags};
use rustix::io::Errno;

use super::Found;
use super::lookup::attach;
use crate::call::Call;
use crate::error::{Result, known};

fn judge_move<'p>(call: &Call, from: &'p Path, to: &'p Path, how: MoveKind) -> Result<Move<'p>> {
    Ok(call.session.judge_move(from, to, how, &call.facts(), call.caller.actor())?)
}

pub fn rename(
    call: &mut Call,
    from: (u64, &OsStr),
    to: (u64, &OsStr),
    flags: RenameFlags,
) -> Result<()> {
    if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
        return Err(Errno::INVAL.into());
    }
    call.guard_alone();
    let (old, new) = (call.path_in(from.0, from.1)?, call.path_in(to.0, to.1)?);
    let allowed = judge_move(call, &old, &new, MoveKind::Rename)?;
    let exchange = flags.contains(RenameFlags::EXCHANGE);
    let back = exchange.then(|| judge_move(call, &new, &old, MoveKind::Rename)).transpose()?;
    if back.as_ref().is_some_and(|back| back.rewrite.is_some() || allowed.rewrite.is_some()) {
        return Err(Errno::ACCESS.into());
    }

    let (source, target) = (call.stores.of(&allowed.from), call.stores.of(&allowed.to));
    let (moved, replaced) = (source.stat(&allowed.from)?, found(target.stat(&allowed.to))?);
    if replaced.is_some() && flags.contains(RenameFlags::NOREPLACE) {
        return Err(Errno::EXIST.into());
    }
    let mut copy = None;
    if let Some(content) = &allowed.rewrite {
        // The node goes on standing for the source, so the kernel finds it stale and looks again.
        target.replace(&allowed.to, &mut &content[..], replaced.unwrap_or(moved).mode & 0o777)?;
        source.remove(&allowed.from, false)?;
    } else {
        call.stores.rename(&allowed, flags, |original, made| {
            call.session.changes().copied(original, made);
            copy.get_or_insert(*made);
        })?;
    }

    let mut changes = call.session.changes();
    changes.renamed(&allowed, &moved, replaced.as_ref().filter(|_| !exchange));
    if let Some((back, other)) = back.zip(replaced) {
        changes.renamed(&back, &other, None);
    }
    drop(changes);
    if let Some(replaced) = replaced.filter(|_| !exchange) {
        call.nodes.lock().remove(to.0, to.1, &replaced);
    }
    call.nodes.lock().rename(from, to, exchange);
    if let Some(copy) = copy.filter(Stat::is_file) {
        follow_copy(call, to, &allowed, &copy)?;
    }
    Ok(())
}

/// Makes a node, and whoever has it open, go on with the copy that a rename had to make.
fn follow_copy(call: &Call, name: (u64, &OsStr), allowed: &Move, copy: &Stat) -> Result<()> {
    let Some(number) = call.nodes.lock().child(name.0, name.1) else { return Ok(()) };
    if let Some(node) = call.nodes.lock().get_mut(number) {
        node.file = copy.id;
    }
    let handles = call.handles.lock().on(number).to_vec();
    for handle in handles {
        let flags = if handle.writes { OFlags::RDWR } else { OFlags::RDONLY };
        let (opened, _) = call.stores.of(&allowed.to).open(&allowed.to, flags)?;
        handle.file.redirect(opened.file().try_clone()?);
    }
    Ok(())
}

pub fn link(call: &mut Call, number: u64, folder: u64, name: &OsStr) -> Result<Found> {
    call.guard_alone();
    let (node, new) = (call.named(number)?, call.path_in(folder, name)?);
    let allowed = judge_move(call, &node.path, &new, MoveKind::HardLink)?;
    node.confirm(known(call.stores.of(&allowed.from).stat(&allowed.from))?)?;
    call.stores.link(&allowed)?;
    let stat = call.stores.of(&allowed.to).stat(&allowed.to)?;
    call.session.changes().linked(&allowed.to, &stat);
    Ok(attach(call, folder, name, &allowed.to, &stat))
}
