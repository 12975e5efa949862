//! The repositories that were there before a run, and every place from which they take code.
//!
//! It is taken before the run's first change, and then stands: a command cannot make a repository
//! count as its own by taking it apart and putting it together again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::config::{Config, path_from, user_files};
use super::keys::HOOKS;
use super::walk::{Entries, is_folder_in, is_store, may_be_executed, walk};
use super::{FileTree, Repository, is_git_dir};
use crate::dirs::Dirs;
use crate::engine::{EntryKind, is_package_tree, places};
use crate::path::Resolved;

/// The most folders of the project that are looked through.
pub const MAX_FOLDERS: usize = 100_000;
/// The same for another writable root, which is more often a cache than a repository.
const MAX_GRANTED_FOLDERS: usize = 5_000;
/// The same for a folder of start-up files.
const MAX_START_UP_FOLDERS: usize = 64;
/// The most executed files whose content is remembered, and the size of the largest.
const MAX_ORIGINALS: usize = 1024;
const MAX_ORIGINAL_BYTES: u64 = 256 << 10;
/// A longer path is protected together with all else below its first so many names.
const MAX_NAMES: usize = 128;

/// What a path is to git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    GitDir,
    /// A `.git` file.
    GitFile,
    Config,
    Hooks,
    /// Any other file from which git, or a shell, takes what to run.
    Code,
    /// A git folder whose config or hooks would be other files if it were moved.
    Fixed,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    roots: Vec<PathBuf>,
    pub(crate) roles: BTreeSet<(PathBuf, Role)>,
    /// The links and other paths by which those are reached, which must go on leading there.
    pub(crate) pins: BTreeSet<PathBuf>,
    pub(super) repositories: BTreeSet<Repository>,
    /// The content of each of their own config files.
    pub(super) configs: BTreeMap<PathBuf, Vec<u8>>,
    /// Folders that were no repository, but have parts of one.
    pub(super) unfinished: BTreeSet<PathBuf>,
    /// The names that tools execute, and links to folders of them.
    pub(super) executed: BTreeSet<PathBuf>,
    /// What some of those, and the hooks in working trees, were like.
    originals: BTreeMap<PathBuf, Version>,
    /// Start-up files with a hard link, by which they can be changed under another name.
    pub(super) hard_linked: BTreeSet<PathBuf>,
    /// Roots with too many folders, and config files with too many includes.
    pub cut_short: BTreeSet<PathBuf>,
}

/// A file's mode, and the hash of its content.
type Version = (u32, blake3::Hash);

fn version_of(files: &dyn FileTree, file: &Path) -> Option<Version> {
    let stat = files.stat(file).filter(|stat| stat.size <= MAX_ORIGINAL_BYTES)?;
    Some((stat.mode, blake3::hash(&files.content(file)?)))
}

/// What a survey is taken of.
pub(crate) struct Ground<'a> {
    pub files: &'a dyn FileTree,
    pub dirs: &'a Dirs,
    pub writable: &'a [PathBuf],
    /// Those of them that the command is to work in.
    pub projects: &'a [PathBuf],
    /// The protected start-up files and folders, resolved.
    pub start_up: &'a [PathBuf],
    /// Folders that are out of the command's reach.
    pub closed: &'a BTreeSet<PathBuf>,
}

impl Survey {
    /// Takes in the writable roots that are new to it.
    pub(crate) fn extend(&mut self, ground: &Ground) {
        let user = Config::of_user(ground.files, ground.dirs);
        if !self.has_begun() {
            self.add_users_own(ground, &user);
        }
        for root in ground.projects.iter().chain(ground.writable) {
            let (earlier, is_project) = (self.roots.clone(), ground.projects.contains(root));
            if earlier.iter().any(|known| root.starts_with(known)) {
                continue;
            }
            for above in root.ancestors().skip(1) {
                self.add_folder(ground, &user, above);
            }
            let enters = |folder: &Path| {
                !folder.file_name().is_some_and(is_package_tree)
                    && !earlier.iter().any(|known| known == folder)
                    && !is_store(ground.files, folder)
                    && !ground.closed.contains(folder)
            };
            let most = if is_project { MAX_FOLDERS } else { MAX_GRANTED_FOLDERS };
            let is_whole = walk(ground.files, (root, most), enters, |folder, entries| {
                self.add_listed(ground, &user, folder, entries.unwrap_or_default());
            });
            self.cut_short.extend((!is_whole && is_project).then(|| root.to_path_buf()));
            self.roots.push(root.to_path_buf());
        }
    }

