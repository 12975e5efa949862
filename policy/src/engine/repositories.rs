//! Where a path stands in a repository, and the marks that a survey of repositories adds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;

use super::position::Position;
use super::tree::{Mark, PathTree};
use super::{Intent, Policy};
use crate::repository::{Aftermath, Ground, Host, Review, Role, Survey, Trail};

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

/// Whether a change here is neither private nor sure to be refused as one to installed programs.
fn may_be_on_host(at: &Position) -> bool {
    let is_private = at.private.is_some() && at.met(Mark::Settings).is_none();
    let is_installed = at.met(Mark::Toolchain).or(at.met(Mark::System)).is_some();
    at.is_writable() || !is_private && !is_installed
}

impl Policy {
    /// What tools will execute of the changes in `trail`.
    pub fn review(&self, run: &dyn Aftermath, trail: &Trail) -> Review {
        // Only a root that was granted since the last change can be missing from it.
        let _ = self.surveyed();
        Review::of(run, &self.setup, &self.setup.git.survey.lock(), trail)
    }

    /// Where a path stands for an access. Only a change to the host waits for the survey.
    pub(super) fn locate_for(&self, path: &Path, intent: Intent) -> Position<'_> {
        if !intent.changes() {
            return if self.may_stand_in(path) {
                self.locate_surveyed(path)
            } else {
                self.locate(path)
            };
        }
        // No mark of the survey's has a say in whether it is needed, so either tree can tell.
        let surveyed = self.with_repositories.get();
        let at = self.locate_in(surveyed.unwrap_or(&self.top), path);
        match (self.setup.audit_only || may_be_on_host(&at), surveyed) {
            (true, None) => self.locate_surveyed(path),
            (false, Some(_)) => self.locate(path),
            _ => at,
        }
    }

    fn locate_surveyed(&self, path: &Path) -> Position<'_> {
        let tree = self.surveyed();
        let mut at = self.locate_in(tree.unwrap_or(&self.top), path);
        at.is_known = tree.map(drop);
        at
    }

    /// Whether private space may hold this lock in the place of a worktree's record.
    fn may_stand_in(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_bytes();
        let has_changed = || self.setup.git.survey.try_lock().is_none_or(|it| it.has_begun());
        let is_in_record = || path.iter().any(|name| name == "worktrees");
        bytes.ends_with(b"/locked") && is_in_record()
            || bytes.ends_with(b".lock") && is_in_record() && has_changed()
    }

    /// Whether git runs what is in this folder, from a repository that is there already.
    pub(super) fn is_hooks_folder(&self, path: &Path) -> bool {
        self.locate_to_change(path).git.is_some_and(|git| git.part == GitPart::Hooks)
    }

    /// Takes the survey in the background. Without a thread to spare, the first change takes it.
    pub(crate) fn begin_survey(self: Arc<Self>) {
        let _ =
            std::thread::Builder::new().name("survey".into()).spawn(move || _ = self.surveyed());
    }

    /// The tree with the survey's marks. A survey that could not see everything counts for nothing.
    fn surveyed(&self) -> Result<&PathTree, Errno> {
        if let Some(tree) = self.with_repositories.get() {
            return Ok(tree);
        }
        let mut survey = self.setup.git.survey.lock();
        // Whoever held the lock may have just taken the survey.
        if let Some(tree) = self.with_repositories.get() {
            return Ok(tree);
        }
        let closed = Mark::Own | Mark::Credentials | Mark::Kernel | Mark::Quiet;
        let [writable, start_up, closed] =
            [WRITABLE, Mark::RunsLater, closed].map(|mark| self.marked(mark));
        let (host, mut extended) = (Host::new(self.setup.mountpoint.as_deref()), survey.clone());
        extended.extend(&Ground {
            files: &host,
            dirs: &self.setup.dirs,
            projects: &self.marked(Mark::Project),
            writable: &writable,
            start_up: &start_up,
            closed: &closed.into_iter().collect(),
        });
        host.saw_all()?;
        *survey = extended;
        Ok(self.with_repositories.get_or_init(|| self.with_marks_of(&survey)))
    }

    fn with_marks_of(&self, survey: &Survey) -> PathTree {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Access;
    use crate::dirs::Dirs;
    use crate::engine::{EntryKind, HostFacts, Setup};
    use crate::root::Root;

    #[test]
    fn only_a_change_to_the_host_starts_the_survey() {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let (project, tools) = (home.join("worktrees/app"), home.join("tools"));
        let root = |path: &Path, access| {
            std::fs::create_dir_all(path).unwrap();
            Root::named(path, access).unwrap()
        };
        let policy = Policy::new(Setup {
            project: Some(root(&project, Access::Write)),
            toolchains: vec![root(&tools, Access::Read)],
            private: Some(vec!["/scratch".into()]),
            ..Setup::new(Dirs::under(&home).unwrap())
        });
        let making = Intent::Create(EntryKind::File);
        for (path, intent, is_allowed, starts) in [
            (project.join("Cargo.lock"), Intent::Lookup, true, false),
            (project.clone(), Intent::List, true, false),
            (home.join(".cache/x"), making, true, false),
            ("/scratch/.git/config".into(), making, true, false),
            (tools.join("__pycache__/x"), making, false, false),
            (project.join("x"), making, true, true),
        ] {
            assert_eq!(
                policy.decide(&path, intent, &HostFacts).permit().is_some(),
                is_allowed,
                "{path:?}"
            );
            assert_eq!(policy.setup.git.survey.lock().has_begun(), starts, "{path:?}");
        }
    }
}
