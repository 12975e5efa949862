//! Serving a view to the kernel.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use fusejail_policy::engine::Facts;

use crate::facts::StoreFacts;
use crate::filesystem::{Filesystem, Server};
use crate::live::{self, Entrance};
use crate::refresh;

/// While one thread waits for a disk, the other answers.
const THREADS: usize = 2;

/// A view that is being served.
pub struct Served {
    pub(crate) server: Arc<Server>,
    pub(crate) session: fuser::BackgroundSession,
}

pub(crate) fn config(server: &Server) -> fuser::Config {
    let mut config = fuser::Config::default();
    config.n_threads = Some(THREADS + server.pace.extra_threads());
    config
}

impl Filesystem {
    /// Serves a mount that someone else has made with `device`. It ends when that is unmounted.
    #[cfg(target_os = "linux")]
    pub fn serve_device(self, device: std::os::fd::OwnedFd) -> io::Result<Served> {
        let server = Arc::clone(&self.0);
        let config = config(&server);
        // Only the jail can reach the mount, whichever user its processes seem to be.
        Served::start(
            server,
            fuser::Session::from_fd(self, device, fuser::SessionACL::All, config)?,
        )
    }
}

impl Served {
    pub(crate) fn start(
        server: Arc<Server>,
        session: fuser::Session<Filesystem>,
    ) -> io::Result<Self> {
        if server.core.mount.dialect.takes_notifications() {
            let _ = server.core.mount.notifier.set(session.notifier());
            live::start(&server)?;
        }
        Ok(Self { server, session: session.spawn()? })
    }

    /// How many requests the kernel has made, not counting those that need no answer.
    pub fn requests(&self) -> u64 {
        self.server.requests.load(Ordering::Relaxed)
    }

    /// How many files and folders the kernel knows, each of which takes memory here.
    pub fn nodes(&self) -> usize {
        self.server.core.nodes.lock().len()
    }

    /// Names a process whose root folder is the view. Watchers in a view that is not mounted on
    /// the host hear of the host's changes only after this.
    pub fn is_root_of(&self, pid: u32) {
        let process = PathBuf::from(format!("/proc/{pid}"));
        let entrance =
            Entrance { top: process.join("root"), namespace: Some(process.join("ns/user")) };
        self.server.core.replay.enter_by(entrance, &self.server);
    }

    pub fn is_on_host(&self) -> bool {
        self.server.core.mount.on_host.get().is_some()
    }

    /// The queue of the host's events. Its last close can take the kernel milliseconds.
    #[cfg(target_os = "linux")]
    pub fn watch_queue(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        self.server.core.watches.queue()
    }

    pub fn fact_source(&self) -> FactSource {
        FactSource(Arc::clone(&self.server))
    }

    /// Makes a change of policy at `paths` reach the kernel's caches, and takes away the binds over
    /// `unbound` so that the view answers there. It returns at once.
    pub fn refresh(&self, paths: Vec<PathBuf>, unbound: Vec<PathBuf>) {
        let server = Arc::clone(&self.server);
        let Some(notifier) = server.core.mount.notifier.get().cloned() else { return };
        std::thread::spawn(move || {
            refresh::open_files(&server.core, &notifier);
            unbound
                .iter()
                .map(Path::new)
                .for_each(|path| refresh::drop_name(&server.core, &notifier, path));
            refresh::names(&server.core, &notifier, &paths);
            // An answer that was judged before the change may have been on its way.
            let server = Arc::downgrade(&{ server });
            std::thread::sleep(live::BRIEFLY);
            server.upgrade().inspect(|server| refresh::names(&server.core, &notifier, &paths));
        });
    }
}

/// The facts as the view has them, which in a staged run are the stage's, for any thread.
pub struct FactSource(Arc<Server>);

impl FactSource {
    pub fn with<T>(&self, look: impl FnOnce(&dyn Facts) -> T) -> T {
        look(&StoreFacts::new(&self.0.core))
    }
}