    pub(crate) fn has_begun(&self) -> bool {
        !self.roots.is_empty()
    }

    /// Whether the resolved `file` is known to be just as it was.
    pub(super) fn is_as_before(&self, files: &dyn FileTree, file: &Path) -> bool {
        self.originals.get(file).is_some_and(|it| Some(*it) == version_of(files, file))
    }

    fn remember(&mut self, files: &dyn FileTree, file: &Path) {
        if self.originals.len() < MAX_ORIGINALS {
            self.originals.extend(version_of(files, file).map(|it| (file.to_owned(), it)));
        }
    }

    /// Whether `folder` was a git folder, or is where one keeps its submodules and worktrees.
    pub(super) fn knows(&self, folder: &Path) -> bool {
        let was = |folder: &Path| self.roles.contains(&(folder.to_owned(), Role::GitDir));
        was(folder) || super::keepers_of(folder).any(was)
    }

    fn add_users_own(&mut self, ground: &Ground, user: &Config) {
        let Ground { files, dirs, .. } = *ground;
        for file in user_files(dirs).iter().chain(&user.includes) {
            self.add(ground, file, Role::Code);
        }
        self.cut_short.extend(user.is_cut_short.then(|| dirs.home().join(".gitconfig")));
        let absolute = |key| {
            let paths = user.values(key).map(|value| path_from(value, Path::new(""), dirs));
            paths.filter(|path| path.is_absolute())
        };
        absolute("core.hookspath").for_each(|folder| self.add_hooks_path(ground, &folder));
        for template in absolute("init.templatedir").chain(places("$GIT_TEMPLATE_DIR", dirs)) {
            self.add(ground, &template.join("hooks"), Role::Hooks);
            self.add(ground, &template.join("config"), Role::Code);
        }
        let has_other_names =
            |file: &&PathBuf| files.stat(file).is_some_and(|it| it.is_file() && it.links > 1);
        let start_up = ground.start_up.iter().chain(&user.includes);
        self.hard_linked.extend(start_up.filter(has_other_names).cloned());
        // A manager of dotfiles fills such a folder with links to a project.
        for top in ground.start_up.iter().filter(|path| fs::metadata(path).is_ok()) {
            walk(
                files,
                (top, MAX_START_UP_FOLDERS),
                |_| true,
                |folder, entries| {
                    let links = entries.into_iter().flatten().filter(|it| it.1 == EntryKind::Link);
                    links.for_each(|(name, _)| self.add(ground, &folder.join(name), Role::Code));
                },
            );
        }
    }

    fn add_listed(&mut self, ground: &Ground, user: &Config, folder: &Path, entries: &Entries) {
        let has = |name| is_folder_in(entries, name).is_some();
        if has(".git") || is_git_dir(|name| is_folder_in(entries, name)) {
            self.add_folder(ground, user, folder);
        } else if has("HEAD") || has("commondir") || has("objects") && has("refs") {
            self.unfinished.insert(folder.to_owned());
        }
        let mut path = folder.to_owned();
        for (name, kind) in entries {
            path.push(name);
            if may_be_executed(&path, *kind) {
                self.executed.insert(path.clone());
                self.remember(ground.files, &path);
            }
            path.pop();
        }
    }

