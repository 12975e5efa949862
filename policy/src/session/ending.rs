//! What a run leaves on the host for tools to execute.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::{Actor, Denial, Session, op_of};
use crate::audit::Outcome;
use crate::engine::{Intent, Reason, Rule};
use crate::repository::{Aftermath, FileTree, Hazard, Review};

#[derive(Default)]
pub struct Ending {
    /// The files of the run's making that tools will execute.
    pub executed: BTreeSet<PathBuf>,
    /// For each hazard that was put together out of sight: the name that its `HEAD` was given, so
    /// that git no longer takes the folder for a repository.
    pub disarmed: Vec<(Hazard, io::Result<PathBuf>)>,
}

struct Left<'a>(&'a Session, &'a dyn FileTree);

impl Aftermath for Left<'_> {
    fn files(&self) -> &dyn FileTree {
        self.1
    }

    fn made(&self, path: &Path) -> bool {
        self.1.stat(path).is_some_and(|stat| self.0.is_created(stat.id))
    }

    fn changed(&self, path: &Path) -> bool {
        self.1.stat(path).is_some_and(|stat| self.0.authorship.lock().is_changed(stat.id))
    }
}

impl Session {
    fn review(&self, files: &dyn FileTree) -> Review {
        let (policy, trail) = (self.policy(), self.trail().clone());
        let has_written = {
            let tally = self.tally();
            tally.wrote_in_project || tally.wrote_outside_project
        };
        if !has_written && trail.is_empty() {
            return Review::default();
        }
        policy.review(&Left(self, files), &trail)
    }

    /// Takes the review once the command has ended, and disarms what should have been refused.
    ///
    /// Each change is judged as it comes, but a file can become a repository's config while it is
    /// open, or through a link. Only at the end is it plain what every name leads to.
    pub fn end(&self, files: &dyn FileTree) -> &Ending {
        self.ending.get_or_init(|| {
            let spared = std::mem::take(&mut self.trail().spared);
            spared.iter().for_each(|hook| self.refuse_late(hook, Intent::Delete));
            let Review { executed, hazards } = self.review(files);
            let mut hazards = Vec::from_iter(hazards);
            hazards.dedup_by(|one, other| one.git_dir == other.git_dir);
            hazards.iter().for_each(|hazard| self.refuse_late(&hazard.file, Intent::Write));
            hazards.retain(|_| !self.policy().setup().audit_only);
            let disarm = |hazard: Hazard| (hazard.clone(), disarm(files, &hazard.git_dir));
            Ending { executed, disarmed: hazards.into_iter().map(disarm).collect() }
        })
    }

    /// Records a refusal that the command was not told of.
    fn refuse_late(&self, file: &Path, intent: Intent) {
        let (is_audit, reason) = (self.policy().setup().audit_only, Reason::RunsLater);
        let rule = Rule::about(file, reason);
        self.tally().refused(file, Denial { intent, rule, probe: false, folder: false });
        let result = if is_audit { Outcome::WouldDeny } else { Outcome::Denied };
        // A failure of the log is kept, and ends the run with an error.
        let _ = self.write(&self.event(op_of(intent), file, result, reason.id(), Actor::default()));
    }
}

fn disarm(files: &dyn FileTree, git_dir: &Path) -> io::Result<PathBuf> {
    let names = (0_u64..).map(|tried| match tried {
        0 => git_dir.join("HEAD.refused"),
        tried => git_dir.join(format!("HEAD.refused.{tried}")),
    });
    let aside = names.into_iter().find(|name| files.stat(name).is_none()).unwrap_or_default();
    files.set_aside(&git_dir.join("HEAD"), &aside).map(|()| aside)
}
