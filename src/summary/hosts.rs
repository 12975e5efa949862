//! The summary's lines about hosts.

use std::collections::BTreeSet;

use fusejail_policy::audit;
use fusejail_policy::hosts::{Destination, Greeted, HostReason, Reach, Refusal};
use fusejail_policy::options::Network;
use fusejail_policy::text::{counted, printable, shell_word};

use super::{Row, Summary};
use crate::registries::Withheld;

/// The most lines of each kind.
const ROWS: usize = 6;

impl Summary<'_> {
    pub(super) fn hosts(&self) -> Vec<Row> {
        let Some(gate) = self.jail.gate.get() else { return Vec::new() };
        let (label, tally) = (if gate.is_audit() { "would deny" } else { "denied" }, gate.tally());
        // What tried to send comes first, and mere lookups last.
        let mut refused: Vec<_> = tally.refused.iter().collect();
        refused.sort_by_key(|it| (!sends(it.reason), it.reason == HostReason::Lookup));
        // The flag of a host's first line also lifts what is refused after it.
        let mut seen = BTreeSet::new();
        refused.retain(|it| {
            seen.insert((
                it.to.pattern(),
                it.reason.remedy(&it.to).map(|(flag, _)| flag != "network"),
            ))
        });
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
        let distrusted = tally.greeted.iter().filter(|(_, answer)| {
            **answer == Greeted::Rejected || **answer == Greeted::Left && self.failed
        });
        rows.extend(distrusted.take(ROWS).map(|(to, _)| {
            let fix = match gate.rules().decide(to).reach {
                Reach::Download => {
                    format!(
                        "pass it through with --allow-host {}",
                        shell_word(to.pattern().to_string())
                    )
                }
                _ => "to have a credential added, it must trust $SSL_CERT_FILE".into(),
            };
            let cause = "the tool did not take the run's certificate, as when it pins its own";
            failure(to, format!("{cause}; {fix}"))
        }));
        rows.extend(tally.failed.iter().take(ROWS).map(|(to, why)| failure(to, printable(why))));
        rows
    }

    /// After a failure on the open network: the registries' credentials that were kept from the command.
    pub(super) fn withheld_logins(&self) -> Withheld {
        let jail = self.jail;
        let is_enforced = !jail.session.policy().setup().audit_only;
        let is_open = jail.options.network == Network::Open && cfg!(target_os = "linux");
        let run = (self.failed && is_open && is_enforced)
            .then(|| audit::named(&jail.dirs, jail.session.log().id()));
        let find = |run| Withheld::find(&jail.dirs, &jail.project, &run, self.dropped);
        run.flatten().map(find).unwrap_or_default()
    }
}

fn sends(reason: HostReason) -> bool {
    matches!(reason, HostReason::Upload | HostReason::UploadDenied | HostReason::Excess)
}

fn refusal(label: &'static str, Refusal { reason, to }: &Refusal) -> Row {
    let op = match reason {
        HostReason::Lookup => "lookup",
        _ if sends(*reason) || *reason == HostReason::Datagram => "send",
        _ => "connect",
    };
    let path = if *reason == HostReason::Lookup { to.host.to_string() } else { to.to_string() };
    Row { label, op: op.into(), path, advice: reason.advice(to) }
}
