//! What is found in the user's settings and variables, whichever tool they are for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fusejail_policy::bounded;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::hosts::{Credential, Host, Registry};
use fusejail_policy::path::resolve;

use super::{netrc, tools};

/// The size of the largest settings file that is read, in MiB.
const MAX_MIB: u64 = 1;

/// Where the user's settings are.
pub struct Sources<'a> {
    pub dirs: &'a Dirs,
    pub variables: BTreeMap<String, String>,
    /// What commands can write. Nothing in there, or reached through there, is the user's word.
    pub writable: &'a [PathBuf],
}

#[derive(Default)]
pub struct Settings {
    pub registries: Vec<Registry>,
    /// The variables that hold those registries' credentials, or that a tool wants one in.
    pub secret_variables: BTreeSet<String>,
    /// The variables that are themselves a setting with a credential in it.
    pub login_variables: BTreeSet<String>,
    /// The files in which a credential was found or named.
    pub secret_files: BTreeSet<PathBuf>,
    /// Files of certificates that the settings name.
    pub trusted: Vec<PathBuf>,
    /// Certificates that are written out in them.
    pub certificates: String,
    /// Whether npm's settings replace Node's trust, so that adding to that is not enough.
    pub npm_has_own_trust: bool,
    /// The same for Yarn's, from version 2.
    pub yarn_has_own_trust: bool,
    pub(super) logins: Vec<(Host, Credential)>,
}

impl<'a> Sources<'a> {
    pub fn from_env(dirs: &'a Dirs, writable: &'a [PathBuf]) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self { dirs, variables: std::env::vars_os().filter_map(text).collect(), writable }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Where `path` leads, unless a command could have had a hand in that.
    pub fn untouched(&self, path: &Path) -> Option<PathBuf> {
        let found = resolve(path).ok().filter(|_| path.is_absolute())?;
        let is_writable = |path: &PathBuf| self.writable.iter().any(|root| path.starts_with(root));
        (!is_writable(&found.path) && !found.links.iter().any(is_writable)).then_some(found.path)
    }

    /// The files that exist among `places`, each of which is absolute or starts with `~` or a
    /// `$VARIABLE`, with their text.
    pub(super) fn files(&self, places: &[&str]) -> Vec<(PathBuf, String)> {
        let read = |place: &&str| {
            let written = match place.strip_prefix('$') {
                Some(rest) => {
                    let (name, _) = rest.split_once('/').unwrap_or((rest, ""));
                    format!("{}{}", self.variable(name)?, &rest[name.len()..])
                }
                None => place.to_string(),
            };
            let path = self.dirs.expand(written.as_ref(), Path::new(""));
            let file = path.is_file().then(|| self.untouched(&path))??;
            let content = bounded::read(&file, MAX_MIB).ok()??;
            Some((
                file,
                String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').to_owned(),
            ))
        };
        places.iter().filter_map(read).collect()
    }

    /// `text` with each `${NAME}` filled in. `None` if one is not set.
    pub(super) fn expand(&self, text: &str, used: &mut BTreeSet<String>) -> Option<String> {
        let Some((start, rest)) = text.split_once("${") else { return Some(text.into()) };
        let mut expanded = start.to_owned();
        for part in rest.split("${") {
            let (reference, after) = part.split_once('}')?;
            let reference = reference.strip_prefix("env.").unwrap_or(reference);
            let (name, default) = match reference.split_once(['-', '?']) {
                Some((name, default)) => (name.trim_end_matches(':'), Some(default)),
                None => (reference, None),
            };
            used.extend(self.variable(name).map(|_| name.to_owned()));
            expanded += self.variable(name).or(default)?;
            expanded += after;
        }
        Some(expanded)
    }
}

impl Settings {
    pub fn read(sources: &Sources) -> Self {
        let mut settings = Self::default();
        tools::read(&mut Reader { sources, found: &mut settings, file: None });
        for (_, text) in sources.files(&["~/.netrc", "$NETRC"]) {
            settings.logins = netrc::logins(&text);
        }
        for registry in settings.registries.iter_mut().filter(|it| it.credential.is_none()) {
            let login = settings.logins.iter().find(|(machine, _)| *machine == registry.at.host);
            registry.credential = login.map(|(_, login)| login.clone());
        }
        settings
    }
}

/// What each tool's reader works with.
pub(super) struct Reader<'a> {
    pub sources: &'a Sources<'a>,
    pub found: &'a mut Settings,
    /// The file that is being read.
    pub file: Option<PathBuf>,
}

impl Reader<'_> {
    pub fn each_file(&mut self, places: &[&str], mut read: impl FnMut(&mut Self, &str)) {
        for (file, text) in self.sources.files(places) {
            self.file = Some(file);
            read(self, &text);
        }
        self.file = None;
    }

    /// A value that is no secret, with its variables filled in.
    pub fn plain(&self, text: &str) -> Option<String> {
        self.sources.expand(text, &mut BTreeSet::new())
    }

    /// A secret with its variables filled in, which the command must then not be given.
    pub fn secret(&mut self, text: &str) -> Option<String> {
        self.found.secret_files.extend(self.file.clone());
        self.sources.expand(text, &mut self.found.secret_variables).filter(|it| !it.is_empty())
    }

    pub fn bearer(&mut self, token: &str) -> Option<Credential> {
        Credential::new(format!("Bearer {}", self.secret(token)?))
    }

    pub fn basic(&mut self, user: &str, password: &str) -> Option<Credential> {
        Some(Credential::basic(self.plain(user)?.as_bytes(), self.secret(password)?.as_bytes()))
    }

    /// Adds the registry at `url`. A login in the URL wins over `credential`.
    pub fn add(&mut self, url: &str, credential: Option<Credential>) {
        let login =
            url.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
        if let Some((login, _)) = login {
            self.secret(login.split_once(':').map_or(login, |(_, password)| password));
        }
        let Some(mut registry) = self.plain(url).as_deref().and_then(Registry::parse) else {
            return;
        };
        // A name alone is not yet a login, if the password is kept elsewhere.
        let has_password = login.is_some_and(|(login, _)| login.contains(':'));
        if !has_password && credential.is_some() {
            registry.credential = credential;
        }
        // Python's and cargo's indexes keep their files beside the index, not below it.
        let beside = ["/simple/", "/+simple/", "/index/"]
            .iter()
            .find_map(|it| registry.scope.strip_suffix(it));
        registry.scope = beside.map_or(registry.scope.clone(), |top| format!("{top}/"));
        self.found.registries.push(registry);
    }

    /// The URL of `//HOST/PATH`: over HTTPS, unless a registry that is known there goes without.
    pub fn with_scheme(&self, address: &str) -> String {
        let plain = Registry::parse(&format!("http:{address}")).map(|it| it.at);
        let is_plain = |it: &Registry| !it.is_encrypted && Some(&it.at) == plain.as_ref();
        let scheme = if self.found.registries.iter().any(is_plain) { "http" } else { "https" };
        format!("{scheme}:{address}")
    }

    pub fn trust(&mut self, file: &str) {
        let file = self.plain(file).map(|it| self.sources.dirs.expand(it.as_ref(), Path::new("")));
        self.found.trusted.extend(file);
    }
}
