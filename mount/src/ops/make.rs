//! Making and removing folders, links and special files.

use std::ffi::OsStr;

use fusejail_policy::disk::New;
use fusejail_policy::engine::{EntryKind, Intent};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::Found;
use super::owners::SET_ID;
use crate::callers::Caller;
use crate::error::Result;
use crate::filesystem::Core;

impl Core {
    pub fn make(&self, caller: &Caller, folder: u64, name: &OsStr, new: New) -> Result<Found> {
        let _shape = self.shape.read();
        let path = self.path_in(folder, name)?;
        let (kind, mode, new) = match new {
            New::Folder { mode } => (EntryKind::Folder, mode, new),
            New::Link { target } => (
                EntryKind::Link,
                0,
                New::Link { target: self.session.policy().stored_target(target) },
            ),
            New::Special { kind, mode, device } => {
                (EntryKind::Special, mode, New::Special { kind, mode: mode & !SET_ID, device })
            }
        };
        let permit = self.judge(caller, &path, Intent::Create(kind))?;
        let store = self.stores.of(&permit);
        let stat = self.hand_over(caller, &permit, store.make(&permit, new)?, mode, |change| {
            store.set_attributes(&permit, change).and_then(|()| store.stat(&permit))
        });
        let mut changes = self.session.changes();
        changes.made(&permit, &stat);
        if let New::Link { target } = new {
            changes.made_link(&permit, target);
        }
        drop(changes);
        Ok(self.attach(folder, name, &permit, &stat))
    }

    /// `mknod(2)`. A FIFO or socket is only a name on the host: the kernel serves it in the view.
    pub fn make_node(
        &self,
        caller: &Caller,
        folder: u64,
        name: &OsStr,
        mode: u32,
        device: u32,
    ) -> Result<Found> {
        match FileType::from_raw_mode(mode as rustix::fs::RawMode) {
            FileType::RegularFile => {
                let (found, opened) =
                    self.create(caller, folder, name, mode, OFlags::WRONLY | OFlags::EXCL)?;
                self.release(opened.handle);
                Ok(found)
            }
            FileType::CharacterDevice | FileType::BlockDevice if !self.how().special_files => {
                Err(Errno::PERM.into())
            }
            kind => {
                self.make(caller, folder, name, New::Special { kind, mode, device: device.into() })
            }
        }
    }

    pub fn remove(
        &self,
        caller: &Caller,
        folder: u64,
        name: &OsStr,
        is_folder: bool,
    ) -> Result<()> {
        let _shape = self.shape.read();
        let path = self.path_in(folder, name)?;
        let permit = self.judge(caller, &path, Intent::Delete)?;
        let stat = self.stores.of(&permit).take(&permit, is_folder)?;
        self.session.changes().removed(&permit, &stat);
        self.nodes.lock().remove(folder, name, &stat);
        Ok(())
    }
}
