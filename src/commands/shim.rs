//! `fusejail shim`, which the functions of `fusejail shell` call.

use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitCode};

use anyhow::{Context, Result, bail};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::text::{printable, shell_word};

use crate::identity::locate;
use crate::say;
use crate::shell::{Treatment, treatment};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let (program, args) = self.command.split_first().context("name a command")?;
        let cwd = env::current_dir().unwrap_or_default();
        let dirs = Dirs::from_env()?;
        if locate(program, &cwd, &dirs).is_none() {
            say(format_args!("{}: command not found", printable(program)));
            return Ok(ExitCode::from(127));
        }
        let flags: &[&str] = match treatment(&self.command, &cwd) {
            Treatment::Jailed => &[],
            Treatment::Completion => &["--quiet", "--no-prompt"],
            Treatment::Unconfined => {
                let error = Command::new(program).args(args).exec();
                say(format_args!("{}: {error}", printable(program)));
                return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                    127
                } else {
                    126
                }));
            }
            Treatment::GlobalInstall { once } => {
                let typed: Vec<_> = self.command.iter().map(shell_word).collect();
                bail!(
                    "this would change the tools of your machine, which the jail does not allow, so it was not run\n  \
                     to use a package in the jail, without installing it: {once} PACKAGE\n  \
                     to run this with all your rights: command {}",
                    typed.join(" ")
                );
            }
        };
        // The home folder is no project, but people ask for a version there, and start new ones.
        let place = match (cwd == dirs.home(), dirs.home().starts_with(&cwd)) {
            (true, _) => Some("--new".into()),
            (false, is_above) => {
                is_above.then(|| format!("--project=/tmp/fusejail-none-{}", process::id()))
            }
        };
        let mut run = Command::new(env::current_exe()?);
        run.arg0("fusejail").arg("run").args(flags).args(place).arg("--").args(&self.command);
        Err(run.exec()).context("cannot start the jail")
    }
}
