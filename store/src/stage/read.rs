//! Reading a stage's journal and files as a list of changes. No untouched part of the host is read.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{Attributes, Stat, Tree, found};
use fusejail_policy::engine::EntryKind;

use super::change::{Change, Edit, Stored, What};
use super::copy;
use super::fingerprint::Fingerprint;
use super::journal::{FILES, Journal, Origin, Record, Traits, copy_of, pointed_at};
use super::walk::{rebase, walk};

/// An origin, with all that the stage says about it.
struct Known {
    origin: Origin,
    copy: Option<Traits>,
    is_written: bool,
    has_xattrs: bool,
    is_taken: bool,
    /// Whether it had a copy, which is not there.
    is_missing: bool,
    /// The pointers to it, other than one under its own name.
    pointers: Vec<Made>,
}

/// Something in the copy of a host folder.
#[derive(Clone)]
struct Made {
    folder: usize,
    /// Its path in `files`.
    path: PathBuf,
}

impl Made {
    fn stored(&self) -> Stored {
        Stored::from(Path::new(FILES).join(&self.path))
    }
}

struct Reader {
    files: Tree,
    journal: Journal,
    pointer: String,
    known: Vec<Known>,
    by_path: Vec<usize>,
    /// The true modes of what was opened up in order to be read.
    locked: HashMap<PathBuf, u32>,
    added: Vec<Made>,
    locks: Vec<(Made, What)>,
}

fn damaged() -> io::Error {
    io::Error::other("its stage is damaged: the journal does not agree with the files")
}

/// The number of the origin at `path`, given all numbers in the order of their paths.
fn find(known: &[Known], by_path: &[usize], path: &Path) -> Option<usize> {
    let found =
        by_path.binary_search_by_key(&path.as_os_str(), |n| known[*n].origin.path.as_os_str());
    found.ok().map(|at| by_path[at])
}

pub fn changes(stage: &Path) -> io::Result<Vec<Change>> {
    let (mut pointer, mut known, mut locked) =
        (String::new(), Vec::<Known>::new(), HashMap::default());
    let journal = Journal::open(stage, |record| {
        match record {
            Record::Stage { pointer: start, .. } => pointer = start,
            Record::Touched(origin) => known.push(Known {
                origin,
                copy: None,
                is_written: false,
                has_xattrs: false,
                is_taken: false,
                is_missing: false,
                pointers: Vec::new(),
            }),
            Record::Copied(origin, made) => known.get_mut(origin)?.copy = Some(made),
            Record::Written(origin) => known.get_mut(origin)?.is_written = true,
            Record::Xattrs(origin) => known.get_mut(origin)?.has_xattrs = true,
            Record::Taken(origin) => known.get_mut(origin)?.is_taken = true,
            Record::Locked(path, mode) => drop(locked.insert(path, mode)),
        }
        Some(())
    })?;
    let mut by_path = Vec::from_iter(0..known.len());
    by_path.sort_unstable_by_key(|number| known[*number].origin.path.as_os_str());
    let (files, added, locks) = (Tree::at(&stage.join(FILES))?, Vec::new(), Vec::new());
    let mut reader = Reader { files, journal, pointer, known, by_path, locked, added, locks };
    let mut renamed_back = Vec::new();
    for origin in 0..reader.known.len() {
        reader.scan(origin, &mut renamed_back)?;
    }
    renamed_back.into_iter().for_each(|origin| reader.known[origin].is_taken = false);
    reader.changes()
}

impl Reader {
    /// Looks through an origin's copy for what the run made, and for pointers.
    fn scan(&mut self, folder: usize, renamed_back: &mut Vec<usize>) -> io::Result<()> {
        let top = copy_of(folder);
        if self.known[folder].copy.is_none() {
            return Ok(());
        }
        // A file's copy goes with its last name.
        if found(self.files.stat(&top))?.is_none() {
            (self.known[folder].copy, self.known[folder].is_missing) = (None, true);
            return Ok(());
        }
        let Self { files, journal, pointer, known, by_path, locked, added, locks } = self;
        walk(files, &top, |path, stat| {
            let needed = if stat.is_folder() { 0o700 } else { 0o400 * u32::from(stat.is_file()) };
            if stat.mode & needed != needed {
                journal.append(&Record::Locked(path.to_owned(), stat.mode))?;
                locked.insert(path.to_owned(), stat.mode);
                files.set_attributes(path, &Attributes::mode(stat.mode | needed))?;
            }
            if path == top {
                return Ok(());
            }
            let made = || Made { folder, path: path.to_owned() };
            let lock = |mode| What::Lock { kind: stat.kind.into(), open: mode | needed, mode };
            locks.extend(locked.get(path).map(|mode| (made(), lock(*mode))));
            let target = stat.is_link().then(|| files.read_link(path)).transpose()?;
            let pointed = target.and_then(|target| pointed_at(pointer, &target));
            let is_direct = path.parent() == Some(&top);
            let covered = is_direct
                .then(|| find(known, by_path, &rebase(path, &top, &known[folder].origin.path)))
                .flatten();
            // A kill may have come before the record that says so.
            covered.inspect(|origin| known[*origin].is_taken = true);
            match pointed {
                Some(origin) if pointed == covered => renamed_back.push(origin),
                Some(origin) => known.get_mut(origin).ok_or_else(damaged)?.pointers.push(made()),
                None => added.extend(is_direct.then(made)),
            }
            Ok(())
        })
    }

