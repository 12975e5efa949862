//! Keeping the [`Trail`] of what a run does to repositories.
//!
//! A program can take any name. So its name only ever picks the words of the summary or the moment
//! of a refusal or of the survey, and never lets it change more.

use std::path::Path;

use super::{Actor, Session};
use crate::engine::{Backing, EntryKind, Facts, Intent, Move, Permit, Policy, Verdict};
use crate::repository::{Change, Trail, What};

/// The most worktrees that git may look for without that counting as a denial.
const MAX_LISTED: usize = 1024;
/// These write several hooks, and stop at the first that is refused.
const INSTALL_SEVERAL: [&str; 2] = ["lefthook", "git-lfs"];
/// This removes its hooks before it writes them again, most often just as they were.
const REINSTALLS: &str = "lefthook";

impl Session {
    pub fn trail(&self) -> parking_lot::MutexGuard<'_, Trail> {
        self.trail.lock()
    }

    /// A file that the run made is known by its identity. All else that moves is known by its place.
    pub(super) fn follow_move(&self, allowed: &Move, facts: &dyn Facts) {
        let Move { from, to, kind, .. } = allowed;
        if to.is_private() || allowed.is_idle {
            return;
        }
        let is_own = *kind != EntryKind::Folder
            && allowed.rewrite.is_none()
            && facts.entry(from).is_ok_and(|entry| entry.is_some_and(|entry| entry.created));
        match is_own {
            true => self.trail().note(to.path(), Intent::Replace(*kind)),
            false => self.trail().moved_to(to.path()),
        }
    }

    /// Notes an access, and makes a probe of a refusal that git does without.
    pub(super) fn follow_access(
        &self,
        path: &Path,
        intent: Intent,
        verdict: &mut Verdict,
        facts: &dyn Facts,
        actor: Actor,
    ) {
        self.follow_refusal(&verdict.changes, actor);
        match verdict.permit() {
            Some(permit) if permit.is_private() => {}
            Some(permit) if intent == Intent::Read => self.follow_read(&permit, facts, actor),
            Some(_) if Trail::concerns(path, intent) => self.trail().note(path, intent),
            None if intent == Intent::Lookup && !verdict.probe => {
                let is_listed = self.trail().listed_worktrees.iter().any(|it| it.starts_with(path));
                verdict.probe = is_listed
                    || actor.program == Some("ssh-keygen")
                        && self.policy().setup().is_private_half(path);
            }
            _ => {}
        }
    }

    pub(super) fn follow_refusal(&self, changes: &[Change], actor: Actor) {
        if !changes.is_empty() {
            let mut trail = self.trail();
            trail.refuse(changes);
            trail.wants_more_hooks |= actor.program.is_some_and(|it| INSTALL_SEVERAL.contains(&it));
        }
    }

    fn follow_read(&self, permit: &Permit, facts: &dyn Facts, actor: Actor) {
        let path = permit.path();
        let is_message = || ["COMMIT_EDITMSG", "MERGE_MSG"].iter().any(|name| path.ends_with(name));
        if let Some(worktree) = Policy::worktree_named_by(permit, facts) {
            let listed = &mut self.trail().listed_worktrees;
            if listed.len() < MAX_LISTED {
                listed.insert(worktree);
            }
        } else if actor.program == Some("git") && is_message() {
            // Git reads the message back just before it signs and stores the commit.
            self.trail().unfinished_commit = path.parent().map(Path::to_owned);
        } else if actor.program == Some("git") && path.ends_with(".git/index") {
            // Even `git status` goes on to lock it, which is a change and waits for the survey.
            self.early_survey.call_once(|| self.policy().begin_survey());
        } else if actor.program == Some(REINSTALLS) {
            // A protected file is opened for reading, and each write to it is then judged.
            self.trail().spared.remove(path);
        }
    }

    /// Whether to leave a protected hook where it is, and tell the caller that it was removed. If it
    /// is not written again, the removal counts as refused when the run ends.
    pub fn spares(&self, path: &Path, facts: &dyn Facts, actor: Actor) -> bool {
        if actor.program != Some(REINSTALLS) {
            return false;
        }
        let verdict = self.policy().decide(path, Intent::Delete, facts);
        let entry = facts.entry(&Permit::new(path, Intent::Lookup, Backing::Host));
        let is_spared = verdict.permit().is_none()
            && matches!(verdict.changes[..], [Change { what: What::Hook, .. }])
            && entry.is_ok_and(|entry| entry.is_some_and(|it| it.kind == EntryKind::File));
        self.trail().spared.extend(is_spared.then(|| path.to_owned()));
        is_spared
    }
}
