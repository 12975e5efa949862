//! Where a path stands in a repository, and the marks that a survey of repositories adds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::position::Position;
use super::tree::{Mark, PathTree};
use super::{Intent, Policy};
use crate::repository::{Aftermath, Ground, Host, Review, Role, Trail};

/// The marks of the roots that can be changed.
pub(super) const WRITABLE: Mark = Mark::Project.union(Mark::SessionWrite).union(Mark::SavedWrite);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Git {
    /// The depth of the git folder.
    pub depth: usize,
    pub part: GitPart,
    /// Whether the survey found that folder, which is otherwise known only by being called `.git`.
    pub is_surveyed: bool,
    /// The depth of the record of a linked worktree, if the path is in one.
    pub record: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GitPart {
    /// A git folder, or a `.git` file.
    Top,
    /// The `worktrees` folder, and one record in it.
    Records,
    Record,
    Modules,
    /// Below `modules`, where any folder may be a git folder.
    Nested,
    /// A `refs` in there; its `heads`, `tags` and `remotes` hold only the names of branches.
    NestedRefs,
    Hooks,
    Hook,
    /// In a folder in `hooks`.
    BelowHook,
    Config,
    /// A `commondir` file, which says where the hooks and the config are.
    CommonDir,
    Inert,
}

impl Policy {
    /// Takes the survey of repositories now, which the first change would otherwise wait for.
    pub fn survey(&self) {
        self.surveyed();
    }

    /// What tools will execute of the changes in `trail`.
    pub fn review(&self, run: &dyn Aftermath, trail: &Trail) -> Review {
        self.survey();
        Review::of(run, &self.setup, &self.setup.git.survey.lock(), trail)
    }

    /// The tree by which an access is judged. Reading needs no survey, and so never waits for one.
    pub(super) fn tree_for(&self, path: &Path, intent: Intent) -> &PathTree {
        let bytes = path.as_os_str().as_bytes();
        let is_lock = (bytes.ends_with(b".lock") || bytes.ends_with(b"/locked"))
            && path.iter().any(|name| name == "worktrees");
        if intent.changes() || is_lock { self.surveyed() } else { &self.top }
    }

    pub(super) fn surveyed(&self) -> &PathTree {
        self.with_repositories.get_or_init(|| {
            let closed = Mark::Own | Mark::Credentials | Mark::Kernel | Mark::Quiet;
            let [writable, start_up, closed] =
                [WRITABLE, Mark::RunsLater, closed].map(|mark| self.marked(mark));
            let mut survey = self.setup.git.survey.lock();
            survey.extend(&Ground {
                files: &Host::new(self.setup.mountpoint.as_deref()),
                dirs: &self.setup.dirs,
                projects: &self.marked(Mark::Project),
                writable: &writable,
                start_up: &start_up,
                closed: &closed.into_iter().collect(),
            });
            let mut top = self.top.clone();
            for (path, role) in &survey.roles {
                top.reach(path, Mark::empty(), &self.volumes).set(match role {
                    Role::GitDir => Mark::GitDir,
                    Role::GitFile => Mark::GitFile,
                    Role::Config => Mark::GitConfig,
                    Role::Hooks => Mark::GitHooks,
                    Role::Code => Mark::RunsLater,
                    Role::Fixed => Mark::Fixed,
                });
            }
            for path in &survey.pins {
                top.reach(path, Mark::Pinned, &self.volumes).set(Mark::Pinned);
            }
            top
        })
    }

    /// Every path that has `mark`.
    fn marked(&self, mark: Mark) -> Vec<PathBuf> {
        let (mut paths, mut ahead) = (Vec::new(), vec![(PathBuf::from("/"), &self.top)]);
        while let Some((path, node)) = ahead.pop() {
            ahead.extend(node.children().map(|child| (path.join(&child.name), child)));
            paths.extend(node.has(mark).then_some(path));
        }
        paths
    }

    /// Where `name` stands, given where its folder does.
    pub(super) fn step_in_git(&self, at: &Position, folder: &Path, name: &OsStr) -> Option<Git> {
        use GitPart::*;
        let is = |names: &[&str]| self.is_named(folder, name, |n| names.iter().any(|w| n == *w));
        let record = at.git.and_then(|git| git.record);
        let is_in_hooks = at.git.is_some_and(|git| matches!(git.part, Hooks | Hook | BelowHook));
        let surveyed = match () {
            () if is_in_hooks => None,
            () if at.has(Mark::GitHooks) => Some(Hooks),
            () if at.has(Mark::GitConfig) => Some(Config),
            () => at.has(Mark::GitDir | Mark::GitFile).then_some(Top),
        };
        if let Some(part) = surveyed {
            return Some(Git { depth: at.depth, part, is_surveyed: true, record });
        }
        // Folders move freely into an inert part, so a repository in there is still a repository.
        let Some(git) = at.git.filter(|git| git.part != Inert) else {
            let top = Git { depth: at.depth, part: Top, is_surveyed: false, record };
            return is(&[".git"]).then_some(top).or(at.git);
        };
        let part = match git.part {
            Hooks => Hook,
            Hook | BelowHook => BelowHook,
            // Here any name is that of a worktree or a submodule.
            Records => return Some(Git { part: Record, record: Some(at.depth), ..git }),
            Modules => Nested,
            NestedRefs if is(&["heads", "tags", "remotes"]) => Inert,
            _ if is(&["hooks"]) => Hooks,
            _ if is(&["config", "config.worktree"]) => Config,
            _ if is(&["commondir"]) => CommonDir,
            Top | Record if is(&["modules"]) => Modules,
            Top if is(&["worktrees"]) => Records,
            Top | Record => Inert,
            _ if is(&["refs"]) => NestedRefs,
            _ => Nested,
        };
        Some(Git { part, ..git })
    }
}
