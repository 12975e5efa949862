//! Where the thread that answers runs, which matters more to speed than any setting of FUSE.
//!
//! Waking a thread on another core, which has gone to sleep meanwhile, costs several times what
//! answering does. So while one thread of the command makes request after request, a *follower*
//! answers from that thread's own core. The follower has idle priority: the kernel then wakes the
//! caller where it is, instead of moving it to a core that looks free.
//!
//! Idle priority starves on a busy machine, and cannot be given up again. So the ordinary threads
//! watch the follower, and take over as soon as it falls behind or the load is of another kind.

mod cores;

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use self::cores::Cores;

/// How many requests in a row show what kind of load it is.
const WINDOW: u32 = 24;
/// The longest that they may take for following to be worth starting.
const DENSE: Duration = Duration::from_millis(4);
/// The follower checks where the caller is once in this many windows.
const WINDOWS_PER_MOVE: u32 = 10;
/// How often the follower is checked on, and how many requests it must have answered by then.
const WATCH: Duration = Duration::from_millis(5);
const PROGRESS: u64 = 30;
/// A spell of following with fewer requests than this did not pay, and puts off the next.
const WORTHWHILE: u64 = 100;
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// With this much data in a request, copying on two cores at once gains more than following does.
const BULK: usize = 64 * 1024;

/// The latest requests.
struct Window {
    began: Instant,
    caller: u32,
    requests: u32,
    /// Those that came from another thread than the one before, or carried a lot of data.
    unsuited: u32,
    /// How many windows have ended since following began.
    number: u32,
}

struct Following {
    window: Window,
    /// The count of `answered` when following began.
    began_at: u64,
    pause: Duration,
    not_before: Instant,
    is_over: bool,
}

pub(crate) struct Pace {
    cores: Option<Cores>,
    /// How many serving threads have been given a role.
    cast: AtomicU64,
    is_following: AtomicBool,
    /// By the follower.
    answered: AtomicU64,
    state: Mutex<Following>,
    changed: Condvar,
}

/// What a serving thread is. When the first one ends with the mount, it lets the others go.
struct Role {
    is_follower: bool,
    pace: Arc<Pace>,
}

thread_local!(static ROLE: OnceCell<Role> = const { OnceCell::new() });

impl Drop for Role {
    fn drop(&mut self) {
        self.pace.state.lock().is_over = true;
        self.pace.is_following.store(false, Relaxed);
        self.pace.changed.notify_all();
    }
}

impl Pace {
    /// Following is left out where `FUSEJAIL_SCHEDULING` is `plain`, or the system cannot do it.
    pub fn new() -> Self {
        let is_plain = std::env::var_os("FUSEJAIL_SCHEDULING").is_some_and(|how| how == "plain");
        let now = Instant::now();
        let window = Window { began: now, caller: 0, requests: 0, unsuited: 0, number: 0 };
        Self {
            cores: if is_plain { None } else { Cores::open() },
            cast: AtomicU64::new(0),
            is_following: AtomicBool::new(false),
            answered: AtomicU64::new(0),
            state: Mutex::new(Following {
                window,
                began_at: 0,
                pause: Duration::ZERO,
                not_before: now,
                is_over: false,
            }),
            changed: Condvar::new(),
        }
    }

    /// How many threads to serve with, beyond the ordinary ones.
    pub fn extra_threads(&self) -> usize {
        self.cores.iter().count()
    }

    /// Notes how much data a request carries.
    pub fn carries(&self, bytes: usize) {
        if bytes >= BULK {
            self.state.lock().window.unsuited += 1;
        }
    }

    /// Called by a serving thread after its reply. It returns when that thread should read again.
    pub fn after(self: &Arc<Self>, caller: u32) {
        let Some(cores) = &self.cores else { return };
        // The second thread follows, so that there is always an ordinary one to let it go.
        let cast =
            || Role { is_follower: self.cast.fetch_add(1, Relaxed) == 1, pace: self.clone() };
        if ROLE.with(|role| role.get_or_init(cast).is_follower) {
            self.follow(cores, caller);
        } else if self.is_following.load(Relaxed) || self.begins(cores, caller) {
            self.watch(cores);
        }
    }

    fn begins(&self, cores: &Cores, caller: u32) -> bool {
        let mut state = self.state.lock();
        let Some((is_suited, took)) = state.window.add(caller) else { return false };
        let is_due = is_suited
            && took < DENSE
            && !state.is_over
            && self.cast.load(Relaxed) > 1
            && state.not_before <= state.window.began;
        if !is_due {
            return false;
        }
        if !cores.are_free() {
            state.not_before = state.window.began + WATCH;
            return false;
        }
        state.window.number = 0;
        state.began_at = self.answered.load(Relaxed);
        self.is_following.store(true, Relaxed);
        self.changed.notify_all();
        true
    }

    fn follow(&self, cores: &Cores, caller: u32) {
        self.answered.fetch_add(1, Relaxed);
        let mut state = self.state.lock();
        let mut moves = false;
        if let Some((is_suited, _)) = state.window.add(caller) {
            moves = state.window.number.is_multiple_of(WINDOWS_PER_MOVE);
            if !is_suited {
                self.stop(cores, &mut state);
            }
        }
        while !self.is_following.load(Relaxed) && !state.is_over {
            self.changed.wait(&mut state);
            moves = true;
        }
        let caller = state.window.caller;
        drop(state);
        if moves && self.is_following.load(Relaxed) {
            cores.join(caller);
        }
    }

    fn watch(&self, cores: &Cores) {
        let mut state = self.state.lock();
        while self.is_following.load(Relaxed) {
            let before = self.answered.load(Relaxed);
            let waited = self.changed.wait_for(&mut state, WATCH).timed_out();
            if waited && self.answered.load(Relaxed) - before < PROGRESS {
                self.stop(cores, &mut state);
            }
        }
    }

    fn stop(&self, cores: &Cores, state: &mut Following) {
        if !self.is_following.swap(false, Relaxed) {
            return;
        }
        let answered = self.answered.load(Relaxed) - state.began_at;
        state.pause = match answered {
            WORTHWHILE.. => Duration::ZERO,
            _ => LONGEST_PAUSE.min(state.pause * 2 + WATCH),
        };
        state.not_before = Instant::now() + state.pause;
        tracing::debug!(answered, pause = ?state.pause, "stopped following");
        // It may be waiting for a core with a request in hand.
        cores.free_follower();
        self.changed.notify_all();
    }
}

impl Window {
    /// When this request ends the window, says whether following suits it and how long it took.
    fn add(&mut self, caller: u32) -> Option<(bool, Duration)> {
        // The kernel closes files and reads ahead in nobody's name.
        let is_other = caller != 0 && std::mem::replace(&mut self.caller, caller) != caller;
        self.unsuited += u32::from(is_other);
        self.requests += 1;
        if self.requests < WINDOW {
            return None;
        }
        let (now, is_suited) = (Instant::now(), self.unsuited <= WINDOW / 6);
        let took = now - std::mem::replace(&mut self.began, now);
        (self.requests, self.unsuited, self.number) = (0, 0, self.number.wrapping_add(1));
        Some((is_suited, took))
    }
}
