//! The answers to the replayer's requests. None changes a file, and none is an access to log.
//!
//! A call starts with lookups, which are told how things stood before the host's change. The kernel
//! may not keep those answers, so nobody else is misled.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use fusejail_policy::engine::{Effect, Facts, Intent, Verdict};
use fusejail_policy::session::Actor;
use fuser::FopenFlags;
use rustix::fs::FileType;
use rustix::io::Errno;

use super::replay::{Name, Step};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::ops::attributes::attributes;
use crate::ops::lookup::{self, blank};
use crate::ops::{Described, Found, Opened};

/// The name by which the replayer makes sure that it is recognised. It gets `EALREADY`.
pub(super) const GREETING: &str = ".fusejail-replayer";

fn fleeting(Found { file, .. }: Found) -> Found {
    Found { file: Described { fresh_for: Duration::ZERO, ..file }, named_for: Duration::ZERO }
}

pub fn lookup(call: &mut Call, folder: u64, name: &OsStr) -> Result<Found> {
    if folder == crate::nodes::TOP && name == GREETING {
        return Err(Errno::ALREADY.into());
    }
    let is = |at: &Name| at.0 == folder && at.1 == name;
    let step = call.replay.current.lock().as_mut().map(|(step, is_prepared)| {
        *is_prepared |=
            matches!(step, Step::Remove { at, .. } | Step::Rename { from: at, .. } if is(at));
        step.clone()
    });
    let nothing = || Found::nothing(Duration::ZERO);
    match step {
        Some(Step::Create { at, .. }) if is(&at) => Ok(nothing()),
        Some(Step::Remove { at, node, kind }) if is(&at) => Ok(stand_in(call, node, kind)),
        Some(Step::Rename { from, to, .. }) if is(&from) => {
            lookup::lookup(call, to.0, &to.1).map(fleeting)
        }
        Some(Step::Rename { to, replaced, .. }) if is(&to) => {
            Ok(replaced.map_or_else(nothing, |it| stand_in(call, Some(it), FileType::RegularFile)))
        }
        _ => lookup::lookup(call, folder, name),
    }
}

/// The node that is gone, so that those who watch it hear of that, or else a new one.
///
/// The kernel ends reads at the size that it is told here. So a node whose size is unknown is used
/// only if nobody is opening it, and nobody ever can again.
pub fn stand_in(call: &mut Call, node: Option<u64>, kind: FileType) -> Found {
    if node.is_some() {
        call.guard_alone();
    }
    let known = node.and_then(|node| attributes(call, node).ok()).map(|it| it.attr);
    let mut nodes = call.nodes.lock();
    let node = node.filter(|node| known.is_some() || nodes.retire(*node));
    let (number, kind) = nodes.stand_in(node, kind);
    let known = known.filter(|attr| attr.ino.0 == number);
    let mut attr = known.unwrap_or(blank(number, kind, call.mount.owner));
    attr.nlink = known.map_or(0, |it| it.nlink) + 1;
    fleeting(Found {
        file: Described { attr, fresh_for: Duration::ZERO },
        named_for: Duration::ZERO,
    })
}

/// For `mknod`, `mkdir` and `symlink`.
pub fn made(call: &Call, folder: u64, name: &OsStr) -> Result<Found> {
    let found = lookup::lookup(call, folder, name)?;
    if found.file.attr.ino.0 == 0 { Err(Errno::NOENT.into()) } else { Ok(fleeting(found)) }
}

/// For `unlink`, `rmdir` and `rename`. If the kernel took the name from its cache, it would end a
/// file that lives, and so is made to look again.
pub fn taken(call: &Call) -> Result<()> {
    let is_prepared = call.replay.current.lock().as_ref().is_some_and(|(_, it)| *it);
    if is_prepared { Ok(()) } else { Err(Error::stale()) }
}

/// For `setattr`, after which the kernel takes a new time for its own doing, and keeps its pages.
pub fn touched(call: &mut Call, node: u64) -> Result<Described> {
    let described = attributes(call, node)?;
    call.unguard();
    crate::refresh::content(call, node);
    Ok(Described { fresh_for: Duration::ZERO, ..described })
}

/// A handle that stands for no file.
pub fn opened() -> Result<Opened> {
    Ok(Opened { handle: 0, flags: FopenFlags::FOPEN_KEEP_CACHE | crate::ops::open::NO_FLUSH })
}

/// The replayer may only look. A listing that it makes stays in the kernel for the command to read,
/// and so is logged as the command's.
pub fn verdict<'p>(call: &Call, facts: &dyn Facts, path: &'p Path, intent: Intent) -> Verdict<'p> {
    let mut verdict = call.session.policy().decide(path, intent, facts);
    let step = || call.replay.current.lock().clone();
    if intent == Intent::List
        && let Some((Step::List { program, .. }, _)) = step()
    {
        let actor = Actor { program: program.as_deref(), ..Actor::default() };
        return call.session.judge(path, intent, facts, actor);
    } else if intent != Intent::Lookup {
        verdict.effect = Effect::Refuse;
    }
    verdict
}
