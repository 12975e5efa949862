//! Finding a name, and describing a file to the kernel.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use fusejail_policy::disk::{Stat, found};
use fusejail_policy::engine::{Backing, Effect, Intent, Permit, Reason, StandIn};
use fuser::{FileAttr, INodeNo};
use rustix::fs::{FileType, StatVfs};

use super::links::as_shown;
use super::owners::owner_of;
use crate::call::Call;
use crate::error::{Result, known, permit};
use crate::filesystem::Core;
use crate::live::BRIEFLY;

pub(crate) struct Described {
    pub attr: FileAttr,
    pub fresh_for: Duration,
}

/// A name's file, now counted as known to the kernel.
pub(crate) struct Found {
    pub file: Described,
    /// How long the kernel may take the name to lead there.
    pub named_for: Duration,
}

impl Found {
    /// Node 0 lets the kernel remember that a name is missing.
    pub fn nothing(named_for: Duration) -> Self {
        let attr = blank(0, FileType::RegularFile, (0, 0));
        Self { file: Described { attr, fresh_for: Duration::ZERO }, named_for }
    }
}

/// Attributes that tell only the kind of file.
pub fn blank(number: u64, kind: FileType, (uid, gid): (u32, u32)) -> FileAttr {
    let epoch = SystemTime::UNIX_EPOCH;
    FileAttr {
        ino: INodeNo(number),
        size: 0,
        blocks: 0,
        atime: epoch,
        mtime: epoch,
        ctime: epoch,
        crtime: epoch,
        kind: match kind {
            FileType::Directory => fuser::FileType::Directory,
            FileType::Symlink => fuser::FileType::Symlink,
            FileType::Fifo => fuser::FileType::NamedPipe,
            FileType::Socket => fuser::FileType::Socket,
            FileType::CharacterDevice => fuser::FileType::CharDevice,
            FileType::BlockDevice => fuser::FileType::BlockDevice,
            FileType::RegularFile | FileType::Unknown => fuser::FileType::RegularFile,
        },
        perm: 0o700,
        nlink: 1,
        uid,
        gid,
        rdev: 0,
        blksize: 4096,
        flags: 0,
    }
}

/// What a lookup shows of what a store has. Only a folder or a link can lead to a root.
pub(super) fn visible(at: &Permit, stored: io::Result<Stat>) -> Result<Option<Stat>> {
    Ok(found(stored)?
        .filter(|stat| at.backing() != Backing::Ancestor || stat.is_folder() || stat.is_link()))
}

pub fn lookup(call: &Call, folder: u64, name: &OsStr) -> Result<Found> {
    let path = call.path_in(folder, name)?;
    let is_worktree_lock = name == "locked" && show_worktree_lock(call, &path)?;
    let verdict = call.verdict(&call.facts(), &path, Intent::Lookup);
    // What is hidden but exists may be granted at any moment, so that is not remembered.
    if matches!(verdict.effect, Effect::Hide)
        && verdict.probe
        && verdict.rule.reason != Reason::Private
    {
        return missing(call, BRIEFLY);
    }
    let permit = permit(verdict)?;
    let is_hosts = permit.backing() == Backing::Host;
    if is_hosts {
        watch_folder(call, folder);
    }
    if let Some(stat) = visible(&permit, call.stores.of(&permit).stat(&permit))? {
        return Ok(attach(call, folder, name, &permit, &stat));
    }
    call.nodes.lock().displace(folder, name);
    if is_worktree_lock {
        return missing(call, Duration::ZERO);
    }
    missing(call, if is_hosts { call.watches.keeps_name(folder, name, false) } else { BRIEFLY })
}

