//! `fusejail man`, with which packages get manual pages that match the program.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use fusejail_policy::text::printable;

/// The sections that the definition of the command line cannot give.
const REFERENCE: &str = include_str!("man.roff");
const SEE_ALSO: &str = ".SH \"SEE ALSO\"\n.BR fusejail (1)\n";

/// Write a manual page for fusejail and for each of its commands
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    folder: PathBuf,
}

impl Args {
    pub fn execute(self, command: Command) -> Result<ExitCode> {
        let mut command = command.disable_help_subcommand(true);
        command.build();
        fs::create_dir_all(&self.folder)
            .and_then(|()| write_pages(&command, REFERENCE, &self.folder))
            .with_context(|| format!("cannot write pages in {}", printable(&self.folder)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn write_pages(command: &Command, ending: &str, folder: &Path) -> io::Result<()> {
    let source = concat!("fusejail ", env!("CARGO_PKG_VERSION"));
    let man = Man::new(command.clone()).source(source);
    let mut page = Vec::new();
    man.render(&mut page)?;
    page.extend(ending.as_bytes());
    fs::write(folder.join(man.get_filename()), page)?;
    let mut shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.try_for_each(|inner| write_pages(inner, SEE_ALSO, folder))
}
