//! `fusejail ls`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::audit::RunKind;

use crate::browse;

/// List a folder below a saved root, or the way down to one
#[derive(clap::Args)]
pub struct Args {
    /// The folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        browse::run(browse::saved_roots(RunKind::Files), |files| {
            let mut out = io::BufWriter::new(io::stdout().lock());
            for entry in files.list(browse::expanded(&self.dir)?)? {
                writeln!(out, "{}", browse::describe_entry(&entry))?;
            }
            out.flush()?;
            Ok(true)
        })
    }
}
