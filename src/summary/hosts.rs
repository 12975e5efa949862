//! The summary's lines about hosts.

use fusejail_policy::audit;
use fusejail_policy::hosts::{Destination, HostReason, Refusal};
use fusejail_policy::options::Network;
use fusejail_policy::text::{counted, printable, shell_word};

use super::{Row, Summary};
use crate::registries;

/// The most lines of each kind.
const ROWS: usize = 6;

impl Summary<'_> {
    pub(super) fn hosts(&self) -> Vec<Row> {
        let Some(gate) = self.jail.gate.get() else { return Vec::new() };
        let (label, tally) = (if gate.is_audit() { "would deny" } else { "denied" }, gate.tally());
        // What tried to send comes first, and mere lookups last.
        let mut refused: Vec<_> = tally.refused.iter().collect();
        refused
            .sort_by_key(|it| (it.reason != HostReason::Upload, it.reason == HostReason::Lookup));
        let mut rows: Vec<_> = refused.iter().take(ROWS).map(|it| refusal(label, it)).collect();
        if refused.len() > ROWS {
            let (path, advice) =
                (counted(refused.len() - ROWS, "more host"), "see: fusejail log --denied");
            rows.push(Row { label, op: String::new(), path, advice: advice.into() });
        }
        let failure = |to: &Destination, advice| Row {
            label: "failed",
            op: "connect".into(),
            path: to.to_string(),
            advice,
        };
        // A tool may also open a connection ahead of need, and never use it.
        let distrusted = tally.trusted.iter().filter(|(_, went_on)| !**went_on && self.failed);
        rows.extend(distrusted.take(ROWS).map(|(to, _)| {
            let pass = format!(
                "pass it through with --allow-host {}",
                shell_word(to.pattern().to_string())
            );
            failure(
                to,
                format!(
                    "the tool did not take the run's certificate, as when it pins its own; {pass}"
                ),
            )
        }));
        rows.extend(tally.failed.iter().take(ROWS).map(|(to, why)| failure(to, printable(why))));
        rows
    }

    /// After a failure on the open network: that a registry's credential was kept from the command.
    pub(super) fn withheld_login(&self) -> Option<String> {
        let jail = self.jail;
        if !self.failed || jail.options.network != Network::Open || !cfg!(target_os = "linux") {
            return None;
        }
        let is_enforced = !jail.session.policy().setup().audit_only;
        let run = audit::named(&jail.dirs, jail.session.log().id()).filter(|_| is_enforced)?;
        registries::withheld_login(&jail.dirs, &jail.project, &run)
    }
}

fn refusal(label: &'static str, Refusal { reason, to }: &Refusal) -> Row {
    let op = match reason {
        HostReason::Lookup => "lookup",
        HostReason::Upload
        | HostReason::UploadDenied
        | HostReason::Excess
        | HostReason::Datagram => "send",
        _ => "connect",
    };
    let path = if *reason == HostReason::Lookup { to.host.to_string() } else { to.to_string() };
    Row { label, op: op.into(), path, advice: reason.advice(to) }
}
