//! Stat-ahead, for programs such as git that look at thousands of files by name and open none.
//!
//! One listing gives the kernel what a request for each file would. So the second lookup in a small
//! folder is held while the replayer lists that folder. When that happens to a second folder in
//! one parent in the project, those after it are listed too, and the program finds them known.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use fusejail_policy::engine::{Intent, Reason};

use super::replay::Step;
use crate::call::Call;
use crate::callers::Caller;
use crate::filesystem::Core;
use crate::ops::Found;

/// How many files must have been looked up with nothing else done between.
const STREAK: u32 = 100;
/// The size of the largest folder that is listed ahead: about a thousand names.
const SMALL: u64 = 32 << 10;
/// And of the largest that is listed before the program has looked into it.
const TINY: u64 = 4 << 10;
/// How many of those are listed at once, and the longest path of their parent. With these, the
/// replayer's socket takes all the paths without a wait.
const SIBLINGS: usize = 64;
const LONGEST_PARENT: usize = 1024;
/// For this many, one more listing of their parent costs less than a request for each.
const MANY: usize = 6;

/// Sends the answer to a lookup.
pub(crate) type Held = Box<dyn FnOnce() + Send>;

/// What is known of a watched folder.
pub(super) struct Prospect {
    size: u64,
    is_listed: bool,
    /// How many files were looked up in it, and in how many of its folders a lookup was held.
    lookups: u8,
    held_below: u8,
}

impl Prospect {
    pub fn new(size: u64) -> Self {
        Self { size, is_listed: false, lookups: 0, held_below: 0 }
    }

    /// Says whether it is to be listed now, which it is only once.
    fn claim(&mut self, largest: u64) -> bool {
        self.size <= largest && !std::mem::replace(&mut self.is_listed, true)
    }
}

fn is_second(count: &mut u8) -> bool {
    *count = count.saturating_add(1);
    *count == 2
}

/// Notes a request that is no lookup.
pub fn interrupt(core: &Core) {
    core.replay.lookups.store(0, Relaxed);
}

pub fn note_listing(core: &Core, folder: u64) {
    core.watches.with_prospect(folder, |it| it.claim(u64::MAX));
}

/// The rule that allows listing a folder. What the program did not ask for must not be refused to it.
fn listable_by(call: &Call, folder: u64) -> Option<Reason> {
    let path = call.named(folder).ok()?.path;
    let verdict = call.session.policy().decide(&path, Intent::List, &call.facts());
    verdict.permit().filter(|_| !verdict.would_deny).map(|_| verdict.rule.reason)
}

/// Notes a lookup, and says whether to hold it.
pub fn is_due(call: &Call, folder: u64, found: &Found) -> bool {
    let attr = &found.file.attr;
    attr.ino.0 != 0
        && attr.kind == fuser::FileType::RegularFile
        && call.replay.lookups.fetch_add(1, Relaxed) >= STREAK
        && call.watches.with_prospect(folder, |it| is_second(&mut it.lookups) && it.claim(SMALL))
        && listable_by(call, folder).is_some()
}

pub fn hold(call: Call, folder: u64, answer: Held) {
    let program: Option<Arc<str>> = call.caller.program.clone();
    call.replay.queue.lock().held.push((folder, answer));
    if !call.replay.push(vec![Step::List { folder, program }]) {
        call.replay.let_go(Some(folder));
    }
}

/// Has `list` go through what is worth listing along with `folder`, and then through that.
pub(super) fn list_around<E>(
    core: &Core,
    folder: u64,
    mut list: impl FnMut(&[u64]) -> Result<(), E>,
) -> Result<(), E> {
    let call = || Call::new(core, "stat-ahead", Caller::default());
    // Elsewhere, the log would make a grant look needed.
    let claim = |folder: u64, largest| {
        core.watches.with_prospect(folder, |it| it.claim(largest))
            && listable_by(&call(), folder) == Some(Reason::Project)
    };
    let parent = core.nodes.lock().parent(folder).filter(|parent| *parent != folder);
    let parent = parent.filter(|parent| {
        let is_repeat = |it: &mut Prospect| is_second(&mut it.held_below) || it.held_below > 2;
        core.watches.with_prospect(*parent, is_repeat)
            && call().named(*parent).is_ok_and(|it| it.path.as_os_str().len() <= LONGEST_PARENT)
    });
    let mut folders = Vec::new();
    if let Some(parent) = parent {
        if claim(parent, SMALL) {
            list(&[parent])?;
        }
        let nodes = core.nodes.lock();
        let is_folder = |child: u64| nodes.get(child).is_some_and(|it| it.kind.is_dir());
        let mut siblings = Vec::from_iter(
            (nodes.children(parent).take(SMALL as usize))
                .filter(|(name, child)| {
                    !name.as_encoded_bytes().starts_with(b".") && is_folder(*child)
                })
                .map(|(name, child)| (Arc::clone(name), child)),
        );
        drop(nodes);
        // Programs go by name, so those after this folder are wanted next.
        siblings.sort_unstable();
        let later = siblings.into_iter().map(|(_, child)| child).skip_while(|it| *it != folder);
        folders.extend(later.filter(|sibling| claim(*sibling, TINY)).take(SIBLINGS));
    }
    folders.push(folder);
    list(&folders)?;
    // A listing makes the kernel doubt the folder's access time, and so ask at the next `stat`.
    // Listing the parent afresh answers that for all of them.
    let is_worthwhile = |parent: &u64| {
        core.watches.with_prospect(*parent, |it| folders.len() >= MANY && it.size <= TINY)
            && listable_by(&call(), *parent) == Some(Reason::Project)
    };
    let Some(parent) = parent.filter(is_worthwhile) else { return Ok(()) };
    crate::refresh::content(core, parent);
    list(&[parent])
}
