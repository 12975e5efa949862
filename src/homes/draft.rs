//! A home whose changes wait: for the apply of a stage, or until a new project has a name.
//!
//! It starts as hard links to the kept home's files, and the store copies one before changing it.
//! So a file is unchanged exactly if it is still the same inode.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use fusejail_policy::dirs::{Dirs, create_private};
use fusejail_policy::disk::{Attributes, FileId, New, Stat, Tree, found};
use fusejail_policy::text::{decode, encode};
use rustix::fs::RenameFlags;
use serde::{Deserialize, Serialize};

use super::{FILES, Home, Owner, remove_all, remove_unused, write_json};

/// Its folder in a run's.
const FOLDER: &str = "home";
const RECORD: &str = "draft.json";

pub struct Draft {
    folder: PathBuf,
    /// The files that it shares with the kept home.
    pub borrowed: Vec<FileId>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    owner: Owner,
    /// Whether it takes the place of that home, which was an earlier project's.
    replaces: bool,
    /// Each path that it started with and its inode, folders before what they hold.
    start: Vec<(String, u64)>,
}

impl Draft {
    /// An empty draft in the folder of a run, which is nobody's until it is [given](Self::give).
    pub fn empty(run: &Path) -> Result<Self> {
        let draft = Self { folder: run.join(FOLDER), borrowed: Vec::new() };
        create_private(&draft.files())?;
        Ok(draft)
    }

    /// A draft of the home of `owner`.
    pub fn of(dirs: &Dirs, owner: &Owner, run: &Path) -> Result<Self> {
        let (mut draft, home) = (Self::empty(run)?, Home::open(dirs, owner)?);
        let entries =
            link_all(&home.files(), &draft.files()).context("cannot stage the kept home")?;
        draft.borrowed.extend(entries.iter().filter(|it| it.1.is_file()).map(|it| it.1.id));
        let start = entries.iter().map(|(path, it)| (encode(path).into(), it.id.inode)).collect();
        let record = Record { owner: owner.clone(), replaces: false, start };
        write_json(&draft.folder.join(RECORD), &record)?;
        Ok(draft)
    }

    /// Makes an empty draft the future home of a new project.
    pub fn give(&self, owner: Owner) -> io::Result<()> {
        write_json(&self.folder.join(RECORD), &Record { owner, replaces: true, start: Vec::new() })
    }

    pub fn files(&self) -> PathBuf {
        self.folder.join(FILES)
    }
}

/// Moves what a run changed in its draft, if it has one, to the kept home. The run's version wins.
pub fn apply_draft(dirs: &Dirs, run: &Path) -> Result<()> {
    let folder = run.join(FOLDER);
    if let Some(record) = found(fs::read(folder.join(RECORD)))? {
        // A second try would take the files that the first one moved for deleted ones.
        fs::remove_file(folder.join(RECORD))?;
        let Record { owner, replaces, start } = serde_json::from_slice(&record)?;
        if replaces {
            remove_unused(&owner.folder(dirs))?;
        }
        let home = Home::open(dirs, &owner)?;
        let start: Vec<_> =
            start.iter().map(|(path, inode)| (decode(path).into(), *inode)).collect();
        merge(&Tree::at(&folder.join(FILES))?, &Tree::at(&home.files())?, &start)?;
    }
    Ok(drop_draft(run)?)
}

pub fn drop_draft(run: &Path) -> io::Result<()> {
    remove_all(&run.join(FOLDER))
}

/// All that can be read of a tree, folders before what they hold. No link is followed.
pub(super) fn walk(tree: &Tree) -> Vec<(PathBuf, Stat)> {
    let (mut entries, mut ahead) = (Vec::new(), vec![PathBuf::from("/")]);
    while let Some(folder) = ahead.pop() {
        for path in tree.names(&folder).into_iter().flatten().map(|name| folder.join(name)) {
            let Ok(stat) = tree.stat(&path) else { continue };
            ahead.extend(stat.is_folder().then(|| path.clone()));
            entries.push((path, stat));
        }
    }
    entries
}

/// Gives the entries that it took over. Another run may be removing some meanwhile.
fn link_all(from: &Path, to: &Path) -> io::Result<Vec<(PathBuf, Stat)>> {
    let (from, to) = (Tree::at(from)?, Tree::at(to)?);
    let mut entries = Vec::new();
    for (path, stat) in walk(&from) {
        let taken = match stat.is_folder() {
            true => to.make(&path, New::Folder { mode: 0o700 }).map(|_| stat),
            false => from.link(&path, &to, &path).and_then(|()| to.stat(&path)),
        };
        entries.extend(found(taken)?.map(|stat| (path, stat)));
    }
    for (path, stat) in entries.iter().rev().filter(|(_, stat)| stat.is_folder()) {
        to.set_attributes(path, &Attributes::mode(stat.mode))?;
    }
    Ok(entries)
}

fn merge(draft: &Tree, home: &Tree, start: &[(PathBuf, u64)]) -> io::Result<()> {
    let inodes: HashMap<_, _> =
        start.iter().map(|(path, inode)| (path.as_path(), *inode)).collect();
    let is_as_at_start = |path: &Path, stat: &Stat| inodes.get(path) == Some(&stat.id.inode);
    let entries = walk(draft);
    let is_gone = |(path, _): &&(PathBuf, u64)| draft.stat(path).is_err();
    let removed: Vec<_> = start.iter().filter(is_gone).map(|(path, _)| path).collect();
    // Go leaves its modules in read-only folders, out of which nothing can be moved.
    let open_up = |tree: &Tree, path: &Path, stat: &Stat| match stat.mode & 0o700 {
        0o700 => Ok(()),
        _ => tree.set_attributes(path, &Attributes::mode(stat.mode | 0o700)),
    };
    for (path, stat) in &entries {
        let there = found(home.stat(path))?;
        if stat.is_folder() {
            open_up(draft, path, stat)?;
            match there.filter(Stat::is_folder) {
                Some(there) => open_up(home, path, &there)?,
                None => {
                    home.remove_all(path)?;
                    home.make_folders(path, 0o700)?;
                }
            }
        } else if !is_as_at_start(path, stat) {
            if there.is_some_and(|there| there.is_folder()) {
                home.remove_all(path)?;
            }
            draft.rename(path, home, path, RenameFlags::empty())?;
        }
    }
    for path in &removed {
        if let Some(stat) = home.stat(path).ok().filter(Stat::is_folder) {
            open_up(home, path, &stat)?;
        }
    }
    for path in removed.iter().rev() {
        // What another run has put there since stays, and so does the folder that holds it.
        if let Some(stat) = home.stat(path).ok().filter(|stat| is_as_at_start(path, stat)) {
            let _ = home.remove(path, stat.is_folder());
        }
    }
    let mut folders = entries.iter().rev().filter(|(_, stat)| stat.is_folder());
    folders.try_for_each(|(path, stat)| home.set_attributes(path, &Attributes::mode(stat.mode)))
}
