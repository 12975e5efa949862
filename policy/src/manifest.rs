//! An npm package's `package.json`: who the package is, and what access it asks for.
//!
//! A stranger wrote the file, so nothing in it is taken on trust, not even the name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::dirs::Dirs;
use crate::path::resolve;
use crate::root::{Access, Root};
use crate::text::printable;
use crate::{Error, Package, Result, bounded};

const MAX_MIB: u64 = 1;
/// The most paths that a package may ask for: one question has to show them all.
pub(crate) const MAX_REQUESTS: usize = 20;
/// The longest path, in bytes.
const MAX_PATH: usize = 1024;
/// A reason is cut after this many characters.
const MAX_REASON: usize = 200;

/// The package in a folder.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Named as it is installed in `node_modules`. If it is not from a registry, named by `dir`.
    pub package: Package,
    /// The folder, resolved.
    pub dir: PathBuf,
    requests: Value,
}

/// Access that a package asks for. It is a request, never a grant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub root: Root,
    /// The package's own words, safe to print on one line.
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a list `access`")]
struct Requests {
    #[serde(default)]
    access: Vec<Request>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a `path` and a `reason`")]
struct Request {
    path: String,
    access: Option<Access>,
    reason: String,
}

impl Manifest {
    /// Reads the `package.json` in `package_dir`, if there is one.
    pub fn read(package_dir: &Path) -> Result<Option<Self>> {
        let dir = resolve(package_dir)?.path;
        let Some(mut json) = read_json(&dir)? else { return Ok(None) };
        let text = |key| json.get(key).and_then(Value::as_str);
        let package = text("name")
            .filter(|name| is_from_registry(&dir, name))
            .and_then(|name| name.parse::<Package>().ok().filter(|package| package.name() == name))
            .unwrap_or_else(|| Package::from_source(&dir))
            .at(text("version"));
        Ok(Some(Self { package, dir, requests: json.remove("fusejail").unwrap_or_default() }))
    }

    /// The access that the package asks for. Relative paths are from `project`.
    pub fn declared(&self, dirs: &Dirs, project: &Path) -> Result<Vec<Declared>> {
        let invalid = |cause: String| {
            let file = dirs.show(&self.dir.join("package.json"));
            let cause = shorten(&cause);
            Error::invalid(format!("{file}: its \"fusejail\" key cannot be used: {cause}"))
        };
        let requests = Option::<Requests>::deserialize(&self.requests);
        let requests = requests.map_err(|error| invalid(error.to_string()))?;
        let requests = requests.map(|requests| requests.access).unwrap_or_default();
        if requests.len() > MAX_REQUESTS {
            return Err(invalid(format!("it lists more than {MAX_REQUESTS} paths")));
        }
        let declare = |Request { path, access, reason }| {
            if path.is_empty() || path.len() > MAX_PATH || path.contains('\0') {
                return Err(invalid(format!("a path must have 1 to {MAX_PATH} bytes, and no NUL")));
            }
            let name = dirs.expand(Path::new(&path), project);
            let root = Root::named(&name, access.unwrap_or(Access::Read))?;
            Ok(Declared { root, reason: shorten(&reason) })
        };
        requests.into_iter().map(declare).collect()
    }
}

/// Whether an npm spec's part after the name, such as `^9` or `latest`, picks from the registry.
pub fn is_registry_range(range: &str) -> bool {
    let lower = range.to_ascii_lowercase();
    let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|end| lower.ends_with(end));
    range.starts_with("catalog:")
        || !(is_archive || range.starts_with('.') || range.contains([':', '/', '\\']))
}

/// Whether `dir` is `node_modules/NAME`, and no package above put something else in that place.
fn is_from_registry(dir: &Path, name: &str) -> bool {
    let replaces = |json: &HashMap<String, Value>| {
        let ranges =
            ["dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions"];
        let mut ranges = ranges.iter().filter_map(|key| json.get(*key)?.get(name)?.as_str());
        let bundles = ["bundleDependencies", "bundledDependencies"];
        let mut bundles = bundles.iter().filter_map(|key| json.get(*key));
        ranges.any(|range| !is_registry_range(range))
            || bundles
                .any(|list| list.as_array().map_or(list == true, |l| l.contains(&name.into())))
    };
    let mut owners =
        dir.ancestors().filter(|at| at.ends_with("node_modules")).flat_map(Path::parent);
    let is_one_name = name.split('/').count() == 1 + usize::from(name.starts_with('@'));
    is_one_name
        && dir.ends_with(Path::new("node_modules").join(name))
        && owners
            .all(|owner| read_json(owner).is_ok_and(|json| !json.is_some_and(|j| replaces(&j))))
}

