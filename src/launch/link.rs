//! The messages between the supervisor and the init, over a socket that the command never has.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::TOO_FEW_PROCESSES;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Start {
        command: Vec<OsString>,
    },
    /// For the command's process group.
    Signal(i32),
    /// Hold the descriptor that comes with this until the supervisor is gone.
    Hold,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// A step of setting up is done. A descriptor may come with it.
    Done,
    /// Something that the user should know, such as that a mechanism had to be replaced.
    Notice(String),
    /// Confinement could not be set up, and the command was not started.
    Failed(String),
    Stopped,
    /// The command and all that it started have ended, with this status.
    Exited(u8),
}

pub struct Link(UnixStream);

impl From<OwnedFd> for Link {
    fn from(socket: OwnedFd) -> Self {
        Self(socket.into())
    }
}

impl From<Link> for OwnedFd {
    fn from(link: Link) -> Self {
        link.0.into()
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Link {
    pub fn pair() -> io::Result<[Self; 2]> {
        Ok(<[_; 2]>::from(UnixStream::pair()?).map(Self))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[])
    }

    /// Passes up to two descriptors too.
    pub fn send_with(&self, message: &impl Serialize, passed: &[BorrowedFd]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        if !passed.is_empty() {
            extra.push(SendAncillaryMessage::ScmRights(passed));
        }
        let length = (body.len() as u32).to_ne_bytes();
        let parts = [IoSlice::new(&length), IoSlice::new(&body)];
        let sent = rustix::io::retry_on_intr(|| {
            net::sendmsg(self, &parts, &mut extra, net::SendFlags::empty())
        })?;
        (&self.0).write_all(&[&length[..], &body].concat()[sent..])
    }

    /// The next message, or `None` once the other end is gone.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<Option<(T, Vec<OwnedFd>)>> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let mut length = [0; 4];
        let mut into = [IoSliceMut::new(&mut length)];
        let got = rustix::io::retry_on_intr(|| {
            net::recvmsg(self, &mut into, &mut extra, net::RecvFlags::WAITALL)
        });
        if !got.is_ok_and(|got| got.bytes == 4) {
            return Ok(None);
        }
        let passed = extra.drain().filter_map(|message| match message {
            RecvAncillaryMessage::ScmRights(passed) => Some(passed),
            _ => None,
        });
        let passed: Vec<_> = passed.flatten().collect();
        passed
            .iter()
            .try_for_each(|fd| rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::CLOEXEC))?;
        let mut body = vec![0; u32::from_ne_bytes(length) as usize];
        (&self.0).read_exact(&mut body)?;
        Ok(Some((serde_json::from_slice(&body)?, passed)))
    }

    /// In the init: the next thing that the supervisor has to say.
    pub fn expect<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.expect_with()?.0)
    }

    /// The same, with the descriptor that may come with it.
    pub fn expect_with<T: DeserializeOwned>(&self) -> Result<(T, Option<OwnedFd>)> {
        let (message, mut passed) = self.receive()?.context("the supervisor is gone")?;
        Ok((message, passed.pop()))
    }

    /// In the supervisor: waits until the init has done its next step.
    pub fn await_step(&self) -> Result<Option<OwnedFd>> {
        self.await_step_unless(|| false)
    }

    /// Gives up if the view has ended, as the init would wait for it for ever.
    pub fn await_step_unless(&self, view_has_ended: impl Fn() -> bool) -> Result<Option<OwnedFd>> {
        let pause = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
        loop {
            while poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&pause)) != Ok(1) {
                ensure!(
                    !view_has_ended(),
                    "the filesystem could not start its threads; {TOO_FEW_PROCESSES}"
                );
            }
            match self.receive()?.context("the launcher ended without a word")? {
                (Report::Done, mut passed) => return Ok(passed.pop()),
                (Report::Notice(notice), _) => crate::say(format_args!("fusejail: {notice}")),
                (Report::Failed(why), _) => bail!(why),
                (other, _) => bail!("the launcher said {other:?} out of turn"),
            }
        }
    }

    pub fn close(&self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}
