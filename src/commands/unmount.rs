//! `fusejail unmount`

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use fusejail_mount::{clear_stale, is_mounted, take_down};
use fusejail_policy::audit;
use fusejail_policy::dirs::Dirs;

use crate::mounts::record::{Record, RecordFile};
use crate::mounts::resolve_mountpoint;
use crate::{review, say};

/// End a mount: seal its log, print its summary, and review what it staged
#[derive(clap::Args)]
pub struct Args {
    /// The folder that was given to `mount`
    #[arg(value_hint = clap::ValueHint::DirPath)]
    mountpoint: PathBuf,
}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        let mountpoint = resolve_mountpoint(&dirs, &self.mountpoint)?;
        let shown = dirs.show(&mountpoint);
        let was_stale = clear_stale(&mountpoint)
            .with_context(|| format!("cannot clear the dead mount at {shown}"))?;
        let file = RecordFile::find(&dirs, &mountpoint)?;
        if let Some(file) = file.as_ref().filter(|file| file.is_held()) {
            unmount(&dirs, &mountpoint, file)?;
        }
        let Some(record) = file.map(RecordFile::withdraw).transpose()?.flatten() else {
            if was_stale {
                say(format_args!("fusejail: cleared a dead mount at {shown}"));
                return Ok(ExitCode::SUCCESS);
            }
            say(format_args!("fusejail: you have no mount at {shown}"));
            return Ok(ExitCode::FAILURE);
        };
        let run = audit::pick(&dirs, Some(&record.run), |_| true).ok().flatten();
        report(record)?;
        let Some(run) = run else { return Ok(ExitCode::SUCCESS) };
        let went_well = review::at_end_of_run(&dirs, &run.id, &run.dir, true, false)?;
        Ok(if went_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn unmount(dirs: &Dirs, mountpoint: &Path, file: &RecordFile) -> Result<()> {
    let shown = dirs.show(mountpoint);
    match is_mounted(mountpoint).then(|| take_down(mountpoint, false)) {
        Some(Err(error)) if error.kind() == ErrorKind::ResourceBusy => {
            let kill = file.read()?.map(|record| format!(", or cut them off: kill {}", record.pid));
            bail!(
                "{shown} is busy, and stays mounted; leave it in every shell, stop the programs \
                 that `lsof {}` lists and try again{}",
                dirs.argument(mountpoint),
                kill.unwrap_or_default()
            )
        }
        Some(Err(error)) => Err(error).context(format!("cannot unmount {shown}")),
        Some(Ok(())) | None => Ok(()),
    }
}

fn report(record: Record) -> Result<()> {
    say(record.summary.unwrap_or_else(|| {
        format!(
            "fusejail: the mount's daemon was killed, so its log is unsealed\n  \
             details: fusejail log {}",
            record.run
        )
    }));
    if let Some(failure) = record.failure {
        bail!(failure);
    }
    Ok(())
}