fn read_json(dir: &Path) -> Result<Option<HashMap<String, Value>>> {
    let file = dir.join("package.json");
    let Some(content) = bounded::read(&file, MAX_MIB)? else { return Ok(None) };
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
    serde_json::from_slice(content).map(Some).map_err(|error| {
        Error::invalid(format!("{}: {}", printable(&file), shorten(&error.to_string())))
    })
}

/// A stranger's text as one short line. Runs of spaces go, so it cannot pose as a second line.
pub(crate) fn shorten(text: &str) -> String {
    let line = printable(text.split_whitespace().collect::<Vec<_>>().join(" "));
    match line.char_indices().nth(MAX_REASON) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    fn install(dir: &Path, json: Value) -> Manifest {
        fs::create_dir_all(dir).unwrap();
        fs::write(dir.join("package.json"), format!("\u{feff}{json}")).unwrap();
        Manifest::read(dir).unwrap().unwrap()
    }

    #[test]
    fn reads_requests_as_printable_and_bounded() {
        let temp = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(temp.path()).unwrap();
        let at = |path| dirs.home().join(path);
        let declared = |access: Value| {
            let json = json!({ "fusejail": { "access": access, "later": 1 } });
            install(&at("x"), json).declared(&dirs, &at("code/app"))
        };
        let found = declared(json!([
            { "path": "~/.config/foo", "reason": "presets\n\x1b[2J" },
            { "path": "../shared/", "access": "write", "reason": "é".repeat(5000) },
        ]));
        let [first, second] = found.unwrap().try_into().unwrap();
        assert_eq!((first.root.path, first.root.access), (at(".config/foo"), Access::Read));
        assert_eq!(first.reason, r"presets \x1b[2J");
        assert_eq!((second.root.path, second.root.access), (at("code/shared"), Access::Write));
        assert_eq!(second.reason, "é".repeat(MAX_REASON) + "...");

        for (access, cause) in [
            (json!(vec![json!({ "path": "a", "reason": "" }); 21]), "more than 20"),
            (json!([{ "path": "a".repeat(2000), "reason": "" }]), "1 to 1024"),
            (json!([{ "path": "a" }]), "missing field `reason`"),
            (json!([{ "path": "a", "access": "\x1b", "reason": "" }]), r"`\x1b`"),
        ] {
            let message = declared(access).unwrap_err().to_string();
            assert!(message.contains("~/x/package.json") && message.contains(cause), "{message}");
        }
        assert_eq!(install(&at("y"), json!({})).declared(&dirs, &at("app")).unwrap(), []);
    }

    #[test]
    fn a_bundled_package_is_not_the_one_in_the_registry() {
        let temp = tempfile::tempdir().unwrap();
        let outer = temp.path().join("node_modules/outer");
        let inner = || install(&outer.join("node_modules/x"), json!({ "name": "x" })).package;
        install(&outer, json!({ "name": "outer", "dependencies": { "x": "^1" } }));
        assert_eq!(inner().name(), "x");
        install(&outer, json!({ "name": "outer", "bundleDependencies": ["x"] }));
        assert!(inner().name().ends_with("/outer/node_modules/x"));
    }

    #[test]
    fn refuses_a_fifo_a_huge_file_and_deep_nesting() {
        let temp = tempfile::tempdir().unwrap();
        let file = temp.path().join("package.json");
        let message = || Manifest::read(temp.path()).unwrap_err().to_string();
        assert!(Manifest::read(temp.path()).unwrap().is_none());
        fs::write(&file, " ".repeat(2 << 20)).unwrap();
        assert!(message().contains("limit of 1 MiB"));
        fs::write(&file, format!("{{\"a\":{}", "[".repeat(100_000))).unwrap();
        assert!(message().contains("recursion limit"));
        fs::remove_file(&file).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(&file).status().unwrap().success());
        assert!(message().contains("not a regular file"));
    }
}
