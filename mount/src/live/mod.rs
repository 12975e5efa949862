//! Keeping the view in step with the host.
//!
//! Each of the host's folders that the kernel knows is watched, so the kernel may keep what it has
//! learnt there. When another process changes one, `changes` has the kernel forget that part, and
//! `replay` raises the events that programs in the view are waiting for.

pub mod ahead;
pub mod answers;
mod changes;
#[cfg_attr(not(target_os = "linux"), path = "unwatched.rs")]
mod fanotify;
mod replay;
#[cfg(target_os = "linux")]
pub mod replayer;
mod watches;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use changes::catch_up;
pub(crate) use replay::{Entrance, Replay};
pub(crate) use watches::Watches;

use crate::filesystem::Server;

/// How long the kernel may rely on an answer about what is not watched.
pub(crate) const BRIEFLY: Duration = Duration::from_secs(1);
/// And about what is. It ends only for the changes that raise no event.
const WHILE_WATCHED: Duration = Duration::from_secs(3600);
/// How long events gather, so that the steps of one save are seen together.
const GATHERING: Duration = Duration::from_millis(10);

bitflags::bitflags! {
    /// What happened to a name, in fanotify's bits. With none set, anything may have.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct What: u64 {
        const MODIFY = 0x2;
        const ATTRIB = 0x4;
        const CLOSE_WRITE = 0x8;
        const MOVED_FROM = 0x40;
        const MOVED_TO = 0x80;
        const CREATE = 0x100;
        const DELETE = 0x200;
        const DELETE_SELF = 0x400;
        const MOVE_SELF = 0x800;
        const OVERFLOW = 0x4000;
        const FOLDER = 0x4000_0000;
    }
}

/// Starts watching, where the system can.
pub(crate) fn start(server: &Arc<Server>) -> io::Result<()> {
    let Some(group) = server.core.watches.start() else { return Ok(()) };
    let server = Arc::downgrade(server);
    let watch = move || {
        let mut has_postponed = false;
        loop {
            if !has_postponed {
                group.wait();
            }
            std::thread::sleep(GATHERING);
            let Some(server) = server.upgrade() else { return };
            catch_up(&server.core);
            has_postponed = !server.core.watches.reading.lock().is_empty();
        }
    };
    std::thread::Builder::new().name("watcher".into()).spawn(watch).map(drop)
}
