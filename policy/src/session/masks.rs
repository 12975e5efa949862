//! Which files a run was served masked, and where those masks may have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::{Bound, Range};
use std::path::{Path, PathBuf};

use super::tally::KEPT;
use super::{Actor, Session};
use crate::audit::Outcome;
use crate::content::dotenv;
use crate::engine::{Facts, Filter, Intent, Permit, Policy, Reason, Refused};
use crate::path::Clean;
use crate::repository::FileTree;

/// A shorter run of stars is as likely to be a part of Markdown or of a glob.
const SHORTEST_MASK: usize = 4;
/// How much of what was written is searched for masks.
const MOST_BYTES: usize = 256 << 20;
const MOST_OF_A_FILE: usize = 32 << 20;
const MOST_WRITTEN: usize = 50_000;
const MOST_DOTENVS: usize = 100;

#[derive(Default)]
pub struct Masks {
    /// The files that were read with something masked, and the keys of that, where it has any.
    pub served: BTreeMap<PathBuf, BTreeSet<String>>,
    /// The lengths of the masks, which is all that tells them from other stars.
    lengths: BTreeSet<usize>,
    /// What each dotenv file held before the run first meant to change it.
    dotenvs: BTreeMap<PathBuf, Vec<u8>>,
    /// What was written on the host.
    written: BTreeSet<PathBuf>,
}

impl Session {
    /// Takes note of an allowed access.
    pub(super) fn note_masks(&self, permit: &Permit, intent: Intent, facts: &dyn Facts) {
        let path = permit.path();
        let head = || facts.head(&Permit::new(path, Intent::Read, permit.backing())).ok();
        let is_new = |known: fn(&Masks, &Path) -> bool| !known(&self.tally().masks, path);
        match (permit.filter(), intent) {
            (Some(Filter::Strip(_)), _) => {}
            // The user may have added to a dotenv file since it was last read.
            (Some(filter), Intent::Read)
                if filter == Filter::Dotenv || is_new(|it, path| it.served.contains_key(path)) =>
            {
                head().inspect(|real| self.tally().masks.serve(path, filter, real));
            }
            (Some(Filter::Dotenv), Intent::Write | Intent::Replace(_) | Intent::Create(_))
                if is_new(|it, path| it.dotenvs.contains_key(path)) =>
            {
                let real = head().map(|real| (path.to_owned(), real.to_vec()));
                self.tally().masks.dotenvs.extend(real);
            }
            // A shell opens the file that takes a mask before the one that gives it.
            (None, Intent::Write | Intent::Replace(_) | Intent::Create(_))
                if !permit.is_private()
                    && self.policy().may_mask()
                    && is_new(Masks::covers)
                    && !self.policy().is_in_packages(path) =>
            {
                self.tally().masks.written.insert(path.to_owned());
            }
            _ => {}
        }
    }

    /// Records that a file which is shown through a filter did not take an edit.
    pub fn refuse_edit(&self, path: &Path, actor: Actor) -> io::Result<()> {
        let refused = Refused::because(Reason::SecretContent, path, Intent::Write);
        self.note_refusal(&refused, Outcome::Denied, actor)
    }
}

impl Masks {
    /// Whether `path` needs no note of its own: a new folder stands for all that is in it.
    fn covers(&self, path: &Path) -> bool {
        let before = || self.written.range::<Path, _>((Bound::Unbounded, Bound::Included(path)));
        self.written.len() >= MOST_WRITTEN
            || self.written.last().is_some_and(|it| path.is_within(it))
            || before().next_back().is_some_and(|it| path.is_within(it))
    }

    fn serve(&mut self, path: &Path, filter: Filter, real: &[u8]) {
        let keys = if filter == Filter::Dotenv { dotenv::masked_keys(real) } else { Vec::new() };
        if filter == Filter::Dotenv && keys.is_empty() || self.served.len() >= KEPT {
            return;
        }
        let shown = filter.apply(real);
        let is_value = |run: &Range<usize>| {
            real[run.clone()] != shown[run.clone()]
                && (filter == Filter::Redact
                    || !shown[..run.start].trim_ascii_end().ends_with(b"#"))
        };
        self.lengths.extend(runs(&shown).filter(is_value).map(|run| run.len()));
        self.served.entry(path.to_owned()).or_default().extend(keys);
    }

