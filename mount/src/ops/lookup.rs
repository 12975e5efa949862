//! Finding a name, and describing a file to the kernel.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use fusejail_policy::disk::{Stat, found};
use fusejail_policy::engine::{Backing, Effect, Intent, Permit, Reason};
use fuser::{FileAttr, INodeNo};
use rustix::fs::{FileType, StatVfs};

use super::links::as_shown;
use super::owners::owner_of;
use crate::call::Call;
use crate::error::{Result, known, permit};

/// How long the kernel may rely on an answer, and so how soon a change on the host shows.
const FRESH: Duration = Duration::from_secs(1);

pub(crate) struct Described {
    pub attr: FileAttr,
    pub fresh_for: Duration,
}

/// A name's file, now counted as known to the kernel.
pub(crate) struct Found {
    pub file: Described,
}

impl Found {
    /// Node 0 lets the kernel remember that a name is missing.
    fn nothing() -> Self {
        let attr = blank(0, FileType::RegularFile, (0, 0));
        Self { file: Described { attr, fresh_for: FRESH } }
    }
}

/// Attributes that tell only the kind of file.
pub(super) fn blank(number: u64, kind: FileType, (uid, gid): (u32, u32)) -> FileAttr {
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
    let verdict = call.verdict(&call.facts(), &path, Intent::Lookup);
    // What is hidden but exists may be granted at any moment, so that is not remembered.
    if matches!(verdict.effect, Effect::Hide)
        && verdict.probe
        && verdict.rule.reason != Reason::Private
    {
        return Ok(Found::nothing());
    }
    let permit = permit(verdict)?;
    Ok(match visible(&permit, call.stores.of(&permit).stat(&permit))? {
        Some(stat) => attach(call, folder, name, &permit, &stat),
        None => {
            call.nodes.lock().detach(folder, name);
            Found::nothing()
        }
    })
}

pub(super) fn attach(call: &Call, folder: u64, name: &OsStr, at: &Permit, stat: &Stat) -> Found {
    let stat = &as_shown(call, at, *stat);
    let (guard, mut judged) = (call.guard(), None);
    let number = loop {
        let attached = call.nodes.lock().attach(guard, (folder, name), stat, judged);
        match attached {
            Ok(number) => break number,
            Err((rival, other)) => {
                judged = Some((rival, treatment(call, &other) == treatment(call, at.path())));
            }
        }
    };
    Found { file: describe(call, number, stat, at.backing()) }
}

fn treatment(call: &Call, path: &Path) -> impl PartialEq + use<> {
    let (policy, facts) = (call.session.policy(), call.facts());
    [Intent::Read, Intent::Write]
        .map(|intent| policy.decide(path, intent, &facts).permit().map(|permit| permit.filter()))
}

pub(super) fn describe(call: &Call, number: u64, stat: &Stat, backing: Backing) -> Described {
    let blank = blank(number, stat.kind, call.mount.owner);
    if backing == Backing::Outline {
        let size = if stat.is_link() { stat.size } else { 0 };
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
    Described { attr, fresh_for: FRESH }
}

pub fn volume(call: &Call, number: u64) -> Result<StatVfs> {
    let path = call.named(number).map_or_else(|_| "/".into(), |node| node.path);
    let permit = call.judge(&path, Intent::Lookup)?;
    known(call.stores.of(&permit).volume(&permit))
}
