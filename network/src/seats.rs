//! A bound on the connections that are read here, since each of those holds buffers.
//!
//! One that finds no seat waits unread, which costs next to nothing. While any waits, those that sit
//! without a request under way are closed, so that they cannot keep a real download out.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::sleep;

const SEATS: usize = 512;
/// How long a connection may sit idle while another waits.
const GRACE: Duration = Duration::from_secs(2);

pub struct Seats {
    free: Semaphore,
    waiting: AtomicUsize,
}

pub struct Seat<'a> {
    seats: &'a Seats,
    _taken: SemaphorePermit<'a>,
    /// How many requests have begun. Each that is under way has a clone.
    requests: Arc<AtomicUsize>,
}

/// Keeps a connection in its seat.
pub struct Busy {
    _requests: Arc<AtomicUsize>,
}

impl Default for Seats {
    fn default() -> Self {
        Self { free: Semaphore::new(SEATS), waiting: AtomicUsize::new(0) }
    }
}

impl Seats {
    pub async fn take(&self) -> io::Result<Seat<'_>> {
        /// Counts one who waits, also if the wait is given up.
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.waiting.fetch_add(1, Relaxed);
        let _waiting = Waiting(&self.waiting);
        let taken = self.free.acquire().await.map_err(io::Error::other)?;
        Ok(Seat { seats: self, _taken: taken, requests: Arc::default() })
    }
}

impl Seat<'_> {
    pub fn busy(&self) -> Busy {
        self.requests.fetch_add(1, Relaxed);
        Busy { _requests: Arc::clone(&self.requests) }
    }

    /// Does `work`, unless the seat must be given up first.
    pub async fn hold<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let idle = || (Arc::strong_count(&self.requests) == 1).then(|| self.requests.load(Relaxed));
        let displaced = async {
            loop {
                let before = idle();
                sleep(GRACE).await;
                if before.is_some() && idle() == before && self.seats.waiting.load(Relaxed) > 0 {
                    return Err(io::ErrorKind::TimedOut.into());
                }
            }
        };
        tokio::select! { biased; done = work => done, displaced = displaced => displaced }
    }
}
