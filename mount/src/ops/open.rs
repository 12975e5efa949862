//! Opening, creating and closing regular files.

use std::ffi::OsStr;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fusejail_policy::disk::{Attributes, Stat};
use fusejail_policy::engine::{EntryKind, Intent, Permit, Proposal};
use fuser::{FopenFlags, INodeNo};
use rustix::fs::OFlags;

use super::Found;
use super::data::{finish_masked, still_allowed};
use super::draft::{self, Draft, Edit};
use super::lookup::attach;
use super::owners::{SET_ID, drop_set_id, hand_over};
use crate::call::Call;
use crate::error::{Error, Result, known, permit};
use crate::facts::StoreFacts;
use crate::handles::Handle;
use crate::nodes::stamp;
use fusejail_store::OpenFile;
use fusejail_store::read_at;

/// A file up to this size is given to the kernel when it is opened, which saves a request.
const PREFILLED: u64 = 128 * 1024;

#[cfg(target_os = "linux")]
pub const NO_FLUSH: FopenFlags = FopenFlags::FOPEN_NOFLUSH;
#[cfg(not(target_os = "linux"))]
pub const NO_FLUSH: FopenFlags = FopenFlags::empty();

/// The start of a file.
type Head = Rc<[u8]>;

pub(crate) struct Opened {
    pub handle: u64,
    pub flags: FopenFlags,
}

/// Whether these flags read, and whether they write.
fn purpose(flags: OFlags) -> (bool, bool) {
    (!flags.contains(OFlags::WRONLY), flags.intersects(OFlags::WRONLY | OFlags::RDWR))
}

/// The flags that a store is given.
fn for_store(flags: OFlags) -> OFlags {
    flags & (OFlags::WRONLY | OFlags::RDWR | OFlags::SYNC)
}

pub fn open(call: &mut Call, number: u64, flags: OFlags) -> Result<Opened> {
    let is_vague = call.mount.dialect.opens_say_little() && !flags.contains(OFlags::TRUNC);
    let flags = if is_vague { flags - OFlags::RDWR } else { flags };
    let (handle, stat, head) = open_node(call, number, flags)?;
    let (file, is_masked) = (handle.file.file(), handle.masked.is_some());
    let is_plain_read =
        !handle.writes && !is_masked && handle.draft.is_none() && !flags.contains(OFlags::TRUNC);
    // Whoever holds the guard alone can then count on finding every handle.
    let opened = register(call, handle);
    call.unguard();

    // With another handle open, the kernel may hold a page locked while it waits for us.
    let is_alone = call.handles.lock().on(number).len() == 1;
    let (is_current, prefills) = call.nodes.lock().get_mut(number).map_or((false, false), |node| {
        let is_current = node.reported == stamp(&stat) && !is_masked;
        let prefills = is_current && is_plain_read && !node.prefilled && is_alone;
        node.prefilled |= prefills;
        (is_current, prefills && (1..=PREFILLED).contains(&stat.size))
    });
    // These fail when the kernel has dropped the inode.
    let Some(notifier) = call.mount.notifier.get() else { return Ok(opened) };
    if !is_current {
        let _ = notifier.inval_inode(INodeNo(number), -1, 0);
    } else if prefills {
        let content = head.map_or_else(|| read_at(&file, 0, stat.size as usize).map(Rc::from), Ok);
        let _ = content.and_then(|content| notifier.store(INodeNo(number), 0, &content));
        // A change by the host may have been told since the content was read.
        if call.nodes.lock().get(number).is_some_and(|node| !node.prefilled) {
            crate::refresh::content(call, number);
        }
    }
    Ok(opened)
}

pub(super) fn reopen_to_write(call: &Call, handle: u64, node: u64) -> Result<Arc<Handle>> {
    let reopened = Arc::new(open_node(call, node, OFlags::RDWR)?.0);
    call.handles.lock().replace(handle, &reopened);
    Ok(reopened)
}

