//! The Seatbelt profile of a run on macOS.
//!
//! No path is written into it. Each is a parameter, so a name cannot be taken for a rule.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::Plan;

/// Addresses, name lookups, and checking certificates.
const NETWORK: &str = r#"
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow network-outbound (remote ip "*:*"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"
    "com.apple.dnssd.service" "com.apple.trustd.agent"))
"#;

pub(super) struct Profile {
    rules: String,
    /// The values of the parameters P0, P1 and so on.
    paths: Vec<OsString>,
}

impl Profile {
    /// The profile for `plan`, under which `init` is the first program to run.
    pub fn new(plan: &Plan, init: &Path) -> Self {
        let mut profile = Self { rules: include_str!("seatbelt.sb").into(), paths: Vec::new() };
        profile.allow(
            "file-read* file-write* network-bind network-inbound network-outbound",
            "subpath",
            &plan.top,
        );
        profile.allow("file-read*", "literal", init.as_os_str());
        for path in &plan.confinement.binds {
            profile.allow("file-read*", "subpath", path);
        }
        if let Some(terminal) = &plan.terminal {
            profile.allow("file-read* file-write-data file-ioctl", "literal", terminal);
        }
        if let Some(socket) = &plan.control {
            profile.allow("network-outbound", "literal", socket);
        }
        if plan.network {
            profile.rules += NETWORK;
        }
        profile
    }

    fn allow(&mut self, operations: &str, filter: &str, path: &OsStr) {
        self.rules +=
            &format!("(allow {operations} ({filter} (param \"P{}\")))\n", self.paths.len());
        self.paths.push(path.to_owned());
    }

    /// What `sandbox-exec` is given before the program.
    pub fn arguments(self) -> Vec<OsString> {
        let mut arguments = vec!["-p".into(), self.rules.into()];
        for (index, path) in self.paths.into_iter().enumerate() {
            arguments
                .extend(["-D".into(), [format!("P{index}=").into(), path].into_iter().collect()]);
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;
    use crate::launch::Confinement;

    fn plan(readable: OsString, network: bool) -> Plan {
        Plan {
            top: "/private/tmp/run/view".into(),
            confinement: Confinement { binds: vec![readable], ..Confinement::default() },
            control: Some("/private/tmp/run/control".into()),
            terminal: None,
            network,
            descriptors: None,
        }
    }

    /// The rules without their comments.
    fn rules(plan: &Plan) -> String {
        let all = Profile::new(plan, Path::new("/opt/fusejail")).rules;
        all.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn a_name_never_becomes_part_of_the_rules() {
        let odd = OsString::from_vec(b"/a\")) (allow default) ;\\\n=\xff".to_vec());
        assert_eq!(rules(&plan(odd.clone(), true)), rules(&plan("/usr".into(), true)));
        let arguments =
            Profile::new(&plan(odd.clone(), true), Path::new("/opt/fusejail")).arguments();
        assert_eq!(arguments[2..4], ["-D", "P0=/private/tmp/run/view"]);
        assert_eq!(arguments[7], ["P2=".into(), odd].into_iter().collect::<OsString>());
        assert_eq!(
            arguments[1].to_str().unwrap().matches("(param ").count(),
            arguments.len() / 2 - 1
        );
    }

    #[test]
    fn only_the_view_can_be_changed_and_no_service_starts_programs() {
        let rules = rules(&plan("/usr".into(), true));
        assert!(rules.starts_with("(version 1)\n(deny default)"));
        assert_eq!(rules.matches('(').count(), rules.matches(')').count());
        let writable: Vec<_> = rules.lines().filter(|line| line.contains("file-write*")).collect();
        assert!(matches!(writable[..], [only] if only.ends_with("(subpath (param \"P0\")))")));
        for way_out in
            ["appleevent", "lsopen", "launchservices", "job-creation", "SecurityServer", "network*"]
        {
            assert!(!rules.contains(way_out), "{way_out}");
        }
    }

    #[test]
    fn without_a_network_only_the_runs_own_sockets_are_left() {
        assert!(rules(&plan("/usr".into(), true)).contains("(remote ip"));
        let rules = rules(&plan("/usr".into(), false));
        let reachable: Vec<_> = rules.lines().filter(|line| line.contains("network-")).collect();
        assert!(
            matches!(reachable[..], [view, control] if view.contains("P0") && control.contains("P3"))
        );
    }
}
