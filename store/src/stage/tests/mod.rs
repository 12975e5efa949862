//! Tests of the store and of applying, with no mount. `tests/e2e/staging` has those with one.

mod conflicts;
mod format;
mod model;
mod plain;
mod races;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fusejail_policy::Access;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::disk::{Attributes, FileId, New, Stat};
use fusejail_policy::engine::{HostFacts, Intent, Permit, Policy, Setup};
use fusejail_policy::root::{Root, Rules};
use rustix::fs::{OFlags, RenameFlags, XattrFlags};
use tempfile::TempDir;

use super::kept::UndoableStore;
use super::{Change, Direction, Error, Progress, RunRules, Selection, Stage, StagedStore};
use crate::{HostStore, Store};

#[derive(Clone, Debug)]
enum Op {
    Create(String, String),
    Append(String, String),
    Rewrite(String, String),
    Replace(String, String),
    Folder(String),
    Symlink(String, String),
    Link(String, String),
    Rename(String, String, RenameFlags),
    Remove(String),
    RemoveFolder(String),
    RemoveAll(String),
    Mode(String, u32),
    Xattr(String, String),
}

/// A project, and the folder of a run.
#[derive(Clone)]
struct Scene {
    dirs: Dirs,
    project: PathBuf,
    run: PathBuf,
    /// Allows everything, as the tests are of what comes after the decision.
    lenient: Arc<Policy>,
    _folders: Arc<[TempDir; 2]>,
}

/// A line for each entry, which names the first of its hard links.
type Picture = BTreeMap<String, String>;

impl Scene {
    fn new() -> Self {
        Self::with_state_in(&std::env::temp_dir())
    }

    fn with_state_in(place: &Path) -> Self {
        let folders = [tempfile::tempdir().unwrap(), tempfile::tempdir_in(place).unwrap()];
        let [home, run] = folders.each_ref().map(|folder| folder.path().canonicalize().unwrap());
        let (dirs, project) = (Dirs::under(&home).unwrap(), home.join("project"));
        let run = run.join("runs/first");
        [&project, &run].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let lenient = Policy::new(Setup { audit_only: true, ..Setup::new(dirs.clone()) });
        Self { dirs, project, run, lenient: lenient.into(), _folders: folders.into() }
    }

    fn save_rules(&self, folder: &str) {
        let project = Some(Root::named(&self.project, Access::Write).unwrap());
        let setup = Setup { project, ..Setup::new(self.dirs.clone()) };
        RunRules::of(&setup, None).save(&self.run.join(folder)).unwrap();
    }

    fn start(&self) -> StagedStore {
        let store = StagedStore::create(&self.run.join("stage")).unwrap();
        self.save_rules("stage");
        store
    }

    fn start_plain(&self) -> UndoableStore {
        let store = UndoableStore::create(&self.run).unwrap();
        self.save_rules("kept");
        store
    }

    fn stage(&self) -> Stage {
        // A child that another test has just forked may still share the last lock.
        loop {
            match Stage::open(&self.run) {
                Err(Error::Busy) => std::thread::yield_now(),
                opened => return opened.unwrap().unwrap(),
            }
        }
    }

    fn policy(&self, stage: &Stage) -> Policy {
        stage.rules().unwrap().policy(&self.dirs, Rules::default())
    }

    fn act(
        &self,
        direction: Direction,
        chosen: &Selection,
        progress: Progress,
    ) -> Result<Vec<Change>, Error> {
        let mut stage = self.stage();
        let done = match direction {
            Direction::Apply => stage.apply(&self.policy(&stage), chosen, progress),
            Direction::Undo => stage.undo(chosen, progress),
        };
        done.map(|done| done.changes)
    }

    fn apply(&self, only: &[&str]) -> Result<Vec<Change>, Error> {
        let only = only.iter().map(|path| self.project.join(path)).collect();
        self.act(Direction::Apply, &Selection { only, except: Vec::new() }, &mut |_| {})
    }

    fn undo(&self) -> Result<Vec<Change>, Error> {
        self.act(Direction::Undo, &Selection::default(), &mut |_| {})
    }

    fn at<T>(&self, path: &str, act: impl FnOnce(&Permit) -> T) -> T {
        let path: PathBuf = self.project.iter().chain(Path::new(path)).collect();
        act(&self.lenient.decide(&path, Intent::Write, &HostFacts).permit().unwrap())
    }

    fn on_host(&self, ops: &[Op]) {
        ops.iter().for_each(|op| self.perform(&HostStore::new().unwrap(), op).unwrap());
    }

    fn staged(&self, ops: &[Op]) {
        let store = self.start();
        ops.iter().for_each(|op| self.perform(&store, op).unwrap());
    }

