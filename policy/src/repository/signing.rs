//! What git needs in order to sign a commit.

use std::path::{Path, PathBuf};

use super::config::{Config, path_from};
use super::{FileTree, Host, Repository};
use crate::Access;
use crate::dirs::Dirs;
use crate::engine::Setup;
use crate::root::Root;

/// The most values of `user.signingKey` that are looked at.
const MAX_KEYS: usize = 16;

/// How the commits of a repository are signed.
pub struct Signing {
    pub is_on: bool,
    pub uses_ssh: bool,
}

/// What the host's config says about signing in a git folder, whatever the conditions of includes.
pub fn signing(git_dir: &Path, dirs: &Dirs) -> Signing {
    let host = Host::new(None);
    let config = whole_config(&host, dirs, Repository::in_git_dir(&host, git_dir));
    let last = |key| config.entries.iter().rfind(|entry| entry.is(key));
    let is_true =
        |value: &[u8]| matches!(&*value.to_ascii_lowercase(), b"true" | b"yes" | b"on" | b"1");
    Signing {
        is_on: last("commit.gpgsign").is_some_and(|it| it.value.as_deref().is_none_or(is_true)),
        uses_ssh: last("gpg.format").is_some_and(|it| it.value() == b"ssh"),
    }
}

impl Setup {
    /// Shows the public half of each `user.signingKey`, as the SSH agent is of no use to git
    /// without it. That is all that a config can have shown, even in `~/.ssh`.
    pub fn lend_ssh_agent(&mut self) {
        let host = Host::new(None);
        let config = whole_config(&host, &self.dirs, self.place().and_then(Repository::discover));
        let named = config.values("user.signingkey").take(MAX_KEYS);
        let named = named.map(|value| path_from(value, Path::new(""), &self.dirs));
        let files = named.filter(|path| path.is_absolute()).map(|path| public_half(&path));
        let keys = files.filter_map(|file| Root::named(&file, Access::Read).ok()).filter(|key| {
            key.path.extension().is_some_and(|ending| ending == "pub")
                && host.content(&key.path).is_some_and(|content| is_public_key(&content))
        });
        self.git.public_keys = keys.collect();
        self.git.has_agent = true;
        self.settings.extend(self.git.public_keys.iter().map(|key| (key.clone(), None)));
    }

    /// Whether `path` is a public key that is shown, or is on the way to one.
    pub(crate) fn leads_to_public_key(&self, path: &Path) -> bool {
        self.names_of_public_keys().any(|name| name.starts_with(path))
    }

    /// Whether `path` is the private half of such a key, which `ssh-keygen` tries first.
    pub(crate) fn is_private_half(&self, path: &Path) -> bool {
        self.names_of_public_keys().any(|name| name.with_extension("") == path)
    }

    fn names_of_public_keys(&self) -> impl Iterator<Item = &PathBuf> {
        self.git.public_keys.iter().flat_map(|key| key.links.iter().chain([&key.path]))
    }
}

fn whole_config(host: &Host, dirs: &Dirs, repository: Option<Repository>) -> Config {
    let mut config = Config::of_user(host, dirs);
    config
        .entries
        .extend(repository.into_iter().flat_map(|it| Config::of(host, dirs, &it).entries));
    config
}

fn public_half(key: &Path) -> PathBuf {
    let mut name = key.as_os_str().to_owned();
    if key.extension().is_none_or(|ending| ending != "pub") {
        name.push(".pub");
    }
    name.into()
}

/// Whether this is one line in the format of OpenSSH's public keys.
fn is_public_key(content: &[u8]) -> bool {
    let line = content.trim_ascii_end();
    let mut words = line.split(|byte| *byte == b' ');
    let is_type =
        |word: &[u8]| ["ssh-", "ecdsa-", "sk-"].iter().any(|it| word.starts_with(it.as_bytes()));
    words.next().is_some_and(is_type)
        && words.next().is_some_and(|key| key.starts_with(b"AAAA"))
        && !line.contains(&b'\n')
}
