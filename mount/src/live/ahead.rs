//! Stat-ahead, for programs such as git that look at thousands of files by name and open none.
//!
//! One listing gives the kernel what a request for each file would. So the second lookup in a small
//! folder is held while the replayer lists that folder.

use std::ffi::OsStr;
use std::sync::atomic::Ordering::Relaxed;

use fusejail_policy::engine::Intent;

use super::replay::Step;
use crate::call::Call;
use crate::filesystem::Core;
use crate::ops::Found;

/// How many files must have been looked up with nothing else done between.
const STREAK: u32 = 100;

/// Sends the answer to a lookup.
pub(crate) type Held = Box<dyn FnOnce() + Send>;

/// Notes a request that is no lookup.
pub fn interrupt(core: &Core) {
    core.replay.lookups.store(0, Relaxed);
}

/// Notes a lookup, and says whether to hold it.
pub fn is_due(call: &Call, folder: u64, found: &Found) -> bool {
    let attr = &found.file.attr;
    let may_list =
        |path| call.session.policy().decide(path, Intent::List, &call.facts()).permit().is_some();
    attr.ino.0 != 0
        && attr.kind == fuser::FileType::RegularFile
        && call.replay.lookups.fetch_add(1, Relaxed) >= STREAK
        && call.watches.count_lookup(folder) == Some(2)
        && call.named(folder).as_ref().is_ok_and(|node| may_list(&node.path))
}

pub fn hold(call: Call, folder: u64, name: &OsStr, answer: Held) {
    let step = Step::List { at: (folder, name.to_owned()), program: call.caller.program.clone() };
    call.replay.queue.lock().held.push((folder, answer));
    if !call.replay.push(vec![step]) {
        call.replay.let_go(Some(folder));
    }
}
