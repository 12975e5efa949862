//! Serving a view to the kernel.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use fusejail_policy::engine::Facts;

use crate::facts::StoreFacts;
use crate::filesystem::{Core, Filesystem};

/// While one thread waits for a disk, the other answers.
const THREADS: usize = 2;

/// A view that is being served.
pub struct Served {
    pub(crate) core: Arc<Core>,
    pub(crate) session: fuser::BackgroundSession,
}

pub(crate) fn config(core: &Core) -> fuser::Config {
    let mut config = fuser::Config::default();
    config.n_threads = Some(THREADS + core.pace.extra_threads());
    config
}

impl Filesystem {
    /// Serves a mount that someone else has made with `device`. It ends when that is unmounted.
    #[cfg(target_os = "linux")]
    pub fn serve_device(self, device: std::os::fd::OwnedFd) -> io::Result<Served> {
        let core = Arc::clone(&self.0);
        let config = config(&core);
        // Only the jail can reach the mount, whichever user its processes seem to be.
        Served::start(core, fuser::Session::from_fd(self, device, fuser::SessionACL::All, config)?)
    }
}

impl Served {
    pub(crate) fn start(core: Arc<Core>, session: fuser::Session<Filesystem>) -> io::Result<Self> {
        // macOS takes no notifications.
        if cfg!(target_os = "linux") {
            let _ = core.notifier.set(session.notifier());
        }
        Ok(Self { core, session: session.spawn()? })
    }

    /// How many requests the kernel has made, not counting those that need no answer.
    pub fn requests(&self) -> u64 {
        self.core.requests.load(Ordering::Relaxed)
    }

    /// How many files and folders the kernel knows, each of which takes memory here.
    pub fn nodes(&self) -> usize {
        self.core.nodes.lock().len()
    }

    pub fn fact_source(&self) -> FactSource {
        FactSource(Arc::clone(&self.core))
    }

    /// Makes a change of policy at `paths` reach the kernel's caches, and takes away the binds over
    /// `unbound` so that the view answers there. It returns at once.
    pub fn refresh(&self, paths: Vec<PathBuf>, unbound: Vec<PathBuf>) {
        let core = Arc::clone(&self.core);
        let Some(notifier) = core.notifier.get().cloned() else { return };
        std::thread::spawn(move || {
            core.refresh_open_files(&notifier);
            unbound.iter().map(Path::new).for_each(|path| core.drop_name(&notifier, path));
            core.refresh_names(&notifier, &paths);
        });
    }
}

/// The facts as the view has them, which in a staged run are the stage's, for any thread.
pub struct FactSource(Arc<Core>);

impl FactSource {
    pub fn with<T>(&self, look: impl FnOnce(&dyn Facts) -> T) -> T {
        look(&StoreFacts::new(&self.0))
    }
}
