//! How a run left the files that it touched, by which an undo knows later changes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashMap;
use fusejail_policy::disk::{Stat, Tree};
use fusejail_policy::engine::EntryKind;
use serde::{Deserialize, Serialize};

use super::authors::Author;
use super::history::{self, History, Node, Origin, Placed, Role};
use crate::stage::change::Stored;
use crate::stage::copy;
use crate::stage::fingerprint::{Fingerprint, digest, is_worth_reading};
use crate::stage::journal::Traits;

pub const END: &str = "end.jsonl";
/// A file whose time is at most [`PULSE`] before the run's last change.
pub const ALIVE: &str = "alive";
pub const PULSE: Duration = Duration::from_millis(30);
/// This many bytes are read at the end of a run. Other files are known by their size and time.
const READ_AT_MOST: u64 = 32 << 20;
/// What opening a file costs, as bytes.
const OPENING: u64 = 32 << 10;

/// One line of [`END`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Left {
    /// Something that the run made.
    New(Stored, Fingerprint),
    /// An origin, and whether its content is no longer that of its copy.
    Old { origin: usize, is: Fingerprint, traits: Traits, is_written: bool },
    /// An origin that was replaced by its equal, and need not come back.
    Same(usize),
}

/// What a plain run did to the files that were there before it, by their paths then.
#[derive(Debug, Default)]
pub struct Outcome {
    pub deleted: Vec<PathBuf>,
    pub overwritten: Vec<PathBuf>,
    /// Those whose old content could not be kept.
    pub lost: Vec<PathBuf>,
    /// Those that the user saved during the run, which then removed or replaced them. Each is in
    /// a numbered folder in [`RESCUED`](super::RESCUED).
    pub rescued: Vec<PathBuf>,
    /// Whether the run changed anything, and that can be taken back.
    pub can_undo: bool,
    /// Why nothing is kept.
    pub failure: Option<io::Error>,
}

impl Outcome {
    pub fn failed(cause: io::Error) -> Self {
        Self { failure: Some(cause), ..Self::default() }
    }
}

struct Survey<'a> {
    history: &'a History,
    host: &'a Tree,
    folder: &'a Path,
    author: &'a dyn Fn(&Stat) -> Author,
    /// The origins that are gone, and whose place nothing has been found to take.
    gone: HashMap<&'a Path, usize>,
    may_read: u64,
    out: BufWriter<File>,
    outcome: Outcome,
}

/// Writes [`END`] into `folder`.
pub fn write(
    history: &History,
    host: &Tree,
    folder: &Path,
    author: &dyn Fn(&Stat) -> Author,
) -> io::Result<Outcome> {
    let (placed, origins) = (history.placed(), history.origins.iter().enumerate());
    if placed.is_empty() && history.origins.is_empty() {
        return Ok(Outcome::default());
    }
    let gone = origins.clone().filter(|(_, origin)| origin.is_gone);
    let gone = gone.map(|(number, origin)| (origin.path.as_path(), number)).collect();
    let draft = folder.join(END).with_extension("draft");
    let (out, outcome) =
        (BufWriter::with_capacity(64 << 10, File::create(&draft)?), Outcome::default());
    let mut survey =
        Survey { history, host, folder, author, gone, may_read: READ_AT_MOST, out, outcome };
    for Placed { path, node, is_moved } in placed {
        match node.role {
            Some(Role::Old(origin)) => survey.old(origin, &path, is_moved)?,
            _ => survey.new_tree(path, node)?,
        }
    }
    for (number, origin) in origins {
        // A held file that has names elsewhere may have been changed under those too.
        let first = &history.origins[history.first_name(number)];
        if origin.is_held && first.is_altered && first.was.links > 1 {
            survey.old(number, &folder.join(history::held(number)), false)?;
        }
    }
    let Survey { gone, mut out, mut outcome, .. } = survey;
    out.flush()?;
    fs::rename(draft, folder.join(END))?;
    outcome.can_undo |= gone.values().any(|origin| !history.origins[*origin].is_lost);
    let deleted =
        gone.into_iter().filter(|(_, n)| history.origins[*n].was.kind != EntryKind::Folder);
    outcome.deleted = deleted.map(|(path, _)| path.to_owned()).collect();
    outcome.lost = lost(history);
    for paths in [&mut outcome.deleted, &mut outcome.overwritten] {
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    }
    Ok(outcome)
}

pub fn lost(history: &History) -> Vec<PathBuf> {
    let lost = history.origins.iter().filter(|origin| origin.is_lost);
    lost.map(|origin| origin.path.clone()).collect()
}

