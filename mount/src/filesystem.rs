//! The state of one mounted view, and the steps that most operations share.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use fusejail_policy::disk::{FileId, Stat, Tree};
use fusejail_policy::engine::{Facts, Intent, Permit};
use fusejail_policy::session::Session;
use parking_lot::{Mutex, RwLock};
use rustix::fs::FileType;
use rustix::io::Errno;

use crate::callers::{Caller, Callers};
use crate::error::{Error, Result, known, permit};
use crate::facts::StoreFacts;
use crate::handles::Handles;
use crate::host_mount::MountOptions;
use crate::nodes::Nodes;
use crate::ops::Listings;
use crate::pace::Pace;
use crate::waiting::{Asker, Waiting};
use fusejail_store::Stores;
use fusejail_store::{ScratchStore, Store};

/// Each access walks and logs its whole path, so nesting without end would fill the disk with log.
const LONGEST_PATH: usize = 64 << 10;

/// What a view is made of.
pub struct Options {
    pub session: Arc<Session>,
    /// Where the host's files are: the real ones, or a stage.
    pub host: Arc<dyn Store>,
    /// An empty folder for private space.
    pub scratch: PathBuf,
    pub asker: Option<Arc<dyn Asker>>,
}

/// A view that is ready to be served.
pub struct Filesystem(pub(crate) Arc<Core>);

pub(crate) struct Core {
    pub session: Arc<Session>,
    pub stores: Stores,
    pub nodes: Mutex<Nodes>,
    pub handles: Mutex<Handles>,
    pub listings: Listings,
    /// A rename holds this alone, so that no path changes between being judged and being used.
    pub shape: RwLock<()>,
    pub callers: Callers,
    pub asker: Option<Arc<dyn Asker>>,
    pub waiting: Waiting,
    /// Who every file is said to belong to, unless other users are let in.
    pub owner: (u32, u32),
    /// Where and how it is mounted on the host. Unset for the root of a namespace.
    pub host_mount: OnceLock<(PathBuf, MountOptions)>,
    pub ended: AtomicBool,
    pub notifier: OnceLock<fuser::Notifier>,
    pub requests: AtomicU64,
    /// Whether a write can bypass the kernel's cache without leaving old pages in it.
    pub writes_directly: AtomicBool,
    pub pace: Arc<Pace>,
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

impl Filesystem {
    pub fn new(options: Options) -> io::Result<Self> {
        let (policy, machine) = (options.session.policy(), Tree::host()?);
        let top = machine.stat(Path::new("/"))?;
        let mut near_project = policy.setup().project.iter().flat_map(|root| root.path.ancestors());
        let volume = near_project.find_map(|path| machine.stat(path).ok()).unwrap_or(top).id.device;
        let scratch = ScratchStore::new(&options.scratch, Arc::clone(&options.host))?;
        Ok(Self(Arc::new(Core {
            session: options.session,
            stores: Stores { host: options.host, scratch },
            nodes: Mutex::new(Nodes::new(&top, volume)),
            handles: Mutex::default(),
            listings: Listings::default(),
            shape: RwLock::default(),
            callers: Callers::default(),
            asker: options.asker,
            waiting: Waiting::default(),
            owner: (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()),
            host_mount: OnceLock::new(),
            ended: AtomicBool::new(false),
            notifier: OnceLock::new(),
            requests: AtomicU64::new(0),
            writes_directly: AtomicBool::new(false),
            pace: Arc::new(Pace::new()),
        })))
    }
}

impl Core {
    pub fn how(&self) -> MountOptions {
        self.host_mount.get().map(|(_, how)| *how).unwrap_or_default()
    }

    pub fn named(&self, number: u64) -> Result<Named> {
        let nodes = self.nodes.lock();
        let (node, path) =
            nodes.get(number).zip(nodes.path(number, None)).ok_or_else(Error::stale)?;
        Ok(Named { path, file: node.file, kind: node.kind })
    }

    /// The path of `name` in a folder.
    pub fn path_in(&self, folder: u64, name: &OsStr) -> Result<PathBuf> {
        // The kernel resolves these itself, unless the filesystem is exported.
        if name == "." || name == ".." {
            return Err(Error::stale());
        }
        let path = self.nodes.lock().path(folder, Some(name)).ok_or(Errno::NOENT)?;
        if path.as_os_str().len() > LONGEST_PATH {
            Err(Errno::NAMETOOLONG.into())
        } else {
            Ok(path)
        }
    }

    /// Has the session judge and record an access.
    pub fn judge<'p>(&self, caller: &Caller, path: &'p Path, intent: Intent) -> Result<Permit<'p>> {
        self.judge_by(&StoreFacts::new(self), caller, path, intent)
    }

    pub fn judge_by<'p>(
        &self,
        facts: &dyn Facts,
        caller: &Caller,
        path: &'p Path,
        intent: Intent,
    ) -> Result<Permit<'p>> {
        permit(self.session.judge(path, intent, facts, caller.actor()))
    }

    /// Judges an access to a node, and checks that the node is still what its path leads to.
    pub fn judge_node<'p>(
        &self,
        caller: &Caller,
        node: &'p Named,
        intent: Intent,
    ) -> Result<(Permit<'p>, Stat)> {
        let permit = self.judge(caller, &node.path, intent)?;
        Ok((permit, node.confirm(known(self.stores.of(&permit).stat(&permit))?)?))
    }
}
