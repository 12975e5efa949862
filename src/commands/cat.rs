//! `fusejail cat`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::audit::RunKind;
use fusejail_policy::content::redact;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Policy, Setup};
use fusejail_policy::path::resolve;

use crate::{browse, say};

/// Print a file below a saved root, unless it is a secret
#[derive(clap::Args)]
pub struct Args {
    /// Print it even if it is a secret by name or content. This is logged
    #[arg(long)]
    show_secrets: bool,
    /// The file
    file: PathBuf,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let file = browse::expanded(&self.file)?;
        let mut settings = browse::saved_roots(RunKind::Files);
        // What can never be shown is refused when it is read, as without the flag.
        let built_in = || anyhow::Ok(Policy::new(Setup::new(Dirs::from_env()?)));
        if self.show_secrets && built_in()?.check_unprotectable(&resolve(&file)?.path).is_ok() {
            settings = settings.unprotect(&file);
        }
        browse::run(settings, |files| {
            let content = files.read(&file)?;
            // The policy scans only the start of a file, and nothing in a tree of packages.
            let masked = (!self.show_secrets).then(|| redact(&content)).filter(|it| *it != content);
            if masked.is_some() {
                say("fusejail: secrets are masked with *; --show-secrets prints them");
            }
            print(masked.as_ref().unwrap_or(&content))?;
            Ok(true)
        })
    }
}

/// A pipe or a file gets the very bytes, and a terminal gets text.
fn print(content: &[u8]) -> io::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    if out.get_ref().is_terminal() {
        for line in content.split_inclusive(|byte| *byte == b'\n') {
            let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
            writeln!(out, "{}", browse::printable_line(line))?;
        }
    } else {
        out.write_all(content)?;
    }
    out.flush()
}
