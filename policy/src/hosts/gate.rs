//! The host rules of one run as they stand now, with the log and a tally of what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

use super::{
    Destination, HostReason, HostRules, HostVerdict, HttpRequest, RUN_LIMIT, Reach, Watched,
};
use crate::audit::{Op, Outcome, Subject};
use crate::session::{Actor, Session};

/// The most entries of one kind that are kept for the summary. The log has them all.
const KEPT: usize = 2000;

/// One kind of refusal at one destination.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub reason: HostReason,
    pub to: Destination,
}

#[derive(Debug, Default)]
pub struct HostTally {
    pub refused: BTreeSet<Refusal>,
    pub reached: BTreeSet<Destination>,
    /// Why an allowed destination could not be reached.
    pub failed: BTreeMap<Destination, String>,
    /// For each destination at which TLS ended here, whether a tool ever took the run's certificate.
    pub trusted: BTreeMap<Destination, bool>,
    /// The user's answers of no, with the least that was asked for.
    pub declined: BTreeMap<Destination, Reach>,
}

pub struct Gate {
    session: Arc<Session>,
    rules: RwLock<HostRules>,
    saved: Mutex<Option<Watched>>,
    tally: Mutex<HostTally>,
    /// The bytes that downloads have sent.
    sent: AtomicU64,
}

impl Gate {
    pub fn new(session: Arc<Session>, rules: HostRules, saved: Option<Watched>) -> Self {
        let (rules, saved) = (RwLock::new(rules), Mutex::new(saved));
        Self { session, rules, saved, tally: Mutex::default(), sent: AtomicU64::new(0) }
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
        self.session.tally().any_denied = true;
        let mut tally = self.tally();
        if tally.refused.len() < KEPT {
            tally.refused.insert(Refusal { reason, to: to.clone() });
        }
        drop(tally);
        let result = if self.is_audit() { Outcome::WouldDeny } else { Outcome::Denied };
        self.record(to, result, reason, program) && result == Outcome::WouldDeny
    }

    fn record(
        &self,
        to: &Destination,
        result: Outcome,
        reason: HostReason,
        program: Option<&str>,
    ) -> bool {
        let subject = Subject::Host { name: &to.host.to_string(), port: to.port };
        let actor = Actor { program, ..Actor::default() };
        self.session.record(Op::Connect, subject, result, reason.id(), actor).is_ok()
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

    /// Notes whether a tool went on after it was shown the run's certificate for `to`.
    pub fn greeted(&self, to: &Destination, went_on: bool) {
        let mut tally = self.tally();
        if tally.trusted.len() < KEPT {
            *tally.trusted.entry(to.clone()).or_default() |= went_on;
        }
    }
}
