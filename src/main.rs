//! The `fusejail` program.

mod browse;
mod cli;
mod commands;
mod defaults;
mod doctor;
mod homes;
mod identity;
mod jail;
mod launch;
mod mcp;
mod mounts;
mod registries;
mod review;
mod setup;
mod shell;
mod summary;
mod supervisor;

use std::io;
use std::process::ExitCode;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The exit status of a failure of fusejail itself, as opposed to the command that it runs.
const OWN_FAILURE: u8 = 125;

fn main() -> ExitCode {
    // SAFETY: nothing has run yet that could have started a thread or opened a file.
    #[allow(unsafe_code)]
    if let Some(status) = unsafe { launch::begin() } {
        return status;
    }
    let command = match cli::Command::given() {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { OWN_FAILURE } else { 0 });
        }
    };
    match start_diagnostics().and_then(|()| command.execute()) {
        Ok(status) => status,
        // The reader of our output, such as `head`, has seen enough.
        Err(error) if is_broken_pipe(&error) => ExitCode::from(128 + libc::SIGPIPE as u8),
        Err(error) => {
            say(format_args!("fusejail: {:#}", launch::explain(error)));
            ExitCode::from(OWN_FAILURE)
        }
    }
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when the terminal is gone.
fn say(line: impl std::fmt::Display) {
    use io::Write;
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// In CI nobody is there to answer, even on a terminal.
fn is_ci() -> bool {
    std::env::var_os("CI").is_some_and(|value| !value.is_empty())
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let bare = error.chain().next().and_then(|first| first.downcast_ref::<io::Error>());
    bare.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn start_diagnostics() -> anyhow::Result<()> {
    let Ok(setting) = std::env::var("FUSEJAIL_LOG") else { return Ok(()) };
    let targets: Targets = setting.parse().map_err(|error| {
        anyhow::anyhow!("FUSEJAIL_LOG: {error}; use a level such as `debug`, or `fuser=debug`")
    })?;
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
    Ok(tracing_subscriber::registry().with(lines).with(targets).try_init()?)
}
