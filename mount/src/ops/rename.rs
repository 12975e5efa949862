//! Renames and hard links.

use std::ffi::OsStr;
use std::path::Path;

use foldhash::HashMap;
use fusejail_policy::disk::{FileId, found};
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
    if back
        .as_ref()
        .is_some_and(|back| [back, &allowed].iter().any(|it| it.rewrite.is_some() || it.is_idle))
    {
        return Err(Errno::ACCESS.into());
    }

    let (source, target) = (call.stores.of(&allowed.from), call.stores.of(&allowed.to));
    let (moved, replaced) = (source.stat(&allowed.from)?, found(target.stat(&allowed.to))?);
    if replaced.is_some() && flags.contains(RenameFlags::NOREPLACE) {
        return Err(Errno::EXIST.into());
    }
    if allowed.is_idle {
        source.remove(&allowed.from, false)?;
        call.session.changes().removed(&allowed.from, &moved);
        // As after a rewrite, the kernel finds the node stale.
        call.nodes.lock().rename(from, to, false);
        return Ok(());
    }
    let mut copies = HashMap::default();
    if let Some(content) = &allowed.rewrite {
        // The node goes on standing for the source, so the kernel finds it stale and looks again.
        target.replace(&allowed.to, &mut &content[..], replaced.unwrap_or(moved).mode & 0o777)?;
        source.remove(&allowed.from, false)?;
    } else {
        call.stores.rename(&allowed, flags, |original, made| {
            call.session.changes().copied(original, made);
            copies.insert(original.id, made.id);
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
    match allowed.from.is_private() == allowed.to.is_private() || allowed.rewrite.is_some() {
        true => Ok(()),
        false => follow_copies(call, to, &allowed, &copies),
    }
}

/// Makes nodes, and whoever has them open, go on in the other store, with any copies that were made.
fn follow_copies(
    call: &Call,
    top: (u64, &OsStr),
    allowed: &Move,
    copies: &HashMap<FileId, FileId>,
) -> Result<()> {
    let top = call.nodes.lock().child(top.0, top.1);
    let mut ahead = Vec::from_iter(
        top.map(|it| (it, allowed.from.path().to_owned(), allowed.to.path().to_owned())),
    );
    while let Some((number, old, new)) = ahead.pop() {
        let mut nodes = call.nodes.lock();
        ahead.extend(
            nodes.children(number).map(|(name, it)| (it, old.join(&**name), new.join(&**name))),
        );
        let Some(node) = nodes.get_mut(number) else { continue };
        let copy = copies.get(&node.file);
        node.file = copy.copied().unwrap_or(node.file);
        drop(nodes);
        let handles = call.handles.lock().on(number).to_vec();
        for handle in handles.iter().filter(|handle| handle.writes || copy.is_some()) {
            let flags = if handle.writes { OFlags::RDWR } else { OFlags::RDONLY };
            let (_, at) = allowed.inside(&old, &new)?;
            match call.stores.of(&at).open(&at, flags) {
                Ok((opened, _)) => handle.file.follow(opened),
                Err(error) if copy.is_some() => return Err(error.into()),
                // It is the same file, whose mode may no longer let it be opened.
                Err(_) => {}
            }
        }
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
    // The new name may get a node of its own.
    crate::refresh::attributes(call, number);
    Ok(attach(call, folder, name, &allowed.to, &stat))
}
