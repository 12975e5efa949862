//! The secrets that are added to requests outside the jail, and where each may go.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};

use super::{Destination, HostPattern, HttpRequest, built_in};
use crate::{Error, Result};

/// A shorter secret is masked only with what stands around it, as packages may hold it by chance.
const DISTINCTIVE: usize = 12;

/// The value of an `Authorization` header.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential(String);

impl Credential {
    /// `None` if the value could not stand in a header.
    pub fn new(value: String) -> Option<Self> {
        let is_text = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        (is_text && !value.trim().is_empty()).then_some(Self(value))
    }

    pub fn basic(user: &[u8], password: &[u8]) -> Self {
        Self(format!("Basic {}", BASE64.encode([user, b":", password].concat())))
    }

    /// With the password in base64, as npm keeps it.
    pub fn of_encoded(user: &str, password: &str) -> Option<Self> {
        Some(Self::basic(user.as_bytes(), &BASE64.decode(password).ok()?))
    }

    /// From the `user:password` of a URL.
    pub fn of_login(login: &str) -> Self {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let [user, password] = [user, password].map(|it| super::request::unescaped(it.as_bytes()));
        Self::basic(&user, &password)
    }

    pub fn header(&self) -> &str {
        &self.0
    }

    /// The texts by which a reply would give it away.
    pub fn secrets(&self) -> Vec<Vec<u8>> {
        let token = self.0.rsplit(' ').next().unwrap_or_default();
        let login =
            self.0.strip_prefix("Basic ").and_then(|it| BASE64.decode(it).ok()).unwrap_or_default();
        let (user, password) =
            login.split_at(login.iter().position(|byte| *byte == b':').unwrap_or(0));
        // A token may be sent as the user's name, with no password.
        let secret = password.get(1..).filter(|it| !it.is_empty()).unwrap_or(user);
        let parts =
            [token.as_bytes(), &login, secret].into_iter().filter(|it| it.len() >= DISTINCTIVE);
        parts.chain([self.0.as_bytes()]).map(<[u8]>::to_vec).collect()
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

/// A URL that the user's settings name, with the credential that they give for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registry {
    pub at: Destination,
    pub is_encrypted: bool,
    /// The path below which the credential may be sent. It starts and ends with `/`.
    pub scope: String,
    pub credential: Option<Credential>,
}

impl Registry {
    /// An `http` or `https` URL, whose login becomes the credential.
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let is_encrypted = match scheme.rsplit('+').next()?.to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(login, host)| (Some(login), host));
        let at = Destination::parse(host, if is_encrypted { 443 } else { 80 })?;
        let path = path.split(['?', '#']).next()?.trim_matches('/');
        let scope = if path.is_empty() { "/".into() } else { format!("/{path}/") };
        Some(Self { at, is_encrypted, scope, credential: login.map(Credential::of_login) })
    }

    /// Whether requests to `to` may get a credential from here. Those to a code host never do.
    pub fn serves(&self, to: &Destination) -> bool {
        self.credential.is_some()
            && self.at.is(to)
            && !built_in().iter().any(|it| it.names(&to.host))
    }

    /// The credential for this request, from the registry with the longest URL above it.
    pub fn credential_for<'a>(
        all: &'a [Self],
        to: &Destination,
        request: &HttpRequest,
    ) -> Option<&'a Credential> {
        let fits = |it: &&Self| {
            it.serves(to)
                && (request.is_encrypted || !it.is_encrypted)
                && request.downloads_below(&it.scope)
        };
        all.iter().filter(fits).max_by_key(|it| it.scope.len())?.credential.as_ref()
    }
}

/// `NAME=HOST`: the variable `NAME` is for `HOST` alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TokenRule {
    pub variable: String,
    pub host: HostPattern,
}

impl FromStr for TokenRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The text is not repeated, since a slip of the hand would have put the secret in it.
        let refuse = || {
            Error::invalid(
                "a token is written NAME=HOST, with the name of a variable and the host that it is for, never its value",
            )
        };
        let (variable, host) = text.trim().split_once('=').ok_or_else(refuse)?;
        let is_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let is_host = host.contains(['.', ':']) || host == "localhost";
        if variable.is_empty() || !variable.bytes().all(is_name) || !is_host {
            return Err(refuse());
        }
        Ok(Self { variable: variable.into(), host: host.parse().map_err(|_| refuse())? })
    }
}

impl fmt::Display for TokenRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.variable, self.host)
    }
}

impl TryFrom<String> for TokenRule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<TokenRule> for String {
    fn from(rule: TokenRule) -> Self {
        rule.to_string()
    }
}

/// A variable's real value, and what the command is given in its place.
#[derive(Clone)]
pub struct Token {
    pub host: HostPattern,
    pub stand_in: String,
    pub value: String,
}

impl Token {
    /// The value of a header with the real token for the stand-in, if it is one that authenticates.
    pub fn swap(&self, name: &str, value: &str) -> Option<Credential> {
        let is_authentication = ["auth", "key", "token"].iter().any(|word| name.contains(word));
        let swap = |text: &str| {
            (is_authentication && text.contains(&self.stand_in))
                .then(|| text.replacen(&self.stand_in, &self.value, 1))
        };
        let in_login = || {
            let (scheme, login) =
                value.split_once(' ').filter(|it| it.0.eq_ignore_ascii_case("basic"))?;
            let login = swap(str::from_utf8(&BASE64.decode(login).ok()?).ok()?)?;
            Some(format!("{scheme} {}", BASE64.encode(login)))
        };
        Credential::new(swap(value).or_else(in_login)?)
    }
}

/// A worthless value for the command to hold. Tools tell kinds of key by starts such as `sk-`, so
/// such a start is kept.
pub fn stand_in_for(value: &str) -> String {
    let is_tag = |part: &&str| {
        let letters = part.trim_end_matches(['-', '_']);
        (2..=4).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let tags = if value.len() < 32 { 0 } else { 2 };
    let start: String = value.split_inclusive(['-', '_']).take(tags).take_while(is_tag).collect();
    let [high, low] = [0, 1].map(|part| RandomState::new().hash_one(part));
    format!("{start}fusejail0stand0in0{high:016x}{low:016x}")
}
