//! Questions about paths.

use std::path::PathBuf;

use super::Topic;
use crate::audit::{Op, Outcome};
use crate::dirs::Dirs;
use crate::engine::Question;
use crate::manifest::Declared;
use crate::permissions::Permissions;
use crate::root::Root;
use crate::session::{Actor, Session};
use crate::{Package, Result};

/// Access that a command lacks.
pub enum Wanted {
    /// It reached for a path.
    Reached(Question),
    /// All that its manifest asks for and does not have yet.
    Declared(Vec<Declared>),
}

impl Wanted {
    /// What a yes grants.
    fn roots(&self) -> Vec<Root> {
        match self {
            Self::Reached(Question { scope, access, .. }) => {
                vec![Root { path: scope.clone(), links: Vec::new(), access: *access }]
            }
            Self::Declared(declared) => declared.iter().map(|it| it.root.clone()).collect(),
        }
    }
}

impl Topic for Wanted {
    fn settled(&self, session: &Session) -> Option<bool> {
        let Self::Reached(question) = self else { return None };
        session.policy().settled(&question.wanted, question.access)
    }

    fn words(&self, who: &str, dirs: &Dirs) -> Vec<String> {
        match self {
            Self::Reached(Question { wanted, scope, access, .. }) => {
                let whole = format!("  Allow it to {access} all of {}?", dirs.show(scope));
                let first = format!("fusejail: {who} wants to {access} {}", dirs.show(wanted));
                [first].into_iter().chain((scope != wanted).then_some(whole)).collect()
            }
            Self::Declared(declared) => {
                let each = declared.iter().map(|Declared { root, reason }| {
                    format!("  {:5} {}: {reason}", root.access, dirs.show(&root.path))
                });
                [format!("fusejail: {who} asks for this access:")].into_iter().chain(each).collect()
            }
        }
    }

    fn record(&self, session: &Session, result: Outcome, reason: &str, actor: Actor) -> Result<()> {
        let record = |path: &PathBuf| session.record(Op::Answer, path, result, reason, actor);
        self.paths().iter().try_for_each(record)
    }

    fn hold(&self, session: &Session, yes: bool) {
        session.update(|setup| match yes {
            true => setup.session.grants.extend(self.roots()),
            false => setup.declined.extend(self.roots()),
        });
    }

    fn save(&self, session: &Session, yes: bool, package: &Package) -> Result<Vec<String>> {
        let (policy, roots) = (session.policy(), self.roots());
        let dirs = &policy.setup().dirs;
        let saved = Permissions::update(dirs, |edit| {
            let save = |root| match yes {
                true => edit.grant(root, Some(package)),
                false => edit.deny(root, Some(package)),
            };
            Ok(roots.iter().map(save).collect())
        })?;
        session.adopt(if yes { saved } else { Vec::new() })?;
        let label = package.label();
        let whose = match package.series() {
            _ if !yes => package.name().into(),
            None => format!("every version of {label}, as its version is not known"),
            Some(_) if session.is_member(package) => label,
            Some(_) => format!("{label}, which applies when the command names that version"),
        };
        let what = if yes { "grant" } else { "deny" };
        let words = |Root { path, access, .. }: &Root| {
            let path = dirs.argument(path);
            format!("saved a {access} {what} for {whose}; undo with: fusejail revoke {path}")
        };
        Ok(roots.iter().map(words).collect())
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.roots().into_iter().map(|root| root.path).collect()
    }
}
