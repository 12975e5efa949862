//! Making the kernel forget what it was told of a file, or under an earlier policy.
//!
//! A notification fails when the kernel has already dropped what it names, which is as good.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuser::{INodeNo, Notifier};
use rustix::fs::FileType;

use crate::call::Call;
use crate::callers::Caller;
use crate::filesystem::Core;
use crate::nodes::{Node, TOP};
use crate::ops::data::still_allowed;

/// A node with the folder and name that lead to it.
type Edge = (u64, Arc<OsStr>, u64);

pub fn attributes(core: &Core, node: u64) {
    let _ = core.mount.notifier.get().map(|kernel| kernel.inval_inode(INodeNo(node), -1, 0));
}

/// Drops a file's pages or a folder's listing, and its attributes.
pub fn content(core: &Core, node: u64) {
    core.nodes.lock().get_mut(node).into_iter().for_each(|node| node.prefilled = false);
    let _ = core.mount.notifier.get().map(|kernel| kernel.inval_inode(INodeNo(node), 0, 0));
}

/// Drops the cached pages of open files that are no longer allowed, so that reads fail.
pub fn open_files(core: &Core, notifier: &Notifier) {
    let handles: Vec<_> = core.handles.lock().all().cloned().collect();
    for handle in handles {
        let node = INodeNo(handle.node);
        if still_allowed(&Call::new(core, "refresh", Caller::default()), handle).is_err() {
            let _ = notifier.inval_inode(node, 0, 0);
        }
    }
}

/// Drops the listings on the way to each of `paths`, and all that is cached at or below it.
///
/// Names come last, as each waits for any call in its folder, which may itself wait for the user.
pub fn names(core: &Core, notifier: &Notifier, paths: &[PathBuf]) {
    let mut names: Vec<(u64, Arc<OsStr>)> = Vec::new();
    for path in paths {
        let (above, mut ahead) = edges_to(core, path);
        for folder in above {
            names.extend(
                core.watches.take_missing(folder).into_iter().map(|it| (folder, it.into())),
            );
            let _ = notifier.inval_inode(INodeNo(folder), 0, 0);
        }
        while let Some((folder, name, number)) = ahead.pop() {
            let mut nodes = core.nodes.lock();
            // The hard links of a file may no longer be treated alike. A lookup will tell.
            if nodes.get(number).is_some_and(Node::has_several_names) {
                nodes.detach(folder, &name);
            }
            ahead.extend(
                nodes.children(number).map(|(name, child)| (number, Arc::clone(name), child)),
            );
            let is_folder = nodes.get(number).is_some_and(|node| node.kind == FileType::Directory);
            drop(nodes);
            let _ = notifier.inval_inode(INodeNo(number), if is_folder { 0 } else { -1 }, 0);
            names.extend(
                core.watches.take_missing(number).into_iter().map(|it| (number, it.into())),
            );
            names.push((folder, name));
        }
    }
    for (folder, name) in names {
        // Expiring keeps working folders attached. An older kernel keeps the name, but asks
        // for its attributes.
        let _ = notifier.expire_entry(INodeNo(folder), &name);
    }
}

/// Takes a name from the kernel by force, which detaches whatever is bound over it.
pub fn drop_name(core: &Core, notifier: &Notifier, path: &Path) {
    for (folder, name, _) in edges_to(core, path).1 {
        let _ = notifier.inval_entry(INodeNo(folder), &name);
    }
}

/// The known folders above `path`, and the edges from which all that is known of it hangs.
fn edges_to(core: &Core, path: &Path) -> (Vec<u64>, Vec<Edge>) {
    let nodes = core.nodes.lock();
    let mut above = vec![TOP];
    let mut edges =
        nodes.children(TOP).map(|(name, child)| (TOP, Arc::clone(name), child)).collect();
    let mut folder = TOP;
    for name in path.iter().skip(1) {
        let Some(child) = nodes.child(folder, name) else { return (above, Vec::new()) };
        edges = vec![(folder, name.into(), child)];
        above.push(child);
        folder = child;
    }
    (above, edges)
}