impl Survey<'_> {
    fn emit(&mut self, left: &Left) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, left)?;
        self.out.write_all(b"\n")
    }

    fn fingerprint(&mut self, path: &Path, stat: &Stat, is_runs_work: bool) -> Fingerprint {
        let rest = self.may_read.checked_sub(stat.size.saturating_add(OPENING));
        let is = match rest.filter(|_| is_worth_reading(stat, path)) {
            Some(rest) => {
                self.may_read = rest;
                Fingerprint::take(self.host, path, stat, path)
            }
            None => Fingerprint::unread(self.host, path, stat, path),
        };
        // Editors have git refresh its index all the while.
        let may_differ = is_runs_work && !stat.is_folder() && is.meaning.is_none();
        if may_differ && (self.author)(stat) == Author::Other {
            Fingerprint::none(is.kind)
        } else {
            is
        }
    }

    fn old(&mut self, origin: usize, path: &Path, is_moved: bool) -> io::Result<()> {
        let Ok(stat) = self.host.stat(path) else { return Ok(()) };
        let first = self.history.first_name(origin);
        let Origin { was, xattrs, is_copied, .. } = &self.history.origins[first];
        let copy = self.folder.join(history::copy(first));
        let content = |path| digest(self.host, path, &stat).ok();
        let is_untouched = (self.author)(&stat) == Author::NotRun;
        let is_written = *is_copied
            && !is_untouched
            && stat.is_file()
            && (was.size != stat.size || content(path) != content(&copy));
        let mut traits = Traits::of(&stat);
        if is_untouched {
            traits.modified = was.traits.modified;
        }
        // An earlier run knows such a file by its time, which has to come back first.
        let counts_time = *is_copied && !is_worth_reading(&stat, path);
        self.outcome.can_undo |= is_moved
            || counts_time && traits != was.traits
            || is_written
            || Traits { modified: was.traits.modified, ..traits } != was.traits
            || xattrs.as_ref().is_some_and(|old| *old != copy::xattrs((self.host, path)));
        let replaces = is_moved && self.gone.remove(path).is_some() && !stat.is_folder();
        if (is_written || replaces) && !self.history.origins[origin].is_gone {
            self.outcome.overwritten.push(path.to_owned());
        }
        let is = self.fingerprint(path, &stat, is_written);
        self.emit(&Left::Old { origin, is, traits, is_written })
    }

    /// What is at or below `top`, but for the origins that were moved there.
    fn new_tree(&mut self, top: PathBuf, node: &Node) -> io::Result<()> {
        let Ok(stat) = self.host.stat(&top) else { return Ok(()) };
        self.new_entry(&top, &stat, true)?;
        let mut folders = Vec::from_iter(stat.is_folder().then_some((top, Some(node))));
        while let Some((folder, node)) = folders.pop() {
            let Ok(opened) = self.host.folder(&folder) else { continue };
            for name in self.host.names(&folder).unwrap_or_default() {
                let node = node.and_then(|node| node.children.get(&name));
                let is_old = matches!(node, Some(Node { role: Some(Role::Old(_)), .. }));
                let (Ok(stat), false) = (Stat::at(&opened, &name), is_old) else { continue };
                let path = folder.join(name);
                self.new_entry(&path, &stat, false)?;
                folders.extend(stat.is_folder().then_some((path, node)));
            }
        }
        Ok(())
    }

    fn new_entry(&mut self, path: &Path, stat: &Stat, is_top: bool) -> io::Result<()> {
        let is = self.fingerprint(path, stat, true);
        let replaced = (!self.gone.is_empty()).then(|| self.gone.remove(path)).flatten();
        let is_equal = replaced.is_some_and(|origin| self.is_equal(origin, &is));
        self.outcome.can_undo |= !is_equal;
        match replaced {
            Some(origin) if is_equal && is_top && is.meaning.is_some() => {
                return self.emit(&Left::Same(origin));
            }
            Some(origin)
                if !is_equal && self.history.origins[origin].was.kind != EntryKind::Folder =>
            {
                self.outcome.overwritten.push(path.to_owned());
            }
            _ => {}
        }
        self.emit(&Left::New(path.into(), is))
    }

    /// Whether an origin that is gone was, but for its time, what has taken its place.
    fn is_equal(&self, number: usize, new: &Fingerprint) -> bool {
        let origin = &self.history.origins[number];
        let kept = if origin.is_copied { history::copy(number) } else { history::held(number) };
        let kept = self.folder.join(kept);
        (new.digest.is_some() || new.meaning.is_some())
            && origin.was.links == 1
            && new.mode.is_none_or(|mode| mode == origin.was.traits.mode)
            && self.host.stat(&kept).is_ok_and(|old| new.has_content_of(self.host, &kept, &old))
    }
}
