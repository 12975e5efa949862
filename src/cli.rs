//! The command line: which commands exist, and the module that runs each.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::*;

/// Runs a code generator so that it can touch its project, what you granted, and nothing else.
#[derive(Parser)]
#[command(name = "fusejail", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Completions(completions::Args),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Completions(args) => args.execute(),
        }
    }
}
