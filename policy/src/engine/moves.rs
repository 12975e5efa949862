//! Renames and hard links, which must never add access to what they move.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::io::Errno;

use super::decide::Case;
use super::fold::fold;
use super::repositories::GitPart;
use super::tree::Mark;
use super::{
    Effect, Entry, EntryKind, Facts, Intent, Permit, Policy, Proposal, Question, Reason, Rule,
    Verdict, Vetting,
};
use crate::content::SCAN_LIMIT;
use crate::repository::Change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Rename,
    HardLink,
}

/// Leave to rename or link.
#[derive(Debug)]
#[must_use]
pub struct Move<'p> {
    pub from: Permit<'p>,
    pub to: Permit<'p>,
    /// The rules that allowed each end.
    pub rules: [Rule; 2],
    pub kind: EntryKind,
    /// If set, the target must get exactly this content, in a new file that the command has not
    /// got open, and the source must then be removed.
    pub rewrite: Option<Vec<u8>>,
    /// If set, the target stays as it is, and the source is only removed.
    pub is_idle: bool,
    pub arrivals: Arrivals,
    /// In audit-only mode, what would have been refused.
    pub would_deny: Option<Refused>,
}

impl Move<'_> {
    /// The permits for moving one entry, where a folder has to be moved piece by piece.
    pub fn inside<'i>(&self, old: &'i Path, new: &'i Path) -> io::Result<(Permit<'i>, Permit<'i>)> {
        match (old.strip_prefix(self.from.path), new.strip_prefix(self.to.path)) {
            (Ok(from), Ok(to)) if from == to => {
                Ok((Permit { path: old, ..self.from }, Permit { path: new, ..self.to }))
            }
            _ => Err(Errno::ACCESS.into()),
        }
    }
}

/// What was seen inside a folder that had to be looked through.
#[derive(Debug, Default)]
pub struct Arrivals {
    /// How many entries are not folders.
    pub files: u64,
}

/// The access, at either end or inside, for which a move is refused.
#[derive(Debug)]
pub struct Refused {
    pub path: PathBuf,
    pub intent: Intent,
    pub rule: Rule,
    pub probe: bool,
    pub question: Option<Question>,
    pub changes: Vec<Change>,
    pub failure: Option<io::Error>,
}

impl Refused {
    fn by(verdict: Verdict, path: &Path, intent: Intent) -> Box<Self> {
        let (question, failure) = match verdict.effect {
            Effect::Ask(question) => (Some(question), None),
            Effect::Fail(error) => (None, Some(error)),
            _ => (None, None),
        };
        let (rule, probe, changes) = (verdict.rule, verdict.probe, verdict.changes);
        Box::new(Self { path: path.to_owned(), intent, rule, probe, question, changes, failure })
    }

    pub(crate) fn because(reason: Reason, path: &Path, intent: Intent) -> Box<Self> {
        Self::by(Verdict::new(Effect::Refuse, reason, path.iter().count() - 1), path, intent)
    }

    pub(crate) fn failed(path: &Path) -> impl FnOnce(io::Error) -> Box<Self> {
        |error| {
            Self::by(Verdict::new(Effect::Fail(error), Reason::Outside, 0), path, Intent::Lookup)
        }
    }
}

type Judged<T> = Result<T, Box<Refused>>;

