//! The host rules among the options, and their changes while a run goes on.

use std::ffi::OsStr;

use super::{HostPattern, HostRules, TokenRule};
use crate::dirs::Dirs;
use crate::options::{RunOptions, SavedOptions, Value};
use crate::permissions::Stamp;
use crate::{Package, Result};

/// The options whose values are hosts.
pub const HOST_KEYS: [&str; 4] = ["download-host", "allow-host", "deny-upload", "deny-host"];

impl Value for HostPattern {
    fn parse(text: &OsStr) -> Result<Self, String> {
        text.to_string_lossy().parse().map_err(|error: crate::Error| error.to_string())
    }
}

impl Value for TokenRule {
    fn parse(text: &OsStr) -> Result<Self, String> {
        text.to_string_lossy().parse().map_err(|error: crate::Error| error.to_string())
    }
}

/// One host in `options.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedHost {
    /// One of [`HOST_KEYS`].
    pub key: &'static str,
    pub host: HostPattern,
    pub package: Option<Package>,
}

impl SavedHost {
    pub fn all(dirs: &Dirs) -> Result<Vec<Self>> {
        let tables = SavedOptions::load(dirs)?.tables;
        let own = tables.packages.iter().map(|(package, layer)| (Some(package), layer));
        let mut all = Vec::new();
        for (package, layer) in [(None, &tables.every)].into_iter().chain(own) {
            for key in HOST_KEYS {
                let hosts = layer.values(key).filter_map(|text| Value::parse(text).ok());
                all.extend(hosts.map(|host| Self { key, host, package: package.cloned() }));
            }
        }
        Ok(all)
    }

    pub fn is_deny(&self) -> bool {
        self.key.starts_with("deny")
    }
}

impl HostRules {
    /// The rules that the user gave.
    pub fn of(options: &RunOptions) -> Self {
        Self {
            denied: options.deny_host.clone(),
            no_uploads: options.deny_upload.clone(),
            tokens: options.token.iter().map(|token| token.host.clone()).collect(),
            allowed: options.allow_host.clone(),
            download: options.download_host.clone(),
            ..Self::default()
        }
    }

    fn list(&mut self, key: &str) -> &mut Vec<HostPattern> {
        match key {
            "download-host" => &mut self.download,
            "allow-host" => &mut self.allowed,
            "deny-upload" => &mut self.no_uploads,
            _ => &mut self.denied,
        }
    }
}

/// The saved hosts of one run, as they were last read.
pub struct Watched {
    dirs: Dirs,
    package: Option<Package>,
    stamp: Stamp,
    hosts: Vec<SavedHost>,
}

impl Watched {
    pub fn new(dirs: &Dirs, package: Option<&Package>) -> Result<Self> {
        let (stamp, hosts) = (SavedOptions::stamp(dirs), SavedHost::all(dirs)?);
        Ok(Self { dirs: dirs.clone(), package: package.cloned(), stamp, hosts })
    }

    pub(super) fn is_stale(&self) -> bool {
        self.stamp != SavedOptions::stamp(&self.dirs)
    }

    /// Brings `rules` up to date. A file that cannot be read takes the grants away and leaves the
    /// denies. A new grant for a package waits for the next run, which checks who has that name.
    pub(super) fn reload(&mut self, rules: &mut HostRules) {
        self.stamp = SavedOptions::stamp(&self.dirs);
        let denies = |_| self.hosts.iter().filter(|it| it.is_deny()).cloned().collect();
        let new = SavedHost::all(&self.dirs).unwrap_or_else(denies);
        let applies = |saved: &&SavedHost| match (&saved.package, &self.package) {
            (Some(named), Some(running)) => named.includes(running),
            (named, _) => named.is_none(),
        };
        for gone in self.hosts.iter().filter(applies).filter(|it| !new.contains(it)) {
            let list = rules.list(gone.key);
            list.iter().position(|host| *host == gone.host).map(|at| list.remove(at));
        }
        for added in new.iter().filter(applies).filter(|it| !self.hosts.contains(it)) {
            if added.is_deny() || added.package.is_none() {
                rules.list(added.key).push(added.host.clone());
            }
        }
        self.hosts = new;
    }
}
