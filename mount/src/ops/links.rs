//! Reading symbolic links. In a host mount, that is where following one is judged.

use std::path::PathBuf;

use fusejail_policy::disk::Stat;
use fusejail_policy::engine::{Intent, Permit};

use crate::call::Call;
use crate::error::{Error, Result, known};

pub fn read_link(call: &Call, number: u64) -> Result<PathBuf> {
    let node = call.named(number)?;
    let (permit, _) = call.judge_node(&node, Intent::Lookup)?;
    let target = match call.stores.of(&permit).read_link(&permit) {
        // The host has just put something else in its place.
        Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => Err(Error::stale()),
        read => known(read),
    }?;
    let (facts, read) = (call.facts(), |at: &Permit| target_at(call, at));
    Ok(call.session.judge_link(&node.path, &target, &facts, &read, call.caller.actor())?)
}

fn target_at(call: &Call, at: &Permit) -> Option<PathBuf> {
    call.stores.of(at).read_link(at).ok()
}

/// Gives a link the size of the target that is shown, by which programs size their buffers.
pub(super) fn as_shown(call: &Call, at: &Permit, stat: Stat) -> Stat {
    if !stat.is_link() || call.mount.on_host.get().is_none() {
        return stat;
    }
    let (facts, read) = (call.facts(), |at: &Permit| target_at(call, at));
    let follow = |target: PathBuf| call.session.policy().follow(at.path(), &target, &facts, &read);
    let shown = target_at(call, at).and_then(|target| follow(target).target);
    Stat { size: shown.map_or(stat.size, |target| target.as_os_str().len() as u64), ..stat }
}
