//! Why a request is not answered with success.

use std::{fmt, io};

use fusejail_policy::asking::Topic;
use fusejail_policy::engine::{Effect, Permit, Refused, Verdict};
use rustix::io::Errno;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) enum Error {
    Failed(io::Error),
    /// The request must wait for the user, and then be tried again.
    Ask(Box<dyn Topic>),
}

impl Error {
    /// Makes the kernel look the path up again and repeat the call, once.
    pub fn stale() -> Self {
        Errno::STALE.into()
    }

    /// Whether it says nothing about the file, but that the machine is short of something or failing.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Failed(cause) if fusejail_policy::disk::shortage(cause).is_some())
            || self.errno() == fuser::Errno::EIO
    }

    pub fn errno(&self) -> fuser::Errno {
        match self {
            Self::Ask(_) => fuser::Errno::EACCES,
            Self::Failed(cause) => match Errno::from_io_error(cause) {
                // A store meets a link only where the host has swapped one in for a known folder.
                Some(Errno::LOOP) => fuser::Errno::ESTALE,
                Some(errno) => fuser::Errno::from_i32(errno.raw_os_error()),
                None => fuser::Errno::EIO,
            },
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed(cause) => write!(f, "{cause}"),
            Self::Ask(_) => f.write_str("refused, as the user could not be asked"),
        }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Failed(cause)
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno.into())
    }
}

impl From<Box<Refused>> for Error {
    fn from(refused: Box<Refused>) -> Self {
        match (refused.question, refused.failure) {
            (Some(question), _) => Self::Ask(question.topic()),
            (_, Some(cause)) => cause.into(),
            _ => Errno::ACCESS.into(),
        }
    }
}

/// The permit in a verdict, or the refusal as an error. It is never `EPERM`, on which git dies.
pub(crate) fn permit(verdict: Verdict<'_>) -> Result<Permit<'_>> {
    match verdict.effect {
        Effect::Allow(permit) => Ok(permit),
        Effect::Hide => Err(Errno::NOENT.into()),
        Effect::Refuse => Err(Errno::ACCESS.into()),
        Effect::Ask(question) => Err(Error::Ask(question.topic())),
        Effect::Fail(cause) => Err(cause.into()),
    }
}

/// For a call on a node that the kernel knows: if it is gone, the kernel's knowledge is stale.
pub(crate) fn known<T>(result: io::Result<T>) -> Result<T> {
    fusejail_policy::disk::found(result)?.ok_or_else(Error::stale)
}
