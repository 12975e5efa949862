//! Questions about hosts.

use std::sync::Arc;

use super::{Destination, Gate, HostReason, Reach};
use crate::asking::Topic;
use crate::audit::{Op, Outcome, Subject};
use crate::dirs::Dirs;
use crate::options::SavedOptions;
use crate::session::{Actor, Session};
use crate::text::shell_word;
use crate::{Package, Result};

/// A command wants to download from a host, or to do more there.
pub struct WantedHost {
    pub gate: Arc<Gate>,
    pub to: Destination,
    pub reach: Reach,
}

impl WantedHost {
    fn is_download(&self) -> bool {
        self.reach == Reach::Download
    }
}

impl Topic for WantedHost {
    fn settled(&self, _: &Session) -> Option<bool> {
        let verdict = self.gate.decide(&self.to);
        let is_declined =
            self.gate.tally().declined.get(&self.to).is_some_and(|least| *least <= self.reach);
        let is_allowed = verdict.reach >= self.reach;
        (is_allowed || is_declined || verdict.reason == HostReason::Denied).then_some(is_allowed)
    }

    fn words(&self, who: &str, _: &Dirs) -> Vec<String> {
        let host = self.to.pattern();
        let verdict = self.gate.decide(&self.to);
        let (wish, offer) = match (self.is_download(), verdict.reach) {
            (true, _) if verdict.reason == HostReason::UnlistedLogin => {
                ("connect to", "Allow it to download from there, with your netrc login?")
            }
            (true, _) => ("connect to", "Allow it to download from there?"),
            (false, Reach::Nothing) => {
                ("connect to", "Allow it to send and receive anything there?")
            }
            (false, _) => ("send data to", "Allow it to send anything there?"),
        };
        vec![format!("fusejail: {who} wants to {wish} {host}"), format!("  {offer}")]
    }

    fn record(&self, session: &Session, result: Outcome, reason: &str, actor: Actor) -> Result<()> {
        let subject = Subject::Host { name: &self.to.host.to_string(), port: self.to.port };
        session.record(Op::Answer, subject, result, reason, actor)
    }

    fn hold(&self, _: &Session, yes: bool) {
        match (yes, self.is_download()) {
            (true, true) => self.gate.update(|rules| rules.download.push(self.to.pattern())),
            (true, false) => self.gate.update(|rules| rules.allowed.push(self.to.pattern())),
            (false, _) => _ = self.gate.tally().declined.insert(self.to.clone(), self.reach),
        }
    }

    fn save(&self, session: &Session, yes: bool, package: &Package) -> Result<Vec<String>> {
        let (key, what) = match (yes, self.is_download()) {
            (true, true) => ("download-host", "download grant"),
            (true, false) => ("allow-host", "grant"),
            // A deny would also stop the downloads that were not in question.
            (false, false) if self.gate.decide(&self.to).reach != Reach::Nothing => {
                ("deny-upload", "deny of uploads")
            }
            (false, _) => ("deny-host", "deny"),
        };
        let host = self.to.pattern().to_string();
        let whose = if yes { package.clone() } else { package.at(None) };
        SavedOptions::update(&session.policy().setup().dirs, |edit| {
            edit.set(Some(&whose), key, &host)
        })?;
        self.hold(session, yes);
        let (whose, host) = (whose.label(), shell_word(&host));
        Ok(vec![format!("saved a {what} for {whose}; undo with: fusejail revoke --host {host}")])
    }
}
