//! Hosts, destinations, and the patterns by which rules name them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::printable;
use crate::{Error, Result};

/// The ports that a rule covers if it names none.
const WEB_PORTS: [u16; 2] = [443, 80];

/// A name in lower case with no final dot, or an address in its plainest form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn parse(text: &str) -> Option<Self> {
        let bare = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some(address.into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..64).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // Resolvers read `127.1` and `0x7f000001` as addresses.
        let last = name.rsplit('.').next()?;
        let is_number = last.starts_with("0x") || last.bytes().all(|byte| byte.is_ascii_digit());
        let is_name = name.len() <= 253 && !name.starts_with('-') && name.split('.').all(is_label);
        (is_name && !is_number).then_some(Self::Name(name))
    }

    pub fn localhost() -> Self {
        Self::Name("localhost".into())
    }

    /// Whether this is `localhost`, or an address by which servers name it.
    pub fn is_localhost(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => {
                *address == Ipv4Addr::LOCALHOST
                    || *address == Ipv6Addr::LOCALHOST
                    || address.is_unspecified()
            }
        }
    }

    /// Whether the two are one host, whichever way `localhost` is spelled.
    pub fn is(&self, other: &Self) -> bool {
        self == other || self.is_localhost() && other.is_localhost()
    }

    /// The host as a URL writes it.
    fn bracketed(&self) -> String {
        match self {
            Self::Address(IpAddr::V6(address)) => format!("[{address}]"),
            other => other.to_string(),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(address) => address.fmt(f),
        }
    }
}

/// Where a connection goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    /// `HOST` or `HOST:PORT`, as in a URL or a `Host` header.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = split_port(text)?;
        Some(Self { host: Host::parse(host)?, port: port.unwrap_or(default_port) })
    }

    pub fn is(&self, other: &Self) -> bool {
        self.port == other.port && self.host.is(&other.host)
    }

    /// Whether this is a named host on a port of the web, where downloading may be all that is wanted.
    pub fn is_web(&self) -> bool {
        matches!(self.host, Host::Name(_))
            && !self.host.is_localhost()
            && WEB_PORTS.contains(&self.port)
    }

    /// The pattern that a user would write to cover this.
    pub fn pattern(&self) -> HostPattern {
        let port = Some(self.port).filter(|port| !WEB_PORTS.contains(port));
        HostPattern { host: self.host.clone(), below: false, port }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host.bracketed(), self.port)
    }
}

/// A name, `*.suffix`, an address or `localhost`, with or without a port.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    host: Host,
    /// Whether it stands for the names below `host`, and not for `host` itself.
    below: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// Whether it names this host, whatever the port.
    pub fn names(&self, host: &Host) -> bool {
        match (&self.host, host) {
            (Host::Name(suffix), Host::Name(name)) if self.below => {
                name.strip_suffix(suffix).is_some_and(|start| start.ends_with('.'))
            }
            _ => !self.below && self.host.is(host),
        }
    }

    /// Whether it allows `to`: with no port, on those of the web.
    pub fn covers(&self, to: &Destination) -> bool {
        self.names(&to.host) && self.port.map_or(WEB_PORTS.contains(&to.port), |it| it == to.port)
    }

    /// Whether it denies `to`: with no port, on every one.
    pub fn forbids(&self, to: &Destination) -> bool {
        self.names(&to.host) && self.port.is_none_or(|port| port == to.port)
    }

    pub fn is_wildcard(&self) -> bool {
        self.below
    }

    /// The one destination that is meant, with HTTPS's port by default. A wildcard has none.
    pub fn destination(&self) -> Option<Destination> {
        let port = self.port.unwrap_or(443);
        (!self.below).then(|| Destination { host: self.host.clone(), port })
    }
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse =
            |problem: &str| Error::invalid(format!("the host `{}` {problem}", printable(text)));
        let written = text.trim();
        let written = ["https://", "http://"]
            .iter()
            .fold(written, |it, scheme| it.strip_prefix(scheme).unwrap_or(it));
        let written = written.strip_suffix('/').unwrap_or(written);
        let (rest, below) = written.strip_prefix("*.").map_or((written, false), |it| (it, true));
        if rest.contains('@') {
            return Err(Error::invalid("a host takes no login; write only HOST or HOST:PORT"));
        }
        let problem = if rest.is_empty() {
            "is empty"
        } else if rest.contains('/') {
            "has a path, a scheme or a range; a rule covers one whole host, so write HOST or HOST:PORT"
        } else if rest.contains('*') {
            "has a `*` that is not the start of `*.suffix`; for every host, use --network open"
        } else if !rest.is_ascii() {
            "is not ASCII; write an international name in its xn-- form"
        } else if rest.contains([',', ' ']) {
            "is a list; name one host at a time"
        } else {
            let (host, port) = split_port(rest)
                .ok_or_else(|| refuse("needs a port from 1 to 65535 after the colon"))?;
            match Host::parse(host).filter(|host| !below || matches!(host, Host::Name(_))) {
                Some(host) => return Ok(Self { host, below, port }),
                None => "is neither a name nor an address",
            }
        };
        Err(refuse(problem))
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = if self.below { "*." } else { "" };
        match self.port {
            Some(port) => write!(f, "{star}{}:{port}", self.host.bracketed()),
            None => write!(f, "{star}{}", self.host),
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

/// `None` if what stands for the port is not one. An IPv6 address has a port only after brackets.
fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
            Some((host, Some(port.parse().ok().filter(|port| *port != 0)?)))
        }
        _ => Some((text, None)),
    }
}
