//! Making and removing folders, links and special files.

use std::ffi::OsStr;

use fusejail_policy::disk::New;
use fusejail_policy::engine::{EntryKind, Intent};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::Found;
use super::lookup::attach;
use super::open::{create, release};
use super::owners::{SET_ID, hand_over};
use crate::call::Call;
use crate::error::Result;

pub fn make(call: &Call, folder: u64, name: &OsStr, new: New) -> Result<Found> {
    let path = call.path_in(folder, name)?;
    let (kind, mode, new) = match new {
        New::Folder { mode } => (EntryKind::Folder, mode, new),
        New::Link { target } => {
            (EntryKind::Link, 0, New::Link { target: call.session.policy().stored_target(target) })
        }
        New::Special { kind, mode, device } => {
            (EntryKind::Special, mode, New::Special { kind, mode: mode & !SET_ID, device })
        }
    };
    let permit = call.judge(&path, Intent::Create(kind))?;
    let store = call.stores.of(&permit);
    let stat = hand_over(call, &permit, store.make(&permit, new)?, mode, |change| {
        store.set_attributes(&permit, change).and_then(|()| store.stat(&permit))
    });
    let mut changes = call.session.changes();
    changes.made(&permit, &stat);
    if let New::Link { target } = new {
        changes.made_link(&permit, target);
    }
    drop(changes);
    Ok(attach(call, folder, name, &permit, &stat))
}

/// `mknod(2)`. A FIFO or socket is only a name on the host: the kernel serves it in the view.
pub fn make_node(call: &Call, folder: u64, name: &OsStr, mode: u32, device: u32) -> Result<Found> {
    match FileType::from_raw_mode(mode as rustix::fs::RawMode) {
        FileType::RegularFile => {
            let (found, opened) = create(call, folder, name, mode, OFlags::WRONLY | OFlags::EXCL)?;
            release(call, opened.handle);
            Ok(found)
        }
        FileType::CharacterDevice | FileType::BlockDevice if !call.mount.how().special_files => {
            Err(Errno::PERM.into())
        }
        kind => make(call, folder, name, New::Special { kind, mode, device: device.into() }),
    }
}

pub fn remove(call: &Call, folder: u64, name: &OsStr, is_folder: bool) -> Result<()> {
    let path = call.path_in(folder, name)?;
    if call.session.spares(&path, &call.facts(), call.caller.actor()) {
        call.nodes.lock().displace(folder, name);
        return Ok(());
    }
    let permit = call.judge(&path, Intent::Delete)?;
    let stat = call.stores.of(&permit).take(&permit, is_folder)?;
    call.session.changes().removed(&permit, &stat);
    call.nodes.lock().remove(folder, name, &stat);
    Ok(())
}
