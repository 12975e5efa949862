//! Answering a message from inside a run.

use std::path::{Path, PathBuf};

use super::{Ask, Message, Mode, Need, Reply};
use crate::api::denial;
use crate::api::judge::{Judge, Leave, Refusal, Stop};
use crate::asking::{Admit, Admitted, Topic, Wanted};
use crate::audit::RunKind;
use crate::engine::{Backing, Facts, Intent, Reason};
use crate::manifest::{Declared, shorten};
use crate::root::Root;
use crate::session::{Actor, Session};
use crate::{Operation, Package};

/// What the desk needs of the run. Each question blocks until its answer is in the policy.
///
/// Answers are saved for the package that the run is for, never for a name from inside.
pub trait Supervisor {
    /// Calls `look` with the files as the command sees them, staged changes included.
    fn with_facts<T>(&self, look: impl FnOnce(&dyn Facts) -> T) -> T;

    fn ask(&self, topic: Box<dyn Topic>);
}

pub struct Desk<'a, S> {
    pub session: &'a Session,
    /// The package that the run is for.
    pub package: Option<&'a Package>,
    pub supervisor: &'a S,
}

impl<S: Supervisor> Desk<'_, S> {
    pub fn answer(&self, message: Message) -> Reply {
        let from = message.from.as_ref();
        match self.with_real_paths(message.ask) {
            Ask::Hello => Reply::Done,
            Ask::Access { path, operation, mode } => {
                let outcome = self.settle(from, mode == Mode::Check, |judge| {
                    let judge = Judge { records: mode != Mode::Probe, ..judge };
                    match operation {
                        Some(operation) => judge.operation(&path, operation),
                        None if is_private(&judge, &path) => {
                            Ok(Leave { reason: Reason::Private, ..Leave::UNJUDGED })
                        }
                        None => judge.intent(&path, Intent::Lookup),
                    }
                });
                self.reply(from, &path, operation.unwrap_or(Operation::Read), outcome)
            }
            Ask::Scope { need, asks } => {
                let root = root_of(need);
                let outcome = self.settle(from, asks, |judge| judge.scope(&root));
                self.reply(from, &root.path, Operation::needing(root.access), outcome)
            }
            Ask::Declared(needs) => {
                let declare = |(need, reason): (Need, String)| Declared {
                    root: root_of(need),
                    reason: shorten(&reason),
                };
                let is_open = |it: &Declared| self.judging(from, true, |j| j.would_ask(&it.root));
                let open: Vec<_> = needs.into_iter().map(declare).filter(is_open).collect();
                if !open.is_empty() {
                    self.supervisor.ask(Box::new(Wanted::Declared(open)));
                }
                Reply::Done
            }
            Ask::Admit { package, named } => match self.admit(package, named) {
                Ok(Admitted::Yes) => Reply::Done,
                Ok(other) => Reply::NotAdmitted { blocked: other == Admitted::Blocked },
                // The cause could quote the permissions file.
                Err(_) => Reply::Failed(
                    "the supervisor cannot use its permissions file or its log".into(),
                ),
            },
        }
    }

    fn admit(&self, package: Package, named: bool) -> crate::Result<Admitted> {
        let admitted = self.session.admit(&package, named)?;
        if admitted != Admitted::Ask {
            return Ok(admitted);
        }
        self.supervisor.ask(Box::new(Admit(package.clone())));
        self.session.admitted(&package, named)
    }

    /// Under the sandbox launcher the sender knows each path by its name in the mount.
    fn with_real_paths(&self, mut ask: Ask) -> Ask {
        let policy = self.session.policy();
        let strip = |path: &mut PathBuf| *path = policy.stored_target(path).to_owned();
        match &mut ask {
            Ask::Access { path, .. } | Ask::Scope { need: Need { path, .. }, .. } => strip(path),
            Ask::Declared(needs) => needs.iter_mut().for_each(|(need, _)| strip(&mut need.path)),
            Ask::Hello | Ask::Admit { .. } => {}
        }
        ask
    }

    fn judging<T>(&self, from: Option<&Package>, asks: bool, how: impl FnOnce(Judge) -> T) -> T {
        let from = from.map(Package::to_string);
        let actor = Actor { program: None, package: from.as_deref(), asks };
        let session = self.session;
        self.supervisor.with_facts(|facts| how(Judge { session, facts, actor, records: true }))
    }

    fn settle(
        &self,
        from: Option<&Package>,
        asks: bool,
        how: impl Fn(Judge) -> Result<Leave, Stop>,
    ) -> Result<Leave, Stop> {
        match self.judging(from, asks, &how) {
            Err(Stop::Ask(question)) => {
                self.supervisor.ask(Box::new(Wanted::Reached(question)));
                self.judging(from, false, how)
            }
            outcome => outcome,
        }
    }

    /// Why a hidden path is refused depends on what is there, so all of them get one reply.
    fn reply(
        &self,
        from: Option<&Package>,
        asked: &Path,
        operation: Operation,
        outcome: Result<Leave, Stop>,
    ) -> Reply {
        let policy = self.session.policy();
        let words = denial::Words { who: from.or(self.package), grantee: self.package };
        let refusal = match outcome {
            Ok(leave) => return Reply::Allowed(leave.reason),
            Err(Stop::Refused(refusal)) if self.is_shown(&refusal.path) => Some(refusal),
            Err(Stop::Failed(error)) if self.is_shown(asked) => {
                return Reply::Failed(error.to_string());
            }
            Err(_) => self.shown_deny(asked, operation),
        };
        match refusal {
            Some(refusal) => Reply::Denied {
                message: words.refused(&policy, RunKind::Run, &refusal),
                operation: Operation::of(refusal.intent),
                rule: refusal.rule.reason,
                path: refusal.path,
            },
            None => Reply::Denied {
                message: words.hidden(&policy.setup().dirs, asked, operation),
                operation,
                rule: Reason::Outside,
                path: asked.to_owned(),
            },
        }
    }

    fn is_shown(&self, path: &Path) -> bool {
        self.judging(None, false, |judge| {
            let judge = Judge { records: false, ..judge };
            !is_private(&judge, path) && judge.intent(path, Intent::Lookup).is_ok()
        })
    }

    /// The deny above `path`, if the denied folder itself can be seen. It holds whatever is there.
    fn shown_deny(&self, path: &Path, operation: Operation) -> Option<Refusal> {
        let decide = |facts: &dyn Facts| self.session.policy().decide(path, Intent::Lookup, facts);
        let rule = self.supervisor.with_facts(decide).rule;
        let intent = match operation {
            Operation::Read => Intent::Read,
            Operation::Write => Intent::Write,
            Operation::Delete | Operation::DeleteRecursive => Intent::Delete,
        };
        let is_deny = matches!(rule.reason, Reason::SavedDeny | Reason::SessionDeny);
        (is_deny && self.is_shown(&rule.root(path))).then(|| Refusal {
            path: path.to_owned(),
            intent,
            rule,
        })
    }
}

fn root_of(Need { path, access }: Need) -> Root {
    Root { path, links: Vec::new(), access }
}

/// Whether the path is in private space. A lookup there tells what of the host is covered up.
fn is_private(judge: &Judge, path: &Path) -> bool {
    let verdict = judge.session.policy().decide(path, Intent::Read, judge.facts);
    verdict.rule.reason == Reason::Private
        && verdict.permit().is_some_and(|permit| matches!(permit.backing(), Backing::Scratch(_)))
}
