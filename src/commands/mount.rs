//! `fusejail mount`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use fusejail_mount::MountOptions;

use crate::jail::PolicyFlags;
use crate::mounts::{self, daemon};

/// Mount the project and what you granted on a folder, and print the project's path in it
#[derive(clap::Args)]
pub struct Args {
    /// Serve the mount from this process, until it is unmounted or interrupted
    #[arg(long)]
    foreground: bool,
    /// Let other users in, such as a container's, with owners and permissions as on a disk
    #[arg(long)]
    allow_other: bool,
    /// Allow making device nodes and set-id files
    #[arg(long)]
    special_files: bool,
    /// This process is the daemon that `mount` has started.
    #[arg(long, hide = true)]
    daemon: bool,
    /// An empty folder, which is made if it is missing
    #[arg(value_hint = clap::ValueHint::DirPath)]
    mountpoint: PathBuf,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl Args {
    pub fn execute(self) -> Result<ExitCode> {
        if !self.foreground && !self.daemon {
            return daemon::start();
        }
        // SAFETY: only the arguments have been read so far, which opens nothing.
        #[allow(unsafe_code)]
        let starter = self.daemon.then(|| unsafe { daemon::Starter::leave() }).transpose()?;
        let how = MountOptions { allow_other: self.allow_other, special_files: self.special_files };
        mounts::serve(&self.policy, &self.mountpoint, how, starter)
    }
}
