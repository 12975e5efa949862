//! Absolute paths in the project's files, under the sandbox launcher, where the view is elsewhere.
//!
//! Those that a run finds there are made to work. Those that it leaves there are made real.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fusejail_policy::content::SCAN_LIMIT;
use fusejail_policy::engine::{EntryKind, Facts, Intent, Policy};

/// How many entries of a folder are looked at for a virtual environment.
const MAX_SEARCHED: usize = 256;
/// What these hold is rebuilt by its tool, or works wherever it is.
const SKIPPED: [&str; 3] = ["__pycache__", ".git/objects", "node_modules/.pnpm"];

/// The Python virtual environments in the project's top folder, or in the working folder.
pub fn environments(project: &Path, cwd: &Path) -> Vec<PathBuf> {
    let folders = [project].into_iter().chain(Some(cwd).filter(|cwd| *cwd != project));
    let entries = folders.flat_map(|it| fs::read_dir(it).into_iter().flatten().take(MAX_SEARCHED));
    let usual = [project.join(".venv"), project.join("venv")];
    let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let all = entries.flatten().map(|entry| entry.path()).chain(usual).chain(active);
    let mut found: Vec<_> = all.filter(|it| it.join("pyvenv.cfg").is_file()).collect();
    found.retain(|it| it.starts_with(project) || it.starts_with(cwd));
    found.sort();
    found.dedup();
    found
}

/// The programs of an environment that the view would serve as they are. The kernel runs a program
/// itself, so nothing can do that in the command's place.
pub fn programs(environment: &Path, policy: &Policy, facts: &dyn Facts) -> Vec<PathBuf> {
    let entries = fs::read_dir(environment.join("bin")).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let is_served_as_it_is = |path: &PathBuf| {
        let verdict = policy.decide(path, Intent::Read, facts);
        verdict.permit().is_some_and(|permit| permit.filter().is_none() && !permit.is_private())
    };
    files.map(|entry| entry.path()).filter(is_served_as_it_is).collect()
}

/// A search for the files that a run has left naming its mount point.
pub struct Search<'a> {
    pub policy: &'a Policy,
    pub facts: &'a dyn Facts,
    pub top: &'a Path,
    pub started: SystemTime,
}

impl Search<'_> {
    /// Each such file below `root`, with whether it is text, from which that can be cut.
    pub fn below(&self, root: &Path) -> Vec<(PathBuf, bool)> {
        let (mut ahead, mut found) = (vec![root.to_owned()], Vec::new());
        while let Some(path) = ahead.pop() {
            found.extend(self.visit(&path, &mut ahead).map(|is_text| (path, is_text)));
        }
        found.sort();
        found
    }

    fn visit(&self, path: &Path, ahead: &mut Vec<PathBuf>) -> Option<bool> {
        let decide = |intent| self.policy.decide(path, intent, self.facts);
        let entry = self.facts.entry(&decide(Intent::Lookup).permit()?).ok()??;
        if entry.kind == EntryKind::Folder && !SKIPPED.iter().any(|name| path.ends_with(name)) {
            let names = self.facts.names(&decide(Intent::List).permit()?).ok()?;
            // Of installed packages, only their programs and their installer's notes name the place.
            let is_packages = path.ends_with("node_modules");
            let names =
                names.iter().filter(|name| !is_packages || name.as_bytes().starts_with(b"."));
            ahead.extend(names.map(|name| path.join(name)));
        }
        let is_edited = || {
            fs::symlink_metadata(path)
                .and_then(|it| it.modified())
                .is_ok_and(|at| at >= self.started)
        };
        if entry.kind != EntryKind::File || !entry.created && !is_edited() {
            return None;
        }
        let content = self.facts.head(&decide(Intent::Read).permit()?).ok()?;
        let text = String::from_utf8_lossy(&content);
        let is_text = str::from_utf8(&content).is_ok() && !content.contains(&0);
        text.contains(self.top.to_str()?).then_some(is_text && content.len() <= SCAN_LIMIT)
    }
}
