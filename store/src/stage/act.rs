//! Applying and undoing, in whole or in part.
//!
//! A stage has its changes to apply, and a plain run has its to undo. Each batch that is made in one
//! direction adds its inverse to what can be done in the other.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fusejail_policy::disk::found;
use fusejail_policy::engine::Policy;

use super::apply::batch::{Batch, Plan};
use super::apply::select::{Selection, select};
use super::apply::{Conflicts, Direction, Progress, inverse, judge};
use super::change::{Change, defer_to_edits};
use super::folder::{Error, PENDING, Stage};
use super::{kept, read, seal};

/// What an apply or an undo has done.
#[derive(Debug, Default)]
pub struct Done {
    pub changes: Vec<Change>,
    /// Whether it did the opposite of `changes`.
    pub is_reversed: bool,
    /// Whether more can be done in the same direction.
    pub is_partial: bool,
}

impl Stage {
    /// The changes that would be made in this direction.
    pub fn changes(&self, direction: Direction) -> Result<Vec<Change>, Error> {
        let (disk, stage) = (&self.disk, &self.disk.stage);
        let batches = Batch::all(stage)?;
        match batches.last() {
            Some(batch) if !batch.is_done() => return Err(Error::Unfinished),
            _ if !self.can(direction) => return Ok(Vec::new()),
            None if self.is_staged() => return Ok(read::changes(stage)?),
            None => return Ok(kept::changes(&disk.tree, stage)?),
            Some(_) => {}
        }
        let mut changes = Vec::new();
        for batch in batches.iter().rev() {
            if batch.direction == direction {
                changes.append(&mut batch.remaining(stage)?);
                break;
            }
            changes.append(&mut inverse::inverse(disk, &batch.plan(stage)?)?);
        }
        defer_to_edits(&disk.tree, &mut changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// The direction of the apply or undo that was stopped on its way, if one was.
    pub fn unfinished(&self) -> Option<Direction> {
        Batch::last(&self.disk.stage)
            .ok()?
            .filter(|last| !last.is_done())
            .map(|last| last.direction)
    }

    /// Makes the chosen changes of the run, as far as `policy` allows them.
    ///
    /// If an earlier apply or undo was stopped, this finishes or takes back that one instead.
    pub fn apply(
        &mut self,
        policy: &Policy,
        chosen: &Selection,
        progress: Progress,
    ) -> Result<Done, Error> {
        self.act(Direction::Apply, Some(policy), chosen, progress)
    }

    /// Takes back the chosen changes. Of a stage that was applied in parts, all means the last part.
    pub fn undo(&mut self, chosen: &Selection, progress: Progress) -> Result<Done, Error> {
        self.act(Direction::Undo, None, chosen, progress)
    }

    fn act(
        &mut self,
        direction: Direction,
        policy: Option<&Policy>,
        chosen: &Selection,
        progress: Progress,
    ) -> Result<Done, Error> {
        let run = self.run().to_owned();
        let runs = run.parent().unwrap_or(&run);
        // Projects nest, and a run can write several, so there is one lock for them all.
        let turn = File::open(runs)?;
        if turn.try_lock().is_err() {
            progress("waiting for another apply or undo");
            turn.lock()?;
        }
        kept::settle_killed(runs);
        if self.is_staged() && !self.can(Direction::Apply) && self.can(Direction::Undo) {
            Batch::mark_complete(&self.disk.stage)?;
        }
        // Half way, the folder holds files of the host's, and `prune` spares a run with this name in it.
        match self.is_staged() {
            true => self.rename(PENDING)?,
            false => drop(File::create(run.join(PENDING))?),
        }
        let done = self.take_turn(direction, policy, chosen, progress);
        if Batch::last(&self.disk.stage).is_ok() && self.unfinished().is_none() {
            let tidied = self.put_away(&run, progress);
            tidied.unwrap_or_else(|cause| tracing::warn!(%cause, "cannot tidy the run's folder"));
        }
        done.map(|done| Done { is_partial: self.can(direction), ..done })
    }

    fn put_away(&mut self, run: &Path, progress: Progress) -> io::Result<()> {
        if !self.is_staged() {
            found(fs::remove_file(run.join(PENDING)))?;
            return kept::note_size(run);
        }
        match self.can(Direction::Apply) {
            false if !self.disk.stage.exists() => Ok(()),
            true if self.is_unsealed => seal::make(&self.disk.stage, progress),
            true => Ok(()),
            false => self.tidy(),
        }
    }

    fn unseal(&mut self) -> io::Result<()> {
        self.is_unsealed = true;
        seal::remove(&self.disk.stage)
    }

    fn take_turn(
        &mut self,
        direction: Direction,
        policy: Option<&Policy>,
        chosen: &Selection,
        progress: Progress,
    ) -> Result<Done, Error> {
        let (stage, is_staged) = (self.disk.stage.clone(), self.is_staged());
        let by_path = |plan: &Plan| {
            let paths = plan.paths().filter(|path| !path.starts_with(&stage));
            policy.map(|policy| judge::refusals_by_path(policy, paths)).unwrap_or_default()
        };
        let mut batches = Batch::all(&stage)?;
        let only_applies = is_staged && batches.iter().all(|it| it.direction == Direction::Apply);
        let takes_back_last = only_applies && direction == Direction::Undo && chosen.is_all();
        if let Some(batch) = batches.pop().filter(|last| !last.is_done() || takes_back_last) {
            let (mut plan, is_reversed) = (batch.plan(&stage)?, batch.direction != direction);
            if is_reversed && !chosen.is_all() {
                return Err(Error::Unfinished);
            }
            let refused = by_path(&plan);
            if !refused.is_empty() {
                return Err(Error::Conflicts(refused));
            }
            // Damage to what is pending is no reason to refuse this, but must go on showing.
            if seal::verify(&stage, progress).is_ok() {
                self.unseal()?;
            }
            match is_reversed {
                true => batch.take_back(&self.disk, &mut plan, progress)?,
                false => batch.resume(&self.disk, &mut plan, &chosen.except, progress)?,
            }
            return Ok(Done { changes: plan.applied, is_reversed, is_partial: false });
        }
        seal::verify(&stage, progress)?;
        let changes = self.changes(direction)?;
        if changes.is_empty() && is_staged && direction == Direction::Apply {
            match Batch::last(&stage)? {
                Some(_) => Batch::mark_complete(&stage)?,
                None => self.delete()?,
            }
            return Ok(Done::default());
        }
        let parts = select(&self.disk, changes, chosen)?;
        if parts.0.is_empty() {
            return Ok(Done::default());
        }
        // A plain run's changes passed the policy as they were made, but the saved rules may be new.
        let refused = policy
            .filter(|_| is_staged)
            .map(|policy| judge::refusals(policy, &self.disk, &parts.0));
        let refused: Option<Conflicts> = refused.transpose()?;
        self.unseal()?;
        let judge = |plan: &Plan| refused.unwrap_or_else(|| by_path(plan));
        let plan = Batch::start(&self.disk, direction, parts, judge, progress)?;
        Ok(Done { changes: plan.applied, ..Done::default() })
    }
}
