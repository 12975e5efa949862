//! Questions for the user, and the host's means of putting them.

use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;

use crate::text::printable;
use crate::{Access, Package, Scope};

/// Puts questions to the user, one at a time. Any async closure of the right shape is one.
///
/// While it is asking, it must not await a call of the same [`AccessControl`] that may ask.
///
/// ```
/// use fusejail_policy::{AccessControl, Answer, Question};
///
/// let builder = AccessControl::builder().prompter(|question: Question| async move {
///     eprintln!("{question}");
///     Answer::No
/// });
/// ```
///
/// [`AccessControl`]: crate::AccessControl
pub trait Prompter: Send + Sync + 'static {
    /// Gives the user's answer, or [`Answer::No`] if there is none.
    fn ask(&self, question: Question) -> Pin<Box<dyn Future<Output = Answer> + Send + '_>>;
}

impl<F, Asking> Prompter for F
where
    F: Fn(Question) -> Asking + Send + Sync + 'static,
    Asking: Future<Output = Answer> + Send + 'static,
{
    fn ask(&self, question: Question) -> Pin<Box<dyn Future<Output = Answer> + Send + '_>> {
        Box::pin(self(question))
    }
}

/// What the user says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Yes, for this execution.
    Once,
    /// Yes, and save that for the generator.
    Always,
    /// No, for this execution.
    No,
    /// No, and save that for the generator.
    Never,
    /// No, and ask nothing more in this execution.
    NoToAll,
}

impl Answer {
    /// Whether it allows what was asked.
    pub fn is_yes(self) -> bool {
        matches!(self, Self::Once | Self::Always)
    }

    /// Its name in the log.
    #[doc(hidden)]
    pub fn id(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::Always => "always",
            Self::No => "no",
            Self::Never => "never",
            Self::NoToAll => "no-to-all",
        }
    }
}

/// A question. Its `Display` is the whole of it in words, safe to print on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question {
    /// What it is about.
    pub subject: Subject,
    /// The generator that it concerns, if that is known.
    pub generator: Option<Package>,
    /// Whether to offer [`Answer::Always`] and [`Answer::Never`]. If not, they are not saved.
    pub can_save: bool,
}

/// What a [`Question`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// May the generator have this access?
    #[non_exhaustive]
    Access {
        /// The path that it reached for.
        wanted: PathBuf,
        /// What a yes grants: that path, or a folder that holds it.
        scope: Scope,
    },
    /// May it have all that its manifest declares?
    #[non_exhaustive]
    Declared {
        /// Each scope, with the reason that the package gives for it.
        scopes: Vec<(Scope, String)>,
    },
    /// May it run at all?
    Admission,
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = self.generator.as_ref().map_or("the generator".into(), Package::label);
        let words = |scope: &Scope| match scope.access {
            Access::Read => format!("read {}", printable(&scope.path)),
            Access::Write => format!("read and change {}", printable(&scope.path)),
        };
        match &self.subject {
            Subject::Access { wanted, scope } if *wanted == scope.path => {
                write!(f, "Let {who} {}?", words(scope))
            }
            Subject::Access { wanted, scope } => {
                write!(f, "Let {who} {}? It reached for {}.", words(scope), printable(wanted))
            }
            Subject::Declared { scopes } => {
                write!(f, "Give {who} the access that it asks for?")?;
                scopes.iter().try_for_each(|(scope, why)| write!(f, "\n  {}: {why}", words(scope)))
            }
            Subject::Admission => write!(f, "Let {who} run?"),
        }
    }
}
