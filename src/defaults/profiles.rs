//! The settings that tools read, and the places where they write, from `profiles.toml`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fusejail_policy::Access;
use fusejail_policy::root::Root;
use fusejail_policy::settings::{Format, git_includes, git_values, strip};
use serde::Deserialize;

use super::finder::{Finder, SETTINGS_LIMIT, is_system, read_start, setting};

/// How deep git lets its includes nest.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_IN_FOLDER: usize = 100;

static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(|| {
    toml::from_str(include_str!("profiles.toml")).expect("the built-in profiles are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct BuiltIn {
    private: Vec<String>,
    private_on_macos: Vec<String>,
    package_caches: Vec<String>,
    package_caches_in_project: Vec<String>,
    profile: BTreeMap<String, Profile>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Profile {
    format: Option<Format>,
    settings: Vec<String>,
    in_folders: Vec<String>,
    in_prefixes: Vec<String>,
    includes: Option<String>,
    naming: Vec<String>,
    data: Vec<String>,
    data_lists: Vec<String>,
}

/// The resolved folders in which package managers keep what they have downloaded.
pub fn package_caches(mut finder: Finder) -> Vec<PathBuf> {
    let project = finder.project;
    let named = finder.expand_all(&BUILT_IN.package_caches);
    let mut caches: Vec<_> = named.iter().filter_map(|it| Some(finder.trusted(it)?.path)).collect();
    caches.retain(|cache| finder.is_narrow(cache));
    caches.extend(BUILT_IN.package_caches_in_project.iter().map(|name| project.join(name)));
    caches
}

/// The settings that exist, as read-only roots. One with a format is served without credentials.
pub fn discover(finder: Finder) -> Vec<(Root, Option<Format>)> {
    let path = (finder.variables)("PATH").unwrap_or_default();
    let bins = env::split_paths(&path).filter(|it| it.ends_with("bin") && !is_system(it));
    let prefixes: Vec<PathBuf> = bins.filter_map(|bin| Some(bin.parent()?.into())).collect();
    let mut search = Search { finder, found: vec![] };
    for profile in BUILT_IN.profile.values() {
        search.profile(profile, &prefixes);
    }
    search.found
}

struct Search<'a> {
    finder: Finder<'a>,
    found: Vec<(Root, Option<Format>)>,
}

impl Search<'_> {
    fn profile(&mut self, profile: &Profile, prefixes: &[PathBuf]) {
        let expand = |paths| self.finder.expand_all(paths);
        let (mut settings, mut data) = (expand(&profile.settings), expand(&profile.data));
        for folder in expand(&profile.in_folders) {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            settings.extend(entries.take(MAX_IN_FOLDER).map(|entry| entry.path()));
        }
        for name in &profile.in_prefixes {
            settings.extend(prefixes.iter().map(|prefix| prefix.join(name)));
        }
        for list in profile.data_lists.iter().filter_map(|name| (self.finder.variables)(name)) {
            let items = list.as_bytes().split(|byte| b" :,".contains(byte));
            data.extend(items.map(|item| PathBuf::from(OsStr::from_bytes(item))));
        }
        settings.iter().for_each(|file| self.settings(file, profile, 0));
        data.iter().for_each(|path| _ = self.add(path, None));
    }

    /// Adds a settings file, and whatever it includes or names.
    fn settings(&mut self, named: &Path, profile: &Profile, depth: usize) {
        if depth > MAX_INCLUDE_DEPTH || !named.is_file() {
            return;
        }
        let Some(file) = self.add(named, profile.format.or(Some(Format::Plain))) else { return };
        // A project of dotfiles holds the user's real settings, which an earlier run may have edited.
        if self.finder.in_project(&file) {
            return;
        }
        let (dirs, content) = (self.finder.dirs, read_start(&file, SETTINGS_LIMIT));
        let is_git = profile.format == Some(Format::GitConfig);
        for key in &profile.naming {
            let values: Vec<PathBuf> = match is_git {
                true => git_values(&content, key).into_iter().map(PathBuf::from).collect(),
                false => setting(&content, key).into_iter().collect(),
            };
            values.iter().for_each(|value| _ = self.add(&dirs.expand(value, Path::new("")), None));
        }
        let included = match &profile.includes {
            _ if is_git => git_includes(&content),
            Some(key) => toml_includes(&content, key),
            None => Vec::new(),
        };
        for included in included {
            let folder = named.parent().unwrap_or(named);
            self.settings(&dirs.expand(&included, folder), profile, depth + 1);
        }
    }

    /// Adds what `named` leads to. Returns where that is, the first time it comes up in this format.
    fn add(&mut self, named: &Path, format: Option<Format>) -> Option<PathBuf> {
        let found = self.finder.trusted(named)?;
        let (path, mut is_new) = (found.path.clone(), true);
        let mut roots = self.finder.roots(found);
        // A system folder is served faster whole, so only a file with credentials is set apart.
        let has_credentials = |format| strip(format, &read_start(&path, SETTINGS_LIMIT)).is_some();
        if is_system(&path) && format.is_some_and(has_credentials) {
            roots.push(Root { path: path.clone(), links: Vec::new(), access: Access::Read });
        }
        for root in roots {
            let format = format.filter(|_| root.path == path);
            match self.found.iter_mut().find(|(known, _)| known.path == root.path) {
                Some((known, known_format)) => {
                    is_new = known_format.is_none();
                    *known_format = known_format.or(format);
                    known.links.retain(|link| !root.links.contains(link));
                    known.links.extend(root.links);
                }
                None => self.found.push((root, format)),
            }
        }
        is_new.then_some(path)
    }
}

/// The files in `key = "a"`, `key = ["a"]` or `key = [{ path = "a" }]`.
fn toml_includes(content: &[u8], key: &str) -> Vec<PathBuf> {
    let table: Option<toml::Table> = toml::from_slice(content).ok();
    let Some(value) = table.as_ref().and_then(|table| table.get(key)) else { return Vec::new() };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items
        .iter()
        .filter_map(|item| item.get("path").unwrap_or(item).as_str())
        .map(PathBuf::from)
        .collect()
}

/// The resolved places, besides the home folder's dot-entries, that are private to a run.
pub fn private_folders(mut finder: Finder) -> Vec<PathBuf> {
    // Making a place private reveals nothing, so here it does not matter where the project is.
    finder.project = Path::new("/dev/null");
    let dirs = finder.dirs;
    let on_macos = BUILT_IN.private_on_macos.iter().filter(|_| cfg!(target_os = "macos"));
    let mut named: Vec<_> =
        BUILT_IN.private.iter().chain(on_macos).map(|it| finder.expand(it)).collect();
    named.extend(["cache", "store-dir"].map(|key| finder.npm_setting(key)));

    let is_dot_entry = |folder: &Path| {
        folder
            .strip_prefix(dirs.home())
            .is_ok_and(|rest| rest.as_os_str().as_bytes().starts_with(b"."))
    };
    let is_tmp = |folder: &Path| folder.ends_with("tmp") && folder != dirs.home();
    let mut folders: Vec<PathBuf> = (named.into_iter().flatten())
        .filter(|folder| !is_dot_entry(folder))
        .filter_map(|folder| Some(finder.resolve(&folder)?.path))
        .filter(|folder| !is_system(folder) && (is_tmp(folder) || !dirs.home().starts_with(folder)))
        .collect();
    folders.sort();
    folders.dedup();
    folders
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::defaults::fake::Machine;

    fn found(machine: &Machine) -> Vec<(String, Option<Format>)> {
        let found = machine.with_finder(discover).into_iter();
        let mut found: Vec<_> =
            found.filter_map(|(root, format)| Some((machine.short(&root.path)?, format))).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found
    }

    #[test]
    fn git_brings_its_includes_and_the_files_that_it_names() {
        let machine = Machine::with(&["~/ignore", "~/template/HEAD", "~/.git-credentials"]);
        machine
            .write("~/dots/git", "[include]\n\tpath = work\n[core]\n\texcludesFile = ~/ignore\n");
        machine.link("~/.gitconfig", "~/dots/git");
        machine
            .write("~/work", "[include]\npath = ~/.gitconfig\n[init]\ntemplateDir = ~/template\n");
        let git = Some(Format::GitConfig);
        let expected =
            [("~/dots/git", git), ("~/ignore", None), ("~/template", None), ("~/work", git)];
        assert_eq!(found(&machine), expected.map(|(path, format)| (path.to_owned(), format)));
    }

    #[test]
    fn variables_name_files_but_never_a_wide_folder() {
        let mut machine = Machine::with(&["~/ca", "~/wheels/a.whl", "~/node/etc/npmrc"]);
        machine.write("~/rc", "\u{feff}cafile = \"${HOME}/ca\"\r\n");
        machine.set("NPM_CONFIG_USERCONFIG", "~/rc").set("PATH", "~/node/bin");
        machine.set("PIP_FIND_LINKS", "~/wheels ~/ ~/code /").set("PIP_CONFIG_FILE", "/dev/null");
        let npm = Some(Format::Npmrc);
        let expected =
            [("~/ca", None), ("~/node/etc/npmrc", npm), ("~/rc", npm), ("~/wheels", None)];
        assert_eq!(found(&machine), expected.map(|(path, format)| (path.to_owned(), format)));
    }

    #[test]
    fn settings_in_the_project_name_nothing() {
        let mut machine = Machine::with(&["~/diary"]);
        machine.write("~/code/app/gitconfig", "[include]\npath = ~/diary\n");
        machine.link("~/.gitconfig", "~/code/app/gitconfig");
        machine.link("~/code/app/ca.pem", "~/diary");
        machine.set("SSL_CERT_FILE", "~/code/app/ca.pem");
        assert_eq!(found(&machine), [("~/code/app/gitconfig".into(), Some(Format::GitConfig))]);
    }

    #[test]
    fn caches_that_were_moved_are_private_but_the_home_folder_never_is() {
        let mut machine = Machine::with(&[]);
        machine.write("~/.npmrc", "cache=~/npm-cache\n");
        machine.set("XDG_CACHE_HOME", "~/cache").set("CARGO_HOME", "~/.cargo").set("TMPDIR", "~/");
        machine.set("XDG_DATA_HOME", "relative").set("GOCACHE", "/");
        let folders = machine.with_finder(private_folders);
        let own = folders.iter().filter_map(|folder| machine.short(folder));
        let own: Vec<_> = own.filter(|folder| !folder.starts_with("~/Library")).collect();
        assert_eq!(own, ["~/cache", "~/go", "~/npm-cache"]);
        assert!(folders.contains(&Path::new("/tmp").canonicalize().unwrap()));
        assert!(!folders.contains(&"/".into()));
    }
}
