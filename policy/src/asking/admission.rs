//! Whether a generator may run.

use super::Topic;
use crate::audit::{Op, Outcome, Subject};
use crate::dirs::Dirs;
use crate::permissions::{Admission, Permissions};
use crate::session::{Actor, Session};
use crate::{Answer, Package, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admitted {
    Yes,
    No,
    Blocked,
    /// The user is to be asked, and then [`Session::admitted`] tells.
    Ask,
}

/// The question whether this generator may run.
pub struct Admit(pub Package);

impl Session {
    /// Decides and logs whether `package` may run. One that the user `named` needs no question.
    pub fn admit(&self, package: &Package, named: bool) -> Result<Admitted> {
        let (admitted, result, reason) = self.admission(package, named)?;
        if admitted != Admitted::Ask {
            Admit(package.clone()).record(self, result, reason, Actor::default())?;
        }
        Ok(admitted)
    }

    /// What [`admit`](Self::admit) would say. Nothing is logged.
    pub fn admitted(&self, package: &Package, named: bool) -> Result<Admitted> {
        Ok(self.admission(package, named)?.0)
    }

    fn admission(&self, package: &Package, named: bool) -> Result<(Admitted, Outcome, &str)> {
        let policy = self.policy();
        let saved = Permissions::load(&policy.setup().dirs)?.admission(package);
        let decided = [saved, self.policy_file().and_then(|file| file.admission(package))];
        let answers = self.admissions();
        let earlier = answers.iter().find(|(known, _)| known.includes(package));
        let yes = |reason| (Admitted::Yes, Outcome::Allowed, reason);
        let no = |admitted, reason| (admitted, Outcome::Denied, reason);
        Ok(match earlier {
            _ if decided.contains(&Some(Admission::Blocked)) => no(Admitted::Blocked, "blocked"),
            _ if decided.contains(&Some(Admission::Allowed)) => yes("allowed"),
            Some((_, true)) => yes(Answer::Once.id()),
            Some((_, false)) => no(Admitted::No, Answer::No.id()),
            None if named => yes("named"),
            None if policy.setup().audit_only => {
                (Admitted::Yes, Outcome::WouldDeny, "not-admitted")
            }
            None if policy.setup().asks => no(Admitted::Ask, "not-admitted"),
            None => no(Admitted::No, "not-admitted"),
        })
    }
}

impl Topic for Admit {
    fn settled(&self, session: &Session) -> Option<bool> {
        let admitted = session.admitted(&self.0, false).unwrap_or(Admitted::No);
        (admitted != Admitted::Ask).then_some(admitted == Admitted::Yes)
    }

    fn words(&self, who: &str, _: &Dirs) -> Vec<String> {
        vec![format!("fusejail: {who} wants to run the generator {}", self.0.label())]
    }

    fn record(&self, session: &Session, result: Outcome, reason: &str, _: Actor) -> Result<()> {
        let actor = Actor { package: Some(&self.0.to_string()), ..Actor::default() };
        session.record(Op::Admit, Subject::Generator, result, reason, actor)
    }

    fn hold(&self, session: &Session, yes: bool) {
        session.admissions().push((self.0.clone(), yes));
    }

    fn save(&self, session: &Session, yes: bool, _: &Package) -> Result<Vec<String>> {
        Permissions::update(&session.policy().setup().dirs, |edit| {
            edit.admit(&self.0, if yes { Admission::Allowed } else { Admission::Blocked });
            Ok(Vec::new())
        })
    }
}
