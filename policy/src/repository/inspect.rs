//! The part of a review that asks what git would run in one repository.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::change::{Change, Place, active_changes, set_on_sight};
use super::keys::{self, HOOK_ON_SIGHT, HOOKS};
use super::layout::named_by;
use super::review::{Hazard, Reviewer};
use super::{Config, READ_LIMIT, Repository};
use crate::engine::{Name, is_package_tree};

/// How many words of a command or a hook are tried as the name of a script.
const WORDS: usize = 256;
/// How many folders down a hook's helpers are looked for.
const HELPER_DEPTH: usize = 2;

impl Reviewer<'_> {
    /// Reviews what git finds in `folder`, if anything.
    pub fn inspect_folder(&mut self, folder: &Path) {
        let (files, dot_git) = (self.files, folder.join(".git"));
        let by_dot_git = Repository::by_dot_git(files, folder);
        if files.stat(&dot_git).is_some_and(|stat| !stat.is_folder())
            && !by_dot_git.as_ref().is_some_and(|found| self.is_checkout_of(found))
            && self.leads_to_change(&dot_git)
        {
            self.review.executed.insert(dot_git.clone());
        }
        if by_dot_git.is_none() {
            // `git init` would finish it, and keep this.
            self.inspect_config(&dot_git.join("config"), &dot_git, false);
        }
        for repository in by_dot_git.into_iter().chain(Repository::in_git_dir(files, folder)) {
            self.inspect(&repository);
        }
    }

    fn inspect(&mut self, repository: &Repository) {
        let (dirs, Repository { git_dir, common_dir, .. }) = (&self.setup.dirs, repository);
        let own = Config::of(self.files, dirs, repository);
        let [config, of_worktree] = repository.config_files();
        self.inspect_config(&config, common_dir, self.is_new(common_dir));
        self.inspect_config(&of_worktree, git_dir, self.is_new(git_dir));
        own.includes.iter().for_each(|file| self.name_if_changed(file));
        if git_dir.parent() != Some(&common_dir.join("worktrees")) {
            self.name_if_changed(&git_dir.join("commondir"));
        }

        let default = common_dir.join("hooks");
        let is_hook = |path: &PathBuf| path.extension().is_none_or(|it| it != "sample");
        let mut hooks: Vec<_> = self.names_in(&default).into_iter().filter(is_hook).collect();
        let bases = repository.working_folders(&own);
        let mut folders = repository.hooks_paths(&self.user, &own, dirs);
        folders.push(default);
        folders.retain(|it| self.files.resolve(it).is_some_and(|it| self.exists(&it.path)));
        // Husky's hooks, in `.husky/_`, each run their namesake in the folder above.
        let above = folders.iter().filter(|it| it.ends_with("_")).filter_map(|it| it.parent());
        for folder in folders.iter().map(PathBuf::as_path).chain(above) {
            let Some(real) = self.files.resolve(folder) else { continue };
            let names = HOOKS.split(' ').filter(|name| self.exists(&real.path.join(name)));
            let count = hooks.len();
            hooks.extend(names.map(|name| folder.join(name)));
            // A hook may run whatever lies beside it, as in `pre-commit.d`.
            if hooks.len() > count && !bases.iter().any(|base| base.starts_with(&real.path)) {
                self.name_all_in(folder, HELPER_DEPTH);
            }
        }

        for hook in &hooks {
            self.name_if_changed(hook);
            let script = self.files.read(hook).unwrap_or_default();
            let real = self.files.resolve(hook).map(|found| found.path);
            let beside = real.iter().chain([hook]).filter_map(|it| Some(it.parent()?.to_owned()));
            let bases: BTreeSet<_> = bases.iter().cloned().chain(beside).collect();
            self.name_scripts(&script, &Vec::from_iter(bases));
        }
        let commands =
            self.user.entries.iter().chain(&own.entries).filter(|it| !keys::is_inert(it));
        let commands: Vec<_> = commands.map(|entry| entry.value().to_vec()).collect();
        commands.iter().for_each(|command| self.name_scripts(command, &bases));
        self.inspect_rebase(git_dir);

        if self.is_new(git_dir) {
            self.find_hazards(repository, &hooks);
        }
    }

    fn exists(&self, path: &Path) -> bool {
        self.files.stat(path).is_some()
    }

    /// Whether the run made this a git folder.
    fn is_new(&self, git_dir: &Path) -> bool {
        let is_named = |folder: &Path| folder.ends_with(".git") && !self.run.made(folder);
        if self.survey.knows(git_dir) || super::keepers_of(git_dir).chain([git_dir]).any(is_named) {
            return false;
        }
        let parts = ["objects", "refs", "commondir"].map(|name| git_dir.join(name));
        self.survey.unfinished.contains(git_dir) || parts.iter().any(|it| self.leads_to_change(it))
    }

    /// Whether a `.git` file is that of a worktree or a submodule whose repository names it back,
    /// and brings nothing there that runs on sight.
    fn is_checkout_of(&self, repository: &Repository) -> bool {
        let (files, own) = (self.files, Config::of(self.files, &self.setup.dirs, repository));
        let record = named_by(files, &repository.git_dir.join("gitdir"), b"");
        let named = own.values("core.worktree").last().map(OsStr::from_bytes);
        let named = named.and_then(|it| Some(files.resolve(&repository.git_dir.join(it))?.path));
        let folder = record.as_deref().and_then(Path::parent).or(named.as_deref());
        folder == repository.work_tree.as_deref() && keys::on_sight(&own.entries).is_empty()
    }

    /// Names a config file in which the run has set something active, or brought that to life.
    fn inspect_config(&mut self, file: &Path, git_dir: &Path, is_new: bool) {
        let files = self.files;
        let Some(content) = files.read(file).filter(|_| is_new || self.leads_to_change(file))
        else {
            return;
        };
        let former = self.survey.configs.get(file).cloned();
        let former = former.filter(|_| !is_new).unwrap_or_default();
        let is_work_tree = |value: &Path| {
            let dot_git = git_dir.join(value).join(".git");
            named_by(files, &dot_git, b"gitdir: ").is_some_and(|named| named == git_dir)
        };
        let may_be_bare = !git_dir.ends_with(".git") || file.ends_with("config.worktree");
        let place = Place { may_be_bare, is_work_tree: &is_work_tree };
        if active_changes(&former, &content, &place).is_none_or(|changes| !changes.is_empty()) {
            self.review.executed.insert(file.to_owned());
            self.name_if_changed(file);
        }
    }

    /// `git rebase --continue` goes on with the commands and the strategy that it finds.
    fn inspect_rebase(&mut self, git_dir: &Path) {
        let todo = git_dir.join("rebase-merge/git-rebase-todo");
        let steps = self.files.read(&todo).unwrap_or_default();
        let runs = |step: &[u8]| matches!(words(step).next(), Some(b"exec" | b"x"));
        if steps.len() > READ_LIMIT || steps.split(|byte| *byte == b'\n').any(runs) {
            self.name_if_changed(&todo);
        }
        self.name_if_changed(&git_dir.join("rebase-merge/strategy"));
    }

    fn name_all_in(&mut self, folder: &Path, depth: usize) {
        for name in self.names_in(folder) {
            if name.extension().is_none_or(|it| it != "sample") {
                self.name_if_changed(&name);
            }
            if depth > 0 && !name.file_name().is_some_and(is_package_tree) {
                self.name_all_in(&name, depth - 1);
            }
        }
    }

    /// Names the changed files among the words and the quoted strings of a command.
    fn name_scripts(&mut self, command: &[u8], bases: &[PathBuf]) {
        let lines = command.split(|byte| *byte == b'\n');
        let quoted =
            lines.flat_map(|line| line.split(|byte| b"\"'".contains(byte)).skip(1).step_by(2));
        let all = words(command).chain(quoted).filter(|it| (1..4096).contains(&it.len()));
        let likeliest: BTreeSet<_> =
            all.map(|word| (!word.iter().any(|byte| b"/.".contains(byte)), word)).collect();
        for (_, word) in likeliest.into_iter().take(WORDS) {
            let word = Path::new(OsStr::from_bytes(word));
            // What follows `$(git rev-parse --show-toplevel)` or `$DIR` seems to be absolute.
            let rest: PathBuf = word.iter().skip(1).collect();
            let starts_vaguely = word.is_absolute() || word.as_os_str().as_bytes()[0] == b'$';
            for base in bases {
                let whole = self.setup.dirs.expand(word, base);
                for name in [whole].into_iter().chain(starts_vaguely.then(|| base.join(&rest))) {
                    self.name_if_changed(&name);
                    let last = word.file_name().filter(|_| word.iter().count() > 1);
                    let last = last.and_then(OsStr::to_str).filter(|it| it.contains('*'));
                    if let Some((pattern, folder)) = last.zip(name.parent()) {
                        let pattern = Name::from(pattern.to_owned());
                        let fits =
                            |it: &PathBuf| it.file_name().is_some_and(|it| pattern.matches(it));
                        let found = self.names_in(folder).into_iter().filter(fits);
                        found.for_each(|name| self.name_if_changed(&name));
                    }
                }
            }
        }
    }

    fn find_hazards(&mut self, repository: &Repository, hooks: &[PathBuf]) {
        let (setup, git_dir) = (self.setup, &repository.git_dir);
        let is_lifted = |file: &Path| setup.unprotected.iter().any(|it| it == file);
        if ["HEAD", "objects", "refs", "commondir"].iter().any(|it| is_lifted(&git_dir.join(it))) {
            return;
        }
        let is_shared = !self.is_new(&repository.common_dir);
        let configs = repository.config_files().into_iter().skip(is_shared.into()).filter(|file| {
            let content = self.files.read(file).unwrap_or_default();
            let is_approved = |what| setup.approves(&Change { file: file.clone(), what });
            content.len() > READ_LIMIT
                || set_on_sight(&content).is_none_or(|set| !set.into_iter().all(is_approved))
        });
        let hooks = hooks.iter().filter(|hook| {
            hook.ends_with(HOOK_ON_SIGHT)
                && (!is_shared || self.leads_to_change(hook))
                && !setup.approves(&Change::of_hook(hook))
        });
        let files: Vec<_> = configs.chain(hooks.cloned()).filter(|it| !is_lifted(it)).collect();
        for file in files {
            self.review.executed.insert(file.clone());
            self.review.hazards.insert(Hazard { git_dir: git_dir.clone(), file });
        }
    }
}

/// The words of a shell command, less its quotes and operators.
fn words(command: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts =
        command.split(|byte| byte.is_ascii_whitespace() || b"\"'`(){};|&!=<>".contains(byte));
    parts.filter(|word| !word.is_empty() && !word.contains(&0))
}
