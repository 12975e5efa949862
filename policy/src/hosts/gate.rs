//! The host rules of one run as they stand now, with the log and a tally of what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

use super::{
    Destination, HostReason, HostRules, HostVerdict, HttpRequest, RUN_LIMIT, Reach, Watched,
};
use crate::Package;
use crate::audit::{Event, Op, Outcome, Subject};
use crate::session::Session;

/// The most entries of one kind that are kept for the summary. The log has them all.
const KEPT: usize = 2000;

/// One kind of refusal at one destination.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub reason: HostReason,
    pub to: Destination,
}

/// What a tool did once it was shown the run's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Greeted {
    /// It hung up, which is also what becomes of a connection that was opened ahead of need.
    Left,
    WentOn,
    /// It said that it does not trust it.
    Rejected,
}

#[derive(Debug, Default)]
pub struct HostTally {
    pub refused: BTreeSet<Refusal>,
    pub reached: BTreeSet<Destination>,
    /// Why an allowed destination could not be reached.
    pub failed: BTreeMap<Destination, String>,
    /// For each destination at which TLS ended here, the most telling answer to the run's certificate.
    pub greeted: BTreeMap<Destination, Greeted>,
    /// The user's answers of no, with the least that was asked for.
    pub declined: BTreeMap<Destination, Reach>,
}

pub struct Gate {
    session: Arc<Session>,
    package: Option<String>,
    rules: RwLock<HostRules>,
    saved: Mutex<Option<Watched>>,
    tally: Mutex<HostTally>,
    /// The bytes that downloads have sent.
    sent: AtomicU64,
}

impl Gate {
    pub fn new(
        session: Arc<Session>,
        package: Option<&Package>,
        rules: HostRules,
        saved: Option<Watched>,
    ) -> Self {
        let (rules, saved) = (RwLock::new(rules), Mutex::new(saved));
        let package = package.map(Package::to_string);
        Self { session, package, rules, saved, tally: Mutex::default(), sent: AtomicU64::new(0) }
    }

    /// [`HostRules::decide`], by the saved hosts as they are now.
    pub fn decide(&self, to: &Destination) -> HostVerdict {
        if let Some(saved) = self.saved.lock().as_mut().filter(|saved| saved.is_stale()) {
            saved.reload(&mut self.rules.write());
        }
        self.rules().decide(to)
    }

    pub fn rules(&self) -> RwLockReadGuard<'_, HostRules> {
        self.rules.read()
    }

    /// Changes the rules for every later decision.
    pub fn update(&self, change: impl FnOnce(&mut HostRules)) {
        change(&mut self.rules.write());
    }

    pub fn tally(&self) -> MutexGuard<'_, HostTally> {
        self.tally.lock()
    }

    /// Whether refusals are only logged.
    pub fn is_audit(&self) -> bool {
        self.session.policy().setup().audit_only
    }

    /// Records an allowed use of `to`. What cannot be recorded is not allowed.
    #[must_use]
    pub fn allow(&self, to: &Destination, reason: HostReason, program: Option<&str>) -> bool {
        let mut tally = self.tally();
        if tally.reached.len() < KEPT {
            tally.reached.insert(to.clone());
        }
        drop(tally);
        self.record(to, Outcome::Allowed, reason, program)
    }

    /// Records a refusal. Gives whether to go ahead all the same, as an audit does.
    #[must_use]
    pub fn refuse(&self, to: &Destination, reason: HostReason, program: Option<&str>) -> bool {
        if !self.is_probe(to) {
            self.session.tally().any_denied = true;
            let mut tally = self.tally();
            if tally.refused.len() < KEPT {
                tally.refused.insert(Refusal { reason, to: to.clone() });
            }
        }
        let result = if self.is_audit() { Outcome::WouldDeny } else { Outcome::Denied };
        self.record(to, result, reason, program) && result == Outcome::WouldDeny
    }

    /// Whether nothing is lost by refusing `to`.
    fn is_probe(&self, to: &Destination) -> bool {
        self.rules().decide(to).reason == HostReason::Telemetry
    }

    fn record(
        &self,
        to: &Destination,
        result: Outcome,
        reason: HostReason,
        program: Option<&str>,
    ) -> bool {
        let subject = Subject::Host { name: &to.host.to_string(), port: to.port };
        let (package, probe) = (self.package.as_deref(), self.is_probe(to));
        let event = Event::new(Op::Connect, subject, result, reason.id());
        self.session.log().record(&Event { program, package, probe, ..event }).is_ok()
    }

    /// [`HttpRequest::decide`], with a download counted against what the run may send.
    pub fn decide_request(
        &self,
        to: &Destination,
        reach: Reach,
        request: &HttpRequest,
    ) -> Result<(), HostReason> {
        match request.decide(reach) {
            Err(HostReason::Upload) if self.rules().denies_uploads(to) => {
                Err(HostReason::UploadDenied)
            }
            decided => decided,
        }?;
        if reach == Reach::Download { self.spend(request.size() as u64) } else { Ok(()) }
    }

    /// Counts bytes that a download sends.
    pub fn spend(&self, bytes: u64) -> Result<(), HostReason> {
        let sent = self.sent.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if sent <= RUN_LIMIT { Ok(()) } else { Err(HostReason::Excess) }
    }

    /// Notes, for the summary, why an allowed destination could not be reached.
    pub fn failed(&self, to: &Destination, why: String) {
        let mut tally = self.tally();
        if tally.failed.len() < KEPT {
            tally.failed.insert(to.clone(), why);
        }
    }

    /// Notes, for the summary, how a tool took the run's certificate for `to`.
    pub fn greeted(&self, to: &Destination, answer: Greeted) {
        let mut tally = self.tally();
        if tally.greeted.len() < KEPT {
            let most = tally.greeted.entry(to.clone()).or_insert(answer);
            *most = answer.max(*most);
        }
    }
}
