//! One apply or undo: its plan, how far it has come, and what it displaced.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step::Step;
use super::swap::Displaced;
use super::{Conflicts, Direction, Disk, Progress, check, plan, skip};
use crate::open_file::is_full;
use crate::stage::change::Change;
use crate::stage::folder::{Error, read_json, write_json};

const APPLIED: &str = "applied";
const PLAN: &str = "plan.json";
/// Holds the number of the step in hand, or `done`. A batch exists once this file does.
const POSITION: &str = "position";
const DONE: &str = "done";
/// This file says that the batch takes changes of the run back.
const UNDOES: &str = "undoes";
/// This one, that it leaves no changes remaining.
const LAST: &str = "last";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub applied: Vec<Change>,
    /// What is still to do in the same direction afterwards.
    pub remaining: Vec<Change>,
    pub(super) steps: Vec<Step>,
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
    pub direction: Direction,
    pub is_last: bool,
}

fn folder(number: usize) -> PathBuf {
    Path::new(APPLIED).join(number.to_string())
}

/// Makes steps into those that take them back.
fn turn(steps: &mut [Step]) {
    steps.reverse();
    steps.iter_mut().for_each(Step::reverse);
}

impl Batch {
    /// Those in a stage, oldest first.
    pub fn all(stage: &Path) -> io::Result<Vec<Self>> {
        let file = |number, name| stage.join(folder(number)).join(name);
        let load = |number| {
            let position = match fs::read_to_string(file(number, POSITION))?.trim() {
                DONE => None,
                step => {
                    Some(step.parse().map_err(|_| io::Error::other("its position is damaged"))?)
                }
            };
            let undoes = file(number, UNDOES).exists();
            let direction = if undoes { Direction::Undo } else { Direction::Apply };
            Ok(Self { number, position, direction, is_last: file(number, LAST).exists() })
        };
        (1..).take_while(|number| file(*number, POSITION).exists()).map(load).collect()
    }

    pub fn last(stage: &Path) -> io::Result<Option<Self>> {
        Ok(Self::all(stage)?.pop())
    }

    /// Release 0.1.0 told only by the name of the stage's folder that nothing remains.
    pub fn mark_complete(stage: &Path) -> io::Result<()> {
        let unmarked =
            Self::last(stage)?.filter(|it| it.direction == Direction::Apply && !it.is_last);
        unmarked
            .map_or(Ok(()), |it| File::create(stage.join(folder(it.number)).join(LAST)).map(drop))
    }

    pub fn is_done(&self) -> bool {
        self.position.is_none()
    }

    pub fn plan(&self, stage: &Path) -> io::Result<Plan> {
        read_json(&stage.join(folder(self.number)).join(PLAN))
    }

    /// That part of its plan alone.
    pub fn remaining(&self, stage: &Path) -> io::Result<Vec<Change>> {
        #[derive(Deserialize)]
        struct Rest {
            remaining: Vec<Change>,
        }
        if self.is_last {
            return Ok(Vec::new());
        }
        read_json(&stage.join(folder(self.number)).join(PLAN)).map(|Rest { remaining }| remaining)
    }

    /// Makes the changes in the first list, unless they meet a conflict or `judge` finds one.
    pub fn start(
        disk: &Disk,
        direction: Direction,
        (applied, remaining): (Vec<Change>, Vec<Change>),
        judge: impl FnOnce(&Plan) -> Conflicts,
        progress: Progress,
    ) -> Result<Plan, Error> {
        let number = Self::last(&disk.stage)?.map_or(1, |last| last.number + 1);
        let (steps, preparations) = plan::plan(disk, &folder(number), &applied, progress)?;
        let mut plan = Plan { applied, remaining, steps, preparations };
        check::check(disk, &plan.steps, false, judge(&plan), progress)?;
        let is_last = plan.remaining.is_empty();
        let mut batch = Self { number, position: Some(0), direction, is_last };
        batch.save(disk, &plan).inspect_err(|_| drop(batch.remove(disk)))?;
        let (done, cause) = match batch.take(disk, &plan.steps, |nth| nth, false, progress) {
            Ok(()) => return batch.go_to(disk, None).map(|()| plan).map_err(Error::Interrupted),
            Err((done, Error::Failed(cause))) if done < preparations || is_full(&cause) => {
                // A disk too full for the new files should not be left full of a part of them.
                return match batch.take_back(disk, &mut plan, progress) {
                    Ok(()) => Err(cause.into()),
                    Err(_) => Err(Error::Interrupted(cause)),
                };
            }
            Err(stopped) => stopped,
        };
        let conflicts = batch.retreat(disk, &mut plan.steps[..done], |nth| nth, cause, progress)?;
        batch.remove(disk)?;
        Err(Error::Conflicts(conflicts))
    }

