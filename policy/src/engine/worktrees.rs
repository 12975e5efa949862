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
use super::{Backing, EntryKind, Facts, Intent, Lower, Permit, Policy, Reason, Rule, Verdict};
use crate::Access;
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
    pub fn worktree_lock<'p>(&self, path: &'p Path, facts: &dyn Facts) -> Option<StandIn<'p>> {
        let case = self.case(path, Intent::Lookup, facts);
        let is_served = case.is_locked_file() && case.at.is_writable() && !self.setup.audit_only;
        let worktree = case.worktree().filter(|_| is_served)?;
        let obstacle = match case.is_out_of_reach(&worktree) {
            true => {
                Some((path.to_owned(), Rule { reason: Reason::Worktree, depth: case.at.depth - 1 }))
            }
            false => self.undeletable_in(&worktree, facts),
        };
        let reason = obstacle.map(|(file, rule)| {
            let dirs = &self.setup.dirs;
            let what = match rule.reason {
                Reason::Worktree => "it is outside the view".into(),
                reason => format!("{} is {}", dirs.show(&file), reason.describe()),
            };
            let remedy = self.remedy(&file, Access::Write, rule);
            let fix = remedy.in_words("allow", |path| dirs.argument(path));
            format!("fusejail: {what}{}\n", fix.map(|fix| format!("; {fix}")).unwrap_or_default())
        });
        Some(StandIn { at: Permit::new(path, Intent::Replace(EntryKind::File), PRIVATE), reason })
    }

    /// The folder of the worktree in whose record `path` is.
    pub(super) fn worktree_of(&self, path: &Path, facts: &dyn Facts) -> Option<PathBuf> {
        self.case(path, Intent::Write, facts).worktree()
    }

    fn undeletable_in(&self, top: &Path, facts: &dyn Facts) -> Option<(PathBuf, Rule)> {
        let (mut folders, mut tried) = (vec![top.to_owned()], 0);
        while let Some(folder) = folders.pop().filter(|_| tried < TRIED) {
            let listed = facts.names(&Permit::new(&folder, Intent::List, Backing::Host));
            for name in listed.unwrap_or_default() {
                let path = folder.join(&name);
                let verdict = self.decide(&path, Intent::Delete, facts);
                let Some(permit) = verdict.permit() else {
                    return Some((path.clone(), verdict.rule));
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
        let named = path_in(&content, b"")?;
        Some(plainly(&record, named).unwrap_or_else(|| named.to_owned()).parent()?.to_owned())
    }

    /// The project's own worktree is within reach, even where the project is only a part of it.
    fn is_out_of_reach(&self, worktree: &Path) -> bool {
        let holds_project =
            self.policy.setup.project.iter().any(|it| it.path.starts_with(worktree));
        !holds_project && !self.policy.locate(worktree).is_writable()
    }
}
