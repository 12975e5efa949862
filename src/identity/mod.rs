//! Which package a command runs, worked out from files without running anything.
//!
//! Grants are tied to the name, so a registry's name is given only to what was installed from a
//! registry under that name. Other code is named by its path or URL.

mod npm;
mod npx;
mod python;
#[cfg(test)]
mod tests;
mod words;
mod yeoman;

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fusejail_policy::Package;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;

pub use self::npm::stub_target;
pub use self::npx::{ALIASES, installed_version, real_name};

/// Who a command is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub package: Package,
    /// The installed package's folder, resolved, if it was found.
    pub dir: Option<PathBuf>,
}

impl From<Package> for Identity {
    fn from(package: Package) -> Self {
        Self { package, dir: None }
    }
}

/// The package that `command` runs when it starts in `cwd`, or else the program's name.
pub fn identify(command: &[OsString], cwd: &Path, dirs: &Dirs) -> Identity {
    Host { cwd, dirs, var: &|name| env::var_os(name) }.identify(command)
}

/// The file that a shell in `cwd` would start for `program`, resolved.
pub fn locate(program: &OsStr, cwd: &Path, dirs: &Dirs) -> Option<PathBuf> {
    let host = Host { cwd, dirs, var: &|name| env::var_os(name) };
    let is_bare = !program.as_encoded_bytes().contains(&b'/');
    Some(host.resolve(if is_bare { host.which(program)? } else { program.into() }))
}

/// What else `command` runs: if options that are not known here take a value, or behind an alias.
pub fn other_readings(command: &[OsString], cwd: &Path, dirs: &Dirs) -> Vec<Package> {
    let unaliased = |word: &OsString| Some(word.to_str()?.split_once("@npm:")?.1.into());
    let mut readings = words::readings(command);
    if command.iter().any(|word| unaliased(word).is_some()) {
        readings.push(
            command.iter().map(|word| unaliased(word).unwrap_or_else(|| word.clone())).collect(),
        );
    }
    readings.iter().map(|words| identify(words, cwd, dirs).package).collect()
}

/// What decides where a command's code is found.
struct Host<'a> {
    cwd: &'a Path,
    dirs: &'a Dirs,
    var: &'a dyn Fn(&str) -> Option<OsString>,
}

impl Host<'_> {
    fn identify(&self, command: &[OsString]) -> Identity {
        let typed = command.first().map_or(Path::new(""), Path::new);
        let args = command.get(1..).unwrap_or_default();
        let name = typed.file_name().unwrap_or(typed.as_os_str());
        let is_bare = name == typed;
        let file = if is_bare { self.which(name) } else { Some(self.cwd.join(typed)) };
        // Anyone can put a file called `npx` or `create-vite` in a template.
        let own_name = file.as_deref().filter(|file| !is_bare && self.is_nearby(typed, file));

        let launched = || match name.to_str().filter(|_| own_name.is_none())? {
            "node" | "nodejs" => npm::node_script(self, args),
            "yo" => yeoman::identify(self, file.as_deref(), args),
            tool @ ("pipx" | "uv" | "uvx") => python::fetched(self, tool, args),
            tool if python::is_interpreter(tool) => python::module(self, file.as_deref(), args),
            "corepack" => {
                let (tool, args) = args.split_first()?;
                npx::identify(self, tool.to_str()?.split('@').next()?, args)
            }
            tool => npx::identify(self, tool, args),
        };
        let installed = |file| {
            let is_installed = own_name.is_none();
            let script = || is_installed.then(|| python::script(self, file))?;
            npm::binary(self, file, is_installed).or_else(script)
        };
        launched().or_else(|| installed(file.as_deref()?)).unwrap_or_else(|| match own_name {
            Some(file) => self.by_path(file).into(),
            None => Package::from_source(name).into(),
        })
    }

    /// Whether a program that was typed as a path lies in or near the project, and is not installed.
    fn is_nearby(&self, typed: &Path, file: &Path) -> bool {
        let is_installed = |folder: &Path| {
            folder.ends_with("node_modules/.bin")
                || folder.with_file_name("pyvenv.cfg").exists()
                || self.folders("PATH").iter().any(|on_path| on_path == folder)
        };
        let in_project = file.starts_with(self.cwd) && self.cwd.parent().is_some();
        (typed.is_relative() || in_project) && !file.parent().is_some_and(is_installed)
    }

    /// The program that a shell would start for `name`.
    fn which(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.folders("PATH").into_iter().map(|folder| folder.join(&name)).find(|file| {
            file.metadata()
                .is_ok_and(|stat| stat.is_file() && stat.permissions().mode() & 0o111 > 0)
        })
    }

    /// The folders in a variable such as `PATH`.
    fn folders(&self, variable: &str) -> Vec<PathBuf> {
        let list = (self.var)(variable);
        list.iter().flat_map(env::split_paths).map(|folder| self.cwd.join(folder)).collect()
    }

    fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.dirs.expand(path.as_ref(), self.cwd);
        resolve(&path).map_or(path, |resolved| resolved.path)
    }

    fn by_path(&self, path: impl AsRef<Path>) -> Package {
        Package::from_source(self.resolve(path))
    }
}

/// Code named by its URL. The name gets logged, so a password or a query is kept out of it.
fn by_url(url: &str) -> Package {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut name = address.to_owned();
    if let Some((scheme, rest)) = address.split_once("://") {
        let authority = rest.split('/').next().unwrap_or(rest);
        name = format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..]);
    }
    if !query.is_empty() {
        let mut hasher = DefaultHasher::new();
        query.hash(&mut hasher);
        name = format!("{name}?{:016x}", hasher.finish());
    }
    Package::from_source(name)
}

/// The text of a small file, or nothing.
fn read_text(file: &Path) -> Option<String> {
    String::from_utf8(fusejail_policy::bounded::read(file, 1).ok()??).ok()
}

/// The text of a script that starts with `#!`. A program too large to be a stub is not read.
fn read_script(file: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 32 << 10;
    file.metadata().ok().filter(|stat| stat.len() <= MAX_BYTES)?;
    read_text(file).filter(|text| text.starts_with("#!"))
}
