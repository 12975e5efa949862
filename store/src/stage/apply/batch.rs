//! One apply: its plan, how far it has come, and what it displaced.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step::Step;
use super::{Conflicts, Disk, Progress, check, plan};
use crate::stage::change::Change;
use crate::stage::folder::{Error, read_json, write_json};

const APPLIED: &str = "applied";
const PLAN: &str = "plan.json";
/// Holds the number of the step in hand, or `done`. A batch exists once this file does.
const POSITION: &str = "position";
const DONE: &str = "done";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub applied: Vec<Change>,
    /// What is still staged afterwards.
    pub remaining: Vec<Change>,
    steps: Vec<Step>,
    /// How many steps come before the first that the user would miss.
    preparations: usize,
}

impl Plan {
    /// Every path that it changes, apart from those inside a moved folder.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let ends =
            |change: &Change| [Some(change.path.clone()), change.moved_from().map(Into::into)];
        let inside = self.steps.iter().filter_map(|step| match step {
            Step::Move { path, holds, .. } => Some((path, &holds.entries)),
            _ => None,
        });
        let inside = inside.flat_map(|(top, entries)| {
            entries.iter().map(|(at, _)| top.iter().chain(&**at).collect())
        });
        self.applied.iter().flat_map(ends).flatten().chain(inside)
    }
}

pub struct Batch {
    number: usize,
    /// The step that may be half done, unless all are done. Those before it are done.
    position: Option<usize>,
}

fn folder(number: usize) -> PathBuf {
    Path::new(APPLIED).join(number.to_string())
}

impl Batch {
    /// The newest in a stage.
    pub fn last(stage: &Path) -> io::Result<Option<Self>> {
        let file = |number| stage.join(folder(number)).join(POSITION);
        let Some(number) = (1..).take_while(|number| file(*number).exists()).last() else {
            return Ok(None);
        };
        let position = match fs::read_to_string(file(number))?.trim() {
            DONE => None,
            step => Some(step.parse().map_err(|_| io::Error::other("its position is damaged"))?),
        };
        Ok(Some(Self { number, position }))
    }

    pub fn is_done(&self) -> bool {
        self.position.is_none()
    }

    pub fn began(&self, stage: &Path) -> io::Result<std::time::SystemTime> {
        stage.join(folder(self.number)).join(PLAN).metadata()?.modified()
    }

    pub fn plan(&self, stage: &Path) -> io::Result<Plan> {
        read_json(&stage.join(folder(self.number)).join(PLAN))
    }

    /// Applies the first list, if it meets no conflict and there are none in `refused`.
    pub fn start(
        disk: &Disk,
        (applied, remaining): (Vec<Change>, Vec<Change>),
        mut refused: Conflicts,
        progress: Progress,
    ) -> Result<Plan, Error> {
        let number = Self::last(&disk.stage)?.map_or(1, |last| last.number + 1);
        let (steps, preparations) = plan::plan(disk, &folder(number), &applied, progress)?;
        refused.extend(check::conflicts(disk, &steps, false, progress));
        if !refused.is_empty() {
            return Err(Error::Conflicts(refused));
        }
        let mut plan = Plan { applied, remaining, steps, preparations };
        let mut batch = Self { number, position: Some(0) };
        batch.save(disk, &plan).inspect_err(|_| drop(batch.remove(disk)))?;
        match batch.forward(disk, &plan, 0, progress) {
            Ok(()) => Ok(plan),
            // A disk too full for the new files should not be left full of a part of them.
            Err(cause) if batch.position.is_some_and(|step| step < preparations) => {
                batch.undo(disk, &mut plan, progress)?;
                Err(cause.into())
            }
            Err(cause) => Err(Error::Interrupted(cause)),
        }
    }

    fn save(&self, disk: &Disk, plan: &Plan) -> io::Result<()> {
        let folder = disk.at(&folder(self.number));
        disk.tree.remove_all(&folder)?;
        fs::create_dir_all(&folder)?;
        write_json(&folder.join(PLAN), plan)?.sync_all()?;
        fs::write(folder.join("draft"), format!("{:<20}", 0))?;
        File::open(folder.join("draft"))?.sync_all()?;
        fs::rename(folder.join("draft"), folder.join(POSITION))?;
        // Nothing of the host's gives way to data that a power cut could still take.
        match plan.steps.iter().any(Step::displaces) {
            true => disk.sync(&folder),
            false => File::open(folder)?.sync_all(),
        }
    }

    fn remove(&self, disk: &Disk) -> io::Result<()> {
        let folder = disk.at(&folder(self.number));
        disk.tree.remove_all(&folder.join(POSITION))?;
        disk.tree.remove_all(&folder)
    }

    /// The position is overwritten in place, which needs no free space.
    fn position_file(&self, disk: &Disk) -> io::Result<File> {
        File::options().write(true).open(disk.at(&folder(self.number)).join(POSITION))
    }

    fn go_to(&mut self, file: &File, position: Option<usize>) -> io::Result<()> {
        let text = position.map_or(DONE.into(), |step| step.to_string());
        file.write_all_at(format!("{text:<20}").as_bytes(), 0)?;
        self.position = position;
        Ok(())
    }

    fn forward(
        &mut self,
        disk: &Disk,
        plan: &Plan,
        from: usize,
        progress: Progress,
    ) -> io::Result<()> {
        let file = self.position_file(disk)?;
        for (number, step) in plan.steps.iter().enumerate().skip(from) {
            self.go_to(&file, Some(number))?;
            progress("applying");
            disk.execute(step, progress)?;
            progress("applying");
        }
        self.go_to(&file, None)
    }

    /// Finishes an apply that was stopped, or turns an undo that was stopped around.
    pub fn resume(mut self, disk: &Disk, plan: &Plan, progress: Progress) -> Result<(), Error> {
        let position = self.position.unwrap_or(plan.steps.len()).min(plan.steps.len());
        let is_past = plan.steps.get(position).map_or(Ok(false), |step| disk.settle(step))?;
        let from = position + usize::from(is_past);
        let conflicts = check::conflicts(disk, &plan.steps[from..], !is_past, progress);
        if !conflicts.is_empty() {
            return Err(Error::Conflicts(conflicts));
        }
        self.forward(disk, plan, from, progress).map_err(Error::Interrupted)
    }

    /// Takes back every step that was taken.
    pub fn undo(mut self, disk: &Disk, plan: &mut Plan, progress: Progress) -> Result<(), Error> {
        let steps = &mut plan.steps;
        steps.truncate(self.position.map_or(steps.len(), |step| step + 1));
        steps.iter_mut().for_each(Step::reverse);
        let mut is_begun = !self.is_done();
        if is_begun && steps.last().map_or(Ok(false), |step| disk.settle(step))? {
            steps.pop();
            is_begun = false;
        }
        steps.reverse();
        let conflicts = check::conflicts(disk, steps, is_begun, progress);
        if !conflicts.is_empty() {
            return Err(Error::Conflicts(conflicts));
        }
        let file = self.position_file(disk)?;
        for (nth, step) in steps.iter().enumerate() {
            self.go_to(&file, Some(steps.len() - 1 - nth))?;
            progress("undoing");
            disk.execute(step, progress).map_err(Error::Interrupted)?;
            progress("undoing");
        }
        Ok(self.remove(disk)?)
    }
}