    fn save(&self, disk: &Disk, plan: &Plan) -> io::Result<()> {
        let folder = disk.at(&folder(self.number));
        disk.tree.remove_all(&folder)?;
        fs::create_dir_all(&folder)?;
        write_json(&folder.join(PLAN), plan)?.sync_all()?;
        let marks = [(UNDOES, self.direction == Direction::Undo), (LAST, self.is_last)];
        for (name, _) in marks.iter().filter(|(_, holds)| *holds) {
            File::create(folder.join(name))?;
        }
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

    fn write_position(&mut self, file: &File, position: Option<usize>) -> io::Result<()> {
        let text = position.map_or(DONE.into(), |step| step.to_string());
        file.write_all_at(format!("{text:<20}").as_bytes(), 0)?;
        self.position = position;
        Ok(())
    }

    fn go_to(&mut self, disk: &Disk, position: Option<usize>) -> io::Result<()> {
        self.write_position(&self.position_file(disk)?, position)
    }

    /// Takes `steps`, whose numbers in the plan `number` gives. On failure, says how many are done.
    fn take(
        &mut self,
        disk: &Disk,
        steps: &[Step],
        number: impl Fn(usize) -> usize,
        is_begun: bool,
        progress: Progress,
    ) -> Result<(), (usize, Error)> {
        let file = self.position_file(disk).map_err(|cause| (0, cause.into()))?;
        let mut displaced = Displaced::default();
        for (nth, step) in steps.iter().enumerate() {
            let mut take = || {
                // What was displaced on another disk may be about to leave its slot.
                if matches!(step, Step::Copy { .. }) {
                    displaced.confirm(disk)?;
                }
                self.write_position(&file, Some(number(nth)))?;
                progress("changing");
                disk.execute(step, is_begun && nth == 0, &mut displaced, progress)
            };
            take().map_err(|cause| (nth, cause))?;
            progress("");
        }
        displaced.confirm(disk).map_err(|cause| (steps.len(), cause))
    }

    /// Takes back the steps that were `done` when a file turned out to have changed meanwhile.
    fn retreat(
        &mut self,
        disk: &Disk,
        done: &mut [Step],
        number: impl Fn(usize) -> usize,
        cause: Error,
        progress: Progress,
    ) -> Result<Conflicts, Error> {
        let Error::Conflicts(mut conflicts) = cause else { return Err(cause.midway()) };
        let Some(last) = done.len().checked_sub(1) else { return Ok(conflicts) };
        self.go_to(disk, Some(number(last))).map_err(Error::Interrupted)?;
        turn(done);
        let taken = check::check(disk, done, false, Conflicts::new(), progress).and_then(|()| {
            self.take(disk, done, |nth| number(last - nth), false, progress).map_err(|it| it.1)
        });
        match taken {
            Ok(()) => Ok(conflicts),
            Err(Error::Conflicts(more)) => {
                conflicts.extend(more);
                Err(Error::Stuck(conflicts))
            }
            Err(other) => Err(other.midway()),
        }
    }

    /// Finishes a batch that was stopped, or turns around one that was being taken back.
    /// What it has yet to do to the paths in `except` is left out.
    pub fn resume(
        mut self,
        disk: &Disk,
        plan: &mut Plan,
        except: &[PathBuf],
        progress: Progress,
    ) -> Result<(), Error> {
        let position = self.position.unwrap_or(plan.steps.len()).min(plan.steps.len());
        let is_past = plan.steps.get(position).map_or(Ok(false), |step| disk.settle(step))?;
        let from = position + usize::from(is_past);
        if !except.is_empty() {
            skip::skip(plan, from, except)?;
        }
        let steps = &plan.steps[from..];
        check::check(disk, steps, !is_past, Conflicts::new(), progress)?;
        if !except.is_empty() && !plan.remaining.is_empty() {
            let folder = disk.at(&folder(self.number));
            disk.tree.remove_all(&folder.join(LAST))?;
            write_json(&folder.join(PLAN), plan)?.sync_all()?;
        }
        self.take(disk, steps, |nth| from + nth, !is_past, progress).map_err(|it| it.1.midway())?;
        self.go_to(disk, None).map_err(Error::Interrupted)
    }

    /// Takes back every step that was taken, after which the batch is no more.
    pub fn take_back(
        mut self,
        disk: &Disk,
        plan: &mut Plan,
        progress: Progress,
    ) -> Result<(), Error> {
        let (steps, was_done) = (&mut plan.steps, self.is_done());
        steps.truncate(self.position.map_or(steps.len(), |step| step + 1));
        turn(steps);
        let is_past = !was_done && steps.first().map_or(Ok(false), |step| disk.settle(step))?;
        let (steps, is_begun) = (&mut steps[usize::from(is_past)..], !was_done && !is_past);
        check::check(disk, steps, is_begun, Conflicts::new(), progress)?;
        let count = steps.len();
        let number = |nth| count - 1 - nth;
        match self.take(disk, steps, number, is_begun, progress) {
            Ok(()) => Ok(self.remove(disk)?),
            Err((done, cause)) if was_done => {
                let conflicts = self.retreat(disk, &mut steps[..done], number, cause, progress)?;
                self.go_to(disk, None).map_err(Error::Interrupted)?;
                Err(Error::Conflicts(conflicts))
            }
            Err((_, cause)) => Err(cause.midway()),
        }
    }
}
