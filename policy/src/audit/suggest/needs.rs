//! What a run needed, gathered from its records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::Access;
use crate::audit::{Header, Op, Outcome, Record, Rule};
use crate::text::decode;

/// The reasons for a refusal that a grant overcomes.
const GRANTABLE: &[&str] = &["outside", "ancestor", "read-only"];

/// Paths, each with the most access that is asked for it.
pub type Wanted = BTreeMap<PathBuf, Access>;

#[derive(Default)]
pub struct Needs {
    pub wanted: Wanted,
    /// Folders that were only looked up. Any grant below one makes it visible.
    pub walked: BTreeSet<PathBuf>,
    /// The same, but let through because some root was below them.
    pub passed: BTreeSet<PathBuf>,
    /// Links in the names of the run's own grants.
    pub links: BTreeSet<PathBuf>,
    /// Paths that the run made or removed, which need not be there when it starts again.
    pub transient: BTreeSet<PathBuf>,
    /// Paths that no grant opens, each with its reason.
    pub blocked: BTreeMap<PathBuf, String>,
}

impl Needs {
    pub fn add(&mut self, record: Record, start: &Header) {
        let Record { op, path, result, reason, probe, folder, .. } = record;
        let access = match op {
            Op::Lookup | Op::List | Op::Read | Op::Search => Access::Read,
            Op::Create | Op::Write | Op::Delete => Access::Write,
            Op::Answer | Op::Admit | Op::Unprotect | Op::Bind => return,
        };
        if !path.is_absolute() {
            return;
        }
        if !result.is_refusal() {
            match reason.as_str() {
                "session-grant" => self.repeat_grant(&path, access, &start.grants),
                "ancestor" => drop(self.passed.insert(path)),
                _ => {}
            }
        } else if probe {
            // It does not count under --strict.
        } else if !GRANTABLE.contains(&reason.as_str()) {
            self.blocked.insert(path, reason);
        } else if op == Op::Lookup && folder {
            self.walked.insert(path);
        } else {
            if op == Op::Delete || op == Op::Create && result == Outcome::WouldDeny {
                self.transient.insert(path.clone());
            }
            want(&mut self.wanted, &path, access);
        }
    }

    /// Asks again for the narrowest of `grants` that allowed this, with only the access it used.
    fn repeat_grant(&mut self, path: &Path, access: Access, grants: &[Rule]) {
        let allowing =
            grants.iter().filter(|grant| grant.access >= access && path.starts_with(&grant.path));
        if let Some(grant) = allowing.max_by_key(|grant| grant.path.as_os_str().len()) {
            want(&mut self.wanted, &grant.path, access);
            self.links.extend(grant.links.iter().map(|link| PathBuf::from(decode(link))));
        }
    }
}

pub fn want(wanted: &mut Wanted, path: &Path, access: Access) {
    let held = wanted.entry(path.into()).or_insert(access);
    *held = access.max(*held);
}
