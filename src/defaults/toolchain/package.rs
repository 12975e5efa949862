//! The generator's own package, which may be any folder and so is granted with most care.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fusejail_policy::path::Resolved;

use super::{Search, listing, name_of};
use crate::defaults::finder::is_system;

/// How far above a script its package's manifest may be, as in `dist/bin/cli.js`.
const PACKAGE_DEPTH: usize = 3;

impl Search<'_> {
    /// Grants the folder that the generator was found in, if it can be reached from outside the
    /// project as well: a link planted in the project's `node_modules` can make any folder look
    /// like the generator's.
    pub(super) fn claimed_package(&mut self, claimed: &Path, command: &[OsString]) {
        let Some(package) = self.finder.trusted(claimed).map(|found| found.path) else { return };
        if self.is_granted(&package) || self.finder.in_project(&package) {
            return;
        }
        // As in `yo /x/generator-a`.
        let mut names: Vec<PathBuf> = command.iter().map(|word| self.cwd.join(word)).collect();
        for modules in self.module_folders() {
            names.extend(package.starts_with(&modules).then(|| package.clone()));
            // As after `npm link`.
            let scopes =
                listing(&modules).map(|it| it.path()).filter(|it| name_of(it).starts_with('@'));
            let entries = scopes.chain([modules.clone()]).flat_map(|folder| listing(&folder));
            let links = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
            names.extend(links.map(|link| link.path()));
        }
        let mut reached = names.iter().filter_map(|name| self.finder.trusted(name));
        if let Some(Resolved { links, .. }) = reached.find(|it| it.path.starts_with(&package)) {
            self.package(Resolved { path: package, links });
        }
    }

    /// The folders outside the project in which Node's tools look for installed packages, resolved.
    fn module_folders(&mut self) -> Vec<PathBuf> {
        let granted = self.roots.iter().map(|root| root.path.as_path());
        let prefixes = granted.chain(["/usr", "/usr/local"].map(Path::new));
        let mut folders = self.path_list("NODE_PATH");
        for prefix in prefixes {
            let places =
                [prefix.into(), prefix.join("node_modules"), prefix.join("lib/node_modules")];
            folders.extend(places.into_iter().filter(|it| it.ends_with("node_modules")));
        }
        folders.extend(self.cwd.ancestors().map(|folder| folder.join("node_modules")));
        let found = folders.iter().filter_map(|folder| self.finder.trusted(folder));
        let mut folders: Vec<PathBuf> = found.map(|folder| folder.path).collect();
        folders.retain(|folder| !self.finder.in_project(folder));
        folders
    }

    /// Grants the package that the generator's script, resolved, belongs to.
    pub(super) fn package_around(&mut self, script: &Path) {
        let has_manifest = |folder: &&Path| {
            ["package.json", "pyproject.toml"].iter().any(|name| folder.join(name).is_file())
        };
        if let Some(package) = script.ancestors().skip(1).take(PACKAGE_DEPTH).find(has_manifest) {
            self.package(Resolved { path: package.into(), links: vec![] });
        }
    }

    /// Notes the repository that a script in the system's folders lies in, as in `/usr/src/app`.
    pub(super) fn checkout_in_system(&mut self, script: &Path) {
        // Homebrew's repository and the history of `/etc` are nearer to the top.
        let folders = script.ancestors().skip(1).take(PACKAGE_DEPTH);
        let mut folders = folders.filter(|it| it.iter().count() > 3 && !it.ends_with("Homebrew"));
        self.checkouts.extend(folders.find(|it| it.join(".git").exists()).map(PathBuf::from));
    }

    /// Grants a generator's folder, and the folders above it in which Node finds its dependencies.
    fn package(&mut self, package: Resolved) {
        if self.finder.in_project(&package.path) {
            return;
        }
        if !self.installation_around(&package.path)
            && !is_system(&package.path)
            && self.finder.is_narrow(&package.path)
        {
            self.checkouts.push(package.path.clone());
        }
        for modules in package.path.ancestors().map(|folder| folder.join("node_modules")) {
            if modules.symlink_metadata().is_ok_and(|status| status.is_dir()) {
                self.grant_exactly(&modules);
            }
        }
        self.grant(package);
    }
}
