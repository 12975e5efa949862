//! Reading what a plain run kept as the list of changes that takes it back.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{Attributes, New, Time, Tree, found};
use fusejail_policy::engine::EntryKind;

use super::end::{self, END, Left};
use super::history::{self, History, Origin, Placed, Role};
use super::objects;
use crate::stage::change::{Change, Edit, Stored, What, defer_to_edits};
use crate::stage::copy;
use crate::stage::fingerprint::Fingerprint;
use crate::stage::journal::{Traits, damaged};

/// An origin where the run left it.
struct Standing {
    path: PathBuf,
    is_moved: bool,
    is: Fingerprint,
    traits: Traits,
    is_written: bool,
}

struct Reader<'a> {
    host: &'a Tree,
    folder: &'a Path,
    history: &'a History,
    standing: HashMap<usize, Standing>,
    changes: Vec<Change>,
}

/// The files whose old content could not be kept.
pub fn lost(host: &Tree, folder: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(end::lost(&History::read(folder, host, false)?))
}

pub fn changes(host: &Tree, folder: &Path) -> io::Result<Vec<Change>> {
    let history = &History::read(folder, host, false)?;
    let (standing, changes) = Default::default();
    let mut reader = Reader { host, folder, history, standing, changes };
    let same = reader.read_end()?;
    let mut names: Vec<Vec<usize>> = vec![Vec::new(); history.origins.len()];
    // If the user made a file again and the run took that too, the later one comes back.
    let last_gone: HashMap<&Path, usize> = (history.origins.iter().enumerate())
        .filter_map(|(number, origin)| origin.is_gone.then_some((origin.path.as_path(), number)))
        .collect();
    for (number, origin) in history.origins.iter().enumerate() {
        if !same.contains(&number)
            && (!origin.is_gone || last_gone[origin.path.as_path()] == number)
        {
            names[history.first_name(number)].push(number);
        }
    }
    let mut irreplaceable = HashSet::default();
    for (first, names) in names.iter().enumerate().filter(|(_, names)| !names.is_empty()) {
        if !reader.restore(first, names)? {
            irreplaceable.extend(names.iter().map(|name| history.origins[*name].path.as_path()));
        }
    }
    let mut changes = reader.changes;
    // What took the place of a file that cannot come back is better than nothing.
    let tops: HashSet<PathBuf> = (history.placed().into_iter().map(|placed| placed.path))
        .filter(|path| irreplaceable.contains(path.as_path()))
        .collect();
    changes.retain(|Change { path, what }| match what {
        What::Remove { was } => was.kind == EntryKind::Folder || !tops.contains(path),
        _ => true,
    });
    let ended = folder.join(END).metadata()?.modified()?;
    objects::spare_needed(host, &mut changes, ended, |path| last_gone.contains_key(path));
    defer_to_edits(host, &mut changes);
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(changes)
}

