//! Leaving the jail on: `setup`, the shell functions, coding agents, and a summary worth reading.

mod saved_options;
mod setup;
mod shell_functions;
mod summary;
