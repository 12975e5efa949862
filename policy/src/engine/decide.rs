//! The one decision function, and the layers that depend on the path alone.

use std::io;
use std::path::Path;

use super::builtin::BUILTIN;
use super::position::Position;
use super::secrets::Guarded;
use super::tree::Mark;
use super::{
    Backing, Effect, Entry, EntryKind, Facts, HostFacts, Intent, Lower, Permit, Policy, Question,
    Reason, Verdict,
};
use crate::Access;
use crate::path::Clean;

/// One access being judged.
pub(super) struct Case<'a, 'p> {
    pub policy: &'a Policy,
    pub path: &'p Path,
    pub intent: Intent,
    pub at: Position<'a>,
    pub facts: &'a dyn Facts,
}

impl Policy {
    /// Judges doing `intent` to `path`, which is absolute and has no link before its last name.
    pub fn decide<'p>(&self, path: &'p Path, intent: Intent, facts: &dyn Facts) -> Verdict<'p> {
        match self.minding_shortage(facts, |facts| self.case(path, intent, facts).decide()) {
            (Verdict { effect: Effect::Allow(_), rule, .. }, Err(error)) => {
                Verdict::new(Effect::Fail(error), Reason::Outside, rule.depth)
            }
            (verdict, _) => verdict,
        }
    }

    /// What the user has said of this access so far, by a rule or by an answer.
    pub fn settled(&self, path: &Path, access: Access) -> Option<bool> {
        let intent = if access == Access::Write { Intent::Write } else { Intent::Read };
        let case = self.case(path, intent, &HostFacts);
        match case.by_path().map(|verdict| verdict.rule.reason) {
            Ok(Reason::SessionGrant | Reason::SavedGrant | Reason::Project) => Some(true),
            Ok(Reason::SessionDeny | Reason::SavedDeny) => Some(false),
            _ => case.is_declined().then_some(false),
        }
    }

    pub(super) fn case<'a, 'p>(
        &'a self,
        path: &'p Path,
        intent: Intent,
        facts: &'a dyn Facts,
    ) -> Case<'a, 'p> {
        let mut at = self.locate_for(path, intent);
        if self.setup.roots_only {
            at.leave_programs();
        }
        Case { policy: self, path, intent, at, facts }
    }
}

