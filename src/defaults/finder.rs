//! What toolchains and profiles share: looking at the host, and the limits on what they may grant.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use fusejail_policy::Access;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::{Links, Resolved, resolve_with};
use fusejail_policy::root::Root;

/// The environment, as a function, so that tests can bring their own.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Folders that every run sees, or has its own of.
const SYSTEM: &[&str] = &[
    "/usr",
    "/etc",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/proc",
    "/sys",
    "/dev",
];

/// Folders in which unrelated things lie side by side, so that none is ever granted whole.
const SHARED: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "/private/tmp",
    "/home",
    "/opt",
    "/srv",
    "/run",
    "/mnt",
    "/media",
    "~",
    "/var",
    "~/.local",
    "~/.local/share",
    "~/.local/state",
    "~/.config",
    "~/.cache",
    "~/Desktop",
    "~/Documents",
    "~/Downloads",
    "~/Library",
];
const SHARED_BY_VARIABLE: &[&str] =
    &["TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"];

/// How much of a settings file is searched for the paths that it names.
pub const SETTINGS_LIMIT: u64 = 1 << 20;

#[derive(Clone)]
pub struct Finder<'a> {
    pub project: &'a Path,
    pub dirs: &'a Dirs,
    pub variables: Variables<'a>,
    shared: Vec<PathBuf>,
    links: Links,
}

impl<'a> Finder<'a> {
    pub fn new(project: &'a Path, dirs: &'a Dirs, variables: Variables<'a>) -> Self {
        let mut finder = Self { project, dirs, variables, shared: vec![], links: Links::default() };
        let fixed = SHARED.iter().map(|folder| dirs.expand(Path::new(folder), Path::new("/")));
        let named = SHARED_BY_VARIABLE.iter().filter_map(|name| variables(name).map(PathBuf::from));
        finder.shared =
            fixed.chain(named).filter_map(|it| Some(finder.resolve(&it)?.path)).collect();
        finder
    }

    /// Where an absolute path leads, whether or not anything is there.
    pub fn resolve(&mut self, path: &Path) -> Option<Resolved> {
        let target_of = |at: &Path| self.links.target_of(at);
        path.is_absolute().then(|| resolve_with(path, target_of).ok())?
    }

    /// Where an absolute path leads, if something is there and the project had no say in it.
    pub fn trusted(&mut self, path: &Path) -> Option<Resolved> {
        path.exists().then(|| self.resolve(path))?.filter(|found| !self.steered_by_project(found))
    }

    /// Whether it was reached by a link in the project, which an earlier run may have planted.
    pub fn steered_by_project(&self, found: &Resolved) -> bool {
        found.links.iter().any(|link| self.in_project(link))
    }

    pub fn in_project(&self, path: &Path) -> bool {
        path.starts_with(self.project)
    }

    /// Whether `folder` is, or is above, a place that holds all sorts of things.
    pub fn is_shared(&self, folder: &Path) -> bool {
        self.shared.iter().any(|shared| shared.starts_with(folder))
    }

    /// Whether `path` may be granted without the user's word.
    pub fn is_narrow(&self, path: &Path) -> bool {
        !self.is_shared(path) && !self.project.starts_with(path)
    }

    /// The read-only roots that make `found` reachable by the name that it was found under.
    ///
    /// A system folder needs no root. The links that lead there do, as in a Nix profile, and each
    /// then stands as a root of its own.
    pub fn roots(&self, found: Resolved) -> Vec<Root> {
        let Resolved { path, mut links } = found;
        links.retain(|link| !is_system(link) && !self.in_project(link));
        let root = |path, links| Root { path, links, access: Access::Read };
        if is_system(&path) {
            links.into_iter().map(|link| root(link, vec![])).collect()
        } else if self.is_narrow(&path) {
            vec![root(path, links)]
        } else {
            vec![]
        }
    }

    /// A path as the built-in data writes it: absolute, or from `~` or from a `$VARIABLE`.
    pub fn expand(&self, written: &str) -> Option<PathBuf> {
        let Some(written) = written.strip_prefix('$') else {
            return Some(self.dirs.expand(Path::new(written), Path::new("/")));
        };
        let (name, rest) = written.split_once('/').unwrap_or((written, ""));
        let value = PathBuf::from((self.variables)(name)?);
        let path: PathBuf =
            self.dirs.expand(&value, Path::new("")).join(rest).components().collect();
        path.is_absolute().then_some(path)
    }

    /// [`Self::expand`] for a list, in which a last name such as `{a,b}` stands for both.
    pub fn expand_all(&self, written: &[String]) -> Vec<PathBuf> {
        let each = written.iter().flat_map(|path| {
            let (folder, names) = path.split_once('{').unwrap_or(("", path));
            names.trim_end_matches('}').split(',').map(move |name| format!("{folder}{name}"))
        });
        each.filter_map(|path| self.expand(&path)).collect()
    }

    /// The path that `key` has in the user's npm settings.
    pub fn npm_setting(&mut self, key: &str) -> Option<PathBuf> {
        let from_variable = |key: &str| {
            let name = format!("$npm_config_{key}");
            self.expand(&name).or_else(|| self.expand(&name.to_uppercase()))
        };
        if let Some(path) = from_variable(key) {
            return Some(path);
        }
        let file = from_variable("userconfig").unwrap_or_else(|| self.dirs.home().join(".npmrc"));
        let file = self.trusted(&file).filter(|file| !self.in_project(&file.path))?;
        let value = setting(&read_start(&file.path, SETTINGS_LIMIT), key)?;
        Some(self.dirs.expand(&value, Path::new("")))
    }
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

/// Up to `limit` bytes of a regular file; nothing of anything else, such as a FIFO.
pub fn read_start(file: &Path, limit: u64) -> Vec<u8> {
    let mut start = Vec::with_capacity(4096);
    if file.is_file()
        && let Ok(file) = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(file)
    {
        let _ = file.take(limit).read_to_end(&mut start);
    }
    start
}

/// The path in the last line of the form `key = path` or `key: path`, with `~` for a leading `${HOME}`.
pub fn setting(content: &[u8], key: &str) -> Option<PathBuf> {
    let content = String::from_utf8_lossy(content);
    let mut pairs =
        content.trim_start_matches('\u{feff}').lines().filter_map(|it| it.split_once(['=', ':']));
    let value = pairs.rfind(|(name, _)| name.trim() == key)?.1.trim().trim_matches(['"', '\'']);
    Some(value.strip_prefix("${HOME}").map_or(value.into(), |rest| format!("~{rest}").into()))
}
