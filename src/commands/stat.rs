//! `fusejail stat`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::audit::RunKind;

use crate::browse;

/// Show the kind, size, mode and time of a path below a saved root
#[derive(clap::Args)]
pub struct Args {
    /// The path. A link is followed
    path: PathBuf,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        browse::run(browse::saved_roots(RunKind::Files), |files| {
            let metadata = files.stat(browse::expanded(&self.path)?)?;
            writeln!(io::stdout(), "{}", browse::describe_metadata(&metadata))?;
            Ok(true)
        })
    }
}
