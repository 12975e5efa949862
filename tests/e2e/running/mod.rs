//! Starting and ending a run.

mod bad_input;
#[cfg(target_os = "linux")]
mod limits;
mod process;
mod surroundings;
