//! The command line: which commands exist, and the module that runs each.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::*;

/// Runs a code generator so that it can touch its project, what you granted, and nothing else.
#[derive(Parser)]
#[command(name = "fusejail", version)]
#[command(mut_subcommand("why", why::either_write))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Run(run::Args),
    Mount(mount::Args),
    Unmount(unmount::Args),
    Grant(grant::Args),
    Deny(deny::Args),
    Revoke(revoke::Args),
    Grants(grants::Args),
    Why(why::Args),
    Generators(generators::Args),
    Runs(runs::Args),
    Log(log::Args),
    Verify(verify::Args),
    Suggest(suggest::Args),
    Prune(prune::Args),
    Diff(diff::Args),
    Apply(apply::Args),
    Discard(discard::Args),
    Undo(undo::Args),
    Cat(cat::Args),
    Ls(ls::Args),
    Stat(stat::Args),
    Search(search::Args),
    Mcp(mcp::Args),
    Setup(setup::Args),
    Shell(shell::Args),
    #[command(hide = true)]
    Shim(shim::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
}

/// The command line of most starts. Describing every other command would add a twentieth to each.
#[derive(Parser)]
enum Usual {
    Run(run::Args),
}

impl Command {
    /// The one that this process was given.
    pub fn given() -> Result<Self, clap::Error> {
        let usual = Usual::try_parse().map(|Usual::Run(args)| Self::Run(args));
        usual.or_else(|_| Cli::try_parse().map(|cli| cli.command))
    }

    pub fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => args.execute(),
            Self::Mount(args) => args.execute(),
            Self::Unmount(args) => args.execute(),
            Self::Grant(args) => args.execute(),
            Self::Deny(args) => args.execute(),
            Self::Revoke(args) => args.execute(),
            Self::Grants(args) => args.execute(),
            Self::Why(args) => args.execute(),
            Self::Generators(args) => args.execute(),
            Self::Runs(args) => args.execute(),
            Self::Log(args) => args.execute(),
            Self::Verify(args) => args.execute(),
            Self::Suggest(args) => args.execute(),
            Self::Prune(args) => args.execute(),
            Self::Diff(args) => args.execute(),
            Self::Apply(args) => args.execute(),
            Self::Discard(args) => args.execute(),
            Self::Undo(args) => args.execute(),
            Self::Cat(args) => args.execute(),
            Self::Ls(args) => args.execute(),
            Self::Stat(args) => args.execute(),
            Self::Search(args) => args.execute(),
            Self::Mcp(args) => args.execute(),
            Self::Setup(args) => args.execute(),
            Self::Shell(args) => args.execute(),
            Self::Shim(args) => args.execute(),
            Self::Doctor(args) => args.execute(),
            Self::Completions(args) => args.execute(Cli::command()),
            Self::Man(args) => args.execute(Cli::command()),
        }
    }
}
