//! Starting and ending a run.

mod bad_input;
mod process;
mod surroundings;
