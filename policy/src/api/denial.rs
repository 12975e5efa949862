//! The words of a refusal: who, what, by which rule, and the command that would allow it.

use std::path::Path;

use super::Operation;
use super::judge::Refusal;
use crate::audit::RunKind;
use crate::dirs::Dirs;
use crate::engine::{Policy, Reason};
use crate::error::Denial;
use crate::text::shell_word;
use crate::{Access, Error, Package};

/// The error for a refused access. `host` is the way in which fusejail is being used.
pub fn access(policy: &Policy, host: RunKind, who: Option<&Package>, refusal: Refusal) -> Error {
    let message = Words { who, grantee: who }.refused(policy, host, &refusal);
    let (operation, rule) = (Some(Operation::of(refusal.intent)), refusal.rule.reason.id());
    let denial = Denial { path: Some(refusal.path), operation, rule, generator: who.cloned() };
    Error::denied(message, denial)
}

pub struct Words<'a> {
    /// The generator that was refused.
    pub who: Option<&'a Package>,
    /// The one whose grants count. Inside a run, that is the one that the run is for.
    pub grantee: Option<&'a Package>,
}

impl Words<'_> {
    pub fn refused(&self, policy: &Policy, host: RunKind, refusal: &Refusal) -> String {
        let Refusal { ref path, intent, rule } = *refusal;
        let dirs = &policy.setup().dirs;
        let remedy = policy.remedy(path, intent.access(), rule);
        let mut fixes = Vec::new();
        if let Some(deny) = &remedy.revoke {
            fixes.push(format!("run `fusejail revoke {}`", dirs.argument(deny)));
        }
        if let Some((root, access)) = &remedy.grant {
            let first = if remedy.create_first { "create it and " } else { "" };
            fixes.push(format!("{first}run {}", self.grant(dirs, root, *access)));
        }
        match (remedy.unprotect.map(|file| dirs.argument(&file)), host) {
            (None, _) => {}
            (Some(_), RunKind::Files) => fixes.push("use `fusejail cat --show-secrets`".into()),
            (Some(_), RunKind::Mcp) => fixes.clear(),
            (Some(file), RunKind::Api) => fixes.push(format!(
                "name it in the `unprotect` option, or use `fusejail run --unprotect {file}`"
            )),
            (Some(file), _) => fixes.push(format!("use `fusejail run --unprotect {file}`")),
        }

        let what = match rule.reason {
            Reason::Outside | Reason::Marker if policy.setup().project.is_none() => {
                "outside every granted root"
            }
            reason => reason.describe(),
        };
        let fix = match fixes.is_empty() {
            true => "no grant lifts that".to_owned(),
            false => format!("to allow it, {}", fixes.join(", and ")),
        };
        let lead = self.lead(dirs, path, Operation::of(intent));
        format!("{lead}: it is {what} (rule {}); {fix}", rule.reason.id())
    }

    /// For a path of which nothing may be told, not even whether it exists.
    pub fn hidden(&self, dirs: &Dirs, path: &Path, operation: Operation) -> String {
        format!(
            "{}: it is outside the project, or protected (rule outside); \
             `fusejail log --denied` says which, and {} allows the first",
            self.lead(dirs, path, operation),
            self.grant(dirs, path, operation.access())
        )
    }

    fn lead(&self, dirs: &Dirs, path: &Path, operation: Operation) -> String {
        let who = self.who.map_or("cannot".into(), |who| format!("{} may not", who.label()));
        let verb =
            if operation == Operation::DeleteRecursive { Operation::Delete } else { operation };
        format!("{who} {verb} {}", dirs.show(path))
    }

    fn grant(&self, dirs: &Dirs, path: &Path, access: Access) -> String {
        let write = if access == Access::Write { " --write" } else { "" };
        let only = self.grantee.map(|it| format!(" --for {}", shell_word(it.label())));
        format!("`fusejail grant{write}{} {}`", only.unwrap_or_default(), dirs.argument(path))
    }
}

/// The error for a generator that may not run.
pub fn admission(package: &Package, is_blocked: bool) -> Error {
    let (label, name) = (package.label(), shell_word(package.name()));
    let allow = format!("`fusejail generators allow {}`", shell_word(&label));
    let (rule, why, fix) = match is_blocked {
        true => ("blocked", "is blocked", format!("`fusejail generators forget {name}`")),
        false => ("not-admitted", "has not been admitted", allow),
    };
    let message = format!("{label} may not run: it {why} (rule {rule}); to change that, run {fix}");
    let generator = Some(package.clone());
    Error::denied(message, Denial { path: None, operation: None, rule, generator })
}