    /// Does what the kernel would have a filesystem do, its own checks included.
    fn perform(&self, store: &dyn Store, op: &Op) -> io::Result<()> {
        let write = |path, flags: OFlags, text: &str| {
            let (file, stat) = self.at(path, |at| store.open(at, flags | OFlags::WRONLY))?;
            let end = if flags.contains(OFlags::TRUNC) { 0 } else { stat.size };
            file.change(0, |file| file.set_len(end))?;
            file.change(0, |file| file.write_all_at(text.as_bytes(), end))
        };
        match op {
            Op::Create(path, text) => {
                let (file, _) = self.at(path, |at| store.create(at, OFlags::WRONLY, 0o644))?;
                file.change(0, |mut file| file.write_all(text.as_bytes()))
            }
            Op::Append(path, text) => write(path, OFlags::empty(), text),
            Op::Rewrite(path, text) => write(path, OFlags::TRUNC, text),
            Op::Replace(path, text) => {
                self.at(path, |at| store.replace(at, &mut text.as_bytes(), 0o640)).map(drop)
            }
            Op::Folder(path) => {
                self.at(path, |at| store.make(at, New::Folder { mode: 0o755 })).map(drop)
            }
            Op::Symlink(path, target) => {
                self.at(path, |at| store.make(at, New::Link { target: target.as_ref() })).map(drop)
            }
            Op::Link(from, to) => self.at(from, |from| self.at(to, |to| store.link(from, to))),
            Op::Rename(from, to, flags) => {
                self.at(from, |from| self.at(to, |to| store.rename(from, to, *flags)))
            }
            Op::Remove(path) => self.at(path, |at| store.remove(at, false)),
            Op::RemoveFolder(path) => self.at(path, |at| store.remove(at, true)),
            Op::RemoveAll(path) => {
                let is_folder = self.at(path, |at| store.stat(at))?.is_folder();
                let mut names =
                    if is_folder { self.at(path, |at| store.names(at))? } else { vec![] };
                names.sort();
                for name in names {
                    self.perform(store, &Op::RemoveAll(format!("{path}/{}", name.display())))?;
                }
                self.at(path, |at| store.remove(at, is_folder))
            }
            Op::Mode(path, mode) => {
                self.at(path, |at| store.set_attributes(at, &Attributes::mode(*mode)))
            }
            Op::Xattr(path, value) => {
                let value = Some((value.as_bytes(), XattrFlags::empty()));
                self.at(path, |at| store.set_xattr(at, "user.note".as_ref(), value))
            }
        }
    }

    fn picture(&self, store: &dyn Store) -> Picture {
        let (mut picture, mut ahead) = (Picture::new(), vec![String::new()]);
        let mut first_names: BTreeMap<FileId, String> = BTreeMap::new();
        while let Some(path) = ahead.pop() {
            let line = self.at(&path, |at| {
                let stat = store.stat(at).unwrap();
                let content = if stat.is_folder() {
                    let mut names = store.names(at).unwrap();
                    names.sort();
                    let stats = store.stats_in(at).unwrap();
                    for inner in names.iter().map(|name| Path::new(&path).join(name)) {
                        let inner = inner.display().to_string();
                        self.at(&inner, |at| assert_eq!(steady(stats(at)), steady(store.stat(at))));
                        ahead.push(inner);
                    }
                    "/".into()
                } else if stat.is_link() {
                    format!("-> {}", store.read_link(at).unwrap().display())
                } else {
                    io::read_to_string(&*store.open(at, OFlags::RDONLY).unwrap().0.file()).unwrap()
                };
                let first = first_names.entry(stat.id).or_insert(path.clone());
                let note = store.xattr(at, "user.note".as_ref()).ok();
                format!("{:o} {content:?} {note:?}, as {first}", stat.mode)
            });
            picture.insert(path, line);
        }
        picture
    }

    /// Not part of a picture, as a name that an apply keeps for its undo still counts on the host.
    fn link_counts(&self, store: &dyn Store, of: &Picture) -> Vec<u32> {
        of.keys().map(|path| self.at(path, |at| store.stat(at).unwrap().links)).collect()
    }

    fn host(&self) -> Picture {
        self.picture(&HostStore::new().unwrap())
    }
}

/// Without the count of blocks, which differs from one look to the next during writeback.
fn steady(stat: io::Result<Stat>) -> Stat {
    Stat { blocks: 0, ..stat.unwrap() }
}

fn file(path: &str, text: &str) -> Op {
    Op::Create(path.into(), text.into())
}

fn folder(path: &str) -> Op {
    Op::Folder(path.into())
}

fn rename(from: &str, to: &str) -> Op {
    Op::Rename(from.into(), to.into(), RenameFlags::empty())
}
