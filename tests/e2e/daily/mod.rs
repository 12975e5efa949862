//! Leaving the jail on: `setup`, the shell functions, coding agents, and a summary worth reading.

mod shell_functions;
mod summary;
