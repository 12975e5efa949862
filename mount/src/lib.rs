//! The FUSE filesystem of fusejail. It asks the policy about every access, and holds no rule.
//!
//! A request goes from `dispatch` to one of the `ops`, which finds the node's path in `nodes`, has
//! the session judge it, and hands the permit to one of the `stores`.

mod callers;
mod dispatch;
mod error;
mod filesystem;
mod fusermount;
mod handles;
mod nodes;
mod ops;
mod pace;
mod refresh;
mod reply;
mod serve;
pub mod stage;
mod standing;
pub mod store;
mod stores;
mod waiting;
mod witness;

pub use filesystem::{Filesystem, Options};
pub use fusermount::fusermount;
pub use serve::{FactSource, Served};
pub use standing::{Standing, clear_stale, is_mounted, take_down};
pub use waiting::Asker;
