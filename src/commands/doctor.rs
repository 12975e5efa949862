//! `fusejail doctor`

use std::io;
use std::process::ExitCode;

use anyhow::Result;

/// Try what confinement needs on this machine, and say how to fix what is missing
///
/// The status is 0 if `run` would work, and 1 if not.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let launcher = crate::doctor::report(&mut io::stdout().lock())?;
        Ok(ExitCode::from(u8::from(launcher.is_none())))
    }
}
