//! Raising events in the view for what the host has done.
//!
//! The kernel raises them only for calls made through the mount. So the *replayer*, a process of
//! ours, makes a like call for each change, one at a time, and `answers` agrees to it without
//! touching a disk. It is no thread, since one that waits for its own process cannot be killed.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use fusejail_policy::disk::shortage;
use parking_lot::Mutex;
use rustix::fs::FileType;

use super::ahead::{self, Held};
use crate::call::Call;
use crate::callers::Caller;
use crate::filesystem::{Core, Server};

/// The argument that makes this program the replayer.
pub(super) const ROLE: &str = "--replay-changes";
/// Past this many waiting steps, further events are lost, as they are when inotify overflows.
const MOST_STEPS: usize = 65_536;
/// How long a step may take before the lookups that wait for a listing are let go.
const PATIENCE: Duration = Duration::from_millis(20);

/// Listings are shared out, so that the kernel takes one in while the next is made.
const REPLAYERS: usize = 2;

/// A folder, and a name in it.
pub(super) type Name = (u64, OsString);

#[derive(Clone, Copy, Debug)]
pub(super) enum Touch {
    Modify,
    Attrib,
    Close,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Create {
        at: Name,
        kind: FileType,
    },
    Remove {
        at: Name,
        node: Option<u64>,
        kind: FileType,
    },
    Rename {
        from: Name,
        to: Name,
        replaced: Option<u64>,
    },
    Touch {
        at: Name,
        how: Touch,
    },
    /// Lists a folder in which a lookup is held, on behalf of `program`.
    List {
        folder: u64,
        program: Option<Arc<str>>,
    },
}

/// How another process gets into the view.
pub(crate) struct Entrance {
    pub top: PathBuf,
    /// The user namespace that it must be in.
    pub namespace: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Queue {
    steps: VecDeque<Step>,
    pub held: Vec<(u64, Held)>,
    /// The thread that works the steps off.
    worker: Option<std::thread::Thread>,
    has_failed: bool,
}

#[derive(Default)]
pub(crate) struct Replay {
    entrance: OnceLock<(Entrance, Weak<Server>)>,
    pids: [AtomicU32; REPLAYERS],
    pub(super) queue: Mutex<Queue>,
    /// The step being made, and whether its first name has been looked up as the step has it.
    pub(super) current: Mutex<Option<(Step, bool)>>,
    /// How many files have been looked up since anything else was done.
    pub(super) lookups: AtomicU32,
}

impl Replay {
    pub fn enter_by(&self, entrance: Entrance, server: &Arc<Server>) {
        let _ = self.entrance.set((entrance, Arc::downgrade(server)));
    }

    pub fn is_replayer(&self, pid: u32) -> bool {
        pid != 0 && self.pids.iter().any(|it| pid == it.load(Ordering::SeqCst))
    }

    /// Says whether the steps will be made.
    pub(super) fn push(&self, steps: Vec<Step>) -> bool {
        let mut queue = self.queue.lock();
        let Some((_, server)) = self.entrance.get() else { return false };
        if steps.is_empty() || queue.has_failed || queue.steps.len() > MOST_STEPS {
            return false;
        }
        if queue.worker.is_none() {
            let server = Weak::clone(server);
            let worker = std::thread::Builder::new().name("replay".into()).spawn(|| work(server));
            queue.worker = worker.ok().map(|it| it.thread().clone());
        }
        queue.steps.extend(steps);
        queue.worker.as_ref().inspect(|worker| worker.unpark()).is_some()
    }

