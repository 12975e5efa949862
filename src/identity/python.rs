//! Python's console scripts, `python -m`, and the tools that fetch a package and run it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use fusejail_policy::Package;

use super::words::Words;
use super::{Host, Identity, by_url, read_script, read_text};

const FETCH_VALUED: &str = "--spec --from -p --python -w --with --with-editable \
    --with-requirements -i --index --index-url --extra-index-url --default-index -f --find-links \
    -c --constraints --overrides --pip-args --cache-dir --config-file --directory --project \
    --exclude-newer --prerelease --resolution --color --env-file --backend";

/// Whether `name` is such as `python` or `python3.12`.
pub fn is_interpreter(name: &str) -> bool {
    name.strip_prefix("python").is_some_and(|v| v.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// The package of `pipx run`, `uvx` or `uv tool run`.
pub fn fetched(host: &Host, tool: &str, args: &[OsString]) -> Option<Identity> {
    let mut words = Words::new(args, FETCH_VALUED);
    let verbs: &[&str] = match tool {
        "pipx" => &["run"],
        "uv" => &["tool", "run"],
        _ => &[],
    };
    let program =
        verbs.iter().all(|verb| words.operand() == Some(verb)).then(|| words.operand())??;
    let spec = words.values(&["--spec", "--from"]).pop().unwrap_or(program);
    let is_file = [".py", ".whl", ".zip", ".tar.gz"].iter().any(|end| spec.ends_with(end));
    if spec.contains(':') {
        return Some(by_url(spec).into());
    } else if is_file || spec.contains('/') || spec.starts_with('.') || spec.contains("@.") {
        return Some(host.by_path(spec).into());
    }
    let end = spec.find(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).unwrap_or(spec.len());
    let wanted = spec[end..].rsplit(']').next()?.trim();
    let version = wanted.strip_prefix("==").or(wanted.strip_prefix('@')).map(str::trim);
    Some(Package::from_source(normalize(&spec[..end])).at(version).into())
}

/// The package of `python -m MODULE`.
pub fn module(host: &Host, python: Option<&Path>, args: &[OsString]) -> Option<Identity> {
    let mut words = Words::new(args, "-m -c -W -X");
    words.operand();
    let top = words.values(&["-m"]).first()?.split('.').next()?;
    // Python looks in the current folder first.
    let shadows = [format!("{top}.py"), format!("{top}.pyc"), format!("{top}/__main__.py")];
    if shadows.iter().chain([&format!("{top}/__init__.py")]).any(|f| host.cwd.join(f).exists()) {
        return Some(host.by_path(top).into());
    }
    let mut prefixes = Vec::new();
    if let Some(python) = python.map(|python| through_pyenv(host, python)) {
        if prefix_of(&python).join("pyvenv.cfg").exists() {
            prefixes.push(prefix_of(&python));
        } else {
            prefixes.extend([host.dirs.home().join(".local"), prefix_of(&host.resolve(python))]);
        }
    }
    let all = prefixes.iter().flat_map(|prefix| Distribution::all_under(prefix));
    let found = all.into_iter().find(|distribution| distribution.name == normalize(top));
    Some(found.map_or_else(|| Package::from_source(normalize(top)).into(), |it| it.identity(top)))
}

/// The package that installed the console script `file`.
pub fn script(host: &Host, file: &Path) -> Option<Identity> {
    let file = host.resolve(through_pyenv(host, file));
    file.parent().filter(|folder| folder.ends_with("bin"))?;
    read_script(&file).filter(|text| text.contains("import "))?;
    let name = file.file_name()?.to_str()?;
    let mut all = Distribution::all_under(&prefix_of(&file));
    all.sort_by_key(|distribution| distribution.name != normalize(name));
    all.iter().find_map(|it| Some(it.identity(&it.module_of_script(name)?)))
}

/// An installed package's `NAME-VERSION.dist-info` folder.
struct Distribution {
    info: PathBuf,
    name: String,
    version: String,
}

impl Distribution {
    fn all_under(prefix: &Path) -> Vec<Self> {
        let entries = |dir| fs::read_dir(dir).into_iter().flatten().flatten();
        let pythons = entries(prefix.join("lib"))
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"));
        let sites =
            pythons.flat_map(|lib| ["site-packages", "dist-packages"].map(|s| lib.path().join(s)));
        sites.flat_map(entries).filter_map(|entry| Self::at(entry.path())).collect()
    }

    fn at(info: PathBuf) -> Option<Self> {
        let (name, version) =
            info.file_name()?.to_str()?.strip_suffix(".dist-info")?.rsplit_once('-')?;
        Some(Self { name: normalize(name), version: version.into(), info })
    }

    /// The top module that the console script `name` starts, if this package has that script.
    fn module_of_script(&self, name: &str) -> Option<String> {
        let text = read_text(&self.info.join("entry_points.txt"))?;
        let (_, scripts) = text.split_once("[console_scripts]")?;
        let lines = scripts.lines().take_while(|line| !line.starts_with('['));
        let (_, target) = lines.filter_map(|l| l.split_once('=')).find(|l| l.0.trim() == name)?;
        Some(target.trim().split(['.', ':', '/']).next()?.to_owned())
    }

    fn identity(&self, module: &str) -> Identity {
        let dir = self.info.with_file_name(module);
        // pip records a URL or a folder that it installed from. conda's builds all have that record.
        let is_from_index = !self.info.join("direct_url.json").exists()
            || read_text(&self.info.join("INSTALLER")).is_some_and(|name| name.trim() == "conda");
        let package = match is_from_index {
            true => Package::from_source(&self.name),
            false => Package::from_source(&dir),
        };
        let dir = dir.canonicalize().ok().filter(|_| !module.is_empty());
        Identity { package: package.at(Some(&self.version)), dir }
    }
}

/// The name as PyPI compares it.
fn normalize(name: &str) -> String {
    let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").to_lowercase()
}

/// The folder above the `bin` that holds `program`.
fn prefix_of(program: &Path) -> PathBuf {
    program.ancestors().nth(2).unwrap_or(program).to_owned()
}

/// The program that a pyenv shim would start, or else `file` itself.
fn through_pyenv(host: &Host, file: &Path) -> PathBuf {
    let behind_shim = || {
        let root = file.parent().filter(|folder| folder.ends_with("shims"))?.parent()?;
        let chosen = (host.var)("PYENV_VERSION").and_then(|text| text.into_string().ok());
        let local = || host.cwd.ancestors().find_map(|at| read_text(&at.join(".python-version")));
        let chosen = chosen.or_else(local).or_else(|| read_text(&root.join("version")))?;
        let name = file.file_name()?;
        chosen
            .split(|c: char| c == ':' || c.is_whitespace())
            .filter(|version| !version.contains('/') && !version.starts_with('.'))
            .map(|version| root.join("versions").join(version).join("bin").join(name))
            .find(|program| program.exists())
    };
    behind_shim().unwrap_or_else(|| file.to_owned())
}
