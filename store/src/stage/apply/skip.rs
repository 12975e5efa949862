//! Leaving paths out of a plan that is half done, so that the rest of it can be finished.

use std::path::{Path, PathBuf};

use super::batch::Plan;
use super::step::Step;
use crate::stage::change::{Change, What};
use crate::stage::folder::Error;

/// Drops the steps from the one numbered `from` on that change a path in `except`, or take away or
/// bring a folder that holds one. Their changes remain to be made.
pub fn skip(plan: &mut Plan, from: usize, except: &[PathBuf]) -> Result<(), Error> {
    let ahead = plan.steps.split_off(from);
    let moved =
        ahead.iter().filter(|step| matches!(step, Step::Move { .. })).map(|step| step.places()[0]);
    let folders = moved.filter(|folder| except.iter().any(|path| path.starts_with(folder)));
    let tops = Vec::from_iter(folders.map(Path::to_owned).chain(except.iter().cloned()));
    let is_left = |path: &Path| tops.iter().any(|top| path.starts_with(top));
    for Change { path, what } in &plan.applied {
        if let What::Move { from, .. } | What::Link { from, .. } = what
            && [path.as_path(), from]
                .iter()
                .any(|end| is_left(end) || tops.iter().any(|top| top.starts_with(end)))
        {
            return Err(Error::Tied { from: from.to_path_buf(), to: path.clone() });
        }
    }
    let is_dropped = |step: &Step| !matches!(step, Step::Copy { .. }) && is_left(step.places()[0]);
    let (dropped, mut kept): (Vec<_>, Vec<_>) = ahead.into_iter().partition(is_dropped);
    let is_unmade = |Change { path, what }: &Change| {
        dropped.iter().any(|step| match (step, what) {
            (Step::Move { path: top, inward: false, .. }, What::Remove { .. }) => {
                path.starts_with(&**top)
            }
            (Step::Move { inward, .. }, What::Add { .. }) if !inward => false,
            (Step::Move { .. } | Step::Set { .. } | Step::Folder { .. }, What::Remove { .. }) => {
                false
            }
            _ => step.places()[0] == path,
        })
    };
    plan.remaining
        .extend(plan.applied.extract_if(.., |change| is_left(&change.path) && is_unmade(change)));
    plan.remaining.sort_by(|a, b| a.path.cmp(&b.path));

    // On another disk, what was to be displaced is not there to fetch, and what was delivered must go.
    let is_unused = |slot: &Path| {
        slot.is_absolute() && dropped.iter().any(|step| step.places()[1..].contains(&slot))
    };
    let delivered = plan.steps.iter().filter_map(|step| match step {
        Step::Copy { pairs, makes: true } => Some(pairs),
        _ => None,
    });
    let mut unused =
        Vec::from_iter(delivered.flatten().filter(|(_, twin)| is_unused(twin)).cloned());
    for step in &mut kept {
        if let Step::Copy { pairs, makes } = step {
            pairs.retain(|(one, other)| !is_unused(one) && !is_unused(other));
            pairs.extend(unused.extract_if(.., |_| !*makes));
        }
    }
    plan.steps.append(&mut kept);
    Ok(())
}
