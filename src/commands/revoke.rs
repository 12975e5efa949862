//! `fusejail revoke`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;
use fusejail_policy::permissions::{Permissions, Saved};

use super::grants::{absolute, describe_deny, describe_grant};
use crate::say;

/// The most rules of each kind that a hint names.
const MAX_HINTS: usize = 5;

/// Remove the saved grants and denies of a path
#[derive(clap::Args)]
pub struct Args {
    /// The path of the rules; it need not exist any more
    path: PathBuf,
}

impl Args {
    pub fn execute(self) -> anyhow::Result<ExitCode> {
        let dirs = Dirs::from_env()?;
        let name = absolute(&self.path, &dirs)?;
        let revoked = Permissions::update(&dirs, |edit| Ok(edit.revoke(&name)))?;
        for grant in &revoked.grants {
            say(format_args!("fusejail: removed the grant of {}", describe_grant(grant, &dirs)));
        }
        for deny in &revoked.denies {
            say(format_args!("fusejail: removed the deny of {}", describe_deny(deny, &dirs)));
        }
        if revoked.is_empty() {
            say(format_args!("fusejail: no grant or deny is saved for {}", dirs.show(&name)));
        }
        let path = resolve(&name).map_or(name.clone(), |resolved| resolved.path);
        let is_related = |Saved { root, .. }: &Saved| {
            let is_below = || root.path.starts_with(&path) || root.links.contains(&name);
            path.starts_with(&root.path) || (revoked.is_empty() && is_below())
        };
        hint(&path, is_related, &dirs)?;
        Ok(ExitCode::from(u8::from(revoked.is_empty())))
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