impl<'p> Case<'_, 'p> {
    pub fn decide(&self) -> Verdict<'p> {
        let failed = |error| Verdict::new(Effect::Fail(error), Reason::Outside, self.at.depth);
        if let Some(verdict) = self.never_served() {
            return verdict;
        }
        let verdict = self.enforce().unwrap_or_else(failed);
        if self.policy.setup.audit_only { self.unenforced(verdict) } else { verdict }
    }

    /// The verdict on what is kept out of the view in every mode.
    pub fn never_served(&self) -> Option<Verdict<'p>> {
        let Some(depth) = self.at.met(Mark::Own) else {
            return Some(self.kernel(self.at.met(Mark::Kernel)?));
        };
        // A policy file in the project stays listed, or git would stage its deletion.
        let is_listed = depth == self.at.depth
            && self.at.has(Mark::File)
            && self.at.met(Mark::Project).is_some();
        match self.intent {
            Intent::Lookup if is_listed => None,
            _ if is_listed => Some(self.refuse(Reason::OwnFiles, depth)),
            _ => Some(self.hide(Reason::OwnFiles, depth)),
        }
    }

    /// The layers after that, in order of precedence, up to the file's content.
    pub fn by_path(&self) -> io::Result<Verdict<'p>> {
        self.at.is_known?;
        let is_public_key = || {
            matches!(self.intent, Intent::Lookup | Intent::Read)
                && self.policy.setup.leads_to_public_key(self.path)
        };
        if let Some(depth) = self.at.met(Mark::Credentials).filter(|_| !is_public_key()) {
            return Ok(self.hide(Reason::Credentials, depth));
        }
        let verdict = self.granted().unwrap_or_else(|| self.not_granted());
        if let Some(verdict) = self.in_worktree_record(&verdict)? {
            return Ok(verdict);
        }
        if let Some(refusal) = self.protected_by_name(&verdict)? {
            return Ok(refusal);
        }
        Ok(self.denied(&verdict).unwrap_or(verdict))
    }

    fn enforce(&self) -> io::Result<Verdict<'p>> {
        if self.at.met(Mark::Unsearched).is_some() && !self.only_looks() {
            return Err(rustix::io::Errno::MFILE.into());
        }
        let mut verdict = self.by_path()?;
        if let Effect::Allow(permit) = &mut verdict.effect {
            let Guarded { filter, class, refused } = self.guard_content(permit.backing)?;
            permit.filter = filter;
            if let Some(reason) = refused {
                verdict = self.refuse(reason, self.at.depth);
            }
            verdict.class = class;
        }
        Ok(verdict)
    }

    /// In audit-only mode the real machine is shown, and a refusal is only noted.
    fn unenforced(&self, verdict: Verdict<'p>) -> Verdict<'p> {
        // Even here, nothing may lead fusejail to other files of its own.
        if verdict.rule.reason == Reason::Pinned && self.at.node.is_some_and(|n| n.holds(Mark::Own))
        {
            return verdict;
        }
        let would_deny = matches!(verdict.effect, Effect::Hide | Effect::Refuse | Effect::Ask(_));
        let effect = Effect::Allow(Permit::new(self.path, self.intent, Backing::Host));
        Verdict { effect, would_deny, ..verdict }
    }

    fn kernel(&self, depth: usize) -> Verdict<'p> {
        if self.at.has(Mark::Kernel) && self.at.has(Mark::Ancestor) && self.only_looks() {
            return self.allow(Backing::Ancestor, Reason::System, depth);
        }
        let effect = if self.intent.changes() { Effect::Refuse } else { Effect::Hide };
        Verdict::new(effect, Reason::System, depth).probing(true)
    }

    pub fn denied(&self, otherwise: &Verdict) -> Option<Verdict<'p>> {
        let layers = [
            (Mark::SavedDeny, Mark::SavedDenyWrite, Reason::SavedDeny),
            (Mark::SessionDeny, Mark::SessionDenyWrite, Reason::SessionDeny),
        ];
        let in_root = otherwise.permit().is_some()
            && matches!(
                otherwise.rule.reason,
                Reason::Project | Reason::SessionGrant | Reason::SavedGrant
            );
        layers.into_iter().find_map(|(all, changes, reason)| {
            let depth =
                self.at.met(all).or(self.at.met(changes).filter(|_| self.intent.changes()))?;
            match self.intent {
                // As with a secret, hiding it would make git stage its deletion.
                Intent::Lookup if in_root && depth == self.at.depth => None,
                _ if in_root => Some(self.refuse(reason, depth)),
                _ => Some(self.hide(reason, depth)),
            }
        })
    }

    /// Grants, then the implicit roots, then private space.
    fn granted(&self) -> Option<Verdict<'p>> {
        let first = |layers: &[(Mark, Reason)]| {
            layers.iter().find_map(|(mark, reason)| Some((*reason, self.at.met(*mark)?)))
        };
        let read = first(&[
            (Mark::SessionRead, Reason::SessionGrant),
            (Mark::SavedRead, Reason::SavedGrant),
        ]);
        let write = first(&[
            (Mark::SessionWrite, Reason::SessionGrant),
            (Mark::SavedWrite, Reason::SavedGrant),
            (Mark::Project, Reason::Project),
        ]);
        let implicit = first(&[
            (Mark::Toolchain, Reason::Toolchain),
            (Mark::Settings, Reason::Settings),
            (Mark::System, Reason::System),
        ]);
        let on_host = |(reason, depth)| self.allow(Backing::Host, reason, depth);

        let is_displaced =
            |(reason, _): &_| *reason == Reason::Project && self.displaces_new_folder();
        if let Some(write) = write.filter(|write| !is_displaced(write)) {
            return Some(on_host(read.filter(|_| !self.intent.changes()).unwrap_or(write)));
        }
        if self.at.has(Mark::ToBeMade) && self.intent == Intent::Create(EntryKind::Folder) {
            return Some(on_host((Reason::Project, self.at.depth)));
        }
        if let (Some(depth), None) = (self.at.private, implicit) {
            let granted = [Mark::SessionRead, Mark::SavedRead].map(|mark| self.at.met(mark));
            match granted.into_iter().flatten().min() {
                None => return Some(self.private(depth)),
                Some(grant) if grant < depth || grant == depth && !self.at.has(Mark::File) => {
                    let (reason, depth) =
                        read.filter(|_| !self.intent.changes()).unwrap_or((Reason::Private, depth));
                    return Some(self.allow(Backing::Scratch(Lower::Readable), reason, depth));
                }
                Some(_) => {}
            }
        }
        if self.is_temporary_sibling() {
            return Some(self.allow(
                Backing::Scratch(Lower::Nothing),
                Reason::Private,
                self.at.depth,
            ));
        }
        read.or(implicit).filter(|_| !self.intent.changes()).map(on_host)
    }

    fn private(&self, depth: usize) -> Verdict<'p> {
        if self.at.has(Mark::Ancestor) {
            return match self.intent {
                Intent::Delete | Intent::Replace(_) => self.refuse(Reason::Ancestor, self.at.depth),
                _ => self.allow(Backing::Scratch(Lower::Ancestor), Reason::Private, depth),
            };
        }
        // Note what private space covers up, since that may be why a command fails.
        let backing = Backing::Scratch(Lower::Nothing);
        if self.intent == Intent::Lookup
            && self.at.parent_has(Mark::Ancestor)
            && let Some(covered) = self.on_host()
            && matches!(self.entry(backing), Ok(None))
        {
            // Here a folder such as `.cargo` holds a tool's own files, and marks no project.
            let marks =
                self.is_marker() && (covered.kind == EntryKind::File || self.name() == ".git");
            let reason = if marks { Reason::Marker } else { Reason::Private };
            return Verdict::new(Effect::Hide, reason, self.at.depth).probing(true);
        }
        self.allow(backing, Reason::Private, depth)
    }

    /// A new file beside one that is granted for writing may be the means of saving that one.
    fn is_temporary_sibling(&self) -> bool {
        self.at.parent_has(Mark::SavesBeside)
            && self.policy.setup.private.is_some()
            && self.at.node.is_none()
            && self.intent.puts().is_none_or(|kind| kind == EntryKind::File)
            && self.on_host().is_none()
    }

    /// The last layer: the way down to the roots, and then a question or a refusal.
    fn not_granted(&self) -> Verdict<'p> {
        let at = &self.at;
        if let Some(verdict) = self.beside_new_folders() {
            return verdict;
        }
        if at.has(Mark::Ancestor) && self.only_looks() {
            return self.allow(Backing::Ancestor, Reason::Ancestor, at.depth);
        }
        let is_optional = || super::is_optional_write(self.path);
        if let Some(depth) =
            [Mark::Toolchain, Mark::Settings, Mark::System].iter().find_map(|m| at.met(*m))
        {
            return self.refuse(Reason::ReadOnly, depth).probing(is_optional());
        }
        let readable = at.met(Mark::SessionRead).or(at.met(Mark::SavedRead));
        let mut refusal = match readable {
            Some(depth) => self.refuse(Reason::ReadOnly, depth).probing(is_optional()),
            None => self.hide(Reason::Outside, at.depth),
        };
        if refusal.probe {
            return refusal;
        }
        if readable.is_none() && (self.is_marker() || at.met(Mark::Quiet).is_some()) {
            if self.is_marker() && !self.intent.changes() {
                refusal.rule.reason = Reason::Marker;
            }
            return refusal.probing(!self.intent.changes());
        }
        match self.intent {
            _ if at.met(Mark::TakesNew).is_some() => refusal,
            _ if self.is_declined() || !self.policy.setup.asks => refusal,
            Intent::Lookup => self.allow(Backing::Outline, Reason::Outside, at.depth),
            _ => Verdict { effect: Effect::Ask(self.question()), ..refusal },
        }
    }

    /// Asks about a whole folder, so that its other files need no question, unless it holds a root.
    fn question(&self) -> Question {
        let folder = self.path.parent().filter(|_| {
            self.intent != Intent::List
                && !self.at.parent_has(Mark::Ancestor)
                && !self.at.has(Mark::File)
        });
        let is_root = [Mark::SessionRead, Mark::SavedRead].iter().any(|mark| self.at.has(*mark));
        let scope = folder.filter(|_| !is_root).unwrap_or(self.path).to_owned();
        Question {
            wanted: self.path.to_owned(),
            scope,
            access: self.intent.access(),
            changes: Vec::new(),
        }
    }

    fn is_declined(&self) -> bool {
        self.at.met(Mark::Declined).is_some()
            || self.intent.changes() && self.at.met(Mark::DeclinedWrite).is_some()
    }

    fn is_marker(&self) -> bool {
        self.at.parent_has(Mark::Ancestor)
            && BUILTIN.markers.contains(self.name())
            && !BUILTIN.not_markers.contains(self.name())
    }

    fn only_looks(&self) -> bool {
        matches!(self.intent, Intent::Lookup | Intent::List)
    }

    pub fn name(&self) -> &'p std::ffi::OsStr {
        self.path.last_name()
    }

    pub fn entry(&self, backing: Backing) -> io::Result<Option<Entry>> {
        self.facts.entry(&Permit::new(self.path, Intent::Read, backing))
    }

    /// What the host has here, where not knowing is as good as nothing.
    fn on_host(&self) -> Option<Entry> {
        self.facts.entry(&Permit::new(self.path, Intent::Lookup, Backing::Host)).ok().flatten()
    }

    pub fn allow(&self, backing: Backing, reason: Reason, depth: usize) -> Verdict<'p> {
        Verdict::new(Effect::Allow(Permit::new(self.path, self.intent, backing)), reason, depth)
    }

    pub fn refuse(&self, reason: Reason, depth: usize) -> Verdict<'p> {
        Verdict::new(Effect::Refuse, reason, depth)
    }

    /// Refuses a read as if nothing were there, and a change openly.
    pub fn hide(&self, reason: Reason, depth: usize) -> Verdict<'p> {
        if self.intent.access() == Access::Write {
            return self.refuse(reason, depth);
        }
        Verdict::new(Effect::Hide, reason, depth).probing(self.on_host().is_none())
    }
}
