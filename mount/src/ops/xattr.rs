//! Extended attributes. On Linux only those of users are served: the others give privileges.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fusejail_policy::engine::{Backing, Intent, Lower};
use rustix::fs::XattrFlags;
use rustix::io::Errno;

use crate::call::Call;
use crate::error::{Result, known};

#[cfg(target_os = "linux")]
const NO_SUCH_ATTRIBUTE: Errno = Errno::NODATA;
#[cfg(not(target_os = "linux"))]
const NO_SUCH_ATTRIBUTE: Errno = Errno::NOATTR;

fn is_served(name: &[u8]) -> bool {
    !cfg!(target_os = "linux") || name.starts_with(b"user.")
}

pub fn xattr(call: &Call, number: u64, name: &OsStr) -> Result<Vec<u8>> {
    let listed = |names: Vec<u8>| names.split(|byte| *byte == 0).any(|n| n == name.as_bytes());
    if !is_served(name.as_bytes()) || !listed(xattr_names(call, number)?) {
        return Err(NO_SUCH_ATTRIBUTE.into());
    }
    let node = call.named(number)?;
    let (permit, _) = call.judge_node(&node, Intent::Read)?;
    known(call.stores.of(&permit).xattr(&permit, name))
}

pub fn xattr_names(call: &Call, number: u64) -> Result<Vec<u8>> {
    let Ok(node) = call.named(number) else { return Ok(Vec::new()) };
    let permit = call.judge(&node.path, Intent::Lookup)?;
    if matches!(
        permit.backing(),
        Backing::Ancestor | Backing::Outline | Backing::Scratch(Lower::Ancestor)
    ) {
        return Ok(Vec::new());
    }
    // Links, special files, unreadable files and some volumes have none to give.
    let names = call.stores.of(&permit).xattr_names(&permit).unwrap_or_default();
    let served = names.split_inclusive(|byte| *byte == 0).filter(|name| is_served(name));
    Ok(served.flatten().copied().collect())
}

pub fn set_xattr(
    call: &Call,
    number: u64,
    name: &OsStr,
    value: Option<(&[u8], XattrFlags)>,
) -> Result<()> {
    if !is_served(name.as_bytes()) {
        return Err(Errno::OPNOTSUPP.into());
    }
    let node = call.named(number)?;
    let (permit, _) = call.judge_node(&node, Intent::Attributes)?;
    known(call.stores.of(&permit).set_xattr(&permit, name, value))
}
