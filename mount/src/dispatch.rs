//! Translating between fuser's calls and the operations.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::SystemTime;

use fusejail_policy::disk::{Attributes, New, Time};
use fuser::*;
use rustix::fs::{Access, OFlags};

use crate::call::Call;
use crate::callers::User;
use crate::error::{Error, Result};
use crate::filesystem::Server;
use crate::live::{ahead, answers};
#[cfg(target_os = "linux")]
use crate::locks::{self, Family, Lock, Locks, Mode, Range};
use crate::ops::{attributes, data, draft, links, list, lookup, make, open, rename, xattr};
use crate::reply::{Answer, Fitted, send_entry};

/// The largest write that the kernel may send in one request.
const MAX_WRITE: u32 = 1 << 20;
/// How many questions one request may cause: a rename has two ends, each read and written.
const MAX_QUESTIONS: u8 = 4;

impl crate::Filesystem {
    fn call(&self, op: &'static str, req: &Request) -> Call<'_> {
        Call::new(&self.0.core, op, self.0.callers.identify(req.pid(), User::of(req), false))
    }

    fn replays(&self, req: &Request) -> bool {
        self.0.core.replay.is_replayer(req.pid())
    }

    /// Answers a request that never waits for the user.
    fn now<T>(
        &self,
        op: &'static str,
        req: &Request,
        reply: impl Answer<T>,
        work: impl FnOnce(&mut Call) -> Result<T>,
    ) {
        let mut call = self.call(op, req);
        let result = work(&mut call);
        reply.answer(call, result);
        self.answered(req);
    }

    /// Answers a request now or, if the user must be asked, after doing `work` again.
    fn serve<T>(
        &self,
        op: &'static str,
        req: &Request,
        reply: impl Answer<T> + Send + 'static,
        work: impl Fn(&mut Call) -> Result<T> + Send + 'static,
    ) {
        if !self.replays(req) {
            ahead::interrupt(&self.0.core);
        }
        let request = (op, req.request_id(), req.pid(), User::of(req));
        attempt(&self.0, request, MAX_QUESTIONS, reply, work);
        self.answered(req);
    }

    fn answered(&self, req: &Request) {
        self.0.requests.fetch_add(1, Relaxed);
        self.0.pace.after(req.pid());
    }
}

fn attempt<T>(
    server: &Arc<Server>,
    request @ (op, id, pid, user): (&'static str, RequestId, u32, User),
    questions: u8,
    reply: impl Answer<T> + Send + 'static,
    work: impl Fn(&mut Call) -> Result<T> + Send + 'static,
) {
    let caller = server.callers.identify(pid, user, server.asker.is_some() && questions > 0);
    let mut call = Call::new(&server.core, op, caller);
    match (work(&mut call), &server.asker) {
        (Err(Error::Ask(topic)), Some(asker)) => {
            drop(call);
            let later = Arc::clone(server);
            let resume = move |error| match error {
                Some(errno) => reply.fail(errno),
                None => attempt(&later, request, questions - 1, reply, work),
            };
            server.waiting.defer(&**asker, topic, id, pid, Box::new(resume));
        }
        (result, _) => reply.answer(call, result),
    }
}

fn open_flags(flags: i32) -> OFlags {
    OFlags::from_bits_retain(flags as u32)
}

fn time(time: TimeOrNow) -> Time {
    match time {
        TimeOrNow::Now => Time::Now,
        TimeOrNow::SpecificTime(at) => Time::At(at),
    }
}

#[rustfmt::skip]
impl Filesystem for crate::Filesystem {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let (mount, offered) = (&self.0.core.mount, config.capabilities());
        #[cfg_attr(not(target_os = "linux"), allow(unused_mut))]
        let mut wanted = InitFlags::FUSE_ATOMIC_O_TRUNC;
        #[cfg(target_os = "linux")]
        if mount.dialect == crate::dialect::Dialect::Linux {
            wanted |= InitFlags::FUSE_AUTO_INVAL_DATA
                | InitFlags::FUSE_DO_READDIRPLUS
                | InitFlags::FUSE_PARALLEL_DIROPS
                | InitFlags::FUSE_HANDLE_KILLPRIV_V2
                | InitFlags::FUSE_POSIX_LOCKS
                | InitFlags::FUSE_FLOCK_LOCKS;
            // In a host mount a link is judged each time that it is read.
            wanted.set(InitFlags::FUSE_CACHE_SYMLINKS, mount.on_host.get().is_none());
            // Linux began to drop the pages under a direct write in the release that has this flag.
            mount.writes_directly.store(offered.contains(InitFlags::FUSE_DIRECT_IO_ALLOW_MMAP), Relaxed);
        }
        tracing::debug!(dialect = ?mount.dialect, ?offered, "starting");
        // Every Linux has the locks. The others only save requests, so a kernel may lack them.
        let _ = config.add_capabilities(wanted & offered);
        let _ = config.set_max_write(MAX_WRITE);
        Ok(())
    }

    fn destroy(&self) {
        self.0.ended.store(true, Release);
    }

    fn interrupt(&self, _: &Request, id: RequestId) -> Result<(), Errno> {
        #[cfg(target_os = "linux")]
        if self.0.core.locks.interrupt(id) {
            return Ok(());
        }
        self.0.waiting.interrupt(id)
    }

    fn lookup(&self, req: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::lookup(call, folder.0, name));
        }
        let call = self.call("lookup", req);
        match lookup::lookup(&call, folder.0, name) {
            Ok(found) if ahead::is_due(&call, folder.0, &found) => {
                ahead::hold(call, folder.0, Box::new(move || send_entry(reply, &found)));
            }
            result => reply.answer(call, result),
        }
        self.answered(req);
    }

    fn forget(&self, _: &Request, node: INodeNo, lookups: u64) {
        lookup::forget(&self.0.core, node.0, lookups);
    }

    fn getattr(&self, req: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.now("getattr", req, reply, |call| attributes::attributes(call, node.0));
    }

    fn setattr(
        &self, req: &Request, node: INodeNo, mode: Option<u32>, uid: Option<u32>, gid: Option<u32>,
        size: Option<u64>, atime: Option<TimeOrNow>, mtime: Option<TimeOrNow>, _: Option<SystemTime>,
        handle: Option<FileHandle>, _: Option<SystemTime>, _: Option<SystemTime>,
        _: Option<SystemTime>, _: Option<BsdFileFlags>, _: bool, reply: ReplyAttr,
    ) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::touched(call, node.0));
        }
        let mode = mode.map(|mode| mode & 0o7777);
        let change = Attributes { mode, uid, gid, accessed: atime.map(time), modified: mtime.map(time) };
        let handle = handle.map(|handle| handle.0);
        self.serve("setattr", req, reply, move |call| attributes::set_attributes(call, node.0, change, size, handle));
    }

    fn readlink(&self, req: &Request, node: INodeNo, reply: ReplyData) {
        self.now("readlink", req, reply, |call| Ok(links::read_link(call, node.0)?.as_os_str().as_bytes().to_vec()));
    }

    fn mknod(
        &self, req: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, device: u32, _: Owner,
        reply: ReplyEntry,
    ) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::made(call, folder.0, name));
        }
        let name = name.to_owned();
        self.serve("mknod", req, reply, move |call| make::make_node(call, folder.0, &name, mode, device));
    }

    fn mkdir(&self, req: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, _: Owner, reply: ReplyEntry) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::made(call, folder.0, name));
        }
        let name = name.to_owned();
        self.serve("mkdir", req, reply, move |call| make::make(call, folder.0, &name, New::Folder { mode }));
    }

    fn symlink(&self, req: &Request, folder: INodeNo, name: &OsStr, target: &Path, _: Owner, reply: ReplyEntry) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::made(call, folder.0, name));
        }
        let (name, target) = (name.to_owned(), target.to_owned());
        self.serve("symlink", req, reply, move |call| make::make(call, folder.0, &name, New::Link { target: &target }));
    }

    fn unlink(&self, req: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::taken(call));
        }
        let name = name.to_owned();
        self.serve("unlink", req, reply, move |call| make::remove(call, folder.0, &name, false));
    }

    fn rmdir(&self, req: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::taken(call));
        }
        let name = name.to_owned();
        self.serve("rmdir", req, reply, move |call| make::remove(call, folder.0, &name, true));
    }

    fn rename(
        &self, req: &Request, from: INodeNo, old: &OsStr, to: INodeNo, new: &OsStr, flags: RenameFlags,
        _: Option<Owner>, reply: ReplyEmpty,
    ) {
        if self.replays(req) {
            return self.now("replay", req, reply, |call| answers::taken(call));
        }
        let (old, new) = (old.to_owned(), new.to_owned());
        let flags = rustix::fs::RenameFlags::from_bits_retain(flags.bits());
        self.serve("rename", req, reply, move |call| rename::rename(call, (from.0, &old), (to.0, &new), flags));
    }

    fn link(&self, req: &Request, node: INodeNo, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let name = name.to_owned();
        self.serve("link", req, reply, move |call| rename::link(call, node.0, folder.0, &name));
    }

    fn open(&self, req: &Request, node: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        if self.replays(req) {
            return self.now("replay", req, reply, |_| answers::opened());
        }
        self.serve("open", req, reply, move |call| open::open(call, node.0, open_flags(flags.0)));
    }

    fn create(
        &self, req: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, flags: i32, _: bool,
        _: Owner, reply: ReplyCreate,
    ) {
        let name = name.to_owned();
        self.serve("create", req, reply, move |call| open::create(call, folder.0, &name, mode, open_flags(flags)));
    }

    fn read(
        &self, req: &Request, _: INodeNo, handle: FileHandle, offset: u64, size: u32, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyData,
    ) {
        self.0.pace.carries(size as usize);
        self.now("read", req, reply, |call| Ok(data::readable(call, handle.0)?.read(offset, size as usize)?));
    }

    fn write(
        &self, req: &Request, _: INodeNo, handle: FileHandle, offset: u64, data: &[u8], how: WriteFlags,
        flags: OpenFlags, _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        self.0.pace.carries(data.len());
        let appends = flags.0 & libc::O_APPEND != 0 && !how.contains(WriteFlags::FUSE_WRITE_CACHE);
        if draft::is_on(&self.0.core, handle.0) {
            let data = data.to_vec();
            return self.serve("write", req, reply, move |call| data::write(call, handle.0, offset, &data, appends));
        }
        self.now("write", req, reply, |call| data::write(call, handle.0, offset, data, appends));
    }

    /// Only a draft and a masked file hold writes back.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn flush(&self, req: &Request, node: INodeNo, handle: FileHandle, owner: LockOwner, reply: ReplyEmpty) {
        #[cfg(target_os = "linux")]
        self.0.core.locks.flush(node.0, owner.0);
        self.serve("flush", req, reply, move |call| data::flush(call, handle.0));
    }

    #[cfg(target_os = "linux")]
    fn getlk(
        &self, req: &Request, node: INodeNo, handle: FileHandle, owner: LockOwner, start: u64, last: u64, kind: i32,
        pid: u32, reply: ReplyLock,
    ) {
        let mode = Mode::from_raw(kind).unwrap_or(Mode::Exclusive);
        let lock = Lock { owner: owner.0, pid, handle: handle.0, range: Range { start, last }, mode };
        self.now("getlk", req, reply, |call| locks::obstacle(call, node.0, &lock));
    }

    #[cfg(target_os = "linux")]
    fn setlk(
        &self, req: &Request, node: INodeNo, handle: FileHandle, owner: LockOwner, start: u64, last: u64, kind: i32,
        pid: u32, waits: bool, reply: ReplyEmpty,
    ) {
        let (mode, unlocks) = (Mode::from_raw(kind).unwrap_or(Mode::Shared), kind == libc::F_UNLCK);
        let lock = Lock { owner: owner.0, pid, handle: handle.0, range: Range { start, last }, mode };
        let (id, family) = (req.request_id(), Family::Record);
        Locks::request(&self.0, locks::Wanted { id, node: node.0, family, lock, unlocks, waits }, reply);
        self.answered(req);
    }

    #[cfg(target_os = "linux")]
    fn flock(
        &self, req: &Request, node: INodeNo, handle: FileHandle, owner: LockOwner, kind: i32, pid: u32, waits: bool,
        reply: ReplyEmpty,
    ) {
        let (mode, unlocks) = (Mode::from_raw(kind).unwrap_or(Mode::Shared), kind == libc::F_UNLCK);
        let lock = Lock { owner: owner.0, pid, handle: handle.0, range: Range::ALL, mode };
        let (id, family) = (req.request_id(), Family::Flock);
        Locks::request(&self.0, locks::Wanted { id, node: node.0, family, lock, unlocks, waits }, reply);
        self.answered(req);
    }

    fn release(
        &self, req: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, _: Option<LockOwner>, _: bool,
        reply: ReplyEmpty,
    ) {
        self.now("release", req, reply, |call| { open::release(call, handle.0); Ok(()) });
    }

    fn fsync(&self, req: &Request, _: INodeNo, handle: FileHandle, data_only: bool, reply: ReplyEmpty) {
        self.now("fsync", req, reply, |call| data::sync(call, handle.0, data_only));
    }

    /// `ENOSYS` tells Linux to stop opening folders, and to keep their listings.
    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        let keeps = self.0.core.mount.dialect.takes_notifications();
        if keeps { reply.error(Errno::ENOSYS) } else { reply.opened(FileHandle(0), FopenFlags::empty()) }
    }

    fn readdir(&self, req: &Request, folder: INodeNo, _: FileHandle, at: u64, reply: ReplyDirectory) {
        self.serve("readdir", req, reply, move |call| Ok((folder.0, list::listing(call, folder.0, at)?, at)));
    }

    fn readdirplus(&self, req: &Request, folder: INodeNo, _: FileHandle, at: u64, reply: ReplyDirectoryPlus) {
        self.serve("readdirplus", req, reply, move |call| Ok((folder.0, list::listing(call, folder.0, at)?, at)));
    }

    fn fsyncdir(&self, req: &Request, folder: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        self.now("fsyncdir", req, reply, |call| list::sync_folder(call, folder.0));
    }

    fn statfs(&self, req: &Request, node: INodeNo, reply: ReplyStatfs) {
        self.now("statfs", req, reply, |call| lookup::volume(call, node.0));
    }

    fn setxattr(&self, req: &Request, node: INodeNo, name: &OsStr, value: &[u8], flags: i32, _: u32, reply: ReplyEmpty) {
        let (name, value) = (name.to_owned(), value.to_vec());
        let flags = rustix::fs::XattrFlags::from_bits_retain(flags as u32);
        self.serve("setxattr", req, reply, move |call| xattr::set_xattr(call, node.0, &name, Some((&value, flags))));
    }

    fn getxattr(&self, req: &Request, node: INodeNo, name: &OsStr, size: u32, reply: ReplyXattr) {
        self.now("getxattr", req, reply, |call| Ok(Fitted(xattr::xattr(call, node.0, name)?, size)));
    }

    fn listxattr(&self, req: &Request, node: INodeNo, size: u32, reply: ReplyXattr) {
        self.now("listxattr", req, reply, |call| Ok(Fitted(xattr::xattr_names(call, node.0)?, size)));
    }

    fn removexattr(&self, req: &Request, node: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.serve("removexattr", req, reply, move |call| xattr::set_xattr(call, node.0, &name, None));
    }

    fn access(&self, req: &Request, node: INodeNo, mask: AccessFlags, reply: ReplyEmpty) {
        self.serve("access", req, reply, move |call| attributes::access(call, node.0, Access::from_bits_truncate(mask.bits() as _)));
    }

    fn fallocate(&self, req: &Request, _: INodeNo, handle: FileHandle, offset: u64, length: u64, mode: i32, reply: ReplyEmpty) {
        self.now("fallocate", req, reply, |call| data::allocate(call, handle.0, mode as u32, offset, length));
    }

    fn lseek(&self, req: &Request, _: INodeNo, handle: FileHandle, offset: i64, whence: i32, reply: ReplyLseek) {
        self.now("lseek", req, reply, |call| data::seek(call, handle.0, offset, whence));
    }

    #[cfg(target_os = "linux")]
    fn copy_file_range(
        &self, req: &Request, _: INodeNo, from: FileHandle, read_at: u64, _: INodeNo, to: FileHandle,
        write_at: u64, length: u64, _: CopyFileRangeFlags, reply: ReplyWrite,
    ) {
        self.now("copy_file_range", req, reply, |call| data::copy(call, (from.0, read_at), (to.0, write_at), length));
    }
}