    fn add_folder(&mut self, ground: &Ground, user: &Config, folder: &Path) {
        let (files, dot_git) = (ground.files, folder.join(".git"));
        if files.read(&dot_git).is_some() {
            self.add(ground, &dot_git, Role::GitFile);
        } else if files.stat(&dot_git).is_some_and(|stat| stat.is_link()) {
            self.add(ground, &dot_git, Role::GitDir);
        }
        let by_dot_git = Repository::by_dot_git(files, folder);
        if by_dot_git.is_none() {
            // What a `.git` file names is a git folder even before it is complete.
            let named = super::layout::named_by(files, &dot_git, b"gitdir: ");
            named.iter().for_each(|git_dir| self.add(ground, git_dir, Role::GitDir));
        }
        for repository in by_dot_git.into_iter().chain(Repository::in_git_dir(files, folder)) {
            if self.repositories.insert(repository.clone()) {
                self.add_repository(ground, user, &repository);
            }
        }
    }

    fn add_repository(&mut self, ground: &Ground, user: &Config, repository: &Repository) {
        let (Ground { files, dirs, .. }, Repository { git_dir, common_dir, .. }) =
            (ground, repository);
        self.add(ground, common_dir, Role::GitDir);
        if git_dir.parent() != Some(&common_dir.join("worktrees")) {
            self.add(ground, git_dir, Role::GitDir);
        }
        let own = Config::of(*files, dirs, repository);
        let pins = self.pins.len();
        let [config, of_worktree] = repository.config_files();
        self.cut_short.extend(own.is_cut_short.then(|| config.clone()));
        for file in [&config, &of_worktree] {
            self.configs.extend(files.read(file).map(|content| (file.clone(), content)));
        }
        for (path, role) in [
            (config, Role::Config),
            (of_worktree, Role::Config),
            (git_dir.join("commondir"), Role::Code),
        ] {
            if files.target(&path).is_some() {
                self.add(ground, &path, role);
            }
        }
        if files.target(&common_dir.join("hooks")).is_some() {
            self.add_hooks_path(ground, &common_dir.join("hooks"));
        }
        own.includes.iter().for_each(|file| self.add(ground, file, Role::Code));
        if self.pins.len() > pins || !own.includes.is_empty() {
            self.roles.insert((git_dir.clone(), Role::Fixed));
        }
        for folder in repository.hooks_paths(user, &own, dirs) {
            self.add_hooks_path(ground, &folder);
        }
    }

    /// Hooks in a working tree are the project's own files. Any others are protected.
    fn add_hooks_path(&mut self, ground: &Ground, folder: &Path) {
        let Some(Resolved { path, .. }) = ground.files.resolve(folder) else { return };
        let nearest = path.ancestors().find_map(|above| Repository::at(ground.files, above));
        if nearest.is_none_or(|it| it.work_tree.is_none() && it.git_dir != path) {
            return self.add(ground, folder, Role::Hooks);
        }
        for name in HOOKS.split(' ') {
            self.remember(ground.files, &path.join(name));
        }
    }

    fn add(&mut self, ground: &Ground, name: &Path, role: Role) {
        let Some(Resolved { path, links }) = ground.files.resolve(name) else { return };
        let path: PathBuf = path.iter().take(MAX_NAMES).collect();
        // A file that is said to be a whole root, or `/dev/null`, is none that git could use.
        let is_folder = || ground.files.stat(&path).is_some_and(|stat| stat.is_folder());
        let holds_root = ground.writable.iter().any(|root| root.starts_with(&path));
        let is_absurd = match role {
            Role::Hooks => holds_root && name.file_name().is_none_or(|name| name != "hooks"),
            Role::Code => holds_root && is_folder(),
            _ => false,
        };
        if is_absurd || path.starts_with("/dev") {
            return;
        }
        // Wherever such a path is moved, its name protects it.
        let is_plain = matches!(role, Role::GitDir | Role::GitFile)
            && (path.ends_with(".git") || super::keepers_of(&path).any(|it| it.ends_with(".git")));
        self.pins.extend(links.into_iter().chain((!is_plain).then(|| path.clone())));
        self.roles.insert((path, role));
    }
}
