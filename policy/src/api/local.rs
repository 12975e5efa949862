//! A policy that is held in this process, and kept in step with the permissions file.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use parking_lot::Mutex;

use super::judge::{Judge, Stop};
use super::{Prompter, denial};
use crate::audit::{Op, Outcome, RunKind};
use crate::dirs::Dirs;
use crate::engine::Facts;
use crate::permissions::{Permissions, Stamp};
use crate::root::{Root, Rules};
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

/// The saved rules as they were last read.
pub struct Saved {
    stamp: Stamp,
    checked: Instant,
    pub permissions: Permissions,
    /// The generators that have acted so far. The saved rules of all of them count.
    members: Vec<Package>,
}

impl Saved {
    pub fn load(dirs: &Dirs, members: Vec<Package>) -> Result<Self> {
        let stamp = Permissions::stamp(dirs);
        Ok(Self { stamp, checked: Instant::now(), permissions: Permissions::load(dirs)?, members })
    }

    pub fn rules(&self) -> Rules {
        let mut rules = self.permissions.rules_for(self.members.first());
        for member in self.members.iter().skip(1) {
            let Rules { grants, denies } = self.permissions.rules_for(Some(member));
            rules.grants.extend(grants);
            rules.denies.extend(denies);
        }
        rules
    }
}

pub struct Local {
    pub session: Session,
    pub dirs: Dirs,
    pub host: RunKind,
    pub prompter: Option<Box<dyn Prompter>>,
    /// Held while a question is open, with what was answered about generators so far.
    pub turn: async_lock::Mutex<Vec<(Package, bool)>>,
    saved: Mutex<Saved>,
    /// Digests of the paths that the caller was allowed to write by its own means.
    writable: Mutex<HashSet<u64>>,
    is_closed: AtomicBool,
}

impl Local {
    pub fn new(
        session: Session,
        saved: Saved,
        host: RunKind,
        prompter: Option<Box<dyn Prompter>>,
    ) -> Self {
        Self {
            dirs: session.policy().setup().dirs.clone(),
            session,
            host,
            prompter,
            turn: async_lock::Mutex::default(),
            saved: Mutex::new(saved),
            writable: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    /// Brings the policy up to date. While the permissions file does not parse, this fails.
    pub fn refresh(&self, who: &Who) -> Result<()> {
        self.sync(who, FRESH)
    }

    /// [`Self::refresh`], however lately the file was looked at.
    pub fn reload(&self, who: &Who) -> Result<Permissions> {
        self.sync(who, Duration::ZERO)?;
        Ok(self.saved.lock().permissions.clone())
    }

    fn sync(&self, who: &Who, fresh: Duration) -> Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Error::closed());
        }
        let mut saved = self.saved.lock();
        let mut has_changed = false;
        if saved.checked.elapsed() >= fresh {
            if Permissions::stamp(&self.dirs) != saved.stamp {
                *saved = Saved::load(&self.dirs, saved.members.clone())?;
                has_changed = true;
            }
            saved.checked = Instant::now();
        }
        if let Some(new) = who.package.as_ref().filter(|new| !saved.members.contains(new)) {
            saved.members.push(new.clone());
            has_changed = true;
        }
        if has_changed {
            self.session.update(|setup| setup.saved = saved.rules());
        }
        Ok(())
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
