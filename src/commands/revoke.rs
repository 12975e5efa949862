//! `fusejail revoke`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::HostPattern;
use fusejail_policy::path::resolve;
use fusejail_policy::permissions::{Permissions, Saved};
use fusejail_policy::place::Answers;

use super::grants::{absolute, describe_deny, describe_grant};
use super::hosts;
use crate::say;

/// The most rules of each kind that a hint names.
const MAX_HINTS: usize = 5;

/// Remove the saved grants and denies of a path or a host
#[derive(clap::Args)]
pub struct Args {
    /// The host of the rules
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "path")]
    host: Option<HostPattern>,
    /// The path of the rules; it need not exist any more
    #[arg(required_unless_present = "host")]
    path: Option<PathBuf>,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        if let Some(host) = &self.host {
            return hosts::revoke(host);
        }
        let dirs = Dirs::from_env()?;
        let name = absolute(&self.path.unwrap_or_default(), &dirs)?;
        let revoked = Permissions::update(&dirs, |edit| Ok(edit.revoke(&name)))?;
        for grant in &revoked.grants {
            say(format_args!("fusejail: removed the grant of {}", describe_grant(grant, &dirs)));
        }
        for deny in &revoked.denies {
            say(format_args!("fusejail: removed the deny of {}", describe_deny(deny, &dirs)));
        }
        let path = resolve(&name).map_or(name.clone(), |resolved| resolved.path);
        let had_answer = Answers::forget(&dirs, &path)?;
        if had_answer {
            say(format_args!(
                "fusejail: removed the saved answer about working in {}",
                dirs.show(&path)
            ));
        }
        let was_unknown = revoked.is_empty() && !had_answer;
        if was_unknown {
            say(format_args!("fusejail: no grant or deny is saved for {}", dirs.show(&name)));
        }
        let is_related = |Saved { root, .. }: &Saved| {
            let is_below = || root.path.starts_with(&path) || root.links.contains(&name);
            path.starts_with(&root.path) || (was_unknown && is_below())
        };
        hint(&path, is_related, &dirs)?;
        Ok(ExitCode::from(u8::from(was_unknown)))
    }
}

/// Names the rules that the user may have meant, or may think are gone.
fn hint(path: &Path, is_related: impl Fn(&Saved) -> bool, dirs: &Dirs) -> anyhow::Result<()> {
    let permissions = Permissions::load(dirs)?;
    let tell = |rule: &Saved, what: String| {
        let relation = if path.starts_with(&rule.root.path) { "it is under" } else { "there is" };
        let path = dirs.argument(&rule.root.path);
        say(format_args!("  {relation} the {what}; to remove that: fusejail revoke {path}"));
    };
    for grant in permissions.saved().grants.iter().filter(|r| is_related(r)).take(MAX_HINTS) {
        tell(grant, format!("grant of {}", describe_grant(grant, dirs)));
    }
    for deny in permissions.saved().denies.iter().filter(|r| is_related(r)).take(MAX_HINTS) {
        tell(deny, format!("deny of {}", describe_deny(deny, dirs)));
    }
    Ok(())
}
