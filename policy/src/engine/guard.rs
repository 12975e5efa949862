//! The protections that depend on the file: secret names, and code that runs later.

use std::io;
use std::path::Path;
use std::rc::Rc;

use super::decide::Case;
use super::tree::Mark;
use super::{Backing, Effect, EntryKind, HostFacts, Intent, Permit, Policy, Reason, Verdict};
use crate::Access;
use crate::content::Class;
use crate::root::Root;

impl Policy {
    /// The protection, if any, that makes a grant of exactly this path useless.
    pub(super) fn protection_of(&self, root: &Root) -> Option<Reason> {
        let intent = if root.access == Access::Write { Intent::Write } else { Intent::Read };
        // Granting a folder is not to wait for a survey of all that is in it.
        let (path, at) = (&*root.path, self.locate(&root.path));
        let verdict = match path.is_dir() {
            true => Case { policy: self, path, intent, at, facts: &HostFacts }.decide(),
            false => self.decide(path, intent, &HostFacts),
        };
        let reason = verdict.rule.reason;
        let protected = matches!(reason, Reason::SecretName | Reason::RunsLater);
        (protected && verdict.permit().is_none()).then_some(reason)
    }
}

impl<'p> Case<'_, 'p> {
    /// The second and third protected classes. `otherwise` is what the lower layers say.
    pub fn protected_by_name(&self, otherwise: &Verdict) -> io::Result<Option<Verdict<'p>>> {
        let backing = otherwise.permit().map_or(Backing::Host, |permit| permit.backing);
        let is_private = matches!(backing, Backing::Scratch(_));
        let here = self.at.depth;
        if self.intent.changes() {
            let lifted = self.at.has(Mark::Unprotected);
            if let (Some(depth), false) = (self.at.met(Mark::RunsLater), lifted) {
                return Ok(Some(self.refuse(Reason::RunsLater, depth)));
            }
            if !is_private
                && !lifted
                && let Some(refusal) = self.steering_git(otherwise)?
            {
                return Ok(Some(refusal));
            }
            if !is_private && self.would_redirect()? {
                return Ok(Some(self.refuse(Reason::Pinned, here)));
            }
        }
        let is_asked = backing == Backing::Outline || matches!(otherwise.effect, Effect::Ask(_));
        let is_visible = !matches!(otherwise.effect, Effect::Hide) && !is_asked;
        let only_looks = matches!(self.intent, Intent::Lookup | Intent::List);
        if only_looks && !is_asked || !self.is_secret_by_name(backing)? {
            return Ok(None);
        }
        let mut refusal = match () {
            () if !is_visible => self.hide(Reason::SecretName, here),
            () if self.is_masked(backing)? => return Ok(None),
            () => self.refuse(Reason::SecretName, here),
        };
        refusal.class = Some(Class::Secret);
        Ok(Some(refusal))
    }

    /// Whether the change would make a root's name, or a protected one, lead somewhere else.
    fn would_redirect(&self) -> io::Result<bool> {
        let at = &self.at;
        let is_root = |mark| at.met(mark) == Some(at.depth);
        let writable = [Mark::Project, Mark::SessionWrite, Mark::SavedWrite];
        let is_top = writable.into_iter().any(is_root)
            && !writable.iter().any(|mark| at.met(*mark).is_some_and(|depth| depth < at.depth));
        let is_pinned = at.has(Mark::Pinned) && !at.has(Mark::Unprotected);
        Ok(match (self.intent.puts(), self.intent) {
            (Some(EntryKind::Link), _) => is_pinned || is_top,
            (Some(EntryKind::Folder), _) if is_top && at.has(Mark::File) => true,
            (_, Intent::Delete | Intent::Replace(_)) if is_pinned => {
                self.entry(Backing::Host)?.is_some_and(|entry| entry.kind == EntryKind::Link)
            }
            _ => false,
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    pub fn head(&self, backing: Backing) -> io::Result<Rc<[u8]>> {
        self.facts.head(&Permit::new(self.path, Intent::Read, backing))
    }
}
