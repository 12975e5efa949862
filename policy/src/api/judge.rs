//! Putting the API's requests to the policy, in this process or in the supervisor of a run.

use std::io;
use std::path::{Path, PathBuf};

use super::Operation;
use crate::audit::{Event, Outcome};
use crate::engine::{
    Backing, Effect, EntryKind, Facts, Filter, Intent, Permit, Question, Reason, Refused, Rule,
    Verdict,
};
use crate::root::Root;
use crate::session::{Actor, Session, op_of};
use crate::{Access, Error};

/// Leave for one access.
#[derive(Clone, Copy, Debug)]
pub struct Leave {
    pub reason: Reason,
    pub backing: Backing,
    pub filter: Option<Filter>,
}

impl Leave {
    /// Where no policy in this process has a say.
    pub const UNJUDGED: Self =
        Self { reason: Reason::Project, backing: Backing::Host, filter: None };
}

#[derive(Debug)]
pub struct Refusal {
    pub path: PathBuf,
    pub intent: Intent,
    pub rule: Rule,
}

/// Why an access does not go ahead.
#[derive(Debug)]
pub enum Stop {
    Ask(Question),
    Refused(Refusal),
    Failed(Error),
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub session: &'a Session,
    pub facts: &'a dyn Facts,
    pub actor: Actor<'a>,
    /// Whether verdicts go to the log.
    pub records: bool,
}