/// If `path` would lock a worktree, has private space hold what git is to find there, and says so.
fn show_worktree_lock(call: &Call, path: &Path) -> Result<bool> {
    let Some(StandIn { at, reason }) = call.session.policy().worktree_lock(path, &call.facts())?
    else {
        return Ok(false);
    };
    let private = call.stores.of(&at);
    match (reason, found(private.stat(&at))?) {
        (Some(reason), None) => drop(private.replace(&at, &mut reason.as_bytes(), 0o644)?),
        (None, Some(_)) => private.remove(&at, false)?,
        _ => {}
    }
    Ok(true)
}

fn missing(call: &Call, named_for: Duration) -> Result<Found> {
    let is_kept = call.mount.dialect.remembers_missing();
    if is_kept { Ok(Found::nothing(named_for)) } else { Err(rustix::io::Errno::NOENT.into()) }
}

/// Watches a folder that holds some of the host's files, though it may not be shown whole.
fn watch_folder(call: &Call, folder: u64) {
    if !call.watches.knows(folder)
        && let Ok(node) = call.named(folder)
    {
        call.watches.watch(folder, &node.path, node.file);
    }
}

pub(super) fn attach(call: &Call, folder: u64, name: &OsStr, at: &Permit, stat: &Stat) -> Found {
    let stat = &as_shown(call, at, *stat);
    let (guard, mut judged) = (call.guard(), None);
    let number = loop {
        let attached = call.nodes.lock().attach(guard, (folder, name), stat, judged);
        match attached {
            Ok(number) => break number,
            Err((rival, other)) => {
                let both = treatment(call, &other).zip(treatment(call, at.path()));
                judged = Some((rival, both.is_some_and(|(theirs, ours)| theirs == ours)));
            }
        }
    };
    let mut file = describe(call, number, stat, at.backing());
    let mut named_for = file.fresh_for;
    if at.backing() == Backing::Host {
        let watched = stat.is_folder().then(|| call.watches.watch(number, at.path(), stat.id));
        // It may have changed before the watch began.
        if watched.flatten().is_none_or(|since| since.changed == stat.changed) {
            file.fresh_for = call.watches.keeps_attributes(folder, number, stat);
        }
        named_for = call.watches.keeps_name(folder, name, true);
    }
    Found {
        file,
        named_for: if call.mount.dialect.retries_stale() { named_for } else { Duration::ZERO },
    }
}

/// `None` if that cannot be told just now.
fn treatment(call: &Call, path: &Path) -> Option<impl PartialEq + use<>> {
    let (policy, facts) = (call.session.policy(), call.facts());
    let judge = |intent| policy.decide(path, intent, &facts).try_permit().ok();
    Some([judge(Intent::Read)?, judge(Intent::Write)?].map(|it| it.map(|permit| permit.filter())))
}

pub(super) fn describe(call: &Call, number: u64, stat: &Stat, backing: Backing) -> Described {
    let blank = blank(number, stat.kind, call.mount.owner);
    if backing == Backing::Outline {
        // For whoever opened it before a revoke, a read must fail, and not find the file's end.
        let is_open = || !call.handles.lock().on(number).is_empty();
        let size = if stat.is_link() || is_open() { stat.size } else { 0 };
        return Described { attr: FileAttr { size, ..blank }, fresh_for: Duration::ZERO };
    }
    let (uid, gid) = owner_of(call, stat);
    let attr = FileAttr {
        uid,
        gid,
        size: stat.size,
        blocks: stat.blocks,
        atime: stat.accessed,
        mtime: stat.modified,
        ctime: stat.changed,
        perm: stat.mode as u16,
        nlink: stat.links,
        rdev: stat.device as u32,
        ..blank
    };
    Described { attr, fresh_for: BRIEFLY }
}

pub fn volume(call: &Call, number: u64) -> Result<StatVfs> {
    let path = call.named(number).map_or_else(|_| "/".into(), |node| node.path);
    let permit = call.judge(&path, Intent::Lookup)?;
    known(call.stores.of(&permit).volume(&permit))
}

pub fn forget(core: &Core, number: u64, lookups: u64) {
    if core.nodes.lock().forget(number, lookups) {
        core.watches.forget(number);
    }
}
