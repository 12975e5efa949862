//! The changes that would pick what git runs.
//!
//! In a repository that was there before, that is any change to a hook, to an active key, or to
//! where git looks for them. In one that the run makes, it is only what runs on sight.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use super::decide::Case;
use super::fold::fold;
use super::repositories::{Git, GitPart};
use super::tree::Mark;
use super::{Backing, Effect, EntryKind, Intent, Permit, Question, Reason, Verdict};
use crate::content::SCAN_LIMIT;
use crate::repository::{
    Change, HOOK_ON_SIGHT, Place, What, active_changes, is_git_dir, path_in, set_on_sight,
};
use crate::settings::{self, Format};

/// The most that a question shows: more would not be read, and might scroll off the screen.
const SHOWN_CHANGES: usize = 8;
const SHOWN_BYTES: usize = 600;

/// Why a change is not allowed: what the user would have to agree to, if it can be put in words.
type Objection = Option<Vec<Change>>;
const UNSPEAKABLE: Objection = Some(Vec::new());

impl<'p> Case<'_, 'p> {
    /// The refusal of a change to the host, if it picks what git runs.
    pub fn steering_git(&self, otherwise: &Verdict) -> io::Result<Option<Verdict<'p>>> {
        let objection = match self.at.git {
            Some(git) if self.steers(git)? && self.is_old(git)? => self.in_old_repository(git)?,
            _ => self.in_new_repository()?,
        };
        let Some(changes) = objection else { return Ok(None) };
        let mut refusal = self.refuse(Reason::RunsLater, self.at.depth);
        let setup = &self.policy.setup;
        if setup.asks
            && otherwise.permit().is_some()
            && self.denied(otherwise).is_none()
            && (1..=SHOWN_CHANGES).contains(&changes.len())
            && changes.iter().map(|it| it.what.to_string().len()).sum::<usize>() <= SHOWN_BYTES
            && !changes.iter().any(|change| setup.git.declined.contains(change))
        {
            let (wanted, scope) = (self.path.to_owned(), self.path.to_owned());
            let (access, changes) = (self.intent.access(), changes.clone());
            refusal.effect = Effect::Ask(Question { wanted, scope, access, changes });
        }
        Ok(Some(Verdict { changes, ..refusal }))
    }

    /// Whether the change can bear on a repository's hooks or config at all.
    pub fn steers(&self, git: Git) -> io::Result<bool> {
        use GitPart::*;
        let (puts, kind) = (self.intent.puts(), || self.kind_at(self.path));
        let deletes = self.intent == Intent::Delete;
        Ok(match git.part {
            Inert => false,
            Top | Config | CommonDir if self.intent == Intent::Attributes => false,
            Top => {
                self.at.has(Mark::GitFile)
                    || puts.is_some_and(|kind| kind != EntryKind::Folder)
                    || kind()?.is_some_and(|kind| kind != EntryKind::Folder)
            }
            // A link would put a submodule's hooks under another name.
            Records | Record | Modules | NestedRefs => puts == Some(EntryKind::Link),
            Nested => puts == Some(EntryKind::Link) && !self.is_trial_link()?,
            // Git clears away the folder of a clone that has failed.
            _ if deletes && self.is_made(self.folder())? => false,
            // A worktree is removed with these, and with those of its submodules.
            Config | CommonDir if deletes => git.record.is_none(),
            Hooks if deletes && git.record.is_some() => kind()? != Some(EntryKind::Folder),
            Hooks => self.intent != Intent::Create(EntryKind::Folder),
            Hook => self.path.extension().is_none_or(|ending| ending != "sample"),
            // A hook may run all that is in a folder such as `pre-commit.d`.
            BelowHook => true,
            // A submodule may lie in a folder called `config`.
            Config => {
                self.intent != Intent::Create(EntryKind::Folder) || git.depth + 1 >= self.at.depth
            }
            CommonDir => true,
        })
    }

    /// `git init` makes a link with a name such as `tA3x9Qz`, to learn whether links work.
    fn is_trial_link(&self) -> io::Result<bool> {
        let is_trial = matches!(self.name().as_encoded_bytes(), [b't', _, _, _, _, _, _]);
        let config = self.path.with_file_name("config");
        Ok(is_trial && self.is_made(self.folder())? && self.kind_at(&config)?.is_some())
    }

    /// Whether the repository was there before the run.
    pub fn is_old(&self, git: Git) -> io::Result<bool> {
        let top: PathBuf = self.path.iter().take(git.depth + 1).collect();
        Ok(git.is_surveyed || self.kind_at(&top)?.is_some() && !self.is_made(&top)?)
    }

    fn in_old_repository(&self, git: Git) -> io::Result<Objection> {
        let (before, after) = self.versions()?.unzip();
        let before = before.flatten();
        if after.is_some() && before.as_deref() == after.as_deref() {
            return Ok(None);
        }
        let is_allowed = match (git.part, after) {
            (GitPart::Hook, _) => return Ok(self.unapproved([What::Hook])),
            (GitPart::Config, Some(after)) => return Ok(self.of_config(git, before, &after)),
            (GitPart::CommonDir, Some(after)) => {
                self.folder().parent().is_some_and(|records| records.ends_with("worktrees"))
                    && (after.is_empty() || path_in(&after, b"") == Some(Path::new("../..")))
            }
            (GitPart::Top, Some(after)) if self.is_git_file()? => {
                after.is_empty() && before.is_none() || self.names_a_checkout(&after)
            }
            (GitPart::Top, None) if self.intent == Intent::Delete => {
                self.kind_at(self.path)? == Some(EntryKind::File)
                    && self.names_a_checkout(&self.head(Backing::Host)?)
            }
            _ => false,
        };
        Ok(if is_allowed { None } else { UNSPEAKABLE })
    }

    pub fn is_git_file(&self) -> io::Result<bool> {
        Ok(self.at.has(Mark::GitFile) || self.kind_at(self.path)? == Some(EntryKind::File))
    }

    fn of_config(&self, git: Git, before: Option<Rc<[u8]>>, after: &[u8]) -> Objection {
        let is_submodule = self.folder().iter().any(|name| name == "modules");
        let is_work_tree = |value: &Path| {
            let at = plainly(self.folder(), value).map(|path| self.policy.locate_to_change(&path));
            is_submodule
                && at.is_some_and(|at| {
                    let holds_code = at.node.is_some_and(|node| node.holds(Mark::RunsLater));
                    at.is_writable() && at.git.is_none() && !holds_code
                })
        };
        let may_be_bare = !self.folder().ends_with(".git") || self.name() != "config";
        let place = Place { may_be_bare, is_work_tree: &is_work_tree };
        let judge = |before: &[u8]| match active_changes(before, after, &place) {
            Some(changes) if after.len() <= SCAN_LIMIT => self.unapproved(changes),
            _ => UNSPEAKABLE,
        };
        let objection = judge(before.as_deref().unwrap_or_default())?;
        // A new worktree starts with a copy of the main one's own config.
        let main = self.path.ancestors().nth(3).filter(|_| git.record == Some(self.at.depth - 1));
        let copied = main.and_then(|main| self.content_at(&main.join("config.worktree")));
        copied.is_none_or(|copied| judge(&copied).is_some()).then_some(objection)
    }

    /// Whether a `.git` file with this content leads to a worktree's or a submodule's git folder,
    /// which is protected as part of a repository that was there before.
    fn names_a_checkout(&self, content: &[u8]) -> bool {
        let target = path_in(content, b"gitdir: ").and_then(|path| plainly(self.folder(), path));
        target.is_some_and(|target| {
            let case = self.policy.case(&target, Intent::Write, self.facts);
            let is_kept = |git: &Git| match git.part {
                GitPart::Top => target.iter().any(|name| name == "modules"),
                part => matches!(part, GitPart::Record | GitPart::Nested | GitPart::Config),
            };
            let git = case.at.git.filter(is_kept);
            case.at.is_writable() && git.is_some_and(|git| case.is_old(git).unwrap_or(false))
        })
    }

    fn in_new_repository(&self) -> io::Result<Objection> {
        let (name, folder) = (fold(self.name()), self.folder());
        let is_new_name = || Ok::<_, io::Error>(self.kind_at(self.path)?.is_none());
        Ok(match name.to_str().unwrap_or_default() {
            "config" | "config.worktree" if self.facts.proposed(self.path).is_some() => {
                let Some((before, after)) = self.versions()?.filter(|_| self.is_in_git_dir())
                else {
                    return Ok(None);
                };
                let known = set_on_sight(&before.unwrap_or_default()).unwrap_or_default();
                match set_on_sight(&after).filter(|_| after.len() <= SCAN_LIMIT) {
                    Some(set) => self.unapproved(set.into_iter().filter(|it| !known.contains(it))),
                    None => UNSPEAKABLE,
                }
            }
            HOOK_ON_SIGHT if self.intent.puts().is_some() && folder.ends_with("hooks") => {
                let is_hook = folder.parent().is_some_and(|above| self.is_git_dir(above));
                self.unapproved(is_hook.then_some(What::Hook))
            }
            "head" | "objects" | "refs" | "commondir" if self.intent.puts().is_some() => {
                UNSPEAKABLE.filter(|_| is_new_name().unwrap_or(true) && self.completes_a_hazard())
            }
            _ => None,
        })
    }

    /// Whether, with this entry in it, the folder is a git folder in which something runs on sight.
    pub fn completes_a_hazard(&self) -> bool {
        let (folder, name, setup) = (self.folder(), fold(self.name()), &self.policy.setup);
        let has = |part: &str| match *name == *fold(OsStr::new(part)) {
            true => self.intent.puts().map(|kind| kind == EntryKind::Folder),
            false => self.is_folder_at(&folder.join(part)),
        };
        let is_approved = |file: &Path, what| setup.approves(&Change { file: file.into(), what });
        let is_hazard = |name: &&str| {
            let file = folder.join(name);
            let set = match file.ends_with(HOOK_ON_SIGHT) {
                true => Some(Vec::from_iter(self.is_folder_at(&file).map(|_| What::Hook))),
                false => set_on_sight(&self.content_at(&file).unwrap_or_default()),
            };
            !setup.unprotected.contains(&file)
                && set.is_none_or(|set| !set.into_iter().all(|what| is_approved(&file, what)))
        };
        !self.at.git.is_some_and(|git| git.is_surveyed && git.depth + 1 == self.at.depth)
            && self.at.git.is_none_or(|git| git.record.is_none())
            && !self.at.has(Mark::Unprotected)
            && is_git_dir(has)
            && ["config", "config.worktree", "hooks/post-index-change"].iter().any(is_hazard)
    }

    /// Whether this is the config of a git folder, by its place or by what is beside it.
    pub fn is_git_config(&self) -> bool {
        let is_config = |name: &OsStr| name == "config" || name == "config.worktree";
        self.at.git.is_some_and(|git| git.part == GitPart::Config)
            || is_config(&fold(self.name())) && self.is_git_dir(self.folder())
    }

    fn is_in_git_dir(&self) -> bool {
        self.folder().ends_with(".git") || self.is_git_dir(self.folder())
    }

    fn is_git_dir(&self, folder: &Path) -> bool {
        is_git_dir(|name| self.is_folder_at(&folder.join(name)))
    }

    fn unapproved(&self, changes: impl IntoIterator<Item = What>) -> Objection {
        let change = |what| match what {
            What::Hook => Change::of_hook(self.path),
            what => Change { file: self.path.to_owned(), what },
        };
        let changes = changes.into_iter().map(change);
        Some(Vec::from_iter(changes.filter(|it| !self.policy.setup.approves(it))))
            .filter(|changes| !changes.is_empty())
    }

    /// What the file holds, if it is there, and what it is to hold, if the caller has said so.
    /// Credentials that the command was not shown are put back.
    #[allow(clippy::type_complexity)]
    pub fn versions(&self) -> io::Result<Option<(Option<Rc<[u8]>>, Vec<u8>)>> {
        let Some(proposed) = self.facts.proposed(self.path) else { return Ok(None) };
        let is_file = self.kind_at(self.path)? == Some(EntryKind::File);
        let before = is_file.then(|| self.head(Backing::Host)).transpose()?;
        if before.as_ref().is_some_and(|before| before.len() > SCAN_LIMIT) {
            return Ok(None);
        }
        let config = before.as_ref().filter(|_| self.is_git_config());
        let restored = config.and_then(|it| settings::restore(Format::GitConfig, it, proposed));
        Ok(Some((before, restored.unwrap_or_else(|| proposed.to_vec()))))
    }

    pub fn kind_at(&self, path: &Path) -> io::Result<Option<EntryKind>> {
        Ok(self.facts.entry(&Permit::new(path, Intent::Lookup, Backing::Host))?.map(|it| it.kind))
    }

    fn is_folder_at(&self, path: &Path) -> Option<bool> {
        Some(self.kind_at(path).ok()?? == EntryKind::Folder)
    }

    pub fn is_made(&self, path: &Path) -> io::Result<bool> {
        let entry = self.facts.entry(&Permit::new(path, Intent::Lookup, Backing::Host))?;
        Ok(entry.is_some_and(|entry| entry.created))
    }

    /// The start of another regular file. Behind a link it is left to the review at the run's end.
    pub fn content_at(&self, path: &Path) -> Option<Rc<[u8]>> {
        self.kind_at(path).ok()?.filter(|kind| *kind == EntryKind::File)?;
        self.facts.head(&Permit::new(path, Intent::Read, Backing::Host)).ok()
    }
}

/// Where `written` leads from the resolved `base`, if it climbs only at its start, so that no link
/// made later can send a `..` elsewhere.
pub(super) fn plainly(base: &Path, written: &Path) -> Option<PathBuf> {
    let climbs = written.components().take_while(|step| *step == Component::ParentDir).count();
    let rest: PathBuf = written.components().skip(climbs).collect();
    let is_plain =
        !rest.components().any(|it| matches!(it, Component::ParentDir | Component::CurDir));
    Some(base.ancestors().nth(climbs)?.join(rest).components().collect()).filter(|_| is_plain)
}
