//! Unix sockets: the command's own work, and of the host's, only those that the user named.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, OFlags};
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::thread::UnshareFlags;

use super::address::{Address, Name};
use super::{Request, Sockets, nscd, socket_of};
use crate::launch::notify::{Answer, Call, Volume};
use crate::launch::seccomp::no_sockets_notice;

fn kind(call: &Call) -> Result<SocketType> {
    match call.args[2] as i32 {
        0 | libc::PF_UNIX => {
            let flags = libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
            Ok(SocketType::from_raw((call.args[1] as i32 & !flags) as u32))
        }
        _ => Err(Errno::PROTONOSUPPORT),
    }
}

/// Gives the caller a new socket, with the flags that its call asks for.
pub fn give(call: &Call, socket: &OwnedFd) -> Result<i32> {
    let has = |flag| call.args[1] as i32 & flag != 0;
    rustix::io::ioctl_fionbio(socket, has(libc::SOCK_NONBLOCK))?;
    call.give(socket, None, has(libc::SOCK_CLOEXEC))
}

impl Sockets {
    pub(super) fn make(&self, call: &Call) -> Result<Answer> {
        self.separate()?;
        let socket =
            net::socket_with(AddressFamily::UNIX, kind(call)?, SocketFlags::CLOEXEC, None)?;
        give(call, &socket).map(Answer::Done)
    }

    pub(super) fn make_pair(&self, call: &Call) -> Result<Answer> {
        self.separate()?;
        let (one, other) =
            net::socketpair(AddressFamily::UNIX, kind(call)?, SocketFlags::CLOEXEC, None)?;
        let memory = call.caller.memory(true)?;
        let numbers = [give(call, &one)?, give(call, &other)?].map(i32::to_ne_bytes);
        memory.write_all_at(numbers.as_flattened(), call.args[3]).map_err(|_| Errno::FAULT)?;
        Ok(Answer::Done(0))
    }

    /// A socket's abstract names are those of the network that it was made in.
    fn separate(&self) -> Result<()> {
        let leave = || {
            let left = crate::launch::sys::unshare(UnshareFlags::NEWNET).inspect_err(|cause| {
                let cause = format!("a network namespace cannot be made ({cause})");
                crate::say(format_args!("fusejail: {}", no_sockets_notice(cause)));
            });
            left.is_ok()
        };
        self.separated.get_or_init(leave).then_some(()).ok_or(Errno::ACCESS)
    }

    pub(super) fn connect_unix(
        self: &Arc<Self>,
        call: &Call,
        name: Name,
        address: &Address,
    ) -> Result<Answer> {
        let is_boundary = self.duties.is_boundary();
        let path = match name {
            Name::Abstract(name) if is_boundary && !self.listeners.has_abstract(name) => {
                return Err(Errno::CONNREFUSED);
            }
            Name::Abstract(_) => return self.connect_as_asked(call, address),
            Name::Path(path) => Path::new(OsStr::from_bytes(path)),
        };
        let sandbox = self.duties.sandbox.as_ref();
        if path == Path::new(nscd::SOCKET) && sandbox.is_some_and(|it| it.accounts.is_some()) {
            return self.serve_accounts(call);
        }
        let file = if let Some(path) = self.named(call, path) {
            let question = Request::Socket { path: path.into(), pid: call.caller.0 };
            self.supervisor.ask(&question)?.1.ok_or(Errno::IO)?
        } else if is_boundary {
            let file = call.caller.open(
                libc::AT_FDCWD,
                path.as_os_str().as_bytes().into(),
                OFlags::empty(),
            )?;
            let is_control = sandbox.and_then(|it| it.control.as_ref()).is_some_and(|control| {
                let id = |found: fs::Stat| (found.st_dev, found.st_ino);
                fs::lstat(control).is_ok_and(|found| fs::fstat(&file).map(id) == Ok(id(found)))
            });
            if Some(Volume::of(&file)?) != self.view && !is_control {
                return Err(Errno::ACCESS);
            }
            file
        } else {
            return Ok(Answer::GoOn);
        };
        // Through the handle, so that nothing can be swapped for the file that was judged.
        let handle = SocketAddrUnix::new(format!("self/fd/{}", file.as_raw_fd()))?;
        net::connect(socket_of(call)?, &handle).map(|()| Answer::Done(0))
    }

    /// The real path of the socket that the caller means by `path`, if the user has named it.
    fn named(&self, call: &Call, path: &Path) -> Option<PathBuf> {
        self.duties.named.first()?;
        let whole = if path.is_absolute() { path.into() } else { call.caller.cwd()?.join(path) };
        let top = self.duties.sandbox.as_ref().map(|sandbox| &sandbox.top);
        let rest = top.and_then(|top| whole.strip_prefix(top).ok()).unwrap_or(&whole);
        let mut real = PathBuf::from("/");
        rest.iter().for_each(|name| if name == ".." { _ = real.pop() } else { real.push(name) });
        self.duties.named.iter().find(|(name, _)| Path::new(name) == real).map(|(_, it)| it.into())
    }
}