/// Judges and opens a node. Also gives the start of its content, if the policy read that.
pub(super) fn open_node(
    call: &Call,
    number: u64,
    flags: OFlags,
) -> Result<(Handle, Stat, Option<Head>)> {
    let Ok(node) = call.named(number) else { return reopen(call, number, flags) };
    let revision = call.session.revision();
    let ((reads, writes), empties) = (purpose(flags), flags.contains(OFlags::TRUNC));
    if (writes || empties)
        && let Some(draft) = draft::needed(call, &node.path, flags, false)?
    {
        return open_draft(call, number, flags, draft);
    }
    let facts = StoreFacts::about(call, &node.path, node.file, writes || empties);
    let judge = |intent| permit(call.verdict(&facts, &node.path, intent));
    let permit = judge(if writes || empties { Intent::Write } else { Intent::Read })?;
    // Spoiling one character of a secret would get the rest past the scan, so a file that cannot
    // be read can only be emptied, after which it has nothing left to withhold.
    let is_withheld =
        || call.session.policy().decide(&node.path, Intent::Read, &facts).permit().is_none();
    let needs_reading = writes && !empties && (reads || is_withheld());
    let filter = if needs_reading { judge(Intent::Read)?.filter() } else { None };
    let filter = permit.filter().or(filter);
    if facts.saw_another() {
        return Err(Error::stale());
    }

    // Opening may copy the file into private space. Linux then finds the node stale, and looks again.
    let follows_copy = permit.is_private() && !call.mount.dialect.retries_stale();
    if follows_copy {
        node.confirm(known(call.stores.of(&permit).stat(&permit))?)?;
    }
    let (file, stat, head) = match facts.into_inspected().filter(|_| !writes && !empties) {
        Some(inspected) => (inspected.file, inspected.stat, Some(inspected.head)),
        None => {
            let both = (filter.is_some() && writes || empties && !writes).then_some(OFlags::RDWR);
            let emptied = if filter.is_none() { flags & OFlags::TRUNC } else { OFlags::empty() };
            let opened =
                call.stores.of(&permit).open(&permit, both.unwrap_or(for_store(flags)) | emptied);
            let (file, stat) = known(opened)?;
            (file, stat, None)
        }
    };
    if follows_copy && (writes || empties) {
        call.nodes.lock().get_mut(number).into_iter().for_each(|node| node.file = stat.id);
    } else {
        node.confirm(stat)?;
    }
    let mut handle = handle(number, file, flags, &permit, revision);
    if let Some(filter) = filter {
        let content = call.handles.lock().content(number, filter);
        content.lock().load(&handle.file.file())?;
        handle.masked = Some(content);
    }
    if writes || empties {
        begin_change(call, &handle, &permit, &stat, empties)?;
    }
    Ok((handle, stat, head))
}

/// Opens a file only to read it, and sends each change through `draft`.
fn open_draft(
    call: &Call,
    number: u64,
    flags: OFlags,
    draft: Draft,
) -> Result<(Handle, Stat, Option<Head>)> {
    let (handle, stat, _) = open_node(call, number, OFlags::RDONLY)?;
    if flags.contains(OFlags::TRUNC) {
        draft::edit(call, &handle, &draft, Edit::Truncate(0))?;
    }
    Ok((Handle { draft: Some(draft), ..handle }, stat, None))
}

/// Opens a file that has no name left, as through `/dev/stdin`, for no more than it is open for.
fn reopen(call: &Call, number: u64, flags: OFlags) -> Result<(Handle, Stat, Option<Head>)> {
    let ((reads, writes), empties) = (purpose(flags), flags.contains(OFlags::TRUNC));
    let serves = |open: &Handle| {
        open.masked.is_none() && open.reads >= reads && open.writes >= (writes || empties)
    };
    let open = call.handles.lock().find(number, serves);
    let open = still_allowed(call, open.ok_or_else(Error::stale)?)?;
    if empties {
        open.truncate(0)?;
    }
    let (file, opened_at) = (Arc::clone(&open.file), open.opened_at.clone());
    let allowed_at = AtomicU64::new(open.allowed_at.load(Relaxed));
    let stat = Stat::of(file.file())?;
    Ok((
        Handle { file, reads, writes, opened_at, allowed_at, masked: None, draft: None, ..*open },
        stat,
        None,
    ))
}

fn begin_change(
    call: &Call,
    handle: &Handle,
    at: &Permit,
    stat: &Stat,
    empties: bool,
) -> io::Result<()> {
    // The kernel would keep these bits through a write by a daemon that is root.
    if stat.mode & SET_ID != 0 && !call.mount.how().special_files {
        Attributes::mode(stat.mode & !SET_ID).apply(&handle.file.file())?;
    }
    if empties {
        drop_set_id(call, handle)?;
        handle.empty()?;
    }
    call.session.changes().edited(at, stat, empties && handle.masked.is_none());
    Ok(())
}

