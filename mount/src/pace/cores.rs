//! The system calls behind following. Each only affects speed, so a failure is passed over.

#[cfg(target_os = "linux")]
pub(super) use linux::Cores;
#[cfg(not(target_os = "linux"))]
pub(super) use other::Cores;

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::sync::OnceLock;

    use rustix::thread::{self, CpuSet, Pid};

    pub struct Cores {
        allowed: CpuSet,
        load: File,
        follower: OnceLock<Pid>,
    }

    /// The word at `index` in a short line of /proc, counting from after any name in parentheses.
    fn word(file: &File, index: usize) -> Option<usize> {
        let mut line = [0; 1024];
        let length = file.read_at(&mut line, 0).ok()?;
        let words = line.get(..length)?.rsplit(|byte| *byte == b')').next()?;
        str::from_utf8(words).ok()?.trim().split([' ', '/']).nth(index)?.parse().ok()
    }

    impl Cores {
        /// `None` with one core, where every thread is on the caller's already.
        pub fn open() -> Option<Self> {
            let allowed = thread::sched_getaffinity(None).ok().filter(|cores| cores.count() > 1)?;
            Some(Self {
                allowed,
                load: File::open("/proc/loadavg").ok()?,
                follower: OnceLock::new(),
            })
        }

        /// Whether no thread on the machine is waiting for a core.
        pub fn are_free(&self) -> bool {
            word(&self.load, 3).is_some_and(|running| running <= self.allowed.count() as usize)
        }

        /// Makes this thread the follower, on the core where `caller` last ran.
        pub fn join(&self, caller: u32) {
            self.follower.get_or_init(|| {
                take_idle_priority();
                thread::gettid()
            });
            let core =
                File::open(format!("/proc/{caller}/stat")).ok().and_then(|stat| word(&stat, 36));
            if let Some(core) =
                core.filter(|core| *core < CpuSet::MAX_CPU && self.allowed.is_set(*core))
            {
                let mut only = CpuSet::new();
                only.set(core);
                let _ = thread::sched_setaffinity(None, &only);
            }
        }

        pub fn free_follower(&self) {
            if let Some(follower) = self.follower.get() {
                let _ = thread::sched_setaffinity(Some(*follower), &self.allowed);
            }
        }
    }

    #[allow(unsafe_code)]
    fn take_idle_priority() {
        // SAFETY: the structure is plain numbers, and is only read during the call.
        unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &std::mem::zeroed()) };
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    /// No other system lets a thread choose its core.
    pub enum Cores {}

    impl Cores {
        pub fn open() -> Option<Self> {
            None
        }

        pub fn are_free(&self) -> bool {
            match *self {}
        }

        pub fn join(&self, _: u32) {
            match *self {}
        }

        pub fn free_follower(&self) {
            match *self {}
        }
    }
}
