//! One execution: its policy as it stands now, its audit log, and a tally of what happened.

mod changes;
mod ending;
mod git;
mod masks;
mod saved;
mod tally;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard, RwLock};
use rustix::io::Errno;

pub use changes::Changes;
pub use ending::Ending;
pub use masks::Masks;
pub use tally::{Denial, Tally};

use crate::audit::{Event, Log, Op, Outcome, RunKind, Start, Subject};
use crate::engine::{
    Backing, Effect, EntryKind, Facts, Followed, Intent, LinkReader, Move, MoveKind, Permit,
    Policy, Reason, Refused, Setup, Verdict,
};
use crate::permissions::PolicyFile;
use crate::repository::Trail;
use crate::{Package, Result};

/// Who is making an access.
#[derive(Clone, Copy, Debug, Default)]
pub struct Actor<'a> {
    pub program: Option<&'a str>,
    /// The generator, where it is not the one that the session is for.
    pub package: Option<&'a str>,
    /// Whether the caller will put an [`Effect::Ask`] to the user. If not, it is a refusal.
    pub asks: bool,
}

/// The reason in the log for an access that could not be judged, and so did not happen.
const UNJUDGED: &str = "io-error";

/// What a session is for.
pub struct Purpose<'a> {
    pub kind: RunKind,
    pub command: &'a [OsString],
    /// Whose saved rules count.
    pub package: Option<&'a Package>,
    pub staged: bool,
    /// It allows and blocks generators as the permissions file does.
    pub policy_file: Option<PolicyFile>,
}

type Watcher = Box<dyn Fn(&Setup) + Send>;

pub struct Session {
    policy: RwLock<Arc<Policy>>,
    /// Counts the changes of policy, so that an open file can tell when to be judged again.
    revision: AtomicU64,
    /// Told of each change of policy. Its lock lets one change happen at a time.
    watcher: Mutex<Option<Watcher>>,
    log: Log,
    package: Option<String>,
    project: Option<PathBuf>,
    policy_file: Option<PolicyFile>,
    watched: Mutex<saved::Watched>,
    /// What the user has answered about generators.
    admissions: Mutex<Vec<(Package, bool)>>,
    authorship: Mutex<changes::Authorship>,
    tally: Mutex<Tally>,
    trail: Mutex<Trail>,
    early_survey: std::sync::Once,
    ending: std::sync::OnceLock<Ending>,
    /// Why the log could not be written, once that has happened.
    failure: std::sync::OnceLock<String>,
}

impl Session {
    /// Starts a run in the audit log.
    pub fn start(policy: Policy, purpose: Purpose) -> Result<Self> {
        let (Purpose { kind, command, package, staged, policy_file }, setup) =
            (purpose, policy.setup());
        let project = setup.place();
        let (audit_only, rules) = (setup.audit_only, &setup.session);
        let start = Start { kind, command, project, package, audit_only, staged, rules };
        let log = Log::create(&setup.dirs, start)?;
        let session = Self { policy_file, ..Self::new(policy, log, package) };
        for file in &session.policy().setup().unprotected {
            session.record(Op::Unprotect, file, Outcome::Allowed, "unprotect", Actor::default())?;
        }
        Ok(session)
    }

