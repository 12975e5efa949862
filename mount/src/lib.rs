//! The FUSE filesystem of fusejail. It asks the policy about every access, and holds no rule.

pub mod stage;
pub mod store;
