//! `fusejail deny`

use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::check_deniable;
use fusejail_policy::hosts::HostPattern;
use fusejail_policy::permissions::Permissions;
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Package};

use super::grants::{absolute, describe_deny};
use super::hosts;
use crate::say;

/// Save a deny: keep runs out of a folder or a file, or from a host, whatever is granted
#[derive(clap::Args)]
pub struct Args {
    /// Refuse only changes, or uploads
    #[arg(long)]
    write: bool,
    /// Only for this package, in every version
    #[arg(long = "for", value_name = "NAME")]
    package: Option<Package>,
    /// Refuse this host, on a guarded network
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "path")]
    host: Option<HostPattern>,
    /// A folder with all below it, or one file; it need not exist
    #[arg(required_unless_present = "host")]
    path: Option<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(host) = self.host {
            let package = self.package.map(|package| package.at(None));
            return hosts::save(
                if self.write { "deny-upload" } else { "deny-host" },
                host,
                package,
            );
        }
        let dirs = Dirs::from_env()?;
        let access = if self.write { Access::Write } else { Access::Read };
        let root = Root::named(&absolute(&self.path.unwrap_or_default(), &dirs)?, access)?;
        let exists = root.path.exists();
        check_deniable(&dirs, &root.path)?;
        let saved = Permissions::update(&dirs, |edit| Ok(edit.deny(&root, self.package.as_ref())))?;

        say(format_args!("fusejail: denied {}", describe_deny(&saved, &dirs)));
        if saved.root.access < access {
            let path = dirs.argument(&root.path);
            say(format_args!("  reading was denied before; to lift that: fusejail revoke {path}"));
        }
        if !exists {
            say("  nothing is there now; the deny also covers whatever is put there");
        }
        Ok(ExitCode::SUCCESS)
    }
}
