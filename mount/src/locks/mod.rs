//! File locks, which reach the host and so other runs.
//!
//! One thread takes them all, since taking one makes the kernel drop pages, which can wait for other
//! requests. A lock that must wait is tried again and again, so that a signal can end the wait.

mod file;
mod host;
mod table;

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use fuser::{ReplyEmpty, RequestId};
use parking_lot::Mutex;
use rustix::io::Errno;

use self::file::LockedFile;
pub(crate) use self::table::{Family, Lock, Mode, Range};
use crate::call::Call;
use crate::callers::Caller;
use crate::error::{Error, Result};
use crate::filesystem::{Core, Server};
use crate::ops::data::allowed;
use crate::reply::Answer;

/// The shortest and the longest pause between two tries for a lock that the host holds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(25));
/// The kernel tells of a last close only after it has returned. So a lock that a process in the
/// view seems to hold is given this long to go.
const GRACE: Duration = Duration::from_millis(20);

/// A request to take a lock or to give one up.
pub(crate) struct Wanted {
    pub id: RequestId,
    pub node: u64,
    pub family: Family,
    pub lock: Lock,
    pub unlocks: bool,
    pub waits: bool,
}

enum Message {
    Request(Wanted, ReplyEmpty),
    Interrupt(RequestId),
    Freed,
}

#[derive(Default)]
pub(crate) struct Locks {
    files: Mutex<HashMap<(u64, Family), LockedFile>>,
    unanswered: Mutex<HashSet<RequestId>>,
    thread: Mutex<Option<Sender<Message>>>,
}

impl Locks {
    pub fn request(server: &Arc<Server>, wanted: Wanted, reply: ReplyEmpty) {
        let (locks, weak) = (&server.core.locks, Arc::downgrade(server));
        let mut thread = locks.thread.lock();
        if thread.is_none() {
            let (sender, messages) = mpsc::channel();
            let started = std::thread::Builder::new()
                .name("locks".into())
                .spawn(move || serve(&weak, &messages));
            *thread = started.ok().map(|_| sender);
        }
        let Some(thread) = &*thread else { return reply.error(fuser::Errno::ENOLCK) };
        locks.unanswered.lock().insert(wanted.id);
        let _ = thread.send(Message::Request(wanted, reply));
    }

    /// Ends the wait of this request, and says whether it is one for a lock.
    pub fn interrupt(&self, id: RequestId) -> bool {
        let is_ours = self.unanswered.lock().contains(&id);
        is_ours && self.tell(Message::Interrupt(id))
    }

    fn tell(&self, message: Message) -> bool {
        self.thread.lock().as_ref().is_some_and(|thread| thread.send(message).is_ok())
    }

    pub fn are_on(&self, node: u64) -> bool {
        self.files.lock().contains_key(&(node, Family::Record))
    }

    /// A process has closed a descriptor, which ends its POSIX locks on the file.
    pub fn flush(&self, node: u64, owner: u64) {
        self.unlock((node, Family::Record), Range::ALL, |held| held.owner == owner);
    }

    pub fn release(&self, node: u64, handle: u64) {
        for family in [Family::Record, Family::Flock] {
            self.unlock((node, family), Range::ALL, |held| held.handle == handle);
        }
    }

    fn unlock(&self, key: (u64, Family), range: Range, is_chosen: impl Fn(&Lock) -> bool) {
        let mut files = self.files.lock();
        let Some(file) = files.get_mut(&key) else { return };
        file.unlock(range, is_chosen);
        if file.table.0.is_empty() {
            files.remove(&key);
        }
        drop(files);
        self.tell(Message::Freed);
    }

    /// The lock of a process in the view that is in the way.
    fn holder(&self, wanted: &Wanted) -> Option<Lock> {
        self.files.lock().get(&(wanted.node, wanted.family))?.table.obstacle(&wanted.lock)
    }
}

