//! `fusejail search`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::audit::RunKind;
use fusejail_policy::text::printable;

use crate::{browse, say};

/// Print the lines below a saved root that match, leaving out secrets; exit 1 if there are none
#[derive(clap::Args)]
pub struct Args {
    /// A regular expression. Start it with (?i) to ignore case
    pattern: String,
    /// The folder, or one file
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        browse::run(browse::saved_roots(RunKind::Files), |files| {
            let mut out = io::stdout().lock();
            let mut printed = None;
            let searched = files.search(&self.pattern, browse::expanded(&self.dir)?, |found| {
                let path = printable(found.path.strip_prefix(".").unwrap_or(found.path));
                let line = browse::printable_line(found.line);
                match printed.insert(writeln!(out, "{path}:{}:{line}", found.number)) {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(_) => ControlFlow::Break(()),
                }
            })?;
            let any = printed.transpose()?.is_some();
            if let Some(skipped) = browse::describe_skipped(searched) {
                say(format_args!("fusejail: {skipped}"));
            }
            Ok(any)
        })
    }
}