impl Policy {
    /// Judges giving what is at `from` the name `to`.
    pub fn decide_move<'p>(
        &self,
        from: &'p Path,
        to: &'p Path,
        how: MoveKind,
        facts: &dyn Facts,
    ) -> Judged<Move<'p>> {
        let (judged, is_sound) =
            self.minding_shortage(facts, |facts| self.judge_ends(from, to, how, facts));
        is_sound.map_err(Refused::failed(from)).and(judged)
    }

    fn judge_ends<'p>(
        &self,
        from: &'p Path,
        to: &'p Path,
        how: MoveKind,
        facts: &dyn Facts,
    ) -> Judged<Move<'p>> {
        if let Some(end) = [from, to].into_iter().find(|end| self.holds_own_files(end)) {
            return Err(Refused::because(Reason::OwnFiles, end, Intent::Write));
        }
        let (source, _) = self.require(from, Intent::Lookup, facts)?;
        if let Some(head) =
            self.head_left_behind(from, to, facts).filter(|_| !self.setup.audit_only)
        {
            return Err(Refused::because(Reason::Worktree, &head, Intent::Write));
        }
        let entry = facts.entry(&source).and_then(|entry| entry.ok_or(Errno::NOENT.into()));
        let kind = entry.map_err(Refused::failed(from))?.kind;
        let (leaving, arriving) = match how {
            MoveKind::Rename => (Intent::Delete, Intent::Replace(kind)),
            MoveKind::HardLink => (Intent::Write, Intent::Create(kind)),
        };
        let target = self.case(to, arriving, facts);
        let vetting = target.vetting().map_err(Refused::failed(to))?.filter(|vetting| {
            kind == EntryKind::File && (how == MoveKind::Rename || *vetting == Vetting::New)
        });
        let content = vetting.and_then(|_| self.plain_content(from, facts));
        let proposal = content.as_deref().map(|content| Proposal { facts, path: to, content });
        let is_saved = vetting.is_some_and(|it| it != Vetting::New) && content.is_some();
        let is_idle = !self.setup.audit_only
            && (is_saved && content == target.content_at(to)
                || source.is_private() && how == MoveKind::Rename && target.is_hidden_reflog());
        let mut would_deny = None;
        let mut end = |path, intent, facts: &dyn Facts| {
            let verdict = self.decide(path, intent, facts);
            let allowed = verdict.permit().map(|permit| (permit, verdict.rule));
            if let (Some(allowed), false) = (allowed, verdict.would_deny) {
                return Ok(allowed);
            }
            let mut refused = Refused::by(verdict, path, intent);
            if intent == Intent::Write && refused.rule.reason == Reason::ReadOnly {
                // A tool that cannot link to a file that it can read copies it instead.
                (refused.probe, refused.question) = (true, None);
            }
            let Some(allowed) = allowed else { return Err(refused) };
            would_deny.get_or_insert(*refused);
            Ok(allowed)
        };
        let (from, left) = end(from, leaving, facts)?;
        let arriving = if is_idle { Intent::Lookup } else { arriving };
        let (to, arrived) = end(to, arriving, proposal.as_ref().map_or(facts, |it| it))?;
        let arrivals = Arrivals::default();
        let mut allowed = Move {
            from,
            to,
            rules: [left, arrived],
            kind,
            rewrite: None,
            is_idle,
            arrivals,
            would_deny,
        };
        // What was judged is what is stored, whatever the command does with the file it has open.
        allowed.rewrite = content.as_deref().filter(|_| is_saved).map(<[u8]>::to_vec);
        if is_idle {
            return Ok(allowed);
        }

        match self.judge_content(&mut allowed, facts) {
            Err(refused) if !self.setup.audit_only => Err(refused),
            Err(refused) => Ok(Move {
                would_deny: allowed.would_deny.or(Some(*refused)),
                rewrite: None,
                ..allowed
            }),
            Ok(()) if self.setup.audit_only => Ok(Move { rewrite: None, ..allowed }),
            Ok(()) => Ok(allowed),
        }
    }

    /// Whether `path` is a real folder on the way to fusejail's own files. It stays, in any mode.
    fn holds_own_files(&self, path: &Path) -> bool {
        let at = self.locate(path);
        let writable = [Mark::Project, Mark::SessionWrite, Mark::SavedWrite];
        at.node.is_some_and(|node| node.holds(Mark::Own))
            && (self.setup.audit_only || writable.iter().any(|mark| at.met(*mark).is_some()))
    }

    fn require<'p>(
        &self,
        path: &'p Path,
        intent: Intent,
        facts: &dyn Facts,
    ) -> Judged<(Permit<'p>, Rule)> {
        let verdict = self.decide(path, intent, facts);
        match verdict.permit() {
            Some(permit) => Ok((permit, verdict.rule)),
            None => Err(Refused::by(verdict, path, intent)),
        }
    }

    fn judge_content(&self, allowed: &mut Move, facts: &dyn Facts) -> Judged<()> {
        let Move { from, to, .. } = *allowed;
        let moved = Moved { from, to: to.path, facts };
        match allowed.kind {
            EntryKind::Folder => self.judge_folder(&moved, &to, &mut allowed.arrivals),
            EntryKind::File => {
                if from.filter.is_some() {
                    return Err(Refused::because(Reason::SecretContent, from.path, from.intent));
                }
                allowed.rewrite = self.rewritten(&from, &to, allowed.rewrite.take(), facts)?;
                self.judge_reading(from.path, to.path, &moved)
            }
            EntryKind::Link | EntryKind::Special => Ok(()),
        }
    }

    /// Refuses if the file would show more of itself under its new name than under its old one.
    fn judge_reading(&self, from: &Path, to: &Path, moved: &Moved) -> Judged<()> {
        let before = self.decide(from, Intent::Read, moved.facts);
        let shown =
            |verdict: &Verdict| verdict.permit().filter(|_| !verdict.would_deny).map(|p| p.filter);
        if shown(&before) == Some(None) {
            return Ok(());
        }
        let after = self.decide(to, Intent::Read, moved);
        if matches!(after.effect, Effect::Refuse)
            || after.would_deny
            || shown(&after).is_some_and(|a| shown(&before) == Some(a))
        {
            return Ok(());
        }
        match before.effect {
            Effect::Allow(_) => Err(Refused::because(Reason::SecretContent, from, Intent::Read)),
            _ => Err(Refused::by(before, from, Intent::Read)),
        }
    }

    /// The start of a file that the command can read as it is.
    fn plain_content(&self, path: &Path, facts: &dyn Facts) -> Option<Rc<[u8]>> {
        let permit = self.decide(path, Intent::Read, facts).permit();
        facts.head(&permit.filter(|permit| permit.filter.is_none())?).ok()
    }

    /// The content for a file that is being replaced, if it was `judged` or needs its credentials.
    fn rewritten(
        &self,
        from: &Permit,
        to: &Permit,
        judged: Option<Vec<u8>>,
        facts: &dyn Facts,
    ) -> Judged<Option<Vec<u8>>> {
        let Some(filter) = to.filter else { return Ok(judged) };
        let original = facts.head(&Permit::new(to.path, Intent::Read, to.backing));
        let original = original.map_err(Refused::failed(to.path))?;
        self.require(from.path, Intent::Read, facts)?;
        let edited = judged.or_else(|| Some(self.plain_content(from.path, facts)?.to_vec()));
        let edited = edited.filter(|edited| edited.len() <= SCAN_LIMIT);
        let content = edited.and_then(|edited| filter.restore(&original, &edited));
        content
            .map(Some)
            .ok_or_else(|| Refused::because(Reason::SecretContent, to.path, Intent::Write))
    }

    /// Refuses if anything in the folder would change its protection, or could not be put there.
    fn judge_folder(&self, moved: &Moved, to: &Permit, arrivals: &mut Arrivals) -> Judged<()> {
        let from = moved.from;
        let (here, there) = (self.locate_to_change(from.path), self.locate_to_change(to.path));
        let stays_private =
            from.is_private() && to.is_private() && here.node.or(there.node).is_none();
        if stays_private || here.is_like(&there) {
            return Ok(());
        }
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let listed = moved.source_of(&folder);
            let names = moved.facts.names(&Permit::new(&listed, Intent::List, from.backing));
            for name in names.map_err(Refused::failed(&listed))? {
                let inside = folder.join(name);
                let (old, new) = (from.path.join(&inside), to.path.join(&inside));
                let entry = moved.facts.entry(&Permit::new(&old, Intent::Lookup, from.backing));
                let Some(Entry { kind, .. }) = entry.map_err(Refused::failed(&old))? else {
                    continue;
                };
                self.judge_entry(&old, &new, kind, moved)?;
                if kind == EntryKind::Folder {
                    folders.push(inside);
                } else {
                    arrivals.files += 1;
                }
            }
        }
        Ok(())
    }

    fn judge_entry(&self, old: &Path, new: &Path, kind: EntryKind, moved: &Moved) -> Judged<()> {
        let refusal = |verdict: &Verdict| {
            (verdict.permit().is_none() || verdict.would_deny).then_some(verdict.rule.reason)
        };
        let source = self.case(old, Intent::Delete, moved.facts);
        let target = self.case(new, Intent::Create(kind), moved);
        if source.at.has(Mark::Fixed) {
            return Err(Refused::because(Reason::Pinned, old, Intent::Delete));
        }
        let is_below = |depth| depth >= moved.from.path.iter().count();
        let leaving = source.decide();
        if let Some(reason) = refusal(&leaving) {
            // A file may travel with its folder if its name protects it just as well there.
            let is_marked = |case: &Case| case.at.met(Mark::RunsLater).is_some();
            let by_name =
                matches!(reason, Reason::SecretName | Reason::SecretContent | Reason::RunsLater);
            let stays = by_name
                && !is_marked(&source)
                && !is_marked(&target)
                && source.at.git.is_none_or(|git| is_below(git.depth))
                && refusal(&self.decide(new, Intent::Delete, moved)) == Some(reason);
            if !stays {
                return Err(Refused::by(leaving, old, Intent::Delete));
            }
        } else {
            // So may a `.git` file or a worktree's record, which only their content lets be written.
            let travels = source.at.git.zip(target.at.git).is_some_and(|(here, there)| {
                here.part == there.part
                    && matches!(here.part, GitPart::Top | GitPart::Config | GitPart::CommonDir)
                    && is_below(here.depth)
                    && source.is_old(here).unwrap_or(false)
                    && target.at.met(Mark::RunsLater).is_none()
            });
            let arriving = target.decide();
            let is_assembled = moved.from.is_private()
                && arriving.permit().is_some_and(|permit| !permit.is_private())
                && *fold(target.name()) == *"head";
            if is_assembled && target.completes_a_hazard() {
                return Err(Refused::because(Reason::RunsLater, new, Intent::Create(kind)));
            }
            if refusal(&arriving).is_some_and(|reason| !travels || reason != Reason::RunsLater) {
                return Err(Refused::by(arriving, new, Intent::Create(kind)));
            }
        }
        if kind == EntryKind::File { self.judge_reading(old, new, moved) } else { Ok(()) }
    }
}

/// The facts as they would be after a move.
#[derive(Clone, Copy)]
struct Moved<'a> {
    from: Permit<'a>,
    to: &'a Path,
    facts: &'a dyn Facts,
}

impl Moved<'_> {
    fn source_of(&self, inside: &Path) -> PathBuf {
        self.from.path.iter().chain(inside).collect()
    }

    fn ask<T>(&self, at: &Permit, question: impl FnOnce(&Permit) -> T) -> T {
        match at.path.strip_prefix(self.to) {
            Ok(inside) => {
                question(&Permit::new(&self.source_of(inside), at.intent, self.from.backing))
            }
            Err(_) => question(at),
        }
    }
}

impl Facts for Moved<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        self.ask(at, |at| self.facts.entry(at))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        self.ask(at, |at| self.facts.head(at))
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.ask(at, |at| self.facts.names(at))
    }
}