/// `F_GETLK`.
pub(crate) fn obstacle(call: &Call, node: u64, wanted: &Lock) -> Result<Option<Lock>> {
    let handle = allowed(call, wanted.handle)?;
    Ok(match call.locks.files.lock().get(&(node, Family::Record)) {
        Some(file) => file.obstacle(&handle, wanted),
        None => LockedFile::new(&handle, Family::Record).obstacle(&handle, wanted),
    }?)
}

fn serve(server: &Weak<Server>, messages: &Receiver<Message>) {
    let mut waiting: Vec<(Wanted, ReplyEmpty, Instant)> = Vec::new();
    loop {
        let youngest = waiting.iter().map(|(.., since)| since.elapsed()).min();
        let message = match youngest {
            Some(age) => messages.recv_timeout((age / 4).clamp(PAUSES.0, PAUSES.1)),
            None => messages.recv().map_err(Into::into),
        };
        let Some(server) = server.upgrade() else { return };
        let (core, mut interrupted) = (&server.core, None);
        match message {
            Ok(Message::Request(wanted, reply)) => waiting.push((wanted, reply, Instant::now())),
            Ok(Message::Interrupt(id)) => interrupted = Some(id),
            Ok(Message::Freed) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        for (wanted, reply, since) in std::mem::take(&mut waiting) {
            let mut call = Call::new(core, "lock", Caller::default());
            let mut result = attempt(&mut call, &wanted);
            if matches!(&result, Err(Error::Failed(cause)) if cause.kind() == io::ErrorKind::WouldBlock)
            {
                let may_go = since.elapsed() < GRACE && core.locks.holder(&wanted).is_some();
                if wanted.waits && interrupted == Some(wanted.id) {
                    result = Err(Errno::INTR.into());
                } else if wanted.waits && !may_go && would_deadlock(core, &wanted, &waiting) {
                    result = Err(Errno::DEADLK.into());
                } else if wanted.waits || may_go {
                    waiting.push((wanted, reply, since));
                    continue;
                }
            }
            core.locks.unanswered.lock().remove(&wanted.id);
            reply.answer(call, result);
        }
    }
}

/// Whether those in the way wait, in the end, for the very owner that wants the lock.
fn would_deadlock(core: &Core, wanted: &Wanted, earlier: &[(Wanted, ReplyEmpty, Instant)]) -> bool {
    let awaited = |wanted: &Wanted| {
        core.locks.holder(wanted).filter(|_| wanted.family == Family::Record).map(|it| it.owner)
    };
    let next = |owner: &u64| {
        earlier
            .iter()
            .find(|(it, ..)| it.waits && it.lock.owner == *owner)
            .and_then(|it| awaited(&it.0))
    };
    let mut chain = std::iter::successors(awaited(wanted), next).take(earlier.len() + 1);
    chain.any(|owner| owner == wanted.lock.owner)
}

fn attempt(call: &mut Call, wanted: &Wanted) -> Result<()> {
    let (Wanted { node, family, lock, .. }, locks) = (wanted, &call.core.locks);
    let key = (*node, *family);
    if wanted.unlocks {
        let is_writer = |held: &Lock| held.owner == lock.owner && held.mode == Mode::Exclusive;
        let wrote = |file: &LockedFile| !file.is_claimed && file.table.0.iter().any(is_writer);
        if locks.files.lock().get(&key).is_some_and(wrote) {
            // This writes out what was changed through a mapping.
            crate::refresh::content(call, *node);
        }
        locks.unlock(key, lock.range, |held| held.owner == lock.owner);
        return Ok(());
    }
    let handle = allowed(call, lock.handle)?;
    call.unguard();
    let mut files = locks.files.lock();
    let file = files.entry(key).or_insert_with(|| LockedFile::new(&handle, *family));
    let (was_claimed, locked) = (file.is_claimed, file.lock(&handle, *lock));
    if file.table.0.is_empty() {
        files.remove(&key);
    }
    drop(files);
    locked?;
    // Whoever takes a lock must see all that its last holder wrote.
    if !was_claimed {
        crate::live::catch_up(call);
        crate::refresh::content(call, *node);
    }
    Ok(())
}
