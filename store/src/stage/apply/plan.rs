//! Turning changes into steps.
//!
//! Edits come first, while everything is where it was. Then all that leaves its place does so,
//! deepest first, and all that arrives does so, highest first. So any tangle of renames works out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use fusejail_policy::disk::Stat;
use fusejail_policy::engine::EntryKind;
use rustix::fs::Access;

use super::slots::{Slots, volume};
use super::step::{Manifest, Settings, Step, Version};
use super::{Disk, Progress};
use crate::stage::change::{Change, Edit, Layout, Stored, What};
use crate::stage::copy;
use crate::stage::fingerprint::Fingerprint;
use crate::stage::walk::{rebase, walk};

/// The steps, by the turn in which they are taken.
#[derive(Default)]
struct Turns {
    /// Lets the user into what the run opened up with `chmod`.
    open: Vec<Step>,
    /// Takes the pointers out of what the run made.
    unpoint: Vec<Step>,
    backups: Vec<(Stored, Stored)>,
    /// Edits and links, then what leaves, then what arrives. They are put in that order at the end.
    main: Vec<(u32, Step)>,
    close: BTreeMap<PathBuf, Step>,
}

impl Turns {
    fn push(&mut self, step: Step) {
        self.main.push((self.main.len() as u32, step));
    }
}

/// Sorts in place, as there may be very many.
fn in_order(mut steps: Vec<(u32, Step)>) -> Vec<Step> {
    fn turn(step: &Step) -> (u8, Option<Reverse<&Path>>, Option<&Path>) {
        match step {
            Step::Link { .. } => (1, None, None),
            Step::Move { path, inward: false, .. } => (2, Some(Reverse(path)), None),
            Step::Move { path, .. } | Step::Folder { path, .. } => (3, None, Some(path)),
            _ => (0, None, None),
        }
    }
    steps.sort_unstable_by(|(m, a), (n, b)| turn(a).cmp(&turn(b)).then(m.cmp(n)));
    steps.into_iter().map(|(_, step)| step).collect()
}

struct Planner<'a> {
    disk: &'a Disk,
    layout: &'a Layout<'a>,
    slots: Slots<'a>,
    turns: Turns,
    /// The removals that have no step yet.
    removed: BTreeMap<&'a Path, &'a Fingerprint>,
    progress: Progress<'a>,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn set_mode(path: &Path, kind: EntryKind, old: u32, new: u32) -> Step {
    let [old, new] = [old, new].map(|mode| Settings::of(&Fingerprint::any(kind), mode));
    Step::set(path, old, new)
}

/// The host folder in or below which something arrives at `path`.
fn destination(layout: &Layout, path: &Path) -> PathBuf {
    path.ancestors().skip(1).find_map(|above| layout.before(above)).unwrap_or_default()
}

/// The steps for `changes`, and how many of them come before the first that the user would miss.
pub fn plan(
    disk: &Disk,
    batch: &Path,
    changes: &[Change],
    progress: Progress,
) -> io::Result<(Vec<Step>, usize)> {
    let layout = &Layout::of(changes);
    // Moving a folder changes its `..`, for which it must be writable itself.
    let (mut folders, mut travellers) = (BTreeSet::new(), BTreeSet::new());
    let (mut removed, mut folder_edits) = (BTreeMap::new(), HashMap::default());
    for Change { path, what } in changes {
        match what {
            What::Remove { was } => {
                removed.insert(path.as_path(), was);
                if !layout.is_removed(folder_of(path)) {
                    folders.insert(folder_of(path).to_owned());
                    travellers.extend((was.kind == EntryKind::Folder).then(|| path.clone()));
                }
            }
            What::Edit(edit) if edit.was.kind == EntryKind::Folder => {
                folder_edits.insert(path.as_path(), &**edit);
                travellers.insert(path.clone());
            }
            What::Edit(edit) if !is_replaceable(disk, path, edit) => {}
            What::Edit(_) => drop(folders.insert(folder_of(path).to_owned())),
            What::Move { from, was, .. } => {
                folders.extend([folder_of(from).to_owned(), destination(layout, path)]);
                travellers.extend((was.kind == EntryKind::Folder).then(|| from.to_path_buf()));
            }
            What::Lock { .. } => {}
            _ => drop(folders.insert(destination(layout, path))),
        }
    }
    let slots = Slots::new(disk, batch, folders.iter());
    let mut planner = Planner { disk, layout, slots, turns: Turns::default(), removed, progress };
    for folder in folders.union(&travellers) {
        planner.open_folder(folder, folder_edits.get(folder.as_path()).copied());
    }
    changes.iter().try_for_each(|change| planner.add(change))?;
    planner.add_removals();

    let Turns { open, unpoint, backups, main, close } = planner.turns;
    let (deliveries, returns) = planner.slots.finish();
    let mut first: Vec<Step> = [open, unpoint, deliveries].into_iter().flatten().collect();
    first.extend((!backups.is_empty()).then_some(Step::Copy { pairs: backups, makes: true }));
    let (preparations, mut steps) = (first.len(), in_order(main));
    steps.splice(..0, first);
    steps.extend(returns.into_iter().chain(close.into_values().rev()));
    Ok((steps, preparations))
}

