//! Searching the text below a folder without touching a secret.

use std::ops::ControlFlow;
use std::path::Path;

use regex::bytes::Regex;

use super::Files;
use crate::api::target::{Last, Target};
use crate::audit::Op;
use crate::content::sensitive_spans;
use crate::engine::Intent;
use crate::text::printable;
use crate::{Error, ErrorKind, Result};

/// Larger files are skipped.
const MAX_MIB: u64 = 16;

/// A line that matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Match<'a> {
    /// The file, below the folder as the caller named it.
    pub path: &'a Path,
    /// The line's number, from 1.
    pub number: usize,
    /// The line, without its line break.
    pub line: &'a [u8],
}

/// What a search left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Searched {
    /// How many files and folders were protected or denied.
    pub withheld: u64,
    /// How many could not be read, or were larger than 16 MiB.
    pub unreadable: u64,
}

impl Files {
    /// Gives `found` each line at or below `path` that the regular expression matches, until it
    /// breaks. Links, binary files and `.git` folders below `path` are passed over.
    ///
    /// A line that holds any part of a secret is never even matched against, so the results do
    /// not depend on what a secret is.
    pub fn search(
        &self,
        pattern: &str,
        path: impl AsRef<Path>,
        mut found: impl FnMut(Match) -> ControlFlow<()>,
    ) -> Result<Searched> {
        let pattern = Regex::new(pattern).map_err(|error| {
            let error = error.to_string();
            let cause = printable(error.lines().last().unwrap_or_default());
            let cause = cause.trim_start_matches("error: ");
            Error::invalid(format!(
                "the pattern is not a regular expression: {cause}; \
                 put \\ before a character that stands for itself"
            ))
        })?;
        let top = self.control.find(path.as_ref(), Last::Follow)?;
        let (leave, _) = self.allow(&top, Intent::Lookup)?;
        if let Some(local) = self.local() {
            local.record(Op::Search, &top.path, true, leave.reason.id(), &self.control.who)?;
        }

        let mut searched = Searched::default();
        let mut ahead = vec![(path.as_ref().to_owned(), top)];
        let mut is_top = true;
        while let Some((name, target)) = ahead.pop() {
            let outcome = if target.existing().is_ok_and(|stat| stat.is_folder()) {
                self.entries(&target).map(|entries| {
                    let named = |entry: Target| Some((name.join(entry.path.file_name()?), entry));
                    ahead.extend(entries.into_iter().rev().filter(is_searched).filter_map(named));
                    ControlFlow::Continue(())
                })
            } else {
                let text = self.content(&target, MAX_MIB);
                text.map(|text| search_text(&pattern, &name, &text, &mut found))
            };
            match outcome {
                Ok(ControlFlow::Break(())) => break,
                Ok(ControlFlow::Continue(())) => is_top = false,
                Err(error) if is_top || self.has_stopped(&error) => return Err(error),
                Err(error) if error.kind() == ErrorKind::Denied => searched.withheld += 1,
                Err(_) => searched.unreadable += 1,
            }
        }
        Ok(searched)
    }

    /// Whether the failure is of the policy or the log, and not of one file.
    fn has_stopped(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Invalid
            || self.local().is_some_and(|local| local.session.failure().is_some())
    }
}

fn is_searched(entry: &Target) -> bool {
    let is_wanted = |stat: crate::disk::Stat| stat.is_file() || stat.is_folder();
    entry.existing().is_ok_and(is_wanted) && !entry.path.ends_with(".git")
}

fn search_text(
    pattern: &Regex,
    path: &Path,
    text: &[u8],
    found: &mut impl FnMut(Match) -> ControlFlow<()>,
) -> ControlFlow<()> {
    if memchr::memchr(0, text).is_some() {
        return ControlFlow::Continue(());
    }
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let mut secrets = sensitive_spans(text).into_iter().peekable();
    let mut end = 0;
    for (index, line) in text.split_inclusive(|byte| *byte == b'\n').enumerate() {
        while secrets.next_if(|secret| secret.end <= end).is_some() {}
        end += line.len();
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if secrets.peek().is_none_or(|secret| secret.start >= end) && pattern.is_match(line) {
            found(Match { path, number: index + 1, line })?;
        }
    }
    ControlFlow::Continue(())
}
