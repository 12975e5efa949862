//! Asking the policy again about every change.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use fusejail_policy::disk::{found, shortage};
use fusejail_policy::engine::{
    Effect, Entry, EntryKind, Facts, HostFacts, Intent, MoveKind, Permit, Policy, Proposal, Reason,
};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::{Conflict, Conflicts, Disk, Problem};
use crate::stage::change::{Change, Layout, What};
use crate::stage::walk::{rebase, walk};

/// The host's entries, by the paths that they have now or, with a layout, after the changes.
///
/// What the run made is not there, and so has none of the protection of what was there before.
struct HostAs<'a>(&'a Disk, Option<&'a Layout<'a>>);

impl HostAs<'_> {
    fn now(&self, path: &Path) -> io::Result<PathBuf> {
        let Some(layout) = self.1 else { return Ok(path.to_owned()) };
        let stays = |now: &PathBuf| layout.after(now).is_some_and(|at| at == path);
        Ok(layout.before(path).filter(stays).ok_or(Errno::NOENT)?)
    }

    fn head_of(&self, path: &Path) -> io::Result<Rc<[u8]>> {
        let (file, stat) = self.0.tree.open(path, OFlags::RDONLY)?;
        HostFacts::head_of(&file, stat.size)
    }
}

impl Facts for HostAs<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        let stat = found(self.now(at.path()).and_then(|path| self.0.tree.stat(&path)));
        // A link on the way is named by the check of the plan.
        let stat =
            stat.or_else(|e| if e.raw_os_error() == Some(libc::ELOOP) { Ok(None) } else { Err(e) });
        Ok(stat?.map(|stat| Entry { kind: stat.kind.into(), created: false }))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        self.head_of(&self.now(at.path())?)
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.0.tree.names(&self.now(at.path())?)
    }
}

struct Judge<'a> {
    policy: &'a Policy,
    disk: &'a Disk,
    conflicts: Conflicts,
}

pub fn refusals(policy: &Policy, disk: &Disk, changes: &[Change]) -> io::Result<Conflicts> {
    let layout = &Layout::of(changes);
    let mut judge = Judge { policy, disk, conflicts: Conflicts::new() };
    // A file that is saved through a temporary one is replaced, which may be allowed when
    // deleting it is not.
    let mut replaced = foldhash::HashSet::default();
    for Change { path, what } in changes {
        let What::Add { source } = what else { continue };
        let top = disk.at(source);
        walk(&disk.tree, &top, |file, stat| {
            if !layout.is_pointer(&disk.stage, file, stat) {
                judge.put(&rebase(file, &top, path), stat.kind.into(), file, Some(layout));
            }
            Ok(())
        })?;
        let kind = disk.tree.stat(&top)?.kind.into();
        let old = layout.name_before(path).filter(|old| layout.is_removed(old));
        if let Some(old) = old.filter(|_| kind != EntryKind::Folder) {
            judge.put(&old, kind, &top, None);
            replaced.insert(old);
        }
    }
    for Change { path, what } in changes {
        match what {
            // A file that waits in the stage is judged by the name that it has or gets.
            What::Move { from, .. } if path.starts_with(&disk.stage) => {
                judge.ask(from, Intent::Delete, None)
            }
            What::Move { from, was, .. } if from.starts_with(&disk.stage) => {
                judge.put(path, was.kind, from, Some(layout))
            }
            _ if path.starts_with(&disk.stage) => {}
            What::Remove { .. } if !replaced.contains(path) => {
                judge.ask(path, Intent::Delete, None)
            }
            What::Edit(edit) => match &edit.content {
                Some(copy) => judge.ask_to_store(path, Intent::Write, &disk.at(copy), None),
                None => judge.ask(path, Intent::Attributes, None),
            },
            What::Folder { .. } => judge.ask(path, Intent::Create(EntryKind::Folder), Some(layout)),
            What::Move { from, .. } => judge.ask_move(from, path, MoveKind::Rename),
            What::Link { from, .. } => judge.ask_move(from, path, MoveKind::HardLink),
            What::Add { .. } | What::Remove { .. } | What::Lock { .. } => {}
        }
    }
    Ok(judge.conflicts)
}

