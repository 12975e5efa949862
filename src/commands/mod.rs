//! One module for each command. Each has an `Args` whose `execute` gives the exit status.

pub mod completions;
