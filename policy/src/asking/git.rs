//! Questions about a repository's hooks and config.

use std::path::PathBuf;

use super::{Topic, Wanted};
use crate::audit::{Op, Outcome};
use crate::dirs::Dirs;
use crate::engine::Question;
use crate::repository::{Change, What};
use crate::session::{Actor, Session};
use crate::text::printable;
use crate::{Package, Result};

/// Changes to one file that would pick what git runs.
struct Consent(Vec<Change>);

impl Question {
    /// What the user is asked: for a grant, or to agree to changes that no grant allows.
    pub fn topic(self) -> Box<dyn Topic> {
        match self.changes.is_empty() {
            true => Box::new(Wanted::Reached(self)),
            false => Box::new(Consent(self.changes)),
        }
    }
}

impl Topic for Consent {
    fn settled(&self, session: &Session) -> Option<bool> {
        let policy = session.policy();
        let is_declined = self.0.iter().any(|it| policy.setup().git.declined.contains(it));
        let is_approved = self.0.iter().all(|it| policy.setup().approves(it));
        (is_declined || is_approved).then_some(is_approved)
    }

    fn words(&self, who: &str, dirs: &Dirs) -> Vec<String> {
        let Some(Change { file, what }) = self.0.first() else { return Vec::new() };
        if *what == What::Hook {
            let name = printable(file.file_name().unwrap_or_default());
            return vec![
                format!("fusejail: {who} wants to write the git hook {name}"),
                format!("  Git will run {} outside the jail.", dirs.show(file)),
            ];
        }
        let first = format!("fusejail: {who} wants to change {}", dirs.show(file));
        let last = "  This can make git run a program outside the jail.".into();
        let each = self.0.iter().map(|change| format!("    {}", change.what));
        [first].into_iter().chain(each).chain([last]).collect()
    }

    fn can_be_saved(&self) -> bool {
        false
    }

    fn record(&self, session: &Session, result: Outcome, reason: &str, actor: Actor) -> Result<()> {
        let record = |path: &PathBuf| session.record(Op::Answer, path, result, reason, actor);
        self.paths().iter().try_for_each(record)
    }

    fn hold(&self, session: &Session, yes: bool) {
        session.update(|setup| {
            let answers = if yes { &mut setup.git.approved } else { &mut setup.git.declined };
            answers.extend_from_slice(&self.0);
        });
    }

    fn save(&self, session: &Session, yes: bool, _: &Package) -> Result<Vec<String>> {
        self.hold(session, yes);
        Ok(vec!["an answer about git's hooks or config holds for one run".into()])
    }

    fn paths(&self) -> Vec<PathBuf> {
        Vec::from_iter(self.0.first().map(|change| change.file.clone()))
    }
}
