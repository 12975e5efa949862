//! The FUSE filesystem of fusejail. It asks the policy about every access, and holds no rule.
//!
//! A request goes from `dispatch` to one of the `ops`, which finds the node's path in `nodes`, has
//! the session judge it, and hands the permit to a store.

mod call;
mod callers;
mod dialect;
mod dispatch;
mod error;
mod facts;
mod filesystem;
mod fusermount;
mod handles;
mod host_mount;
mod live;
#[cfg(target_os = "linux")]
mod locks;
mod masked;
mod names;
mod nodes;
mod ops;
mod pace;
mod refresh;
mod reply;
mod serve;
mod waiting;

pub use filesystem::{Filesystem, Options};
pub use fusejail_policy::asking::Asker;
pub use fusermount::fusermount;
pub use host_mount::{MountOptions, clear_stale, is_mounted, take_down};
#[cfg(target_os = "linux")]
pub use live::replayer::run_if_replayer;
pub use serve::{FactSource, Served};
