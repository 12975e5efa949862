//! What tools will execute of a run's making, worked out from where their names lead at its end.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::walk::{marks_repository, may_be_executed, walk};
use super::{Config, FileTree, Survey, Trail};
use crate::engine::{EntryKind, Setup, holds_executed, is_executed};

/// How deep below a link the names of executed files go.
const DEEPEST: usize = 3;

/// The files as a run leaves them, and its part in them. Paths are resolved.
pub trait Aftermath {
    fn files(&self) -> &dyn FileTree;

    /// Whether the run made what is there.
    fn made(&self, path: &Path) -> bool;

    /// Whether it made that, or changed its content or its mode, by whatever name.
    fn changed(&self, path: &Path) -> bool;
}

/// Something that would run as soon as a shell prompt or an editor looked at a new repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    pub git_dir: PathBuf,
    /// The config file or the hook.
    pub file: PathBuf,
}

#[derive(Debug, Default)]
pub struct Review {
    /// The files that tools will execute, or take from what to execute, by each of their names.
    pub executed: BTreeSet<PathBuf>,
    pub hazards: BTreeSet<Hazard>,
}

pub(super) struct Reviewer<'a> {
    pub run: &'a dyn Aftermath,
    pub files: &'a dyn FileTree,
    pub setup: &'a Setup,
    pub survey: &'a Survey,
    pub trail: &'a Trail,
    pub user: Config,
    pub review: Review,
}

impl Review {
    pub(crate) fn of(run: &dyn Aftermath, setup: &Setup, survey: &Survey, trail: &Trail) -> Self {
        let (files, review) = (run.files(), Self::default());
        let user = Config::of_user(files, &setup.dirs);
        let mut reviewer = Reviewer { run, files, setup, survey, trail, user, review };
        let leads = reviewer.leads();
        let mut folders = survey.unfinished.clone();
        for known in &survey.repositories {
            folders.insert(known.work_tree.as_ref().unwrap_or(&known.git_dir).clone());
        }
        for lead in &leads {
            reviewer.follow(lead, 0);
            let folder = lead.parent().filter(|_| marks_repository(lead));
            folders.extend(folder.and_then(|folder| Some(files.resolve(folder)?.path)));
        }
        // A git folder that is reached by its `.git` is seen from its working tree too.
        let holders = folders.iter().filter(|it| it.ends_with(".git")).filter_map(|it| it.parent());
        let holders: Vec<_> = holders.map(Path::to_owned).collect();
        folders.extend(holders);
        folders.iter().for_each(|folder| reviewer.inspect_folder(folder));
        survey.hard_linked.iter().for_each(|file| reviewer.name_if_changed(file));
        reviewer.review
    }
}

impl Reviewer<'_> {
    /// The names that were there, those that the run wrote, and those in the folders that it moved.
    fn leads(&mut self) -> BTreeSet<PathBuf> {
        let (files, trail) = (self.files, self.trail);
        let mut leads = &self.survey.executed | &trail.leads;
        let is_outermost = |path: &&PathBuf| !path.parent().is_some_and(|it| trail.has_arrived(it));
        let is_folder = |path: &&PathBuf| files.stat(path).is_some_and(|stat| stat.is_folder());
        for top in trail.arrivals.iter().filter(is_outermost).filter(is_folder) {
            walk(
                files,
                (top, usize::MAX),
                |_| true,
                |folder, entries| {
                    // Git can still use a folder that cannot be listed.
                    self.review.executed.extend(entries.is_none().then(|| folder.to_owned()));
                    leads.extend(entries.is_none().then(|| folder.join("HEAD")));
                    for (name, kind) in entries.unwrap_or_default() {
                        let path = folder.join(name);
                        if marks_repository(&path) || may_be_executed(&path, *kind) {
                            leads.insert(path);
                        }
                    }
                },
            );
        }
        leads
    }

    /// Names `name` if it is executed and changed. If it is a link to a folder, looks in there.
    fn follow(&mut self, name: &Path, depth: usize) {
        if is_executed(name) && !marks_repository(name) {
            self.name_if_changed(name);
        }
        let is_behind_link = depth > 0 || self.files.target(name).is_some();
        if depth < DEEPEST && is_behind_link && holds_executed(name) {
            self.names_in(name).iter().for_each(|inside| self.follow(inside, depth + 1));
        }
    }

    /// The entries of the folder that `name` leads to, by that name.
    pub fn names_in(&mut self, name: &Path) -> Vec<PathBuf> {
        let Some(folder) = self.files.resolve(name).map(|found| found.path) else { return vec![] };
        let entries = self.files.entries(&folder).unwrap_or_else(|_| {
            let is_closed = self.files.stat(&folder).is_some_and(|stat| stat.is_folder());
            if is_closed && self.leads_to_change(name) {
                self.review.executed.insert(name.to_owned());
            }
            Vec::new()
        });
        entries.into_iter().map(|(inside, _)| name.join(inside)).collect()
    }

    /// Whether the run chose what `name` leads to: it changed that, or a link on the way.
    pub fn leads_to_change(&self, name: &Path) -> bool {
        self.files.resolve(name).is_some_and(|found| {
            let is_changed = |path: &Path| self.run.changed(path) || self.trail.has_arrived(path);
            let exists = self.files.stat(&found.path).is_some();
            exists && is_changed(&found.path) && !self.survey.is_as_before(self.files, &found.path)
                || found.links.iter().any(|link| is_changed(link))
        })
    }

    /// Names a file, and the one that it leads to. A link to nothing counts, as a build may fill it.
    pub fn name_if_changed(&mut self, name: &Path) {
        let place = name.parent().and_then(|folder| self.files.resolve(folder));
        let place = place.zip(name.file_name()).map(|(folder, last)| folder.path.join(last));
        let Some(place) = place.filter(|place| self.files.stat(place).is_some()) else { return };
        let Some(real) = self.files.resolve(name).map(|found| found.path) else { return };
        let kind = self.files.stat(&real).map(|stat| EntryKind::from(stat.kind));
        if kind != Some(EntryKind::Folder) && self.leads_to_change(name) {
            let is_tidy = !name.iter().any(|step| step == "..");
            let name = if is_tidy { name.components().collect() } else { place };
            self.review.executed.extend([name].into_iter().chain(kind.map(|_| real)));
        }
    }
}
