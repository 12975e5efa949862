//! `fusejail grant`

use std::path::PathBuf;
use std::process::ExitCode;

use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::check_grantable;
use fusejail_policy::hosts::HostPattern;
use fusejail_policy::permissions::Permissions;
use fusejail_policy::root::Root;
use fusejail_policy::{Access, Package};

use super::grants::{absolute, describe_deny, describe_grant};
use super::hosts;
use crate::say;

/// Save a grant: let later runs read a folder or a file, or reach a host
#[derive(clap::Args)]
pub struct Args {
    /// Allow changes as well
    #[arg(long)]
    write: bool,
    /// Only for this package, and only until its major version changes
    #[arg(long = "for", value_name = "NAME@VERSION", value_parser = Package::for_rule)]
    package: Option<Package>,
    /// Allow anything over TCP to this host, on a guarded network
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "path")]
    host: Option<HostPattern>,
    /// Allow only downloads from that host
    #[arg(long, conflicts_with_all = ["path", "write"])]
    download: bool,
    /// A folder with all below it, or one file
    #[arg(required_unless_present = "host")]
    path: Option<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(host) = self.host {
            return hosts::save(
                if self.download { "download-host" } else { "allow-host" },
                host,
                self.package,
            );
        }
        let dirs = Dirs::from_env()?;
        let access = if self.write { Access::Write } else { Access::Read };
        let root = Root::named(&absolute(&self.path.unwrap_or_default(), &dirs)?, access)?;
        check_grantable(&dirs, &root)?;
        let package = self.package.as_ref();
        let saved = Permissions::update(&dirs, |edit| Ok(edit.grant(&root, package)))?;

        say(format_args!("fusejail: granted {}", describe_grant(&saved, &dirs)));
        if saved.root.access > access {
            let path = dirs.argument(&root.path);
            say(format_args!("  writing was granted before; to end it: fusejail revoke {path}"));
        }
        for deny in &Permissions::load(&dirs)?.saved().denies {
            let shares_runs = package.is_none() || deny.applies_to(package);
            let covers = || {
                let target = Root::named(&deny.root.path, deny.root.access);
                root.path.starts_with(target.as_ref().map_or(&deny.root.path, |now| &now.path))
            };
            if shares_runs && deny.root.access <= access && covers() {
                say(format_args!(
                    "  but a saved deny overrides it: {}; to lift that: fusejail revoke {}",
                    describe_deny(deny, &dirs),
                    dirs.argument(&deny.root.path)
                ));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
