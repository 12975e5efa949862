//! A policy that is held in this process.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;

use super::judge::{Judge, Stop};
use super::{Prompter, denial};
use crate::audit::{Op, Outcome, RunKind};
use crate::dirs::Dirs;
use crate::engine::Facts;
use crate::root::Root;
use crate::session::{Actor, Session};
use crate::{Error, Package, Result};

/// How long the permissions file is taken to be unchanged.
const FRESH: Duration = Duration::from_millis(250);

/// The generator to which accesses are attributed.
#[derive(Debug, Default)]
pub struct Who {
    pub package: Option<Package>,
    /// As the log has it.
    text: Option<String>,
}

impl Who {
    pub fn new(package: Option<Package>) -> Self {
        Self { text: package.as_ref().map(Package::to_string), package }
    }

    pub fn actor(&self, asks: bool) -> Actor<'_> {
        Actor { program: None, package: self.text.as_deref(), asks }
    }
}

pub struct Local {
    pub session: Session,
    pub dirs: Dirs,
    pub host: RunKind,
    pub prompter: Option<Box<dyn Prompter>>,
    /// Held while a question is open, with the generators that the user named.
    pub turn: async_lock::Mutex<Vec<Package>>,
    /// Digests of the paths that the caller was allowed to write by its own means.
    writable: Mutex<HashSet<u64>>,
    is_closed: AtomicBool,
}

impl Local {
    pub fn new(session: Session, host: RunKind, prompter: Option<Box<dyn Prompter>>) -> Self {
        Self {
            dirs: session.policy().setup().dirs.clone(),
            session,
            host,
            prompter,
            turn: async_lock::Mutex::default(),
            writable: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    /// Brings the policy up to date. While the permissions file does not parse, this fails.
    pub fn refresh(&self, who: &Who) -> Result<()> {
        self.sync(who, FRESH)
    }

    /// [`Self::refresh`], however lately the file was looked at.
    pub fn reload(&self, who: &Who) -> Result<()> {
        self.sync(who, Duration::ZERO)
    }

    fn sync(&self, who: &Who, fresh: Duration) -> Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Error::closed());
        }
        self.session.reload(who.package.as_ref(), fresh)
    }

    pub fn judge<'a>(&'a self, facts: &'a dyn Facts, who: &'a Who, asks: bool) -> Judge<'a> {
        Judge { session: &self.session, facts, actor: who.actor(asks), records: true }
    }

    /// The error for a stop that will not be asked about.
    pub fn error(&self, who: &Who, stop: Stop) -> Error {
        match stop {
            Stop::Refused(refusal) => {
                denial::access(&self.session.policy(), self.host, who.package.as_ref(), refusal)
            }
            Stop::Failed(error) => error,
            Stop::Ask(question) => Error::invalid(format!(
                "{} changed while it was being asked about; try again",
                self.dirs.show(&question.wanted)
            )),
        }
    }

    /// The root that `name` leads to, where `~` is the home folder.
    pub fn root(&self, name: &Path, access: crate::Access) -> Result<Root> {
        Root::named(&self.dirs.expand(name, Path::new("")), access)
    }

    pub fn record(&self, op: Op, path: &Path, yes: bool, reason: &str, who: &Who) -> Result<()> {
        let result = if yes { Outcome::Allowed } else { Outcome::Denied };
        self.session.record(op, path, result, reason, who.actor(false))
    }

    pub fn note_writable(&self, path: &Path) {
        let mut writable = self.writable.lock();
        let digest = writable.hasher().hash_one(path.as_os_str());
        writable.insert(digest);
    }

    pub fn was_writable(&self, path: &Path) -> bool {
        let writable = self.writable.lock();
        writable.contains(&writable.hasher().hash_one(path.as_os_str()))
    }

    pub fn close(&self, status: Option<i32>) -> Result<()> {
        self.is_closed.store(true, Ordering::Relaxed);
        self.session.log().seal(status)
    }
}