pub fn create(
    call: &Call,
    folder: u64,
    name: &OsStr,
    mode: u32,
    flags: OFlags,
) -> Result<(Found, Opened)> {
    let path = call.path_in(folder, name)?;
    let revision = call.session.revision();
    let draft = draft::needed(call, &path, flags, true)?;
    let (facts, making) = (&call.facts(), Intent::Create(EntryKind::File));
    let permit = permit(match draft {
        Some(_) => call.verdict(&Proposal { facts, path: &path, content: &[] }, &path, making),
        None => call.verdict(facts, &path, making),
    })?;
    let stored = if draft.is_some() { OFlags::RDWR } else { for_store(flags) };
    let (file, stat) = match call.stores.of(&permit).create(&permit, stored, mode & !SET_ID) {
        // The host made it since the kernel last looked, so it must be judged as what it is.
        Err(error)
            if error.kind() == io::ErrorKind::AlreadyExists && !flags.contains(OFlags::EXCL) =>
        {
            return Err(Error::stale());
        }
        created => created?,
    };
    let stat = hand_over(call, &permit, stat, mode, |change| {
        change.apply(&file.file()).and_then(|()| Stat::of(file.file()))
    });
    call.session.changes().made(&permit, &stat);
    let found = attach(call, folder, name, &permit, &stat);
    let number = found.file.attr.ino.0;
    let flags = if draft.is_some() { OFlags::RDONLY } else { flags };
    Ok((found, register(call, Handle { draft, ..handle(number, file, flags, &permit, revision) })))
}

fn register(call: &Call, handle: Handle) -> Opened {
    let flags = match (handle.reads, handle.writes, &handle.masked) {
        _ if handle.draft.is_some() => FopenFlags::FOPEN_DIRECT_IO,
        (_, false, Some(_)) => FopenFlags::empty(),
        (_, true, Some(_)) => FopenFlags::FOPEN_DIRECT_IO,
        // Such a file cannot be mapped, and a cached write costs a request about set-id bits.
        (false, ..) if call.mount.writes_directly.load(Relaxed) => {
            FopenFlags::FOPEN_DIRECT_IO | FopenFlags::FOPEN_KEEP_CACHE
        }
        _ if call.mount.dialect.takes_notifications() => FopenFlags::FOPEN_KEEP_CACHE,
        // Nothing else would tell macOS that the host has changed the file.
        _ => FopenFlags::empty(),
    };
    let holds_writes = handle.draft.is_some() || handle.writes && handle.masked.is_some();
    let flags = if holds_writes || may_be_locked(call, &handle) { flags } else { flags | NO_FLUSH };
    Opened { handle: call.handles.lock().insert(handle), flags }
}

/// Only a flush tells that a descriptor is closed, which ends its process's POSIX locks. It costs a
/// request, so on other files those last until the file is closed by all who share it.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn may_be_locked(call: &Call, handle: &Handle) -> bool {
    #[cfg(target_os = "linux")]
    if call.locks.are_on(handle.node) {
        return true;
    }
    let name = handle.opened_at.file_name().unwrap_or_default().as_encoded_bytes();
    let ends = |end: &str| {
        name.last_chunk::<4>().is_some_and(|it| it.eq_ignore_ascii_case(end.as_bytes()))
    };
    handle.reads && handle.writes
        || ["lock", ".lck", ".pid"].into_iter().any(ends)
        || name == b"lockfile"
}

pub fn release(call: &Call, handle: u64) {
    // Closing may wait for the disk, and so comes after the lock is let go.
    let Some(closed) = call.handles.lock().remove(handle) else { return };
    // A flush has done this, and told of a failure, if the kernel sent one.
    let _ = draft::finish(call, &closed).and_then(|()| finish_masked(call, &closed));
    closed.masked.iter().filter(|_| closed.writes).for_each(|masked| masked.lock().release());
    #[cfg(target_os = "linux")]
    call.locks.release(closed.node, handle);
}

fn handle(node: u64, file: Arc<OpenFile>, flags: OFlags, at: &Permit, revision: u64) -> Handle {
    let (reads, writes) = purpose(flags);
    let (opened_at, allowed_at) = (at.path().to_owned(), AtomicU64::new(revision));
    let is_private = if writes { at.is_private() } else { at.hides_host() };
    Handle {
        node,
        file,
        reads,
        writes,
        is_private,
        opened_at,
        allowed_at,
        masked: None,
        draft: None,
    }
}