    /// The path that the command saw for something in `files`.
    fn path_of(&self, made: &Made) -> io::Result<PathBuf> {
        let mut made = made;
        let mut below = PathBuf::new();
        for _ in 0..=self.known.len() {
            let inside =
                rebase(&made.path, &copy_of(made.folder), &self.known[made.folder].origin.path);
            let mut path = inside;
            path.extend(&below);
            let mut above = self.known[made.folder].origin.path.ancestors();
            let moved = above.find_map(|folder| {
                let known = &self.known[find(&self.known, &self.by_path, folder)?];
                known.pointers.first().map(|pointer| (folder, pointer))
            });
            let Some((folder, pointer)) = moved else { return Ok(path) };
            (made, below) = (pointer, rebase(&path, folder, Path::new("")));
        }
        Err(damaged())
    }

    fn changes(&self) -> io::Result<Vec<Change>> {
        if self.known.iter().any(|it| it.is_missing && (!it.is_taken || !it.pointers.is_empty())) {
            return Err(damaged());
        }
        let edits = (0..self.known.len()).map(|n| self.edit(n)).collect::<io::Result<Vec<_>>>()?;
        let edited = self.known.iter().zip(&edits).filter(|(_, edit)| edit.is_some());
        let edited: HashSet<_> = edited.filter_map(|(known, _)| known.origin.shared).collect();
        let mut changes = Vec::new();
        let mut add = |path, what| changes.push(Change { path, what });
        for (Known { origin, is_taken, pointers, .. }, edit) in self.known.iter().zip(edits) {
            // An edit is applied first, and has then checked the file under all of its names.
            let is_edited = edit.is_some() || origin.shared.is_some_and(|id| edited.contains(&id));
            let was =
                if is_edited { Fingerprint::any(origin.was.kind) } else { origin.was.clone() };
            if let Some(edit) = edit {
                add(origin.path.clone(), What::Edit(edit));
            }
            if *is_taken && pointers.is_empty() {
                add(origin.path.clone(), What::Remove { was: was.clone() });
            }
            for (nth, made) in pointers.iter().enumerate() {
                let (from, was, pointer) =
                    (Stored::from(origin.path.clone()), was.clone(), Some(made.stored()));
                let what = match *is_taken && nth == 0 {
                    true => What::Move { from, was, pointer },
                    false => What::Link { from, was, pointer },
                };
                add(self.path_of(made)?, what);
            }
        }
        for made in &self.added {
            add(self.path_of(made)?, What::Add { source: made.stored() });
        }
        for (made, lock) in &self.locks {
            add(self.path_of(made)?, lock.clone());
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// How an origin's copy differs from what the host had, if it does.
    fn edit(&self, number: usize) -> io::Result<Option<Box<Edit>>> {
        let known @ Known { origin, .. } = &self.known[number];
        let is_gone = known.is_taken && known.pointers.is_empty() && origin.shared.is_none();
        let Some(made) = known.copy.filter(|_| !is_gone) else { return Ok(None) };
        let path = copy_of(number);
        let stat = self.files.stat(&path)?;
        let stat = Stat { mode: self.locked.get(&path).copied().unwrap_or(stat.mode), ..stat };
        let before = origin.traits;
        let mut after = before.updated(made, Traits::of(&stat));
        if origin.was.kind == EntryKind::Folder {
            // Its time follows from what is done in it.
            after.modified = before.modified;
        }
        let is_same =
            || origin.was.digest.is_some() && origin.was.has_content_of(&self.files, &path, &stat);
        let content =
            (known.is_written && !is_same()).then(|| Stored::from(Path::new(FILES).join(&path)));
        let xattrs = known.has_xattrs.then(|| copy::xattrs((&self.files, &path)));
        let differs = content.is_some() || xattrs.is_some() || after != before;
        Ok(differs
            .then(|| Box::new(Edit { was: origin.was.clone(), content, before, after, xattrs })))
    }
}
