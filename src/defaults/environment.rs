//! The environment of a confined command: the caller's, less credentials and host sockets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A word of a name that ends in one of these marks a credential, as in `PGPASSWORD`.
const SECRET_ENDINGS: &[&str] = &[
    "TOKEN",
    "TOKENS",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
    "ACCESSKEY",
    "PRIVATEKEY",
    "SECRETKEY",
    "AUTHORIZATION",
    "EXTRAHEADER",
    "ASKPASS",
];
/// These mark one only as a whole word, for the sake of `GIT_AUTHOR_NAME` and `KEYBOARD`.
const SECRET_WORDS: &[&str] = &[
    "KEY", "KEYS", "AUTH", "OAUTH", "PASS", "PWD", "PAT", "OTP", "JWT", "BEARER", "COOKIE",
    "CREDS", "DSN", "WEBHOOK", "IPC",
];
/// Names that start like this hold a session's key or the address of a host's service.
const DROPPED_STARTS: &[&str] = &[
    "BW_SESSION",
    "OP_SESSION",
    "SSHPASS",
    "SSH_AGENT_",
    "GPG_AGENT_",
    "DBUS_",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "SESSION_MANAGER",
    "PULSE_SERVER",
];
const DROPPED_NAMES: &[&str] = &["DISPLAY"];
/// These describe the user's shell, and nothing misses them.
const SHELL_NAMES: &[&str] = &["OLDPWD", "TMUX", "STY", "NVIM"];
/// These only look like credentials.
const HARMLESS_NAMES: &[&str] = &["PWD", "COREPACK_INTEGRITY_KEYS"];
/// Without these a tool would quietly turn to another server, so they lose only their login.
const ROUTE_WORDS: &[&str] = &["PROXY", "REGISTRY", "INDEX"];

pub struct Cleaned {
    pub vars: Vec<(OsString, OsString)>,
    /// The names of the variables that were removed, or lost the login in their address.
    pub dropped: Vec<OsString>,
}

/// This process's environment, cleaned. The variables named in `pass` are left as they are.
pub fn cleaned(pass: &[OsString]) -> Cleaned {
    let mut vars = inherited();
    // By default Node keeps this cache in /tmp, where it would be written only to be discarded.
    if !vars.contains_key(OsStr::new("NODE_COMPILE_CACHE")) {
        vars.insert("NODE_DISABLE_COMPILE_CACHE".into(), "1".into());
    }
    clean(vars, pass)
}

/// This process's environment with its credentials, for a run that protects nothing.
pub fn whole() -> Cleaned {
    let vars = inherited().into_iter().filter(|(name, _)| name != "OLDPWD").collect();
    Cleaned { vars, dropped: Vec::new() }
}

/// A shell looks at `PWD` and `OLDPWD` when it starts, so they must not name a hidden folder or link.
fn inherited() -> BTreeMap<OsString, OsString> {
    env::vars_os().chain(env::current_dir().map(|here| ("PWD".into(), here.into()))).collect()
}

fn clean(mut vars: BTreeMap<OsString, OsString>, pass: &[OsString]) -> Cleaned {
    let mut cleaned = Cleaned { vars: vec![], dropped: vec![] };
    cleaned.take_git_settings(&mut vars, pass);
    vars.retain(|name, _| pass.contains(name) || !SHELL_NAMES.iter().any(|it| name == it));
    for (name, value) in vars {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        let is_secret = is_private_name(&upper) || is_private_value(&value);
        if pass.contains(&name) || !is_secret && login_in(value.as_bytes()).is_none() {
            cleaned.vars.push((name, value));
            continue;
        }
        let is_route = words(&upper).any(|word| ROUTE_WORDS.iter().any(|end| word.ends_with(end)));
        if is_route && !is_secret {
            cleaned.vars.push((name.clone(), without_logins(value)));
        }
        cleaned.dropped.push(name);
    }
    cleaned
}

impl Cleaned {
    /// git dies unless its numbered settings come in pairs and without a gap, so they are kept or
    /// dropped as pairs, and numbered anew.
    fn take_git_settings(&mut self, vars: &mut BTreeMap<OsString, OsString>, pass: &[OsString]) {
        let Some(count) = vars.remove(OsStr::new("GIT_CONFIG_COUNT")) else { return };
        let count: usize = count.to_string_lossy().trim().parse().unwrap_or(0);
        let names =
            |n| ["KEY", "VALUE"].map(|part| OsString::from(format!("GIT_CONFIG_{part}_{n}")));
        let mut kept = 0;
        for old in (0..count).map(names) {
            let [Some(key), Some(value)] = old.each_ref().map(|name| vars.remove(name)) else {
                break;
            };
            let is_secret = is_private_name(&key.to_string_lossy().to_ascii_uppercase())
                || [&key, &value]
                    .iter()
                    .any(|it| is_private_value(it) || login_in(it.as_bytes()).is_some());
            if is_secret && !old.iter().any(|name| pass.contains(name)) {
                self.dropped.push(old[1].clone());
            } else {
                self.vars.extend(names(kept).into_iter().zip([key, value]));
                kept += 1;
            }
        }
        self.vars.push(("GIT_CONFIG_COUNT".into(), kept.to_string().into()));
        // Any that are left lie past the count, where git would not look.
        vars.retain(|name, _| !name.as_bytes().starts_with(b"GIT_CONFIG_VALUE_"));
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic())
}

