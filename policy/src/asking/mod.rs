//! What the user can be asked, and what comes of an answer. A front end only shows the question.

mod access;
mod admission;
mod git;

use std::path::PathBuf;

pub use access::Wanted;
pub use admission::{Admit, Admitted};

use crate::audit::Outcome;
use crate::dirs::Dirs;
use crate::session::{Actor, Session};
use crate::{Answer, Error, Package, Result};

/// Something that the user can allow or refuse: a path, a generator, a host.
pub trait Topic: Send + Sync {
    /// The answer that the rules give by now, as after a question about much the same.
    fn settled(&self, session: &Session) -> Option<bool>;

    /// The question, without its keys, as lines that are safe to print. `who` wants it.
    fn words(&self, who: &str, dirs: &Dirs) -> Vec<String>;

    /// Whether "always" and "never" are offered.
    fn can_be_saved(&self) -> bool {
        true
    }

    /// Logs the answer.
    fn record(&self, session: &Session, result: Outcome, reason: &str, actor: Actor) -> Result<()>;

    /// Makes the answer count for the rest of this run.
    fn hold(&self, session: &Session, yes: bool);

    /// Makes it count for this run and for later ones of `package`. Gives lines that say so.
    fn save(&self, session: &Session, yes: bool, package: &Package) -> Result<Vec<String>>;

    /// The paths whose verdicts an answer changes.
    fn paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Puts questions to the user, one at a time.
pub trait Asker: Send + Sync {
    /// Returns at once. When the answer is in the session, calls `answered`, which may block.
    /// If the run ends first, `answered` is dropped.
    fn ask(&self, topic: Box<dyn Topic>, answered: Box<dyn FnOnce(bool) + Send>);
}

/// What was saved of an answer, in words, or why it holds for this run only.
pub type Saving = Result<Vec<String>, Error>;

impl Session {
    /// Logs `answer`, or the `cause` of its being taken for one, and acts on it. It is saved only
    /// if there is a `package` to save it for.
    pub fn answer(
        &self,
        topic: &dyn Topic,
        (answer, cause): (Answer, Option<&str>),
        package: Option<&Package>,
        actor: Actor,
    ) -> Result<Saving> {
        let answer = match answer {
            Answer::Always if package.is_none() => Answer::Once,
            Answer::Never if package.is_none() => Answer::No,
            answer => answer,
        };
        let yes = answer.is_yes();
        let result = if yes { Outcome::Allowed } else { Outcome::Denied };
        topic.record(self, result, cause.unwrap_or(answer.id()), actor)?;
        if answer == Answer::NoToAll {
            self.update(|setup| setup.asks = false);
        }
        let package = package.filter(|_| matches!(answer, Answer::Always | Answer::Never));
        let saving = package.map(|package| topic.save(self, yes, package));
        if !matches!(saving, Some(Ok(_))) {
            topic.hold(self, yes);
        }
        Ok(saving.unwrap_or(Ok(Vec::new())))
    }
}
