//! What the end-to-end tests share: a throwaway [`World`], and ways to run programs in it.
//!
//! ```text
//! let world = World::new();
//! world.write("../outside/notes", "hello");
//! world.sh(&["--read", "../outside"], "cat ../outside/notes").succeeds().prints("hello");
//! world.fusejail(&["why", ".env"]).exits(1);
//! ```

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod closed;
mod command;
mod files;
mod leftovers;
mod outcome;
mod running;
mod snapshot;
mod stand_in;
mod terminal;
mod tools;
mod transcript;
mod world;

use std::thread;
use std::time::{Duration, Instant};

pub use command::Cmd;
pub use outcome::Outcome;
pub use running::Running;
pub use snapshot::{Entry, Snapshot};
pub use terminal::Terminal;
pub use tools::{rust_bin, tool};
pub use world::{Layout, SECRET, Setup, User, World};

/// How long anything may take, unless a test says otherwise. Generous, for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `condition` holds, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, condition), "waited in vain until {what}");
}

fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
    }
    true
}

/// Whether the tests were started by root.
pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