    /// Whether the text holds a mask that was served. The stars of a comment's frame are none.
    pub fn is_in(&self, text: &[u8]) -> bool {
        runs(text).any(|run| {
            let lead =
                text[..run.start].iter().rev().take_while(|it| b" \t/#".contains(it)).count();
            let (before, lead) = text[..run.start].split_at(run.start - lead);
            let opens = !lead.trim_ascii().is_empty() && matches!(before, [] | [.., b'\n']);
            let closes = matches!(text[run.end..], [b'/'] | [b'/', b'\r' | b'\n', ..]);
            self.lengths.contains(&run.len()) && !opens && !closes
        })
    }

    /// The files that the run wrote, outside package trees, and whose content passes `test`.
    pub fn written(
        &self,
        policy: &Policy,
        host: &dyn FileTree,
        test: impl Fn(&Path, &[u8]) -> bool,
    ) -> Vec<PathBuf> {
        let (mut found, mut seen, mut room) = (Vec::new(), self.written.clone(), MOST_BYTES);
        let mut ahead: Vec<_> = self.written.iter().rev().cloned().collect();
        while let Some(path) = ahead.pop().filter(|_| room > 0) {
            match host.stat(&path) {
                Some(stat) if stat.is_file() => {
                    let text = host.start_of(&path, MOST_OF_A_FILE).unwrap_or_default();
                    room = room.saturating_sub(text.len());
                    found.extend(test(&path, &text).then_some(path));
                }
                Some(stat)
                    if stat.is_folder()
                        && seen.len() < MOST_WRITTEN
                        && !policy.is_in_packages(&path) =>
                {
                    let inside = host
                        .entries(&path)
                        .unwrap_or_default()
                        .into_iter()
                        .map(|it| path.join(it.0));
                    ahead.extend(inside.filter(|inside| seen.insert(inside.clone())));
                }
                _ => {}
            }
        }
        found
    }

    /// Each dotenv file that the run made to refer to what is masked in one beside it, with those keys.
    pub fn borrowing_dotenvs(&self, host: &dyn FileTree) -> Vec<(&Path, Vec<String>)> {
        let borrowed = |path: &Path| {
            let before =
                self.dotenvs.get(path).map(|it| dotenv::references(it)).unwrap_or_default();
            let names = &dotenv::references(&host.content(path)?) - &before;
            let folder = path.parent().filter(|_| !names.is_empty())?;
            let beside = host.entries(folder).unwrap_or_default().into_iter();
            let beside = beside.map(|it| folder.join(it.0));
            let others =
                beside.filter(|it| Policy::has_dotenv_name(it) && !self.written.contains(it));
            let masked =
                others.filter_map(|it| host.content(&it)).flat_map(|it| dotenv::masked_keys(&it));
            let keys: BTreeSet<_> = masked.filter(|key| names.contains(key)).collect();
            (!keys.is_empty()).then(|| Vec::from_iter(keys))
        };
        let written = self.written.iter().chain(self.dotenvs.keys());
        let dotenvs = written.filter(|path| Policy::has_dotenv_name(path)).take(MOST_DOTENVS);
        dotenvs.filter_map(|path| Some((path.as_path(), borrowed(path)?))).collect()
    }

    /// Each dotenv file that was edited, with the keys that changed, and whether one was masked.
    pub fn edited_dotenvs(&self, host: &dyn FileTree) -> Vec<(&Path, Vec<String>, bool)> {
        let changes = self.dotenvs.iter().filter_map(|(path, before)| {
            let after = host.content(path)?;
            let (keys, masked) =
                (dotenv::changed_keys(before, &after), dotenv::masked_keys(before));
            let was_masked = masked.iter().any(|key| keys.binary_search(key).is_ok());
            Some((path.as_path(), keys, was_masked))
        });
        changes.filter(|(_, keys, _)| !keys.is_empty()).collect()
    }
}

fn runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + memchr::memmem::find(&text[end..], &[b'*'; SHORTEST_MASK])?;
        end = crate::content::run_end(text, start, |byte| byte == b'*');
        Some(start..end)
    })
}
