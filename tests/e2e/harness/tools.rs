//! The programs that `scripts/setup` installs, and what they need to reach their registries.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::is_root;

/// The prefix of an installed tool, such as `node` or `copier-9.9.0`. Its commands are in `bin`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let prefix = folder_of("FUSEJAIL_TOOLS", "/opt", "fusejail-tools").join(name);
    let fix = "run scripts/setup, or for an ignored test scripts/setup slow-tests";
    assert!(prefix.is_dir(), "{} is missing; {fix}", prefix.display());
    prefix
}

/// The folder that holds `cargo` and `rustc`. It may be readable only to [`super::User::Caller`].
pub fn rust_bin() -> PathBuf {
    let rustc = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
    PathBuf::from(String::from_utf8(rustc.stdout).unwrap().trim()).join("bin")
}

/// Where worlds are made: not in /tmp, which a jail treats unlike the rest of the machine.
pub(super) fn worlds_folder() -> PathBuf {
    folder_of("FUSEJAIL_TEST_WORLDS", "/home", "fusejail-tests")
}

fn folder_of(variable: &str, parent_for_root: &str, name: &str) -> PathBuf {
    match env::var_os(variable) {
        Some(folder) => folder.into(),
        None if is_root() => PathBuf::from(parent_for_root).join(name),
        None => env::home_dir().unwrap().join(".cache").join(name),
    }
}

/// The caller's certificate, proxy and registry settings, as variables.
pub(super) fn registry_settings() -> Vec<(OsString, OsString)> {
    const NAMES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
        CURL_CA_BUNDLE GIT_SSL_CAINFO HTTP_PROXY HTTPS_PROXY NO_PROXY NPM_CONFIG_REGISTRY \
        NPM_CONFIG_CAFILE PIP_CERT PIP_INDEX_URL PIP_DEFAULT_TIMEOUT UV_DEFAULT_INDEX";
    let npmrc = fs::read_to_string(env::home_dir().unwrap().join(".npmrc")).unwrap_or_default();
    let registry = npmrc.lines().find_map(|line| line.strip_prefix("registry="));
    let wanted = |name: &OsString| NAMES.split(' ').any(|known| name.eq_ignore_ascii_case(known));
    let saved = registry.map(|address| ("npm_config_registry".into(), address.into()));
    saved.into_iter().chain(env::vars_os().filter(|(name, _)| wanted(name))).collect()
}
