//! The records that a repository keeps of its linked worktrees, in `worktrees/NAME`.
//!
//! Git takes a worktree that it cannot see for one that is gone, and deletes the record with its
//! index and its `HEAD`. It also deletes the record after failing to delete the worktree's files.
//! Both times it first looks for a file `locked`, and so is shown one from private space.

use std::io;
use std::path::{Path, PathBuf};

use super::builtin::is_package_tree;
use super::decide::Case;
use super::git::plainly;
use super::tree::Mark;
use super::{Backing, EntryKind, Facts, Intent, Lower, Permit, Policy, Reason, Verdict};
use crate::path::resolve_with;
use crate::repository::path_in;

/// The most entries of a worktree that are tried before git is let remove it.
const TRIED: usize = 100_000;

const PRIVATE: Backing = Backing::Scratch(Lower::Nothing);

/// Where the stand-in for a record's `locked` file is, and the reason to put in it, if it is locked.
pub struct StandIn<'p> {
    pub at: Permit<'p>,
    pub reason: Option<String>,
}

impl Policy {
    /// To be asked before each lookup of a file called `locked`.
    pub fn worktree_lock<'p>(
        &self,
        path: &'p Path,
        facts: &dyn Facts,
    ) -> io::Result<Option<StandIn<'p>>> {
        let (stand_in, is_sound) = self.minding_shortage(facts, |facts| self.stand_in(path, facts));
        is_sound.map(|()| stand_in)
    }

    fn stand_in<'p>(&self, path: &'p Path, facts: &dyn Facts) -> Option<StandIn<'p>> {
        let case = self.case(path, Intent::Lookup, facts);
        let is_served = case.is_locked_file() && case.at.is_writable() && !self.setup.audit_only;
        let worktree = case.worktree().filter(|_| is_served)?;
        let dirs = &self.setup.dirs;
        let reason = if case.is_out_of_reach(&worktree) {
            Some(
                "fusejail: it is outside the view; grant it with --write, or prune it outside\n"
                    .into(),
            )
        } else {
            let folders = [&*worktree, case.folder()].into_iter();
            folders.filter_map(|top| self.undeletable_in(top, facts)).next().map(
                |(file, reason)| {
                    let (file, what) = (dirs.show(&file), reason.describe());
                    format!(
                        "fusejail: {file} is {what}; if it should go, remove or move it yourself\n"
                    )
                },
            )
        };
        Some(StandIn { at: Permit::new(path, Intent::Replace(EntryKind::File), PRIVATE), reason })
    }

    /// The worktree that is named by the file being read, if that is a record's `gitdir`.
    pub(crate) fn worktree_named_by(read: &Permit, facts: &dyn Facts) -> Option<PathBuf> {
        let record = read.path.parent().filter(|_| read.path.ends_with("gitdir"))?;
        record.parent().filter(|records| records.ends_with("worktrees"))?;
        worktree_in(record, &facts.head(read).ok()?)
    }

    /// The folder of the worktree in whose record `path` is.
    pub(super) fn worktree_of(&self, path: &Path, facts: &dyn Facts) -> Option<PathBuf> {
        self.case(path, Intent::Write, facts).worktree()
    }

    /// The `HEAD` of a hidden worktree, if this move of a reflog begins to rename its branch. Git
    /// would come to that `HEAD` last, and leave it on a branch that is no more.
    pub(super) fn head_left_behind(
        &self,
        from: &Path,
        to: &Path,
        facts: &dyn Facts,
    ) -> Option<PathBuf> {
        let logs = to.ancestors().nth(2).filter(|_| to.ends_with("logs/refs/.tmp-renamed-log"))?;
        let (branch, records) = (from.strip_prefix(logs).ok()?, logs.with_file_name("worktrees"));
        let names = facts.names(&Permit::new(&records, Intent::List, Backing::Host)).ok()?;
        names.iter().map(|name| records.join(name).join("HEAD")).find(|head| {
            let case = self.case(head, Intent::Write, facts);
            case.is_in_hidden_record()
                && case.content_at(head).is_some_and(|it| path_in(&it, b"ref: ") == Some(branch))
        })
    }

    fn undeletable_in(&self, top: &Path, facts: &dyn Facts) -> Option<(PathBuf, Reason)> {
        let (mut folders, mut tried) = (vec![top.to_owned()], 0);
        while let Some(folder) = folders.pop().filter(|_| tried < TRIED) {
            let listed = facts.names(&Permit::new(&folder, Intent::List, Backing::Host));
            for name in listed.unwrap_or_default() {
                let path = folder.join(&name);
                let verdict = self.decide(&path, Intent::Delete, facts);
                let Some(permit) = verdict.permit() else {
                    return Some((path.clone(), verdict.rule.reason));
                };
                let entry =
                    facts.entry(&Permit { intent: Intent::Lookup, ..permit }).ok().flatten();
                tried += 1;
                if entry.is_some_and(|it| it.kind == EntryKind::Folder) && !is_package_tree(&name) {
                    folders.push(path);
                }
            }
        }
        None
    }
}

