//! Reading and changing a file's attributes, and `access(2)`.

use fusejail_policy::disk::{Attributes, Stat};
use fusejail_policy::engine::{Backing, Effect, Intent};
use rustix::fs::{Access, FileType, OFlags};
use rustix::io::Errno;

use super::data::{still_allowed, truncate, writable};
use super::draft;
use super::links::as_shown;
use super::lookup::{Described, blank, describe};
use super::open::open_node;
use super::owners::{check_mode, check_owner};
use crate::call::Call;
use crate::error::{Error, Result, known};

pub fn attributes(call: &Call, number: u64) -> Result<Described> {
    let named = call.named(number).ok();
    let (mut backing, mut stat) = (Backing::Host, Err(Error::stale()));
    if let Some(node) = &named {
        let permit = call.judge(&node.path, Intent::Lookup)?;
        backing = permit.backing();
        stat = known(call.stores.of(&permit).stat(&permit))
            .and_then(|stat| node.confirm(stat))
            .map(|stat| as_shown(call, &permit, stat));
    }
    let is_in_place = stat.is_ok();
    // A file that was removed or replaced is still there for those who have it open.
    let open = stat.is_err().then(|| call.handles.lock().find(number, |_| true)).flatten();
    if let Some(handle) = open {
        stat = Ok(call.stores.host.stat_of_open(Stat::of(handle.file.file())?));
    }
    let mut nodes = call.nodes.lock();
    let node = nodes.get_mut(number).ok_or_else(Error::stale)?;
    // So is a folder or a FIFO, which needs no handle. A file or a link was just replaced.
    let needs_no_handle = !matches!(node.kind, FileType::RegularFile | FileType::Symlink);
    if named.is_none() && stat.is_err() && needs_no_handle {
        let attr = fuser::FileAttr { nlink: 0, ..blank(number, node.kind, call.mount.owner) };
        return Ok(Described { attr, fresh_for: std::time::Duration::ZERO });
    }
    let stat = stat?;
    node.report(&stat);
    let folder = nodes.parent(number).filter(|_| backing == Backing::Host && is_in_place);
    drop(nodes);
    let described = describe(call, number, &stat, backing);
    let kept = folder.map(|folder| call.watches.keeps_attributes(folder, number, &stat));
    Ok(Described { fresh_for: kept.unwrap_or(described.fresh_for), ..described })
}

pub fn set_attributes(
    call: &Call,
    number: u64,
    mut change: Attributes,
    size: Option<u64>,
    handle: Option<u64>,
) -> Result<Described> {
    check_owner(call, &mut change)?;
    if let Some(size) = size {
        let empties = if size == 0 { OFlags::TRUNC } else { OFlags::empty() };
        let open = match handle {
            Some(handle) => writable(call, handle)?,
            None => open_node(call, number, OFlags::WRONLY | empties)?.0.into(),
        };
        truncate(call, &open, size)?;
        if handle.is_none() {
            draft::finish(call, &open)?;
        }
    }
    if change != Attributes::default() {
        change_attributes(call, number, &change)?;
    }
    attributes(call, number).or_else(|_| attributes_of_copy(call, number))
}

fn change_attributes(call: &Call, number: u64, change: &Attributes) -> Result<()> {
    let Ok(node) = call.named(number) else {
        let open = call.handles.lock().find(number, |handle| handle.writes);
        let file = still_allowed(call, open.ok_or(Errno::NOENT)?)?.file.file();
        check_mode(call, change, &Stat::of(&file)?)?;
        return Ok(change.apply(&file)?);
    };
    if draft::keeps_mode(call, &node, change)? {
        return Ok(());
    }
    let (permit, stat) = call.judge_node(&node, Intent::Attributes)?;
    check_mode(call, change, &stat)?;
    call.stores.of(&permit).set_attributes(&permit, change)?;
    if stat.is_file() && change.mode.is_some_and(|mode| mode != stat.mode) {
        call.session.changes().edited(&permit, &stat, false);
    }
    Ok(())
}

/// After a change that copied the file into private space, the copy answers for it.
fn attributes_of_copy(call: &Call, number: u64) -> Result<Described> {
    let node = call.named(number)?;
    let permit = call.judge(&node.path, Intent::Lookup)?;
    let stat = known(call.stores.of(&permit).stat(&permit))?;
    if stat.kind != node.kind {
        return Err(Error::stale());
    }
    Ok(Described {
        fresh_for: std::time::Duration::ZERO,
        ..describe(call, number, &stat, permit.backing())
    })
}

pub fn access(call: &Call, number: u64, wanted: Access) -> Result<()> {
    let node = call.named(number)?;
    let intent = match node.kind {
        _ if !wanted.contains(Access::READ_OK) => Intent::Lookup,
        FileType::Directory => Intent::List,
        _ => Intent::Read,
    };
    let permit = call.judge(&node.path, intent)?;
    let mut on_host = wanted;
    if wanted.contains(Access::WRITE_OK) {
        // This only wonders about a write, so it is neither asked about nor logged as one.
        let policy = call.session.policy();
        match policy.decide(&node.path, Intent::Write, &call.facts()).effect {
            Effect::Allow(_) | Effect::Ask(_) => {}
            _ if policy.takes_new_entries(&node.path) => on_host -= Access::WRITE_OK,
            _ => return Err(Errno::ACCESS.into()),
        }
    }
    known(call.stores.of(&permit).check_access(&permit, on_host))
}
