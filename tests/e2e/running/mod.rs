//! Starting and ending a run.

#[cfg(target_os = "linux")]
mod accounts;
mod bad_input;
#[cfg(target_os = "linux")]
mod limits;
mod own_program;
mod process;
mod surroundings;
