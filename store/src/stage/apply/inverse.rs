//! The changes that take a finished plan back, from what its slots hold.
//!
//! A whole plan is taken back step by step. This list is for taking back a part, and for showing it.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::engine::EntryKind;

use super::Disk;
use super::batch::Plan;
use super::step::{Manifest, Settings, Step, Version};
use crate::stage::change::{Change, Edit, Layout, Stored, What, defer_to_edits};
use crate::stage::fingerprint::Fingerprint;
use crate::stage::walk::rebase;

/// The steps of a plan, by the path that they change.
#[derive(Default)]
struct Steps<'a> {
    arrived: HashMap<&'a Path, &'a Manifest>,
    left: HashMap<&'a Path, &'a Stored>,
    replaced: HashMap<&'a Path, (&'a Version, &'a Version)>,
    overwritten: HashMap<&'a Path, (&'a Version, &'a Version)>,
    set: HashMap<&'a Path, Vec<(&'a Settings, &'a Settings)>>,
    /// The slot in the stage to which one on another disk was copied.
    returned: HashMap<&'a Path, &'a Stored>,
}

impl<'a> Steps<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut steps = Self::default();
        for step in &plan.steps {
            match step {
                Step::Move { path, inward: true, holds, .. } => {
                    _ = steps.arrived.insert(path, holds)
                }
                Step::Move { path, slot, .. } => _ = steps.left.insert(path, slot),
                Step::Replace { path, old, new } => _ = steps.replaced.insert(path, (old, new)),
                Step::Overwrite { path, old, new } => {
                    _ = steps.overwritten.insert(path, (old, new))
                }
                // By then the path may be another folder's.
                Step::Set { .. } if !steps.arrived.is_empty() => {}
                Step::Set { path, old, new } => steps.set.entry(path).or_default().push((old, new)),
                Step::Copy { pairs, makes: true } => {
                    steps.returned.extend(pairs.iter().map(|(twin, slot)| (&**twin, slot)));
                }
                Step::Copy { .. } | Step::Link { .. } | Step::Folder { .. } => {}
            }
        }
        steps
    }

    fn restore(&self, slot: &Stored) -> What {
        What::Add { source: self.returned.get(&**slot).copied().unwrap_or(slot).clone() }
    }

    fn reverse_edit(&self, path: &Path, edit: &Edit) -> Edit {
        let overwritten = self.overwritten.get(path);
        let mut was = overwritten.map_or(&edit.was, |(_, new)| &new.is).clone();
        if was.kind == EntryKind::File {
            was.mode = Some(edit.after.mode);
            was.modified = was.modified.map(|_| edit.after.modified);
        }
        let mut settings = self.set.get(path).into_iter().flatten();
        Edit {
            was,
            content: overwritten.map(|(old, _)| old.slot.clone()),
            before: edit.after,
            after: edit.before,
            xattrs: settings.find_map(|(old, _)| old.xattrs.clone()),
        }
    }
}

pub fn inverse(disk: &Disk, plan: &Plan) -> io::Result<Vec<Change>> {
    let (layout, steps) = (Layout::of(&plan.applied), Steps::of(plan));
    let locks = plan.applied.iter().filter_map(|Change { path, what }| match what {
        What::Lock { mode, .. } => Some((path.as_path(), *mode)),
        _ => None,
    });
    let locks: HashMap<&Path, u32> = locks.collect();
    let removal = |path: &Path, is: &Fingerprint| {
        let mode = is.mode.map(|open| locks.get(path).copied().unwrap_or(open));
        What::Remove { was: Fingerprint { mode, ..is.clone() } }
    };
    let is_edit = |change: &&Change| matches!(change.what, What::Edit(_));
    let edited: HashSet<&Path> = plan.applied.iter().filter(is_edit).map(|it| &*it.path).collect();
    let moves_from_slot =
        plan.applied.iter().filter_map(Change::moved_from).any(|it| it.starts_with(&disk.stage));
    let sources = plan.applied.iter().filter_map(|change| match &change.what {
        What::Add { source } if moves_from_slot => Some(disk.at(source)),
        _ => None,
    });
    let sources: HashSet<PathBuf> = sources.collect();
    let mut changes = Vec::new();
    let mut add = |path: &Path, what| changes.push(Change { path: path.to_owned(), what });
    let tangled = || io::Error::other("it changed a file through a hard link that it then removed");
    // Where a file that was edited is now: in the project, or, for the sake of its other names, in a slot.
    let place = |path: &Path| -> io::Result<PathBuf> {
        let replaced = steps.replaced.get(path).map(|(old, _)| (path, &old.slot));
        let left = path.ancestors().find_map(|top| Some((top, *steps.left.get(top)?)));
        let slot = left.or(replaced).filter(|(_, slot)| slot.is_relative());
        let held = slot.map(|(top, slot)| rebase(path, top, &disk.at(slot)));
        layout.after(path).or(held).ok_or_else(tangled)
    };
    for Change { path, what } in &plan.applied {
        let replaced = steps.replaced.get(path.as_path());
        match what {
            What::Add { .. } => match steps.arrived.get(path.as_path()) {
                Some(holds) => holds.entries.iter().for_each(|(inside, is)| {
                    let path = rebase(inside, Path::new(""), path);
                    add(&path, removal(&path, is));
                }),
                None => {
                    let replaced =
                        layout.name_before(path).and_then(|old| steps.replaced.get(&*old));
                    add(path, removal(path, &replaced.ok_or_else(tangled)?.1.is));
                }
            },
            What::Remove { was }
                if edited.contains(path.as_path()) && was.kind != EntryKind::Folder =>
            {
                add(
                    path,
                    What::Move {
                        from: Stored::from(place(path)?),
                        was: was.clone(),
                        pointer: None,
                    },
                );
            }
            What::Remove { was } => {
                let slot =
                    replaced.map(|(old, _)| &old.slot).or(steps.left.get(path.as_path()).copied());
                // Without one, it went with its folder.
                let Some(slot) = slot else { continue };
                add(path, steps.restore(slot));
                let opened = steps.set.get(path.as_path()).and_then(|all| all.first());
                let modes = opened.and_then(|(old, new)| old.is.mode.zip(new.is.mode));
                if let Some((mode, open)) = modes.filter(|_| was.kind == EntryKind::Folder) {
                    add(path, What::Lock { kind: was.kind, open, mode });
                }
            }
            What::Folder { .. } => add(path, removal(path, &Fingerprint::any(EntryKind::Folder))),
            What::Link { from, was, .. } => {
                add(
                    path,
                    removal(path, steps.replaced.get(&**from).map_or(was, |(_, new)| &new.is)),
                );
            }
            What::Move { from, .. } if steps.replaced.contains_key(&**from) => {}
            // It waited in the slot of its folder, and goes with that again.
            What::Move { from, .. } if from.ancestors().skip(1).any(|it| sources.contains(it)) => {}
            What::Move { from, was, .. } => {
                add(
                    from,
                    What::Move { from: path.as_path().into(), was: was.clone(), pointer: None },
                );
            }
            What::Edit(edit) => match replaced.filter(|_| !layout.is_removed(path)) {
                Some((old, new)) => {
                    add(&place(path)?, What::Remove { was: new.is.clone() });
                    add(path, steps.restore(&old.slot));
                }
                None => add(&place(path)?, What::Edit(Box::new(steps.reverse_edit(path, edit)))),
            },
            What::Lock { .. } => {}
        }
    }
    defer_to_edits(&disk.tree, &mut changes);
    Ok(changes)
}