impl Judge<'_> {
    /// Judges an operation that the caller will carry out by its own means.
    pub fn operation(&self, path: &Path, operation: Operation) -> Result<Leave, Stop> {
        let kind = self.kind(path);
        match operation {
            Operation::Read if kind == Some(EntryKind::Folder) => self.whole_listing(path),
            Operation::Read if kind.is_none() => self.silent().intent(path, Intent::Read),
            Operation::Read | Operation::Write => {
                self.intent(path, intent_for(operation.access(), kind))
            }
            Operation::DeleteRecursive => self.removal(path),
            Operation::Delete => self.intent(path, Intent::Delete),
        }
    }

    /// Judges one intent. The way down to a root is allowed, but a mere outline is not.
    pub fn intent(&self, path: &Path, intent: Intent) -> Result<Leave, Stop> {
        if intent == Intent::Lookup {
            let verdict = self.decide(path, intent);
            if verdict.permit().is_some_and(|permit| permit.backing() == Backing::Outline) {
                return Err(self.refuse(path, intent, verdict.rule));
            }
        }
        let verdict = match self.records {
            true => self.session.judge(path, intent, self.facts, self.actor),
            false => self.decide(path, intent),
        };
        let rule = verdict.rule;
        match verdict.effect {
            Effect::Allow(permit) => Ok(Leave {
                reason: rule.reason,
                backing: permit.backing(),
                filter: permit.filter(),
            }),
            // A prompter is asked only for grants.
            Effect::Ask(_) if self.actor.asks && !verdict.changes.is_empty() => {
                self.silent().intent(path, intent)
            }
            Effect::Ask(question) if self.actor.asks => Err(Stop::Ask(self.widened(question))),
            Effect::Fail(cause) => Err(self.failed(path, cause)),
            _ => Err(Stop::Refused(Refusal { path: path.to_owned(), intent, rule })),
        }
    }

    /// Judges an explicit request for a root. Unlike a stray access, it may be about a marker.
    pub fn scope(&self, root: &Root) -> Result<Leave, Stop> {
        let kind = self.kind(&root.path);
        let intent = intent_for(root.access, kind);
        let verdict = self.decide(&root.path, intent);
        let lacks_grant = match verdict.permit() {
            Some(permit) => {
                permit.backing() != Backing::Host && !self.is_granted_read(root, &verdict)
            }
            None => {
                matches!(verdict.rule.reason, Reason::Outside | Reason::Marker | Reason::ReadOnly)
            }
        };
        if !lacks_grant {
            return self.silent().intent(&root.path, intent);
        }
        let judge =
            if kind.is_none() && root.access == Access::Read { self.silent() } else { *self };
        Err(judge.ask_or_refuse(&root.path, intent, verdict.rule))
    }

    /// Whether a request for `root` would be put to the user. Nothing is recorded.
    pub fn would_ask(&self, root: &Root) -> bool {
        matches!(Self { records: false, ..*self }.scope(root), Err(Stop::Ask(_)))
    }

    /// A read grant shows the host through private space.
    fn is_granted_read(&self, root: &Root, verdict: &Verdict) -> bool {
        root.access == Access::Read
            && matches!(verdict.rule.reason, Reason::SessionGrant | Reason::SavedGrant)
    }

    pub fn stop_of(&self, refused: Refused) -> Stop {
        let Refused { path, intent, rule, failure, .. } = refused;
        match failure {
            Some(cause) => self.failed(&path, cause),
            None => Stop::Refused(Refusal { path, intent, rule }),
        }
    }

    /// The caller would see every name, so the way down to a root is not enough.
    fn whole_listing(&self, path: &Path) -> Result<Leave, Stop> {
        let verdict = self.decide(path, Intent::List);
        if verdict.permit().is_some_and(|permit| permit.backing() == Backing::Ancestor) {
            return Err(self.ask_or_refuse(path, Intent::List, verdict.rule));
        }
        self.intent(path, Intent::List)
    }

    /// Only the folder, and whatever stands in the way of removing it, is recorded.
    fn removal(&self, top: &Path) -> Result<Leave, Stop> {
        let Some(backing) =
            self.decide(top, Intent::Delete).permit().map(|permit| permit.backing())
        else {
            return self.intent(top, Intent::Delete);
        };
        let is_folder = |path: &PathBuf| self.kind_in(backing, path) == Some(EntryKind::Folder);
        let mut folders = Vec::from_iter(Some(top.to_owned()).filter(is_folder));
        while let Some(folder) = folders.pop() {
            let names = self.facts.names(&Permit::new(&folder, Intent::List, backing));
            for name in names.map_err(|cause| self.failed(&folder, cause))? {
                let path = folder.join(name);
                let verdict = self.decide(&path, Intent::Delete);
                if verdict.permit().is_none() || verdict.would_deny {
                    self.silent().intent(&path, Intent::Delete)?;
                }
                folders.extend(Some(path).filter(is_folder));
            }
        }
        self.intent(top, Intent::Delete)
    }

    fn ask_or_refuse(&self, path: &Path, intent: Intent, mut rule: Rule) -> Stop {
        let (policy, access) = (self.session.policy(), intent.access());
        if self.actor.asks && policy.setup().asks && policy.settled(path, access).is_none() {
            return Stop::Ask(Question {
                wanted: path.to_owned(),
                scope: path.to_owned(),
                access,
                changes: Vec::new(),
            });
        }
        if rule.reason != Reason::ReadOnly {
            rule.reason = Reason::Outside;
        }
        self.refuse(path, intent, rule)
    }

    /// Refuses what the mount would show a part of.
    fn refuse(&self, path: &Path, intent: Intent, rule: Rule) -> Stop {
        let kind = self.kind(path);
        let event = Event {
            program: self.actor.program,
            package: self.actor.package,
            probe: kind.is_none() && !intent.changes(),
            folder: kind == Some(EntryKind::Folder),
            ..Event::new(op_of(intent), path, Outcome::Denied, rule.reason.id())
        };
        match self.records.then(|| self.session.log().record(&event)) {
            Some(Err(error)) => Stop::Failed(error),
            _ => Stop::Refused(Refusal { path: path.to_owned(), intent, rule }),
        }
    }

    /// A new file is of no use without the missing folders above it.
    fn widened(&self, mut question: Question) -> Question {
        while question.scope.parent().is_some_and(|above| self.is_missing(above)) {
            question.scope.pop();
        }
        question
    }

    fn failed(&self, path: &Path, cause: io::Error) -> Stop {
        Stop::Failed(match self.session.failure() {
            Some(failure) => Error::stopped(failure, cause),
            None => Error::io("check", path, cause),
        })
    }

    fn silent(&self) -> Self {
        Self { actor: Actor { asks: false, ..self.actor }, ..*self }
    }

    fn decide<'p>(&self, path: &'p Path, intent: Intent) -> Verdict<'p> {
        self.session.policy().decide(path, intent, self.facts)
    }

    fn is_missing(&self, path: &Path) -> bool {
        matches!(self.facts.entry(&Permit::new(path, Intent::Lookup, Backing::Host)), Ok(None))
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.kind_in(Backing::Host, path)
    }

    fn kind_in(&self, backing: Backing, path: &Path) -> Option<EntryKind> {
        let entry = self.facts.entry(&Permit::new(path, Intent::Lookup, backing));
        entry.ok().flatten().map(|entry| entry.kind)
    }
}

/// What reading or writing means for what is at a path.
pub fn intent_for(access: Access, kind: Option<EntryKind>) -> Intent {
    match (access, kind) {
        (Access::Read, Some(EntryKind::Folder)) => Intent::List,
        (Access::Read, _) => Intent::Read,
        (Access::Write, Some(_)) => Intent::Write,
        (Access::Write, None) => Intent::Create(EntryKind::File),
    }
}
