//! One request being answered, and the steps that most operations share.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use fusejail_policy::disk::{FileId, Stat};
use fusejail_policy::engine::{Facts, Intent, Permit, Verdict};
use rustix::fs::FileType;
use rustix::io::Errno;
use tracing::{Span, field};

use crate::callers::Caller;
use crate::error::{Error, Result, known, permit};
use crate::facts::StoreFacts;
use crate::filesystem::Core;
use crate::nodes::RenameGuard;

/// Each access walks and logs its whole path, so nesting without end would fill the disk with log.
const LONGEST_PATH: usize = 64 << 10;

/// From the first path that it builds until its end, it keeps renames out.
pub(crate) struct Call<'a> {
    pub core: &'a Core,
    pub caller: Caller,
    guard: OnceCell<RenameGuard<'a>>,
    pub span: Span,
}

/// A node that still has a name.
pub(crate) struct Named {
    pub path: PathBuf,
    pub file: FileId,
    pub kind: FileType,
}

impl Named {
    /// Fails if another file has taken the node's place.
    pub fn confirm(&self, found: Stat) -> Result<Stat> {
        let is_same = self.kind == found.kind && (self.file == found.id || found.is_folder());
        if is_same { Ok(found) } else { Err(Error::stale()) }
    }
}

impl Deref for Call<'_> {
    type Target = Core;

    fn deref(&self) -> &Core {
        self.core
    }
}

impl<'a> Call<'a> {
    pub fn new(core: &'a Core, op: &'static str, caller: Caller) -> Self {
        let span = tracing::debug_span!("request", op, pid = caller.pid, path = field::Empty);
        Self { core, caller, guard: OnceCell::new(), span }
    }

    pub fn guard(&self) -> &RenameGuard<'a> {
        self.guard.get_or_init(|| self.core.renames.shared())
    }

    /// Lets renames in again. No path that was built so far may be used after this.
    pub fn unguard(&mut self) {
        self.guard.take();
    }

    /// Keeps out every other call that builds a path.
    pub fn guard_alone(&mut self) {
        self.unguard();
        self.guard = self.core.renames.exclusive().into();
    }

    pub fn named(&self, number: u64) -> Result<Named> {
        let (guard, nodes) = (self.guard(), self.nodes.lock());
        let (node, path) =
            nodes.get(number).zip(nodes.path(guard, number, None)).ok_or_else(Error::stale)?;
        self.span.record("path", field::debug(&path));
        Ok(Named { path, file: node.file, kind: node.kind })
    }

    /// The path of `name` in a folder.
    pub fn path_in(&self, folder: u64, name: &OsStr) -> Result<PathBuf> {
        // The kernel resolves these itself, unless the filesystem is exported.
        if name == "." || name == ".." {
            return Err(Error::stale());
        }
        let guard = self.guard();
        let path = self.nodes.lock().path(guard, folder, Some(name)).ok_or(Errno::NOENT)?;
        self.span.record("path", field::debug(&path));
        let fits = path.as_os_str().len() <= LONGEST_PATH;
        if fits { Ok(path) } else { Err(Errno::NAMETOOLONG.into()) }
    }

    /// Whether it comes from the replayer, and not from the command.
    pub fn is_replayed(&self) -> bool {
        self.replay.is_replayer(self.caller.pid)
    }

    pub fn facts(&self) -> StoreFacts<'a> {
        StoreFacts::new(self.core)
    }

    /// Has the session judge and record an access.
    pub fn verdict<'p>(&self, facts: &dyn Facts, path: &'p Path, intent: Intent) -> Verdict<'p> {
        if self.is_replayed() {
            return crate::live::answers::verdict(self, facts, path, intent);
        }
        self.session.judge(path, intent, facts, self.caller.actor())
    }

    pub fn judge<'p>(&self, path: &'p Path, intent: Intent) -> Result<Permit<'p>> {
        permit(self.verdict(&self.facts(), path, intent))
    }

    /// Judges an access to a node, and checks that the node is still what its path leads to.
    pub fn judge_node<'p>(&self, node: &'p Named, intent: Intent) -> Result<(Permit<'p>, Stat)> {
        let permit = self.judge(&node.path, intent)?;
        Ok((permit, node.confirm(known(self.stores.of(&permit).stat(&permit))?)?))
    }
}
