//! Waiting on a descriptor that must stay blocking, because others share it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct Watched(AsyncFd<OwnedFd>);

/// Has the runtime watch a duplicate of `fd`.
#[allow(unsafe_code)]
pub fn register(fd: BorrowedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    let owned = fd.try_clone_to_owned()?;
    // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as the result holds it.
    Ok(unsafe { AsyncFd::register_with_interest(owned, interest) }?)
}

/// Whether a read would return at once.
pub fn is_readable(fd: BorrowedFd) -> bool {
    let mut fds = [PollFd::new(&fd, PollFlags::IN)];
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, Some(&Timespec::default()))) != Ok(0)
}

impl Watched {
    pub fn new(fd: impl AsFd) -> io::Result<Self> {
        register(fd.as_fd(), Interest::READABLE).map(Self)
    }

    /// Waits until one read will not block.
    pub async fn readable(&self) -> io::Result<()> {
        loop {
            let mut guard = self.0.readable().await?;
            if is_readable(self.0.as_fd()) {
                return Ok(());
            }
            guard.clear_ready();
        }
    }
}