impl<'p> Case<'_, 'p> {
    /// The verdict on a path in a record, where it is not `otherwise`.
    pub fn in_worktree_record(&self, otherwise: &Verdict) -> io::Result<Option<Verdict<'p>>> {
        let Some(record) = self.at.git.and_then(|git| git.record) else { return Ok(None) };
        let private = || Some(self.allow(PRIVATE, Reason::Private, self.at.depth));
        let is_lock = self.path.extension().is_some_and(|ending| ending == "lock");
        if !self.at.is_writable()
            || otherwise.permit().is_none()
            || self.denied(otherwise).is_some()
        {
            return Ok(None);
        }
        if !self.intent.changes() && self.is_locked_file() {
            let stands_in = self.kind_at(self.path)?.is_none() && self.entry(PRIVATE)?.is_some();
            return Ok(private().filter(|_| stands_in));
        }
        if !self.intent.changes() && !is_lock || !self.is_in_hidden_record() {
            return Ok(None);
        }
        // `git gc` locks the refs of every worktree, and fails if it cannot.
        let is_file = self.intent.puts().is_none_or(|kind| kind == EntryKind::File);
        if is_lock && is_file && self.has_private_space() && self.kind_at(self.path)?.is_none() {
            return Ok(private());
        }
        Ok(self.intent.changes().then(|| self.refuse(Reason::Worktree, record)))
    }

    /// Whether this is a reflog of a hidden worktree. `git gc` may put off shortening that.
    pub fn is_hidden_reflog(&self) -> bool {
        let record = self.at.git.and_then(|git| git.record);
        record.is_some_and(|depth| self.path.iter().nth(depth + 1).is_some_and(|it| it == "logs"))
            && self.is_in_hidden_record()
    }

    fn is_in_hidden_record(&self) -> bool {
        self.worktree().is_some_and(|worktree| self.is_out_of_reach(&worktree))
    }

    fn has_private_space(&self) -> bool {
        self.policy.setup.private.is_some()
    }

    fn is_locked_file(&self) -> bool {
        self.at.git.is_some_and(|git| git.record == Some(self.at.depth - 1))
            && self.name() == "locked"
            && self.has_private_space()
    }

    /// The folder that a record from before the run names.
    fn worktree(&self) -> Option<PathBuf> {
        let record: PathBuf = self.path.iter().take(self.at.git?.record? + 1).collect();
        let file = record.join("gitdir");
        let content = self.content_at(&file).filter(|_| !self.is_made(&file).unwrap_or(false))?;
        worktree_in(&record, &content)
    }

    /// The project's own worktree is within reach, even where the project is only a part of it.
    fn is_out_of_reach(&self, worktree: &Path) -> bool {
        let (policy, setup) = (self.policy, &self.policy.setup);
        // This takes no descriptor, so no shortage can change where it leads.
        let target = |at: &Path| (!policy.volumes.is_in_mount(at)).then(|| at.read_link().ok())?;
        let Ok(real) = resolve_with(worktree, target) else { return true };
        let (at, dot_git) = (policy.locate(&real.path), real.path.join(".git"));
        let is_denied = at.met(Mark::SavedDeny).or(at.met(Mark::SessionDeny)).is_some();
        let is_seen = || {
            let permit = policy.decide(&dot_git, Intent::Lookup, self.facts).permit();
            permit.is_some_and(|it| it.backing == Backing::Host)
        };
        let is_own = setup.project.iter().any(|it| it.path.starts_with(&real.path)) && is_seen();
        is_denied || !at.is_writable() && !is_own
    }
}

/// The worktree that the `gitdir` file of a record names.
fn worktree_in(record: &Path, content: &[u8]) -> Option<PathBuf> {
    let named = path_in(content, b"")?;
    Some(plainly(record, named).unwrap_or_else(|| record.join(named)).parent()?.to_owned())
}
