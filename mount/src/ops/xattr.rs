//! Extended attributes. On Linux only those of users are served: the others give privileges.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fusejail_policy::engine::{Backing, Intent, Lower};
use rustix::fs::XattrFlags;
use rustix::io::Errno;

use crate::callers::Caller;
use crate::error::{Result, known};
use crate::filesystem::Core;

#[cfg(target_os = "linux")]
const NO_SUCH_ATTRIBUTE: Errno = Errno::NODATA;
#[cfg(not(target_os = "linux"))]
const NO_SUCH_ATTRIBUTE: Errno = Errno::NOATTR;

fn is_served(name: &[u8]) -> bool {
    !cfg!(target_os = "linux") || name.starts_with(b"user.")
}

impl Core {
    pub fn xattr(&self, caller: &Caller, number: u64, name: &OsStr) -> Result<Vec<u8>> {
        let listed = |names: Vec<u8>| names.split(|byte| *byte == 0).any(|n| n == name.as_bytes());
        if !is_served(name.as_bytes()) || !listed(self.xattr_names(caller, number)?) {
            return Err(NO_SUCH_ATTRIBUTE.into());
        }
        let _shape = self.shape.read();
        let node = self.named(number)?;
        let (permit, _) = self.judge_node(caller, &node, Intent::Read)?;
        known(self.stores.of(&permit).xattr(&permit, name))
    }

    pub fn xattr_names(&self, caller: &Caller, number: u64) -> Result<Vec<u8>> {
        let _shape = self.shape.read();
        let Ok(node) = self.named(number) else { return Ok(Vec::new()) };
        let permit = self.judge(caller, &node.path, Intent::Lookup)?;
        if matches!(
            permit.backing(),
            Backing::Ancestor | Backing::Outline | Backing::Scratch(Lower::Ancestor)
        ) {
            return Ok(Vec::new());
        }
        // Links, special files, unreadable files and some volumes have none to give.
        let names = self.stores.of(&permit).xattr_names(&permit).unwrap_or_default();
        let served = names.split_inclusive(|byte| *byte == 0).filter(|name| is_served(name));
        Ok(served.flatten().copied().collect())
    }

    pub fn set_xattr(
        &self,
        caller: &Caller,
        number: u64,
        name: &OsStr,
        value: Option<(&[u8], XattrFlags)>,
    ) -> Result<()> {
        if !is_served(name.as_bytes()) {
            return Err(Errno::OPNOTSUPP.into());
        }
        let _shape = self.shape.read();
        let node = self.named(number)?;
        let (permit, _) = self.judge_node(caller, &node, Intent::Attributes)?;
        known(self.stores.of(&permit).set_xattr(&permit, name, value))
    }
}