fn is_private_name(upper: &str) -> bool {
    let marks_secret = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
    };
    !HARMLESS_NAMES.contains(&upper)
        && (words(upper).any(marks_secret)
            || DROPPED_NAMES.contains(&upper)
            || DROPPED_STARTS.iter().any(|start| upper.starts_with(start))
            || ["SOCK", "SOCKET"].iter().any(|end| upper.ends_with(end)))
}

fn is_private_value(value: &OsStr) -> bool {
    let value = value.to_string_lossy().to_ascii_lowercase();
    let marks = ["private key-----", "authorization:", "password=", "token=", "accountkey="];
    value.starts_with("unix:") || marks.iter().any(|mark| value.contains(mark))
}

/// Where the first URL in `text` that has a login has it, with the `@`. On the web a name alone
/// counts, since tokens are sent that way; `ssh://git@host` does not.
fn login_in(text: &[u8]) -> Option<Range<usize>> {
    (3..text.len()).filter(|at| text[..*at].ends_with(b"://")).find_map(|start| {
        let ends_host = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'/';
        let authority = text[start..].split(ends_host).next()?;
        let login = &authority[..authority.iter().rposition(|byte| *byte == b'@')?];
        let is_web = text[..start].ends_with(b"http://") || text[..start].ends_with(b"https://");
        (is_web || login.contains(&b':')).then_some(start..start + login.len() + 1)
    })
}

fn without_logins(value: OsString) -> OsString {
    let mut value = value.into_vec();
    while let Some(login) = login_in(&value) {
        value.drain(login);
    }
    OsString::from_vec(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variables that are left of `lines`, and the names of those that were dropped.
    fn clean_lines(lines: &[&str], pass: &[&str]) -> (Vec<String>, Vec<OsString>) {
        let pairs = lines.iter().map(|line| line.split_once('=').unwrap_or((line, "x")));
        let pass: Vec<OsString> = pass.iter().map(OsString::from).collect();
        let cleaned =
            clean(pairs.map(|(name, value)| (name.into(), value.into())).collect(), &pass);
        let line = |(name, value): &(OsString, OsString)| {
            format!("{}={}", name.display(), value.display())
        };
        (cleaned.vars.iter().map(line).collect(), cleaned.dropped)
    }

    #[test]
    fn credentials_and_sockets_are_dropped_unless_passed() {
        for line in [
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_ACCESS_KEY_ID",
            "PGPASSWORD",
            "MYSQL_PWD",
            "OPENAI_API_KEY",
            "npm_config__auth",
            "npm_config_//host/:_authToken",
            "DB_PASS2",
            "CARGO_REGISTRY_TOKEN",
            "SSH_AUTH_SOCK",
            "DBUS_SESSION_BUS_ADDRESS",
            "DISPLAY",
            "SWAYSOCK",
            "DATABASE_URL=postgres://me:pw@db/app",
            "REPO=git+https://abc123@host/repo",
            "ENGINE=unix:///run/engine",
            "CONNECTION=Server=db;Password=pw",
        ] {
            let name = line.split('=').next().unwrap();
            assert_eq!(clean_lines(&[line], &[]), (vec![], vec![name.into()]));
            assert_eq!(clean_lines(&[line], &[name]).0.len(), 1);
        }
    }

    #[test]
    fn what_only_looks_like_one_is_kept() {
        for line in [
            "GIT_AUTHOR_NAME=A",
            "KEYBOARD=de",
            "TOKENIZERS_PARALLELISM=1",
            "PWD=/a",
            "PATH=/a@b:/c",
            "COREPACK_INTEGRITY_KEYS=0",
            "REPO=ssh://git@host/repo",
            "EMAIL=a@b.c",
            "npm_config_registry=https://host/@scope/",
            "PIP_SOCKET_TIMEOUT=1",
            "COMPASS=n",
        ] {
            assert_eq!(clean_lines(&[line], &[]), (vec![line.into()], vec![]));
        }
    }

    #[test]
    fn a_proxy_or_registry_keeps_its_address() {
        let lines = [
            "PIP_EXTRA_INDEX_URL=https://a:b@one/ https://c@two/",
            "https_proxy=http://me:p@ss@proxy:80",
        ];
        let (vars, dropped) = clean_lines(&lines, &[]);
        assert_eq!(
            vars,
            ["PIP_EXTRA_INDEX_URL=https://one/ https://two/", "https_proxy=http://proxy:80"]
        );
        assert_eq!(dropped, ["PIP_EXTRA_INDEX_URL", "https_proxy"]);
    }

    #[test]
    fn numbered_git_settings_stay_consistent() {
        let lines = [
            "GIT_CONFIG_COUNT=2",
            "GIT_CONFIG_KEY_0=http.extraHeader",
            "GIT_CONFIG_VALUE_0=X: y",
            "GIT_CONFIG_KEY_1=user.name",
            "GIT_CONFIG_VALUE_1=A",
        ];
        let (vars, dropped) = clean_lines(&lines, &[]);
        assert_eq!(
            vars,
            ["GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=A", "GIT_CONFIG_COUNT=1"]
        );
        assert_eq!(dropped, ["GIT_CONFIG_VALUE_0"]);
        assert_eq!(clean_lines(&lines, &["GIT_CONFIG_VALUE_0"]).0.len(), 5);
    }
}