fn is_users(stat: &Stat) -> bool {
    stat.uid == rustix::process::geteuid().as_raw()
}

/// Whether the copy can simply take the file's place, with no other name or owner left behind.
fn is_replaceable(disk: &Disk, path: &Path, edit: &Edit) -> bool {
    let (tree, folder) = (&disk.tree, folder_of(path));
    let Some(copy) = &edit.content else { return false };
    let owner = (edit.after.uid, edit.after.gid);
    tree.stat(path).is_ok_and(|file| file.links == 1)
        && tree
            .stat(&disk.at(copy))
            .is_ok_and(|c| (c.uid, c.gid) == owner && c.mode == edit.after.mode)
        && tree.check_access(folder, Access::WRITE_OK).is_ok()
        && volume(disk, path) == volume(disk, folder)
}

impl Planner<'_> {
    /// The mode that the host's entry needs for `access`, if it is the user's and lacks it.
    fn opened(&self, path: &Path, access: Access, bits: u32) -> Option<(u32, u32)> {
        let stat =
            self.disk.tree.stat(path).ok().filter(|stat| is_users(stat) && !stat.is_link())?;
        self.disk.tree.check_access(path, access).is_err().then_some((stat.mode, stat.mode | bits))
    }

    fn open_folder(&mut self, path: &Path, edit: Option<&Edit>) {
        let opened = self.opened(path, Access::WRITE_OK | Access::EXEC_OK, 0o700);
        let Some(before) = edit.map(|edit| edit.before.mode).or(opened.map(|(now, _)| now)) else {
            return;
        };
        let during = opened.map_or(before, |(_, during)| during);
        self.turns.open.push(set_mode(path, EntryKind::Folder, before, during));
        if let Some(edit) = edit {
            let folder = Fingerprint::any(EntryKind::Folder);
            self.set(path, edit, Settings::of(&folder, during), Settings::of(&folder, during));
        }
        if let Some(end) = self.layout.after(path) {
            let after = edit.map_or(before, |edit| edit.after.mode);
            self.turns.close.insert(end.clone(), set_mode(&end, EntryKind::Folder, during, after));
        }
    }

    /// Adds a step between these settings, with the owner and extended attributes of `edit`.
    fn set(&mut self, path: &Path, edit: &Edit, mut old: Settings, mut new: Settings) {
        let [before, after] = [edit.before, edit.after].map(|traits| (traits.uid, traits.gid));
        if before != after {
            (old.owner, new.owner) = (Some(before), Some(after));
        }
        if edit.xattrs.is_some() {
            old.xattrs = Some(copy::xattrs((&self.disk.tree, path)));
            new.xattrs.clone_from(&edit.xattrs);
        }
        if old != new {
            self.turns.push(Step::set(path, old, new));
        }
    }

    fn fingerprint(&self, source: &Path, path: &Path) -> io::Result<Fingerprint> {
        let file = self.disk.at(source);
        Ok(Fingerprint::take(&self.disk.tree, &file, &self.disk.tree.stat(&file)?, path))
    }

    fn replace(&mut self, path: &Path, was: &Fingerprint, source: &Stored) -> io::Result<()> {
        (self.progress)("reading");
        let is = self.fingerprint(source, path)?;
        let old = Version { slot: self.slots.keeping(folder_of(path)), is: was.clone() };
        let new = Version { slot: self.slots.delivering(source, folder_of(path)), is };
        self.turns.push(Step::Replace { path: path.into(), old: old.into(), new: new.into() });
        Ok(())
    }

    fn edit(&mut self, path: &Path, edit: &Edit) -> io::Result<()> {
        if let Some(source) =
            edit.content.as_ref().filter(|_| is_replaceable(self.disk, path, edit))
        {
            return self.replace(path, &edit.was, source);
        }
        let mut old = Settings::of(&edit.was, edit.before.mode);
        let writes = edit.content.is_some() || edit.xattrs.is_some();
        let access = Access::READ_OK | Access::WRITE_OK;
        if let Some((_, during)) = self.opened(path, access, 0o600).filter(|_| writes) {
            let opened = Settings::of(&edit.was, during);
            self.turns.open.push(Step::set(path, old, opened.clone()));
            old = opened;
        }
        if let Some(source) = &edit.content {
            let is = Fingerprint { mode: old.is.mode, ..self.fingerprint(source, path)? };
            let backup = Version { slot: self.slots.in_stage(), is: old.is };
            self.turns.backups.push((path.into(), backup.slot.clone()));
            let new = Version { slot: source.clone(), is: is.clone() };
            self.turns.push(Step::Overwrite {
                path: path.into(),
                old: backup.into(),
                new: new.into(),
            });
            old.is = is;
        }
        let mut new = Settings::of(&old.is, edit.after.mode);
        if edit.content.is_none() && edit.before.modified != edit.after.modified {
            (old.modified, new.modified) = (Some(edit.before.modified), Some(edit.after.modified));
            new.is.modified = new.is.modified.and(new.modified);
        }
        self.set(path, edit, old, new);
        Ok(())
    }

    fn arrive(&mut self, path: &Path, slot: Stored, holds: Manifest) {
        let step = Step::Move { path: path.into(), slot, inward: true, holds };
        self.turns.push(step);
    }

    fn leave(&mut self, path: &Path, slot: Stored, holds: Manifest) {
        let step = Step::Move { path: path.into(), slot, inward: false, holds };
        self.turns.push(step);
    }

    fn add(&mut self, Change { path, what }: &Change) -> io::Result<()> {
        match what {
            What::Add { source } => return self.add_new(path, source),
            What::Edit(edit) if edit.was.kind != EntryKind::Folder => return self.edit(path, edit),
            What::Folder { mode, xattrs } => {
                let old = Settings::of(&Fingerprint::any(EntryKind::Folder), *mode);
                let new = Settings { xattrs: Some(xattrs.clone()), ..old.clone() };
                self.turns.close.insert(path.clone(), Step::set(path, old, new));
                let step = Step::Folder { path: path.as_path().into(), mode: *mode, makes: true };
                self.turns.push(step);
            }
            What::Move { from, was, pointer } | What::Link { from, was, pointer } => {
                if let Some(path) = pointer.clone() {
                    let (slot, holds) = (self.slots.in_stage(), Manifest::default());
                    self.turns.unpoint.push(Step::Move { path, slot, inward: false, holds });
                }
                let slot = self.slots.passing(folder_of(from));
                self.arrive(path, slot.clone(), Manifest::of(was.clone()));
                if matches!(what, What::Move { .. }) {
                    self.leave(from, slot, Manifest::of(was.clone()));
                } else {
                    self.turns.push(Step::Link { path: from.clone(), slot, makes: true });
                }
            }
            What::Lock { kind, open, mode } => {
                self.turns.close.insert(path.clone(), set_mode(path, *kind, *open, *mode));
            }
            What::Edit(_) | What::Remove { .. } => {}
        }
        Ok(())
    }

    fn add_new(&mut self, path: &Path, source: &Stored) -> io::Result<()> {
        let (disk, top) = (self.disk, self.disk.at(source));
        if let Some(old) = self.layout.name_before(path)
            && let Some(was) = self.removed.get(old.as_path()).copied()
            && was.kind != EntryKind::Folder
            && !disk.tree.stat(&top)?.is_folder()
        {
            self.removed.remove(old.as_path());
            return self.replace(&old, was, source);
        }
        let mut entries = Vec::with_capacity(1);
        walk(&disk.tree, &top, |file, stat| {
            (self.progress)("reading");
            if !self.layout.is_pointer(&disk.stage, file, stat) {
                let is = Fingerprint::take(&disk.tree, file, stat, &rebase(file, &top, path));
                entries.push((Stored::from(rebase(file, &top, Path::new(""))), is));
            }
            Ok(())
        })?;
        let slot = self.slots.delivering(source, &destination(self.layout, path));
        self.arrive(path, slot, Manifest::whole(entries));
        Ok(())
    }

    /// A removed folder goes by one rename, with all that was removed in it.
    fn add_removals(&mut self) {
        let mut trees: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
        for (path, was) in std::mem::take(&mut self.removed) {
            let top = path.ancestors().take_while(|above| self.layout.is_removed(above)).last();
            let top = top.unwrap_or(path);
            let entries = trees.entry(top).or_insert_with(|| Vec::with_capacity(1));
            entries.push((Stored::from(rebase(path, top, Path::new(""))), was.clone()));
        }
        for (top, entries) in trees {
            let slot = self.slots.keeping(folder_of(top));
            self.leave(top, slot, Manifest::whole(entries));
        }
    }
}
