//! The environment of a confined command: the caller's, less credentials and host sockets.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use fusejail_policy::settings::{address, strip_variable};

use super::finder::{SETTINGS_LIMIT, read_start};

const NODE_SETTINGS: [&str; 4] = [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"];
/// Names that start like this hold a session's key or the address of a host's service.
const DROPPED_STARTS: &[&str] = &[
    "BW_SESSION",
    "OP_SESSION",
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
    let mut cleaned = clean(vars, pass);
    if !cleaned.dropped.is_empty() {
        cleaned.keep_names_in(&node_settings());
    }
    cleaned
}

/// The text of the settings that npm, pnpm and Yarn read here.
fn node_settings() -> Vec<u8> {
    let here = env::current_dir().unwrap_or_default();
    let home = env::home_dir().unwrap_or_default();
    let config = env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
    let folders = here.ancestors().chain([home.as_path()]);
    let mut files: Vec<_> =
        folders.flat_map(|it| NODE_SETTINGS.map(|name| it.join(name))).collect();
    files.extend([config.join("pnpm/rc"), config.join("pnpm/auth.ini"), "/etc/npmrc".into()]);
    let named = env::vars_os().filter(|(name, _)| {
        ["npm_config_userconfig", "npm_config_globalconfig"]
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it))
    });
    files.extend(named.map(|(_, file)| file.into()));
    files.iter().flat_map(|file| read_start(file, SETTINGS_LIMIT)).collect()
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
        let kept = match () {
            () if pass.contains(&name) => Some(value.clone()),
            () if is_of_the_host(&name, &value) => None,
            () => strip_variable(name.as_bytes(), value.as_bytes()).map(OsString::from_vec),
        };
        if kept.as_ref() != Some(&value) {
            cleaned.dropped.push(name.clone());
        }
        cleaned.vars.extend(kept.map(|value| (name, value)));
    }
    cleaned
}

impl Cleaned {
    /// Where `${NAME}` is not set at all, Yarn dies, and pnpm drops the whole file with the registry
    /// that it names. So a dropped variable that `settings` refer to stays, empty. So does a
    /// property of Gradle's, without which a build that names it would not start.
    fn keep_names_in(&mut self, settings: &[u8]) {
        let settings = String::from_utf8_lossy(settings);
        for name in &self.dropped {
            let is_named = settings.contains(&format!("${{{}}}", name.display()))
                || name.as_bytes().starts_with(b"ORG_GRADLE_PROJECT_");
            if is_named && !self.vars.iter().any(|(kept, _)| kept == name) {
                self.vars.push((name.clone(), OsString::new()));
            }
        }
    }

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
            let pair = match old.iter().any(|name| pass.contains(name)) {
                true => Some([key.clone(), value.clone()]),
                false => git_setting(key.as_bytes(), value.as_bytes()),
            };
            if pair != Some([key, value]) {
                self.dropped.push(old[1].clone());
            }
            if let Some(pair) = pair {
                self.vars.extend(names(kept).into_iter().zip(pair));
                kept += 1;
            }
        }
        self.vars.push(("GIT_CONFIG_COUNT".into(), kept.to_string().into()));
        // Any that are left lie past the count, where git would not look.
        vars.retain(|name, _| !name.as_bytes().starts_with(b"GIT_CONFIG_VALUE_"));
    }
}

/// One of git's settings without its credentials. A URL in its key says where to go instead.
fn git_setting(key: &[u8], value: &[u8]) -> Option<[OsString; 2]> {
    let last = key.rsplit(|byte| *byte == b'.').next()?;
    let value = strip_variable(last, value).filter(|_| !last.eq_ignore_ascii_case(b"askpass"))?;
    Some([address(key, false), value].map(OsString::from_vec))
}

/// Whether the variable leads to a service or a program of the user's session.
fn is_of_the_host(name: &OsStr, value: &OsStr) -> bool {
    let upper = name.to_string_lossy().to_ascii_uppercase();
    DROPPED_NAMES.contains(&&upper[..])
        || DROPPED_STARTS.iter().any(|start| upper.starts_with(start))
        || ["SOCK", "SOCKET"].iter().any(|end| upper.ends_with(end))
        || upper.split('_').any(|word| word == "IPC" || word.ends_with("ASKPASS"))
        || value.as_bytes().starts_with(b"unix:")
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
            "SOURCE=git+https://abc123@host/repo",
            "DB=me:pw@tcp(db)/app",
            "MASTERKEY",
            "GIT_ASKPASS",
            &["GH=ghp", "R7vKq2LmZx9TbWn4YcHs8DfGj3PaUe6NtQw1"].join("_"),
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
            "COREPACK_ENABLE_AUTO_PIN=0",
            "npm_config_always_auth=true",
            "npm_config_@auth:registry=https://host/",
            "IMAGE=node:22@sha256:00",
            "LS_COLORS=di=1:*passwd=2",
            "PATH=bin:/opt/auth:/nix/store/0c7xq3v9k2m8z5w1r6j4n0b7f3d9h2lp-a/bin",
        ] {
            assert_eq!(clean_lines(&[line], &[]), (vec![line.into()], vec![]));
        }
    }

    #[test]
    fn a_proxy_or_registry_keeps_its_address() {
        let token = ["glpat", "R7vKq2LmZx9TbWn4YcHs"].join("-");
        for (line, kept) in [
            ("PIP_EXTRA_INDEX_URL=https://a:b@one/ https://c@two/", "https://one/ https://two/"),
            ("https_proxy=http://me:p@ss@proxy:80", "http://proxy:80"),
            ("https_proxy=me:pw@proxy:8080", "proxy:8080"),
            ("GOPROXY=https://me:pw@one,direct", "https://one,direct"),
            ("GOPROXY=https://me:pw@one|https://two", "https://one,https://two"),
            ("PUB_HOSTED_URL=https://me:pw@one/", "https://one/"),
            ("NODEJS_ORG_MIRROR=https://me:pw@one/", "https://one/"),
            ("UV_DEFAULT_INDEX=https://one/?token=abc", "https://one/?token=xxx"),
            (&format!("PIP_INDEX_URL=https://a/{token}/"), &format!("https://a/{:x<26}/", "")),
            ("MAVEN_OPTS=-Dhttp.proxyHost=a -Dhttp.proxyPassword=b", "-Dhttp.proxyHost=a"),
        ] {
            let name = line.split('=').next().unwrap();
            assert_eq!(
                clean_lines(&[line], &[]),
                (vec![format!("{name}={kept}")], vec![name.into()])
            );
        }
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
