//! The native half of the npm package: `fusejail-policy`, as `src/native.ts` describes it.
//!
//! Nothing is decided here. Values are converted, and questions are carried to the user.

mod control;
mod convert;
mod prompt;
mod task;
mod terminal;

pub use control::{Control, Grant};
