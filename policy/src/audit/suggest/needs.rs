//! What a run needed, gathered from its records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::Access;
use crate::audit::{Header, LoggedRule, Op, Outcome, Record};
use crate::engine::{Reason, is_optional_write};
use crate::text::decode;

/// The reasons for a refusal that a grant overcomes.
const GRANTABLE: [Reason; 3] = [Reason::Outside, Reason::Ancestor, Reason::ReadOnly];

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
    /// Those of them that it made as files.
    pub new_files: BTreeSet<PathBuf>,
    /// What a confined run does not see, though that is no denial under `--strict`.
    pub hidden: BTreeSet<PathBuf>,
    /// Paths that no grant opens, each with its reason.
    pub blocked: BTreeMap<PathBuf, String>,
}

impl Needs {
    pub fn add(&mut self, record: Record, start: &Header) {
        let Record { op, path, result, reason, probe, folder, .. } = record;
        let access = match op {
            Op::Lookup | Op::List | Op::Read | Op::Search => Access::Read,
            Op::Create | Op::Write | Op::Delete => Access::Write,
            _ => return,
        };
        if !path.is_absolute() || is_optional_write(&path) {
            return;
        }
        let is_any_of = |reasons: &[Reason]| reasons.iter().any(|known| known.id() == reason);
        if !result.is_refusal() {
            if is_any_of(&[Reason::SessionGrant]) {
                self.repeat_grant(&path, access, &start.grants);
            } else if is_any_of(&[Reason::Ancestor]) {
                self.passed.insert(path);
            }
        } else if probe {
            if is_any_of(&[Reason::Private, Reason::Marker]) && path.exists() {
                self.hidden.insert(path);
            }
        } else if !is_any_of(&GRANTABLE) {
            self.blocked.insert(path, reason);
        } else if op == Op::Lookup && folder {
            self.walked.insert(path);
        } else {
            // A rename onto a file that was seen before is a `create` too, but makes nothing new.
            let is_new = op == Op::Create
                && result == Outcome::WouldDeny
                && !self.wanted.contains_key(&path);
            if is_new && !folder {
                self.new_files.insert(path.clone());
            }
            if is_new || op == Op::Delete {
                self.transient.insert(path.clone());
            }
            want(&mut self.wanted, &path, access);
        }
    }

    /// Asks again for the narrowest of `grants` that allowed this, with only the access it used.
    fn repeat_grant(&mut self, path: &Path, access: Access, grants: &[LoggedRule]) {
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