/// A host with nothing on it, so that only the rules about paths can refuse.
struct Empty;

impl Facts for Empty {
    fn entry(&self, _: &Permit) -> io::Result<Option<Entry>> {
        Ok(None)
    }

    fn head(&self, _: &Permit) -> io::Result<Rc<[u8]>> {
        Err(Errno::NOENT.into())
    }

    fn names(&self, _: &Permit) -> io::Result<Vec<OsString>> {
        Err(Errno::NOENT.into())
    }
}

/// For an apply that is half done, whose files were judged when it began: the rules may be new.
pub fn refusals_by_path(policy: &Policy, paths: impl Iterator<Item = PathBuf>) -> Conflicts {
    let refused = |path: PathBuf| {
        let verdict = policy.decide(&path, Intent::Attributes, &Empty);
        let reason = verdict.permit().is_none().then_some(verdict.rule.reason)?;
        // The folders made above a new project are outside it, and are there by now.
        let is_above = policy.setup().project.as_ref().is_some_and(|p| p.path.starts_with(&path));
        (reason != Reason::Outside || !is_above)
            .then_some(Conflict { path, problem: Problem::Refused(reason) })
    };
    paths.filter_map(refused).collect()
}

impl Judge<'_> {
    fn ask_by(&mut self, facts: &dyn Facts, path: &Path, intent: Intent) {
        let verdict = self.policy.decide(path, intent, facts);
        match verdict.effect {
            Effect::Allow(_) => {}
            Effect::Fail(error) => self.report(path, Problem::Inaccessible(error.to_string())),
            _ => self.report(path, Problem::Refused(verdict.rule.reason)),
        }
    }

    /// Of a refused folder, names only the folder.
    fn report(&mut self, path: &Path, problem: Problem) {
        let like = |path: &Path| Conflict { path: path.to_owned(), problem: problem.clone() };
        if !path.ancestors().any(|above| self.conflicts.contains(&like(above))) {
            self.conflicts.insert(like(path));
        }
    }

    fn ask(&mut self, path: &Path, intent: Intent, layout: Option<&Layout>) {
        self.ask_by(&HostAs(self.disk, layout), path, intent);
    }

    /// Judges giving `path` the content of `file`, which may be what decides.
    fn ask_to_store(&mut self, path: &Path, intent: Intent, file: &Path, layout: Option<&Layout>) {
        let facts = &HostAs(self.disk, layout);
        let vetting = self.policy.vetting(path, facts);
        match vetting.and_then(|it| it.map(|_| facts.head_of(file)).transpose()) {
            Ok(Some(content)) => {
                self.ask_by(&Proposal { facts, path, content: &content }, path, intent)
            }
            Err(error) if shortage(&error).is_some() => {
                self.report(path, Problem::Inaccessible(error.to_string()))
            }
            _ => self.ask_by(facts, path, intent),
        }
    }

    /// Judges putting at `path` what the run made, and the stage has at `file`.
    fn put(&mut self, path: &Path, kind: EntryKind, file: &Path, layout: Option<&Layout>) {
        match kind {
            EntryKind::Folder => self.ask(path, Intent::Create(kind), layout),
            EntryKind::File => self.ask_to_store(path, Intent::Replace(kind), file, layout),
            _ => self.ask(path, Intent::Replace(kind), layout),
        }
    }

    fn ask_move(&mut self, from: &Path, to: &Path, how: MoveKind) {
        let host = HostAs(self.disk, None);
        // What is missing is named by the check of the plan.
        if self.disk.tree.stat(from).is_err() {
            return;
        }
        match self.policy.decide_move(from, to, how, &host) {
            // The run saw a plain move, so the target has come to hold credentials since.
            Ok(allowed) if allowed.rewrite.is_some() => self.report(to, Problem::Changed),
            Ok(_) => {}
            Err(refused) => match refused.failure {
                Some(error) => self.report(&refused.path, Problem::Inaccessible(error.to_string())),
                None => self.report(&refused.path, Problem::Refused(refused.rule.reason)),
            },
        }
    }
}
