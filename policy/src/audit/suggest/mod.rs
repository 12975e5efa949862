//! From what a run was refused to a policy file that allows it.

mod grants;
mod hosts;
mod needs;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use self::hosts::Hosts;
use self::needs::Needs;
use super::{LoggedRule, Run, write_json};
use crate::dirs::Dirs;
use crate::permissions::write_path;
use crate::text::{counted, decode, printable};
use crate::{Error, Result};

/// How many paths of one sort the notes name.
const MAX_NAMED: usize = 20;

/// A policy for a run, and what the user should know about it.
#[derive(Debug)]
pub struct Suggestion {
    pub grants: Vec<LoggedRule>,
    /// All of the run's own: leaving one out would give access that the user took away.
    pub denies: Vec<LoggedRule>,
    /// Printable sentences: what cannot be granted, and which grants are wide.
    pub notes: Vec<String>,
    hosts: Hosts,
}

impl Suggestion {
    /// Works from the run's log, and from which of its paths exist now.
    pub fn for_run(run: &Run, dirs: &Dirs) -> Result<Self> {
        let records = run.records()?;
        let start = run.start.as_ref().ok_or_else(|| {
            Error::invalid(format!(
                "the log of run {0} is damaged; see `fusejail verify {0}`",
                run.id
            ))
        })?;
        let (mut needs, mut hosts) = (Needs::default(), Hosts::default());
        for record in records {
            let record = record?;
            hosts.add(&record);
            needs.add(record, start);
        }
        let mut notes = Vec::new();
        let grants = grants::choose(&mut needs, start, dirs, &mut notes);
        notes.extend(refusals(&needs.blocked, dirs));
        needs.hidden.retain(|path| !grants.iter().any(|grant| path.starts_with(&grant.path)));
        if !needs.hidden.is_empty() {
            let shown: Vec<_> =
                needs.hidden.iter().take(MAX_NAMED).map(|path| dirs.show(path)).collect();
            notes.push(format!(
                "hidden from a confined run, so grant any that it fails without: {}",
                shown.join(", ")
            ));
        }
        hosts.narrow();
        notes.extend(hosts.notes.iter().take(MAX_NAMED).cloned());
        Ok(Self { grants, denies: start.denies.clone(), notes, hosts })
    }

    pub fn is_guarded(&self) -> bool {
        self.hosts.is_guarded
    }

    /// Writes it as a policy file, with the notes as comments.
    pub fn write(&self, mut to: impl Write, dirs: &Dirs) -> io::Result<()> {
        for note in &self.notes {
            writeln!(to, "# {note}")?;
        }
        writeln!(to, "version = 1")?;
        if self.is_guarded() {
            writeln!(to, "\n[run]\nnetwork = \"guarded\"")?;
        }
        for (option, hosts) in &self.hosts.options {
            write!(to, "{option} = ")?;
            write_json(&mut to, hosts)?;
            writeln!(to)?;
        }
        let written = |path: &Path| match path.strip_prefix(dirs.home()) {
            Ok(rest) => write_path(&Path::new("~").join(rest).components().collect::<PathBuf>()),
            Err(_) => write_path(path),
        };
        for (table, rules) in [("grant", &self.grants), ("deny", &self.denies)] {
            for rule in rules {
                // A JSON string, or a list of them, is TOML as well.
                write!(to, "\n[[{table}]]\npath = ")?;
                write_json(&mut to, &written(&rule.path))?;
                writeln!(to, "\naccess = \"{}\"", rule.access)?;
                if !rule.links.is_empty() {
                    let links = rule.links.iter().map(|link| written(decode(link).as_ref()));
                    write!(to, "links = ")?;
                    write_json(&mut to, &links.collect::<Vec<_>>())?;
                    writeln!(to)?;
                }
            }
        }
        Ok(())
    }
}

fn refusals(blocked: &BTreeMap<PathBuf, String>, dirs: &Dirs) -> Vec<String> {
    let is_topmost =
        |path: &Path| !path.ancestors().skip(1).any(|above| blocked.contains_key(above));
    let mut topmost = blocked.iter().filter(|(path, _)| is_topmost(path));
    let describe = |(path, reason): (&PathBuf, &String)| {
        format!("cannot grant {}: {}", dirs.show(path), explain(reason))
    };
    let mut notes: Vec<_> = topmost.by_ref().take(MAX_NAMED).map(describe).collect();
    if let more @ 1.. = topmost.count() {
        notes.push(format!(
            "cannot grant {}; see `fusejail log --denied`",
            counted(more, "other path")
        ));
    }
    notes
}

fn explain(reason: &str) -> String {
    let meaning = match reason {
        "own-files" => "it is one of fusejail's own files",
        "credentials" => "it holds credentials",
        "secret-name" => "it is a secret by name; see --secrets and --unprotect",
        "secret-content" => "it holds a secret; see --secrets",
        "worktree" => "it is the record of a worktree outside the view",
        "runs-later" => "it is code that runs later; see --unprotect",
        "saved-deny" => "a saved deny covers it; see `fusejail revoke`",
        "session-deny" => "the run's own deny covers it",
        "answer" => "you refused it when asked",
        _ => "no grant overrides its rule",
    };
    format!("{meaning} ({})", printable(reason))
}
