//! Which HTTP requests only read, and which may carry a registry's credential.

use super::{HostReason, Reach};

/// The most bytes of URL and headers in one download. Real ones have under 2 KiB.
pub const HEAD_LIMIT: usize = 16 << 10;
/// The largest body of a `POST` that only reads.
pub const QUERY_BODY_LIMIT: u64 = 4 << 20;
/// The most that all of a run's downloads may send.
pub const RUN_LIMIT: u64 = 32 << 20;

/// Headers by which servers let a `GET` act as another method, or on another path.
const OVERRIDES: &[&str] = &[
    "x-http-method-override",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
/// Where npm, pnpm, Yarn and bun post the packages to audit.
const AUDITS: &[&str] = &[
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];
/// An npm registry's routes below `/-/` that say nothing of the account.
const NPM_ROUTES: &[&[&str]] = &[
    &["npm", "v1", "security"],
    &["npm", "v1", "keys"],
    &["npm", "v1", "attestations"],
    &["v1", "search"],
    &["ping"],
];
/// Steps of the routes at which other registries show accounts or hand out tokens.
const ACCOUNT_ROUTES: &[&[&str]] = &[
    &["api", "v1", "me"],
    &["api", "v1", "tokens"],
    &["api", "v1", "api_key"],
    &["api", "v4", "user"],
    &["api", "v4", "personal_access_tokens"],
    &["api", "security"],
    &["api", "npm", "auth"],
    &["access", "api"],
    &["service", "rest"],
    &["manage", "account"],
    &["+login"],
];

/// What the rules need to know of a request.
#[derive(Clone, Copy, Debug)]
pub struct HttpRequest<'a> {
    pub method: &'a str,
    /// As it was sent, from its first slash to before any `?`.
    pub path: &'a str,
    pub query: Option<&'a str>,
    /// The names are in lower case.
    pub headers: &'a [(&'a str, &'a [u8])],
    pub has_body: bool,
    pub is_encrypted: bool,
}

impl HttpRequest<'_> {
    /// Whether it may be sent where the command has `reach`.
    pub fn decide(&self, reach: Reach) -> Result<(), HostReason> {
        match reach {
            Reach::Nothing => Err(HostReason::Unlisted),
            Reach::Download if !self.is_download() => Err(HostReason::Upload),
            Reach::Download if self.size() > HEAD_LIMIT => Err(HostReason::Excess),
            Reach::Https if !self.is_encrypted => Err(HostReason::Unencrypted),
            Reach::Https
                if ["TRACE", "TRACK"].iter().any(|it| self.method.eq_ignore_ascii_case(it)) =>
            {
                Err(HostReason::Trace)
            }
            _ => Ok(()),
        }
    }

    /// The bytes of its URL and headers.
    pub fn size(&self) -> usize {
        let headers: usize =
            self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        self.path.len() + self.query.map_or(0, str::len) + headers
    }

    pub fn is_download(&self) -> bool {
        let is_disguised = self.headers.iter().any(|(name, _)| OVERRIDES.contains(name));
        let parameters = decoded(self.query.unwrap_or_default());
        let is_write = |it: &str| it.starts_with("_method=") || it == "service=git-receive-pack";
        if is_disguised
            || self.header("upgrade").is_some()
            || parameters.split(['&', ';']).any(is_write)
        {
            return false;
        }
        match self.method {
            "GET" | "HEAD" => !self.has_body,
            "POST" => self.query.is_none() && self.is_query(),
            _ => false,
        }
    }

    fn is_query(&self) -> bool {
        let Some(steps) = self.steps().filter(|_| !self.path.contains([';', '#'])) else {
            return false;
        };
        let has_type = |wanted: &str| {
            let mut types = self.headers.iter().filter(|(name, _)| *name == "content-type");
            types.next().is_some_and(|(_, it)| it.starts_with(wanted.as_bytes()))
                && types.next().is_none()
        };
        // A code host's API takes a file's name at the end of a path, so any ending could be had there.
        let is_api = steps.first().is_some_and(|first| first == "api");
        let is_fetch = !is_api && self.path.ends_with("/git-upload-pack");
        let is_audit = !steps.iter().any(|step| step == "repository")
            && AUDITS.iter().any(|route| self.path.ends_with(route));
        is_fetch && has_type("application/x-git-upload-pack-request")
            || is_audit && has_type("application/json")
    }

    fn header(&self, wanted: &str) -> Option<&[u8]> {
        self.headers.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value)
    }

    /// The steps of the path as any server might read them, or `None` if one could lead upwards.
    fn steps(&self) -> Option<Vec<String>> {
        let path = decoded(self.path);
        let steps =
            path.split(['/', '\\']).map(|step| step.split(';').next().unwrap_or_default().trim());
        let steps: Vec<_> = steps.filter(|step| !step.is_empty()).map(str::to_lowercase).collect();
        let is_odd = |step: &String| {
            step.bytes().all(|byte| byte == b'.')
                || step.contains(|c: char| c.is_control() || "%?#\u{fffd}".contains(c))
        };
        (self.path.starts_with('/') && !steps.iter().any(is_odd)).then_some(steps)
    }

    /// Whether this downloads a package, or facts about one, from below `scope`, which ends in `/`.
    pub(super) fn downloads_below(&self, scope: &str) -> bool {
        let is_below = self.path.starts_with(scope) || self.path == scope.trim_end_matches('/');
        is_below
            && self.is_download()
            && self.steps().is_some_and(|steps| !is_account_route(&steps))
    }
}

/// With its escapes undone twice, as a proxy and then a server might.
fn decoded(text: &str) -> String {
    String::from_utf8_lossy(&unescaped(&unescaped(text.as_bytes()))).into_owned()
}

/// With each `%XX` as its byte.
pub(super) fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split(|byte| *byte == b'%');
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let digit = |at: usize| char::from(*part.get(at)?).to_digit(16);
        match digit(0).zip(digit(1)) {
            Some((high, low)) => plain.extend([&[(high * 16 + low) as u8], &part[2..]].concat()),
            None => plain.extend([b"%", part].concat()),
        }
    }
    plain
}

fn is_account_route(steps: &[String]) -> bool {
    let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
    let is_about_packages = |route: &[&str]| match route {
        [file] => file.ends_with(".tgz"),
        [scope, file] if scope.starts_with('@') => file.ends_with(".tgz"),
        ["package", .., "dist-tags"] => true,
        _ => NPM_ROUTES.iter().any(|known| route.starts_with(known)),
    };
    // Artifactory writes out a token for an npm client at api/npm/REPOSITORY/auth/SCOPE.
    let is_account = |rest: &[&str]| match rest {
        ["-", route @ ..] => !is_about_packages(route),
        ["api", "npm", _, "auth", scope] => *scope != "-",
        _ => ACCOUNT_ROUTES.iter().any(|route| rest.starts_with(route)),
    };
    (0..steps.len()).any(|at| is_account(&steps[at..]))
}