    /// Answers the held lookups of one folder, or of all.
    pub fn let_go(&self, folder: Option<u64>) {
        let is_due = |(held, _): &mut (u64, Held)| folder.is_none_or(|folder| folder == *held);
        let due: Vec<_> = self.queue.lock().held.extract_if(.., is_due).collect();
        due.into_iter().for_each(|(_, answer)| answer());
    }
}

/// Those that have been started, each with its link.
type Replayers = Vec<(Child, UnixStream)>;

fn work(server: Weak<Server>) {
    let mut replayers = Replayers::new();
    while let Some(server) = server.upgrade() {
        let step = server.core.replay.queue.lock().steps.pop_front();
        match step.map(|step| (make(&server.core, &mut replayers, &step), step)) {
            Some((Ok(()), _)) => {}
            // Starting a replayer takes descriptors, which the command may have used up for now.
            Some((Err(error), step)) if shortage(&error).is_some() => {
                server.core.replay.let_go(None);
                server.core.replay.queue.lock().steps.push_front(step);
                std::thread::sleep(PATIENCE);
            }
            Some((Err(error), _)) => {
                tracing::warn!(%error, "the host's changes raise no more events");
                break;
            }
            None => {
                drop(server);
                std::thread::park();
            }
        }
    }
    // None is reaped: its number must be nobody else's while it is still recognised.
    replayers.into_iter().for_each(|(mut child, _)| _ = child.kill());
    if let Some(server) = server.upgrade() {
        server.core.replay.queue.lock().has_failed = true;
        server.core.replay.let_go(None);
    }
}

fn start(replay: &Replay, pid: &AtomicU32) -> io::Result<(Child, UnixStream)> {
    let (Entrance { top, namespace }, _) = replay.entrance.get().ok_or(ErrorKind::NotFound)?;
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(PATIENCE))?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0("fusejail").arg(ROLE).arg(top).args(namespace).current_dir("/").process_group(0);
    let child =
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // It makes no call before it is sent a step.
    pid.store(child.id(), Ordering::SeqCst);
    Ok((child, ours))
}

fn make(core: &Core, replayers: &mut Replayers, step: &Step) -> io::Result<()> {
    let Step::List { folder, .. } = *step else {
        return send(&core.replay, replayers, step, Vec::from_iter(message(core, step)));
    };
    ahead::list_around(core, folder, |folders| {
        let message = |folder: &u64| {
            let node = Call::new(core, "replay", Caller::default()).named(*folder).ok()?;
            Some([b"L", node.path.as_os_str().as_bytes(), b"\0\0"].concat())
        };
        send(&core.replay, replayers, step, folders.iter().filter_map(message).collect())
    })?;
    core.replay.let_go(Some(folder));
    Ok(())
}

/// Returns when the call of each message has been made.
fn send(
    replay: &Replay,
    replayers: &mut Replayers,
    step: &Step,
    messages: Vec<Vec<u8>>,
) -> io::Result<()> {
    for pid in replay.pids.iter().take(messages.len()).skip(replayers.len()) {
        replayers.push(start(replay, pid)?);
    }
    *replay.current.lock() = Some((step.clone(), false));
    let turns = || replayers.iter().map(|(_, link)| link).cycle().zip(&messages);
    turns().try_for_each(|(mut link, message)| link.write_all(message))?;
    for (mut link, _) in turns() {
        while let Err(error) = link.read_exact(&mut [0]) {
            if error.kind() != ErrorKind::WouldBlock {
                return Err(error);
            }
            // A held lookup keeps out whoever wants to change its folder, and they the replayer.
            replay.let_go(None);
        }
    }
    *replay.current.lock() = None;
    Ok(())
}

/// A letter for the call and its two paths, each followed by a NUL. `None` if it is too late.
fn message(core: &Core, step: &Step) -> Option<Vec<u8>> {
    let is_folder = |(folder, name): &Name| {
        let nodes = core.nodes.lock();
        nodes.child(*folder, name).and_then(|it| nodes.get(it)).is_some_and(|it| it.kind.is_dir())
    };
    let (letter, at, to) = match step {
        Step::Create { at, kind: FileType::Directory } => (b'd', at, at),
        Step::Create { at, kind: FileType::Symlink } => (b'l', at, at),
        Step::Create { at, kind: FileType::Fifo } => (b'p', at, at),
        Step::Create { at, kind: FileType::Socket } => (b's', at, at),
        Step::Create { at, .. } => (b'f', at, at),
        // A new folder has the name by now, and may be some process's working folder.
        Step::Remove { at, kind, .. } if kind.is_dir() && is_folder(at) => return None,
        Step::Rename { from, .. } if is_folder(from) => return None,
        Step::Remove { at, kind, .. } => (if kind.is_dir() { b'D' } else { b'F' }, at, at),
        Step::Rename { from, to, .. } => (b'r', from, to),
        Step::Touch { at, how: Touch::Modify } => (b'm', at, at),
        Step::Touch { at, how: Touch::Attrib } => (b'a', at, at),
        Step::Touch { at, how: Touch::Close } => (b'c', at, at),
        Step::List { .. } => return None,
    };
    let (call, mut message) = (Call::new(core, "replay", Caller::default()), vec![letter]);
    for (folder, name) in [at, to] {
        message.extend(call.path_in(*folder, name).ok()?.as_os_str().as_bytes());
        message.push(0);
    }
    Some(message)
}
