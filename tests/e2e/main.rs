//! End-to-end tests: the real program on real mounts, one module a topic.
//!
//! They share one binary, which links once. `scripts/setup` installs what they run.

mod audit_commands;
mod audit_runs;
#[cfg(target_os = "linux")]
mod containers;
mod control;
mod daily;
mod escapes;
mod file_commands;
mod filesystem;
mod generators;
mod git;
mod harness;
mod harness_check;
#[cfg(target_os = "linux")]
mod live;
mod mcp;
mod mounts;
#[cfg(target_os = "linux")]
mod network;
#[cfg(target_os = "linux")]
mod network_enforcement;
mod permissions;
mod places;
mod questions;
mod reliability;
mod running;
mod sandbox_launcher;
mod saved_rules;
mod secrets;
mod semantics_page;
mod staging;
mod upgrade;
mod verdicts;
