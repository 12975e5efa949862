//! The summary's lines about what was written to private space.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use fusejail_policy::Access;
use fusejail_policy::engine::Remedy;

use super::{Row, Summary};

const ROUTINE: &str = include_str!("routine.txt");
/// The most entries looked at, however many the command made.
const EXAMINED: usize = 1000;

/// How a path from the home folder stands to the list of routine ones.
#[derive(PartialEq, PartialOrd, Eq, Ord)]
enum Routine {
    No,
    /// It may hold one, and other things too.
    Partly,
    Yes,
}

fn routine(path: &Path) -> Routine {
    let fits = |(pattern, name): (&str, &OsStr)| match (pattern.split_once('*'), name.to_str()) {
        (Some((start, end)), Some(name)) => name.starts_with(start) && name.ends_with(end),
        _ => name == pattern,
    };
    let listed = ROUTINE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let alike = listed.filter(|line| line.split('/').zip(path).all(fits));
    let is_whole = |line: &str| line.split('/').count() <= path.iter().count();
    let found = alike.map(|line| if is_whole(line) { Routine::Yes } else { Routine::Partly });
    found.max().unwrap_or(Routine::No)
}

impl Summary<'_> {
    /// Whether `path` is a cache or a history, which a tool starts anew if it finds none.
    pub(super) fn is_routine(&self, path: &Path) -> bool {
        path.strip_prefix(self.jail.dirs.home()).is_ok_and(|rest| routine(rest) == Routine::Yes)
    }

    pub(super) fn discarded(&self) -> Option<Row> {
        let places = self.missed_places(self.jail.scratch.folder());
        let advice = format!("private to the run; {}", self.keep(places.first()?));
        let path = self.list(places.iter().map(|place| self.show(place)).collect())?;
        Some(Row { label: "discarded", op: "write".into(), path, advice })
    }

    /// What is new in the kept home. An agent's own home holds nothing that was meant for the user's.
    pub(super) fn kept(&self) -> Option<Row> {
        let home = self.jail.home.as_ref().filter(|home| home.holds.is_empty())?;
        let is_new = |path: &PathBuf| {
            let made =
                home.real(path).and_then(|real| real.symlink_metadata().ok()?.created().ok());
            made.is_some_and(|made| made >= self.jail.scratch.created)
        };
        let places = self.missed_places(&home.files).into_iter().filter(is_new);
        let path = self.list(places.map(|place| self.show(&place)).collect())?;
        Some(Row {
            label: "kept",
            op: "write".into(),
            path,
            advice: "in the project's own home, and seen only in the jail".into(),
        })
    }

    pub(super) fn keep(&self, place: &Path) -> String {
        let create_first = place.symlink_metadata().is_err();
        let remedy = Remedy {
            grant: Some((place.to_owned(), Access::Write)),
            create_first,
            ..Remedy::default()
        };
        self.fix("keep", &remedy).unwrap_or_default()
    }

    /// The topmost things in the private space at `top` that the user may miss, those in the home folder first:
    /// what is not routine there, and whatever the command line names.
    fn missed_places(&self, top: &Path) -> Vec<PathBuf> {
        let (jail, policy) = (self.jail, self.jail.session.policy());
        let is_named = |path: &Path| {
            let spellings = [path.to_string_lossy().into_owned(), jail.dirs.show(path)];
            let mut words = jail.command.iter().map(|word| word.to_string_lossy());
            words.any(|word| spellings.iter().any(|path| word.contains(path)))
        };
        let mut places = Vec::new();
        let (mut ahead, mut examined) = (vec![PathBuf::from("/")], 0);
        while let Some(folder) = ahead.pop().filter(|_| examined < EXAMINED) {
            let entries = fs::read_dir(top.join(folder.strip_prefix("/").unwrap_or(&folder)))
                .into_iter()
                .flatten()
                .flatten();
            for entry in entries.take(EXAMINED) {
                let path = folder.join(entry.file_name());
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let kind = path.strip_prefix(jail.dirs.home()).map_or(Routine::Yes, routine);
                if is_folder && (kind == Routine::Partly || policy.leads_to_a_root(&path)) {
                    examined += 1;
                    ahead.push(path);
                } else if kind != Routine::Yes || is_named(&path) {
                    places.push(path);
                }
            }
        }
        // There it holds only the locks that git is shown on worktrees.
        places.retain(|place| !policy.is_in_writable_root(place));
        places.sort_by_key(|place| (!place.starts_with(jail.dirs.home()), place.clone()));
        places
    }
}
