//! `fusejail doctor`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use console::style;

use crate::doctor::{Finding, examine};

/// Try what confinement needs on this machine, and say how to fix what is missing
///
/// The status is 0 if `run` would work, and 1 if not.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let (findings, launcher) = examine();
        let mut out = io::stdout().lock();
        for Finding { subject, works, detail, fixes } in findings {
            let mark = if works { style("ok").green() } else { style("no").red() };
            writeln!(out, "{mark}  {subject:<19} {detail}")?;
            for fix in fixes {
                writeln!(out, "    {:<19} {fix}", "")?;
            }
        }
        match launcher {
            Some(name) => writeln!(out, "\n`fusejail run` works here, with the {name} launcher.")?,
            None => writeln!(out, "\n`fusejail run` does not work here yet.")?,
        }
        Ok(ExitCode::from(u8::from(launcher.is_none())))
    }
}
