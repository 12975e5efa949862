//! The decision about a destination.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use super::{Credential, Destination, Host, HostPattern, Registry, is_local};
use crate::text::shell_word;

static BUILT_IN: LazyLock<Vec<HostPattern>> =
    LazyLock::new(|| listed(include_str!("../../data/hosts.txt")));
static TELEMETRY: LazyLock<Vec<HostPattern>> =
    LazyLock::new(|| listed(include_str!("../../data/telemetry.txt")));

fn listed(text: &str) -> Vec<HostPattern> {
    let hosts = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    hosts.map(|line| line.parse().expect("the built-in hosts are valid")).collect()
}

/// The hosts from which every guarded run may download.
pub fn built_in() -> &'static [HostPattern] {
    &BUILT_IN
}

/// What a command may do at a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    /// HTTP requests that only read.
    Download,
    /// Any request over HTTPS.
    Https,
    /// Anything over TCP.
    Anything,
}

macro_rules! reasons {
    ($($name:ident $id:literal $words:literal,)*) => {
        /// The rule that decided.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum HostReason { $(#[doc = $words] $name,)* }

        impl HostReason {
            /// Its stable name in the log.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            pub fn describe(self) -> &'static str {
                match self { $(Self::$name => $words,)* }
            }

            pub fn from_id(id: &str) -> Option<Self> {
                match id { $($id => Some(Self::$name),)* _ => None }
            }
        }
    };
}

reasons! {
    Denied "deny-host" "you denied this host",
    Token "token" "named in --token",
    Allowed "allow-host" "you allowed this host",
    Download "download-host" "you allowed downloads from this host",
    Settings "tool-settings" "named in your tools' settings",
    Learnt "registry" "a registry that your package managers use",
    BuiltIn "built-in-host" "a built-in host for downloads",
    Credential "credential" "your credential was added outside the jail",
    Unlisted "unlisted-host" "not an allowed host",
    UnlistedLogin "unlisted-login" "not an allowed host; downloads from it would get your netrc login",
    Telemetry "telemetry" "not an allowed host, and tools do without it",
    Upload "upload" "only downloads are allowed",
    UploadDenied "deny-upload" "you denied uploads to this host",
    Excess "too-much-sent" "more was sent than downloads need",
    Lookup "name-lookup" "not an allowed host, so the lookup was not sent",
    Datagram "udp" "UDP is not relayed",
    WrongName "wrong-name" "the request names another host",
    NotHttp "not-http" "only HTTP downloads are allowed",
    Unencrypted "not-https" "a token is sent only over HTTPS",
    Trace "trace" "TRACE would show the credential",
    Local "local-address" "the name leads to this machine or a link-local address",
}

impl HostReason {
    /// Whether no rule speaks of the host, so that the user may be asked.
    pub fn is_unlisted(self) -> bool {
        matches!(self, Self::Unlisted | Self::UnlistedLogin)
    }

    /// The narrowest option that lifts this refusal of `to`, with its argument.
    pub fn remedy(self, to: &Destination) -> Option<(&'static str, String)> {
        let option = match self {
            Self::Unlisted if to.is_web() => "download-host",
            Self::UnlistedLogin | Self::Lookup | Self::Local => "download-host",
            Self::Unlisted | Self::Telemetry | Self::Upload | Self::Excess | Self::NotHttp => {
                "allow-host"
            }
            Self::Datagram => return Some(("network", "open".into())),
            _ => return None,
        };
        let host =
            if self == Self::Lookup { to.host.to_string() } else { to.pattern().to_string() };
        Some((option, host))
    }

