//! The hosts that a run needed.

use std::collections::{BTreeMap, BTreeSet};

use crate::audit::{Op, Record};
use crate::hosts::{Destination, Host, HostReason};

#[derive(Debug, Default)]
pub struct Hosts {
    /// Whether the run had the guarded network, as far as its records tell.
    pub is_guarded: bool,
    /// The values for each option.
    pub options: BTreeMap<&'static str, BTreeSet<String>>,
    pub notes: BTreeSet<String>,
}

impl Hosts {
    pub fn add(&mut self, record: &Record) {
        let host =
            record.host.as_deref().filter(|_| record.op == Op::Connect).and_then(Host::parse);
        let to = host.zip(record.port).map(|(host, port)| Destination { host, port });
        let Some((to, reason)) = to.zip(HostReason::from_id(&record.reason)) else { return };
        self.is_guarded = true;
        let needed = match reason {
            HostReason::Allowed => Some(("allow-host", to.pattern().to_string())),
            HostReason::Download => Some(("download-host", to.pattern().to_string())),
            HostReason::Token => {
                self.notes.insert(format!("{} was reached by --token; pass that again", to.host));
                return;
            }
            _ if !record.result.is_refusal() || record.probe => return,
            _ => reason.remedy(&to).filter(|(option, _)| *option != "network"),
        };
        match needed {
            Some((option, host)) => self.options.entry(option).or_default().insert(host),
            None => self.notes.insert(format!("cannot grant {to}: {}", reason.describe())),
        };
    }

    /// Leaves out the downloads from hosts that are allowed anything.
    pub fn narrow(&mut self) {
        let allowed = self.options.get("allow-host").cloned().unwrap_or_default();
        self.options.entry("download-host").or_default().retain(|host| !allowed.contains(host));
        self.options.retain(|_, hosts| !hosts.is_empty());
    }
}