impl Reader<'_> {
    fn add(&mut self, path: &Path, what: What) {
        self.changes.push(Change { path: path.to_owned(), what });
    }

    /// Gives the origins that need not come back.
    fn read_end(&mut self) -> io::Result<HashSet<usize>> {
        let mut same = HashSet::default();
        for Placed { path, node, is_moved } in self.history.placed() {
            let Some(Role::Old(number)) = node.role else { continue };
            // Unless the end has a line for it, the user took it away during the run.
            let Origin { was, is_copied, .. } = &self.history.origins[number];
            let (is, traits) = (Fingerprint::none(was.kind), was.traits);
            self.standing
                .insert(number, Standing { path, is_moved, is, traits, is_written: *is_copied });
        }
        for (nth, line) in BufReader::new(File::open(self.folder.join(END))?).lines().enumerate() {
            match serde_json::from_str(&line?).map_err(|_| damaged(END, nth + 1))? {
                Left::New(path, was) => self
                    .changes
                    .push(Change { path: path.to_path_buf(), what: What::Remove { was } }),
                Left::Same(origin) => drop(same.insert(origin)),
                Left::Old { origin, is, traits, is_written } => {
                    let held = || (self.folder.join(history::held(origin)), true);
                    let (path, is_moved) = self
                        .standing
                        .remove(&origin)
                        .map_or_else(held, |it| (it.path, it.is_moved));
                    self.standing
                        .insert(origin, Standing { path, is_moved, is, traits, is_written });
                }
            }
        }
        Ok(same)
    }

    /// Adds the changes for all `names` of one file. Says whether it comes back.
    fn restore(&mut self, first: usize, names: &[usize]) -> io::Result<bool> {
        let origins = &self.history.origins;
        let is_in_place = |name: &&usize| !origins[**name].is_gone;
        let is_standing = |name: &&usize| self.standing.contains_key(*name);
        let main =
            names.iter().find(is_in_place).or_else(|| names.iter().find(is_standing)).copied();
        let Some(main) = main.filter(|main| self.standing.contains_key(main)) else {
            return self.restore_gone(first, names);
        };
        let main_path = Stored::from(self.standing[&main].path.clone());
        let is_edited = self.edit(first, main)?;
        let any = Fingerprint::any(origins[first].was.kind);
        for &name in names {
            let (path, pointer) = (&origins[name].path, None);
            match self.standing.remove(&name) {
                Some(Standing { is_moved: false, .. }) => {}
                Some(Standing { path: from, is, .. }) => {
                    let was = if is_edited { any.clone() } else { is };
                    self.add(path, What::Move { from: Stored::from(from), was, pointer });
                }
                None if origins[name].is_held && !is_edited => {
                    let source = self.checked(name, history::held(name))?;
                    self.add(path, What::Add { source });
                }
                None => self
                    .add(path, What::Link { from: main_path.clone(), was: any.clone(), pointer }),
            }
        }
        Ok(true)
    }

    /// Adds the edit that gives a standing name the file's old content and attributes, if need be.
    fn edit(&mut self, first: usize, name: usize) -> io::Result<bool> {
        let (origin, now) = (&self.history.origins[first], &self.standing[&name]);
        let (path, before, mut after) = (now.path.clone(), now.traits, origin.was.traits);
        if !origin.is_altered {
            return Ok(false);
        }
        if origin.was.kind == EntryKind::Folder || origin.is_lost {
            after.modified = before.modified;
        }
        let content =
            now.is_written.then(|| self.ready(first, history::copy(first))).transpose()?;
        let xattrs = origin.xattrs.clone().filter(|old| *old != copy::xattrs((self.host, &path)));
        if content.is_none() && xattrs.is_none() && before == after {
            return Ok(false);
        }
        let edit = Edit { was: now.is.clone(), content, before, after, xattrs };
        self.add(&path, What::Edit(Box::new(edit)));
        Ok(true)
    }

    /// For a file or folder that has no name left which the run knew of.
    fn restore_gone(&mut self, first: usize, names: &[usize]) -> io::Result<bool> {
        let origins = &self.history.origins;
        let Origin { path, was, is_copied, is_altered, .. } = &origins[first];
        if was.kind == EntryKind::Folder {
            let source = history::held(first);
            if found(self.host.stat(&self.folder.join(&source)))?.is_none() {
                self.host.make(&self.folder.join(&source), New::Folder { mode: 0o700 })?;
            }
            self.add(path, What::Add { source: self.ready(first, source)? });
            let (kind, open, mode) = (was.kind, was.traits.mode | 0o700, was.traits.mode);
            if open != mode {
                self.add(path, What::Lock { kind, open, mode });
            }
            return Ok(true);
        }
        let held = names.iter().find(|name| origins[**name].is_held);
        let file = match held {
            Some(held) if !is_altered => self.checked(first, history::held(*held))?,
            _ if *is_copied => self.ready(first, history::copy(first))?,
            Some(held) => self.ready(first, history::held(*held))?,
            None => return Ok(false),
        };
        let is_copy = *file == history::copy(first);
        for &name in names {
            let mut source = Stored::from(history::held(name));
            if names.len() == 1 {
                source = file.clone();
            } else if is_copy || !origins[name].is_held {
                source = source.with_extension("link").into();
                self.host.remove_all(&self.folder.join(&*source))?;
                self.host.link(
                    &self.folder.join(&*file),
                    self.host,
                    &self.folder.join(&*source),
                )?;
            }
            self.add(&origins[name].path, What::Add { source });
        }
        Ok(true)
    }

    /// Makes sure that a kept file is still there. A program that had it open may have added to it.
    fn checked(&self, origin: usize, file: PathBuf) -> io::Result<Stored> {
        let was = &self.history.origins[origin].was;
        let is_whole = |size| was.kind != EntryKind::File || was.links > 1 || size >= was.size;
        match found(self.host.stat(&self.folder.join(&file)))? {
            Some(stat) if is_whole(stat.size) => Ok(Stored::from(file)),
            _ => Err(io::Error::other(format!("{} is damaged or missing", file.display()))),
        }
    }

    /// Also gives it the attributes that the origin had before the run.
    fn ready(&self, origin: usize, file: PathBuf) -> io::Result<Stored> {
        let (file, Origin { was, xattrs, .. }) =
            (self.checked(origin, file)?, &self.history.origins[origin]);
        let (host, path) = (self.host, &self.folder.join(&*file));
        let set = |change: Attributes| copy::optional(host.set_attributes(path, &change));
        if let Some(xattrs) = xattrs {
            set(Attributes::mode(0o700))?;
            copy::optional(copy::set_xattrs((host, path), xattrs))?;
        }
        let Traits { mode, uid, gid, modified } = was.traits;
        if Traits::of(&host.stat(path)?) != was.traits {
            let open = if was.kind == EntryKind::Folder { 0o700 } else { 0 };
            set(Attributes { gid: Some(gid), ..Attributes::default() })?;
            set(Attributes { uid: Some(uid), ..Attributes::default() })?;
            set(Attributes::mode(mode | open))?;
            set(Attributes { modified: Some(Time::At(modified.into())), ..Attributes::default() })?;
        }
        Ok(file)
    }
}
