//! The words of a refusal: who, what, by which rule, and the command that would allow it.

use std::path::Path;

use super::Operation;
use super::judge::Refusal;
use crate::audit::Kind;
use crate::engine::{Policy, Reason};
use crate::error::Denial;
use crate::text::shell_word;
use crate::{Access, Error, Package};

/// The error for a refused access. `host` is the way in which fusejail is being used.
pub fn access(policy: &Policy, host: Kind, who: Option<&Package>, refusal: Refusal) -> Error {
    let Refusal { path, intent, rule } = refusal;
    let setup = policy.setup();
    let argument = |path: &Path| setup.dirs.argument(path);
    let remedy = policy.remedy(&path, intent.access(), rule);

    let mut fixes = Vec::new();
    if let Some(deny) = &remedy.revoke {
        fixes.push(format!("run `fusejail revoke {}`", argument(deny)));
    }
    if let Some((root, access)) = &remedy.grant {
        let write = if *access == Access::Write { " --write" } else { "" };
        let only = who.map(|who| format!(" --for {}", shell_word(who.label()))).unwrap_or_default();
        let first = if remedy.create_first { "create it and " } else { "" };
        fixes.push(format!("{first}run `fusejail grant{write}{only} {}`", argument(root)));
    }
    match (&remedy.unprotect, host) {
        (None, _) => {}
        (Some(_), Kind::Files) => fixes.push("use `fusejail cat --show-secrets`".into()),
        (Some(_), Kind::Mcp) => fixes.clear(),
        (Some(file), _) => fixes.push(format!(
            "name it in the `unprotect` option, or use `fusejail run --unprotect {}`",
            argument(file)
        )),
    }

    let what = match rule.reason {
        Reason::Outside | Reason::Marker if setup.project.is_none() => "outside every granted root",
        reason => reason.describe(),
    };
    let fix = match fixes.is_empty() {
        true => "no grant lifts that".to_owned(),
        false => format!("to allow it, {}", fixes.join(", and ")),
    };
    let (operation, shown) = (Operation::of(intent), setup.dirs.show(&path));
    let rule = rule.reason.id();
    let message =
        format!("{} {operation} {shown}: it is {what} (rule {rule}); {fix}", may_not(who));
    let (path, operation) = (Some(path), Some(operation));
    Error::denied(message, Denial { path, operation, rule, generator: who.cloned() })
}

pub fn may_not(who: Option<&Package>) -> String {
    who.map_or("cannot".into(), |who| format!("{} may not", who.label()))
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
