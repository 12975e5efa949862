//! The state of one mounted view.
//!
//! Locks are taken in this order, and any may be skipped:
//!
//! 1. The reading of the host's events, until the kernel has been told of them.
//! 2. `renames`, which a [`Call`](crate::call::Call) takes when it first builds a path.
//! 3. The content of one open inode that is shown through a filter.
//! 4. One of the tables, such as `nodes` or `handles`, or a lock of the session or of a store.
//!
//! No file is touched and no policy asked under `nodes`, `handles` or `listings`. A notification
//! that drops names or pages waits for other requests, and so is sent under none but the first.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use fusejail_policy::asking::Asker;
use fusejail_policy::disk::Tree;
use fusejail_policy::session::Session;
use fusejail_store::{ScratchStore, Store, Stores};
use parking_lot::Mutex;

use crate::callers::Callers;
use crate::dialect::Dialect;
use crate::handles::Handles;
use crate::host_mount::MountOptions;
use crate::live::{Replay, Watches};
use crate::nodes::{Nodes, RenameLock};
use crate::ops::Listings;
use crate::pace::Pace;
use crate::waiting::Waiting;

/// What a view is made of.
pub struct Options {
    pub session: Arc<Session>,
    /// Where the host's files are: the real ones, or a stage.
    pub host: Arc<dyn Store>,
    pub scratch: ScratchStore,
    pub asker: Option<Arc<dyn Asker>>,
}

/// A view that is ready to be served.
pub struct Filesystem(pub(crate) Arc<Server>);

/// What takes requests from the kernel and hands them to the operations.
pub(crate) struct Server {
    pub core: Core,
    pub callers: Callers,
    pub asker: Option<Arc<dyn Asker>>,
    pub waiting: Waiting,
    pub pace: Arc<Pace>,
    pub requests: AtomicU64,
    pub ended: AtomicBool,
}

/// What the operations work on.
pub(crate) struct Core {
    pub session: Arc<Session>,
    pub stores: Stores,
    pub renames: RenameLock,
    pub nodes: Mutex<Nodes>,
    pub handles: Mutex<Handles>,
    pub listings: Listings,
    pub watches: Watches,
    pub replay: Replay,
    #[cfg(target_os = "linux")]
    pub locks: crate::locks::Locks,
    pub mount: Mount,
}

/// How the view is attached to the kernel.
#[derive(Default)]
pub(crate) struct Mount {
    pub dialect: Dialect,
    /// Who every file is said to belong to, unless other users are let in.
    pub owner: (u32, u32),
    /// Where and how it is mounted on the host. Unset for the root of a namespace.
    pub on_host: OnceLock<(PathBuf, MountOptions)>,
    pub notifier: OnceLock<fuser::Notifier>,
    /// Whether a write can bypass the kernel's cache without leaving old pages in it.
    pub writes_directly: AtomicBool,
}

impl Mount {
    pub fn how(&self) -> MountOptions {
        self.on_host.get().map(|(_, how)| *how).unwrap_or_default()
    }
}

impl Filesystem {
    pub fn new(options: Options) -> io::Result<Self> {
        let (policy, machine) = (options.session.policy(), Tree::host()?);
        let top = machine.stat(Path::new("/"))?;
        let mut near_project = policy.setup().project.iter().flat_map(|root| root.path.ancestors());
        let volume = near_project.find_map(|path| machine.stat(path).ok()).unwrap_or(top).id.device;
        let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let core = Core {
            session: options.session,
            stores: Stores { host: options.host, scratch: options.scratch },
            renames: RenameLock::default(),
            nodes: Mutex::new(Nodes::new(&top, volume)),
            handles: Mutex::default(),
            listings: Listings::default(),
            watches: Watches::default(),
            replay: Replay::default(),
            #[cfg(target_os = "linux")]
            locks: Default::default(),
            mount: Mount { owner, ..Mount::default() },
        };
        Ok(Self(Arc::new(Server {
            core,
            callers: Callers::default(),
            asker: options.asker,
            waiting: Waiting::default(),
            pace: Arc::new(Pace::new()),
            requests: AtomicU64::new(0),
            ended: AtomicBool::new(false),
        })))
    }
}