    /// This refusal of `to` in words, with what would lift it.
    pub fn advice(self, to: &Destination) -> String {
        let Some((option, value)) = self.remedy(to) else { return self.describe().into() };
        let value = shell_word(value);
        let advice = format!("{}; allow with --{option} {value}", self.describe());
        match (self, option) {
            (Self::Unlisted | Self::UnlistedLogin, "download-host") => {
                format!("{advice} or, to send too, --allow-host {value}")
            }
            (Self::Lookup, _) => format!("{advice} or --allow-host {value}"),
            _ => advice,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct HostVerdict {
    pub reach: Reach,
    pub reason: HostReason,
    /// Whether this very host was named, and not only covered by a built-in or `*` rule.
    pub is_named: bool,
}

/// All that is known about hosts in one run.
#[derive(Clone, Debug, Default)]
pub struct HostRules {
    pub denied: Vec<HostPattern>,
    /// Those from which nothing but downloads is allowed, whatever else is granted.
    pub no_uploads: Vec<HostPattern>,
    pub tokens: Vec<HostPattern>,
    pub allowed: Vec<HostPattern>,
    pub download: Vec<HostPattern>,
    /// Those named in the user's own tool settings and variables.
    pub settings: Vec<HostPattern>,
    pub learnt: Vec<HostPattern>,
    /// The logins in the user's netrc. They open no host.
    pub logins: Vec<(Host, Credential)>,
    /// Whether this run is a package manager's trial download, which may use any named web host.
    pub is_learning: bool,
}

impl HostRules {
    /// The first rule that matches wins.
    pub fn decide(&self, to: &Destination) -> HostVerdict {
        if self.denied.iter().any(|pattern| pattern.forbids(to)) {
            return HostVerdict {
                reach: Reach::Nothing,
                reason: HostReason::Denied,
                is_named: false,
            };
        }
        let matching = || self.rows().filter(|(pattern, ..)| pattern.covers(to));
        let is_named = matching()
            .any(|(pattern, _, reason)| !pattern.is_wildcard() && reason != HostReason::BuiltIn);
        // A token's host keeps plain HTTP's port for the rows below.
        let first = matching().find(|(_, reach, _)| *reach != Reach::Https || to.port != 80);
        let (reach, reason) = match first.or_else(|| matching().next()) {
            Some((_, reach, reason)) => (reach, reason),
            None if TELEMETRY.iter().any(|pattern| pattern.forbids(to)) => {
                (Reach::Nothing, HostReason::Telemetry)
            }
            None if self.is_learning && to.is_web() => (Reach::Download, HostReason::Learnt),
            None if self.login(&to.host).is_some() => (Reach::Nothing, HostReason::UnlistedLogin),
            None => (Reach::Nothing, HostReason::Unlisted),
        };
        let most = if self.denies_uploads(to) { Reach::Download } else { Reach::Anything };
        HostVerdict { reach: reach.min(most), reason, is_named }
    }

    fn login(&self, host: &Host) -> Option<&Credential> {
        self.logins.iter().find(|(machine, _)| machine.is(host)).map(|(_, login)| login)
    }

    /// `to` as a registry with its netrc login, which is how git keeps one, if the user named that
    /// very host for downloads.
    pub fn netrc_registry(&self, to: &Destination) -> Option<Registry> {
        let login = self.login(&to.host)?;
        let is_named = self.download.iter().any(|it| it.destination().is_some_and(|it| it.is(to)));
        let (scope, credential) = ("/".into(), Some(login.clone()));
        is_named.then(|| Registry { at: to.clone(), is_encrypted: true, scope, credential })
    }

    pub fn denies_uploads(&self, to: &Destination) -> bool {
        self.no_uploads.iter().any(|pattern| pattern.forbids(to))
    }

    /// Adds the hosts that a package manager was seen to use.
    pub fn learn(&mut self, hosts: Vec<HostPattern>) {
        self.learnt.extend(hosts);
        self.learnt.sort();
        self.learnt.dedup();
    }

    fn rows(&self) -> impl Iterator<Item = (&HostPattern, Reach, HostReason)> {
        let rows = [
            (&self.tokens[..], Reach::Https, HostReason::Token),
            (&self.allowed, Reach::Anything, HostReason::Allowed),
            (&self.download, Reach::Download, HostReason::Download),
            (built_in(), Reach::Download, HostReason::BuiltIn),
            (&self.settings, Reach::Download, HostReason::Settings),
            (&self.learnt, Reach::Download, HostReason::Learnt),
        ];
        rows.into_iter().flat_map(|(list, reach, why)| list.iter().map(move |it| (it, reach, why)))
    }

    /// Whether some port of `host` may be reached.
    pub fn knows(&self, host: &Host) -> bool {
        let to = Destination { host: host.clone(), port: 0 };
        !self.denied.iter().any(|pattern| pattern.forbids(&to))
            && self.rows().any(|(pattern, ..)| pattern.names(host))
    }

    /// Whether `to` may be reached at `address`, which its name was found to lead to.
    pub fn decide_address(
        &self,
        to: &Destination,
        address: SocketAddr,
        is_own: &dyn Fn(IpAddr) -> bool,
    ) -> Result<(), HostReason> {
        let bare = self.decide(&Destination { host: address.ip().into(), port: address.port() });
        if bare.reason == HostReason::Denied {
            Err(HostReason::Denied)
        } else if self.decide(to).is_named || !is_local(address.ip(), is_own) {
            Ok(())
        } else {
            Err(HostReason::Local)
        }
    }
}
