//! The user's home folder, and where fusejail keeps its own files.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::path::{Resolved, resolve};
use crate::text::{printable, shell_word};
use crate::{Error, Result};

/// The folders that depend on who runs fusejail. None of them need exist.
#[derive(Clone, Debug)]
pub struct Dirs {
    home: Resolved,
    user_config: PathBuf,
    config: PathBuf,
    state: PathBuf,
    /// Whether variables say where other tools keep their files.
    is_from_env: bool,
}

impl Dirs {
    /// From `HOME`, `XDG_CONFIG_HOME` and `XDG_STATE_HOME`.
    pub fn from_env() -> Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
            Error::invalid("the home folder is unknown; set HOME to an absolute path")
        })?;
        let dirs = Self::new(&home, named("XDG_CONFIG_HOME"), named("XDG_STATE_HOME"))?;
        Ok(Self { is_from_env: true, ..dirs })
    }

    /// The usual places below `home`, whatever the environment says.
    pub fn under(home: &Path) -> Result<Self> {
        Self::new(home, None, None)
    }

    fn new(home: &Path, config: Option<PathBuf>, state: Option<PathBuf>) -> Result<Self> {
        let home = resolve(home)?;
        let user_config = config.unwrap_or_else(|| home.path.join(".config"));
        let state = state.unwrap_or_else(|| home.path.join(".local/state")).join("fusejail");
        Ok(Self {
            config: user_config.join("fusejail"),
            state,
            user_config,
            home,
            is_from_env: false,
        })
    }

    /// The absolute path in a variable, such as `ZDOTDIR`.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        named(name).filter(|_| self.is_from_env)
    }

    /// The folders on `PATH`.
    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let path = env::var_os("PATH").filter(|_| self.is_from_env).unwrap_or_default();
        Vec::from_iter(env::split_paths(&path)).into_iter()
    }

    /// The home folder, resolved.
    pub fn home(&self) -> &Path {
        &self.home.path
    }

    /// The links by which `HOME` leads to the home folder.
    pub fn home_links(&self) -> &[PathBuf] {
        &self.home.links
    }

    /// `$XDG_CONFIG_HOME`, where other tools keep their settings.
    pub fn user_config(&self) -> &Path {
        &self.user_config
    }

    /// fusejail's folder of settings.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// fusejail's folder of logs, keys, scratch space and staged runs.
    pub fn state(&self) -> &Path {
        &self.state
    }

    /// The file of saved grants, denies and admitted generators.
    pub fn permissions(&self) -> PathBuf {
        self.config.join("permissions.toml")
    }

    /// A path as the user wrote it, made absolute: `~` is the home folder, the rest is from `base`.
    pub fn expand(&self, written: &Path, base: &Path) -> PathBuf {
        match written.strip_prefix("~") {
            Ok(rest) => self.home().join(rest),
            Err(_) => base.join(written),
        }
    }

    /// The path for a message, with `~` for the home folder.
    pub fn show(&self, path: &Path) -> String {
        self.abbreviate(path, |part| printable(part))
    }

    /// The path as an argument that the user can paste into a shell.
    pub fn argument(&self, path: &Path) -> String {
        self.abbreviate(path, |part| shell_word(part))
    }

    fn abbreviate(&self, path: &Path, write: fn(&Path) -> String) -> String {
        match path.strip_prefix(self.home()) {
            Ok(_) if self.home().parent().is_none() => write(path),
            Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
            Ok(rest) => format!("~/{}", write(rest)),
            Err(_) => write(path),
        }
    }
}

fn named(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Creates `folder` and its missing parents, for the user's eyes only.
pub fn create_private(folder: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.map_err(|cause| Error::io("create", folder, cause))
}
