//! Calls on an open file. Each goes on only while the policy still allows that file.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fusejail_policy::engine::{Intent, Permit};
use fusejail_policy::session::Actor;
use rustix::io::Errno;

use super::draft::{self, Edit};
use super::open::reopen_to_write;
use super::owners::drop_set_id;
use crate::call::Call;
use crate::error::Result;
use crate::handles::Handle;

fn handle(call: &Call, number: u64) -> Result<Arc<Handle>> {
    Ok(call.handles.lock().get(number).ok_or(Errno::BADF)?)
}

/// Judges an open file again if the policy has changed since it was last allowed.
pub fn still_allowed(call: &Call, handle: Arc<Handle>) -> Result<Arc<Handle>> {
    if call.session.failure().is_some() {
        return Err(Errno::IO.into());
    }
    let revision = call.session.revision();
    if handle.allowed_at.load(Relaxed) != revision {
        let named = call.named(handle.node).ok();
        let path = named.as_ref().map_or(&handle.opened_at, |node| &node.path);
        // It may have been moved into private space, or out of it, since it was opened.
        let is_private = || match &named {
            Some(node) => call.stores.scratch.holds(path, node.file),
            None => handle.is_private,
        };
        let actor = Actor { asks: false, ..call.caller.actor() };
        let judge = |intent| call.session.judge(path, intent, &call.facts(), actor).permit();
        for (needed, intent) in [(handle.writes, Intent::Write), (handle.reads, Intent::Read)] {
            // A revoked path under /tmp is private again, which says nothing about this file.
            let covers = |permit: Permit| {
                let reaches_host =
                    if intent.changes() { !permit.is_private() } else { !permit.hides_host() };
                reaches_host || is_private()
            };
            if needed && !judge(intent).is_some_and(covers) {
                return Err(Errno::ACCESS.into());
            }
        }
        handle.allowed_at.store(revision, Relaxed);
    }
    Ok(handle)
}

pub fn allowed(call: &Call, number: u64) -> Result<Arc<Handle>> {
    still_allowed(call, handle(call, number)?)
}

pub fn writable(call: &Call, number: u64) -> Result<Arc<Handle>> {
    to_write(call, number, allowed(call, number)?)
}

fn to_write(call: &Call, number: u64, handle: Arc<Handle>) -> Result<Arc<Handle>> {
    let handle = match handle.writes || handle.draft.is_some() {
        true => handle,
        false if call.mount.dialect.opens_say_little() => {
            reopen_to_write(call, number, handle.node)?
        }
        false => return Err(Errno::BADF.into()),
    };
    drop_set_id(call, &handle)?;
    Ok(handle)
}

/// Writes at `offset` or, when appending, at whatever is the end now. Gives the count written.
pub fn write(call: &Call, number: u64, offset: u64, data: &[u8], appends: bool) -> Result<u32> {
    let open = allowed(call, number)?;
    if let Some(draft) = &open.draft {
        draft::edit(call, &open, draft, Edit::Write((!appends).then_some(offset), data))?;
        return Ok(data.len() as u32);
    }
    let open = to_write(call, number, open)?;
    Ok(noting_refusal(call, &open, open.write(offset, data, appends))? as u32)
}

pub(super) fn truncate(call: &Call, open: &Handle, size: u64) -> Result<()> {
    let Some(draft) = &open.draft else {
        drop_set_id(call, open)?;
        return noting_refusal(call, open, open.truncate(size));
    };
    draft::edit(call, open, draft, Edit::Truncate(size))
}

/// Settles an edit that was held back, now that a descriptor is closed.
pub fn flush(call: &Call, number: u64) -> Result<()> {
    let open = call.handles.lock().get(number);
    // A shell closes one copy of a descriptor before it writes to another.
    let open = open.filter(|open| open.masked.as_ref().is_some_and(|it| !it.lock().is_empty()));
    open.map_or(Ok(()), |open| finish_masked(call, &open))?;
    draft::flush(call, number)
}

pub(super) fn finish_masked(call: &Call, open: &Handle) -> Result<()> {
    match open.masked.as_ref().filter(|it| open.writes && it.lock().is_unfinished()) {
        Some(it) => noting_refusal(call, open, open.file.change(0, |file| it.lock().flush(file))),
        None => Ok(()),
    }
}

/// Logs an edit that a filter did not take.
fn noting_refusal<T>(call: &Call, open: &Handle, edited: io::Result<T>) -> Result<T> {
    let is_refused = edited.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied);
    if is_refused && open.masked.is_some() {
        call.session.refuse_edit(&open.opened_at, call.caller.actor())?;
    }
    Ok(edited?)
}

pub fn readable(call: &Call, number: u64) -> Result<Arc<Handle>> {
    let handle = allowed(call, number)?;
    if handle.reads { Ok(handle) } else { Err(Errno::BADF.into()) }
}

pub fn sync(call: &Call, number: u64, data_only: bool) -> Result<()> {
    let handle = handle(call, number)?;
    let file = handle.file.file();
    if data_only { file.sync_data() } else { file.sync_all() }?;
    Ok(call.stores.host.sync_records()?)
}

pub fn allocate(call: &Call, number: u64, mode: u32, offset: u64, length: u64) -> Result<()> {
    let file = writable(call, number)?;
    let mode = rustix::fs::FallocateFlags::from_bits_retain(mode);
    Ok(file
        .unfiltered()?
        .change(length, |file| Ok(rustix::fs::fallocate(file, mode, offset, length)?))?)
}

/// Finds the next data or hole.
pub fn seek(call: &Call, number: u64, offset: i64, whence: i32) -> Result<i64> {
    use rustix::fs::SeekFrom;
    let offset = u64::try_from(offset).map_err(|_| Errno::NXIO)?;
    let to =
        if whence == libc::SEEK_DATA { SeekFrom::Data(offset) } else { SeekFrom::Hole(offset) };
    let handle = allowed(call, number)?;
    Ok(rustix::fs::seek(handle.file.file(), to)? as i64)
}

/// Copies between two open files on the host. On `EOPNOTSUPP` the kernel reads and writes.
#[cfg(target_os = "linux")]
pub fn copy(call: &Call, from: (u64, u64), to: (u64, u64), length: u64) -> Result<u32> {
    /// One request must not hold a thread for long.
    const MOST: u64 = 64 << 20;
    let (source, target) = (readable(call, from.0)?, writable(call, to.0)?);
    let (source, target) = (source.unfiltered()?.file(), target.unfiltered()?);
    // Programs ask for more than there is, which must not count against a limit on the disk.
    let length = length.min(MOST).min(source.metadata()?.len().saturating_sub(from.1));
    let (mut read_at, mut write_at) = (from.1, to.1);
    Ok(target.change(length, |target| {
        let (from, to) = (Some(&mut read_at), Some(&mut write_at));
        Ok(rustix::fs::copy_file_range(&source, from, target, to, length as usize)? as u32)
    })?)
}
