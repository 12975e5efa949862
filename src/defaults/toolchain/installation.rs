//! From a file or folder to the installation that it belongs to.

use std::path::Path;

use fusejail_policy::path::Resolved;

use super::kinds::{PARTS, holds_interpreter, is_interpreter, is_library, kind_of};
use super::{Search, listing, name_of};
use crate::defaults::finder::{is_system, read_start, setting};

/// The folders of an installation in which its programs lie.
const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "shims", "lib", "libexec", "Cellar"];

impl Search<'_> {
    /// Grants the installations that the resolved `path` lies in, and says whether one is whole.
    pub(super) fn installation_around(&mut self, path: &Path) -> bool {
        if is_system(path) {
            return false;
        }
        let mut found = false;
        for folder in path.ancestors() {
            let name = name_of(folder);
            if name == "node_modules" || name.ends_with(".framework") {
                self.grant_exactly(folder);
                found = true;
            } else if let Some(prefix) = folder.parent().filter(|_| PROGRAM_FOLDERS.contains(&name))
            {
                self.installation_at(prefix);
                found |= self.is_granted(prefix);
            }
        }
        found
    }

    /// Grants the resolved `prefix`, or its usual parts, if it is an installation.
    pub(super) fn installation_at(&mut self, prefix: &Path) {
        if is_system(prefix)
            || self.finder.in_project(prefix)
            || !self.examined.insert(prefix.into())
        {
            return;
        }
        if self.finder.is_shared(prefix) {
            // As after `pip install --user`, or with `~/.local` as npm's prefix.
            if let Some(lib) = self.finder.trusted(&prefix.join("lib")) {
                let libraries = listing(&lib.path).filter(|entry| is_library(&entry.path()));
                libraries.for_each(|entry| self.part(&lib.path, &entry.path()));
            }
            return;
        }
        let Some(kind) = kind_of(prefix) else { return };
        if kind.is_generic() && prefix.join(".git").exists() {
            self.checkouts.push(prefix.into());
        }
        let is_part = |path: &Path| PARTS.contains(&name_of(path));
        let entries: Vec<_> = listing(prefix).map(|entry| entry.path()).collect();
        if self.finder.is_narrow(prefix) && (kind.whole || entries.iter().all(|it| is_part(it))) {
            self.grant_exactly(prefix);
        } else {
            entries.iter().filter(|it| is_part(it)).for_each(|part| self.part(prefix, part));
        }
        for name in kind.also {
            if let Some(found) =
                self.finder.trusted(&self.finder.dirs.expand(name.as_ref(), prefix))
            {
                self.grant(found);
            }
        }
        self.base_of_venv(prefix);
    }

    /// Grants an entry of `folder`. A link counts only if it leads to a neighbour, as `lib64` does.
    fn part(&mut self, folder: &Path, entry: &Path) {
        let is_neighbour = |found: &Resolved| {
            found.path.parent() == Some(folder)
                && (PARTS.contains(&name_of(&found.path)) || is_library(&found.path))
        };
        if let Some(found) = self.finder.trusted(entry).filter(is_neighbour) {
            self.grant(found);
        }
    }

    /// Grants the Python that `venv` was made from, if it is a virtual environment.
    pub(super) fn base_of_venv(&mut self, venv: &Path) {
        let Some(home) = setting(&read_start(&venv.join("pyvenv.cfg"), 4096), "home") else {
            return;
        };
        for python in [venv.join("bin/python"), home.join("python3")] {
            if let Some(found) = self.finder.resolve(&python) {
                self.interpreter(found);
            }
        }
    }

    /// Grants `found` with its installation only if it really is an interpreter, whoever named it.
    pub(super) fn interpreter(&mut self, found: Resolved) {
        let program = found.path.clone();
        let Some(prefix) = program.parent().filter(|it| it.ends_with("bin")).and_then(Path::parent)
        else {
            return;
        };
        let genuine = is_interpreter(name_of(&program))
            && program.is_file()
            && !self.finder.in_project(&program)
            && (is_system(&program) || holds_interpreter(prefix));
        if genuine {
            self.grant(found);
            self.installation_around(&program);
        }
    }
}