    pub fn new(policy: Policy, log: Log, package: Option<&Package>) -> Self {
        let project = policy.setup().place().map(Path::to_owned);
        Self {
            policy: RwLock::new(Arc::new(policy)),
            revision: AtomicU64::new(0),
            watcher: Mutex::new(None),
            log,
            package: package.map(Package::to_string),
            project,
            policy_file: None,
            watched: Mutex::new(saved::Watched::of(package)),
            admissions: Mutex::default(),
            authorship: Mutex::default(),
            tally: Mutex::default(),
            trail: Mutex::default(),
            early_survey: std::sync::Once::new(),
            ending: std::sync::OnceLock::new(),
            failure: std::sync::OnceLock::new(),
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        Arc::clone(&self.policy.read())
    }

    pub(crate) fn policy_file(&self) -> Option<&PolicyFile> {
        self.policy_file.as_ref()
    }

    pub(crate) fn admissions(&self) -> MutexGuard<'_, Vec<(Package, bool)>> {
        self.admissions.lock()
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Changes the rules for every later decision.
    pub fn update(&self, change: impl FnOnce(&mut Setup)) {
        let watcher = self.watcher.lock();
        let mut setup = self.policy().setup().clone();
        change(&mut setup);
        watcher.iter().for_each(|tell| tell(&setup));
        *self.policy.write() = Arc::new(Policy::new(setup));
        self.revision.fetch_add(1, Ordering::Release);
    }

    /// Has `tell` called with the new rules before each change of them takes effect.
    pub fn watch(&self, tell: impl Fn(&Setup) + Send + 'static) {
        *self.watcher.lock() = Some(Box::new(tell));
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Why access was stopped, if the log could not be written.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    pub fn changes(&self) -> Changes<'_> {
        let project = self.project.as_deref();
        Changes { authorship: self.authorship.lock(), tally: self.tally(), project }
    }

    /// Whether the run made this file, or all that is in it.
    pub fn is_created(&self, id: crate::disk::FileId) -> bool {
        self.authorship.lock().is_created(id)
    }

    /// [`Policy::decide`], recorded. What cannot be recorded is not allowed.
    pub fn judge<'p>(
        &self,
        path: &'p Path,
        intent: Intent,
        facts: &dyn Facts,
        actor: Actor,
    ) -> Verdict<'p> {
        if intent == Intent::Create(EntryKind::Folder) {
            self.admit_new_folder(path, facts);
        }
        let mut verdict = self.policy_for(&[path]).decide(path, intent, facts);
        let result = match &verdict.effect {
            Effect::Allow(_) if verdict.would_deny => Outcome::WouldDeny,
            // System folders are mostly bound and so not seen at all; the rest is treated alike.
            Effect::Allow(_) if verdict.rule.reason == Reason::System => return verdict,
            Effect::Allow(permit) => outcome_of(permit, intent),
            Effect::Ask(_) if actor.asks => return verdict,
            Effect::Fail(_) => {
                self.note_failure(path, intent, actor);
                return verdict;
            }
            Effect::Hide | Effect::Refuse | Effect::Ask(_) => Outcome::Denied,
        };
        if let Effect::Ask(_) = verdict.effect {
            verdict.effect = Effect::Refuse;
        }
        self.follow_access(path, intent, &mut verdict, facts, actor);
        verdict.permit().inspect(|permit| self.note_masks(permit, intent, facts));
        let is_refusal = matches!(result, Outcome::Denied | Outcome::WouldDeny);
        let is_routine = |program| self.policy().is_done_without(path, program);
        verdict.probe = verdict.probe || is_refusal && actor.program.is_some_and(is_routine);
        let on_host =
            || facts.entry(&Permit::new(path, Intent::Lookup, Backing::Host)).ok().flatten();
        let found = is_refusal.then(on_host).flatten();
        let folder = matches!(intent, Intent::List | Intent::Create(EntryKind::Folder))
            || found.is_some_and(|entry| entry.kind == EntryKind::Folder);
        let event = Event {
            class: verdict.class.map(|class| class.as_str()),
            probe: verdict.probe,
            folder,
            ..self.event(op_of(intent), path, result, verdict.rule.reason.id(), actor)
        };
        if is_refusal && (found.is_some() || !verdict.probe) {
            let denial = Denial { intent, rule: verdict.rule, probe: verdict.probe, folder };
            self.tally().refused(path, denial);
        }
        if let Err(error) = self.write(&event) {
            verdict.effect = Effect::Fail(error);
        }
        verdict
    }

    /// [`Policy::decide_move`], recorded.
    pub fn judge_move<'p>(
        &self,
        from: &'p Path,
        to: &'p Path,
        how: MoveKind,
        facts: &dyn Facts,
        actor: Actor,
    ) -> Result<Move<'p>, Box<Refused>> {
        self.admit_new_folder(to, facts);
        let allowed = match self.policy_for(&[from, to]).decide_move(from, to, how, facts) {
            Ok(allowed) => allowed,
            Err(mut refused) => {
                refused.question.take_if(|_| !actor.asks);
                if refused.failure.is_some() {
                    self.note_failure(&refused.path, refused.intent, actor);
                } else if refused.question.is_none() {
                    refused.failure = self.note_refusal(&refused, Outcome::Denied, actor).err();
                }
                return Err(refused);
            }
        };
        self.follow_move(&allowed, facts);
        self.note_masks(&allowed.to, Intent::Replace(allowed.kind), facts);
        let leaving = if how == MoveKind::Rename { Intent::Delete } else { Intent::Read };
        let ends = [(allowed.from, leaving), (allowed.to, Intent::Create(allowed.kind))];
        let ends = ends.iter().take(if allowed.is_idle { 1 } else { 2 });
        let noted = ends.zip(allowed.rules).try_for_each(|((permit, intent), rule)| {
            let is_refused = matches!(rule.reason, Reason::Outside | Reason::ReadOnly);
            let result = if is_refused { Outcome::WouldDeny } else { outcome_of(permit, *intent) };
            let event = self.event(op_of(*intent), permit.path(), result, rule.reason.id(), actor);
            let probe = is_refused && *intent == Intent::Read;
            self.write(&Event { folder: allowed.kind == EntryKind::Folder, probe, ..event })
        });
        let would_deny = allowed.would_deny.as_ref();
        noted
            .and_then(|()| {
                would_deny.map_or(Ok(()), |r| self.note_refusal(r, Outcome::WouldDeny, actor))
            })
            .map_err(Refused::failed(to))?;
        Ok(allowed)
    }

    /// [`Policy::follow`], with a refusal recorded. Gives the target to show.
    pub fn judge_link(
        &self,
        link: &Path,
        target: &Path,
        facts: &dyn Facts,
        read_link: LinkReader,
        actor: Actor,
    ) -> io::Result<PathBuf> {
        if self.policy().lacks_alias(link) {
            self.update(|setup| setup.secret_links.push(link.to_owned()));
        }
        let Followed { target, refusal } = self.policy().follow(link, target, facts, read_link);
        if let Some((path, rule)) = refusal {
            let result = if target.is_some() { Outcome::WouldDeny } else { Outcome::Denied };
            let denial = Denial { intent: Intent::Lookup, rule, probe: false, folder: false };
            self.tally().refused(&path, denial);
            self.write(&self.event(Op::Lookup, &path, result, rule.reason.id(), actor))?;
        }
        Ok(target.ok_or(Errno::ACCESS)?)
    }

    /// Makes a root of the folder that is about to be made at `path`, if that is a new project.
    fn admit_new_folder(&self, path: &Path, facts: &dyn Facts) {
        if self.policy().can_become_root(path, facts) {
            self.update(|setup| {
                let made = setup.new_folders.iter_mut().map(|new| &mut new.made);
                made.filter(|made| !made.iter().any(|it| it == path))
                    .for_each(|made| made.push(path.into()));
            });
        }
    }

    /// The policy, compiled again if one of `paths` was granted while descriptors were short.
    fn policy_for(&self, paths: &[&Path]) -> Arc<Policy> {
        let policy = self.policy();
        if !paths.iter().any(|path| policy.awaits_search(path)) {
            return policy;
        }
        self.update(|_| {});
        self.policy()
    }

    /// The access fails whether or not this can be written.
    fn note_failure(&self, path: &Path, intent: Intent, actor: Actor) {
        let _ = self.write(&self.event(op_of(intent), path, Outcome::Denied, UNJUDGED, actor));
    }

    fn note_refusal(&self, refused: &Refused, result: Outcome, actor: Actor) -> io::Result<()> {
        let Refused { ref path, intent, rule, probe, .. } = *refused;
        self.follow_refusal(&refused.changes, actor);
        self.tally().refused(path, Denial { intent, rule, probe, folder: false });
        self.write(&Event {
            probe,
            ..self.event(op_of(intent), path, result, rule.reason.id(), actor)
        })
    }

    /// Records something other than a judged access: an answer, an admission, a search.
    pub fn record<'a>(
        &'a self,
        op: Op,
        subject: impl Into<Subject<'a>>,
        result: Outcome,
        reason: &'a str,
        actor: Actor<'a>,
    ) -> Result<()> {
        self.log.record(&self.event(op, subject, result, reason, actor))
    }

    fn event<'a>(
        &'a self,
        op: Op,
        subject: impl Into<Subject<'a>>,
        result: Outcome,
        reason: &'a str,
        actor: Actor<'a>,
    ) -> Event<'a> {
        let (program, package) = (actor.program, actor.package.or(self.package.as_deref()));
        Event { program, package, ..Event::new(op, subject, result, reason) }
    }

    fn write(&self, event: &Event) -> io::Result<()> {
        self.log.record(event).map_err(|error| {
            self.failure.get_or_init(|| error.to_string());
            Errno::IO.into()
        })
    }
}

fn outcome_of(permit: &Permit, intent: Intent) -> Outcome {
    if permit.is_private() && intent.changes() { Outcome::Discarded } else { Outcome::Allowed }
}

/// What the log and the summary call an intent.
pub fn op_of(intent: Intent) -> Op {
    match intent {
        Intent::Lookup => Op::Lookup,
        Intent::List => Op::List,
        Intent::Read => Op::Read,
        Intent::Create(_) => Op::Create,
        Intent::Write | Intent::Attributes | Intent::Replace(_) => Op::Write,
        Intent::Delete => Op::Delete,
    }
}
