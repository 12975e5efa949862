//! Turning the result of an operation into fuser's reply.

use fuser::*;
use rustix::fs::StatVfs;

use crate::call::Call;
use crate::error::Result;
use crate::ops::list::fill;
use crate::ops::{Described, Found, Listing, Opened};

/// A number never stands for another file while the kernel knows it.
const GENERATION: Generation = Generation(0);

/// A reply that can carry a `T`.
pub(crate) trait Answer<T>: Sized {
    fn succeed(self, call: &Call, value: T);

    fn fail(self, errno: Errno);

    fn answer(self, mut call: Call, result: Result<T>) {
        call.unguard();
        match result {
            Ok(value) => self.succeed(&call, value),
            Err(error) => {
                tracing::debug!(parent: &call.span, ?error, "failed");
                let is_final =
                    error.errno() == Errno::ESTALE && !call.mount.dialect.retries_stale();
                self.fail(if is_final { Errno::ENOENT } else { error.errno() });
            }
        }
    }
}

/// Bytes, and the room that the caller has for them. With no room, it asks for their length.
pub(crate) struct Fitted(pub Vec<u8>, pub u32);

macro_rules! answers {
    ($($kind:ty: |$reply:pat_param, $call:pat_param, $value:pat_param| $of:ty => $succeed:expr;)*) => {$(
        impl Answer<$of> for $kind {
            fn succeed(self, $call: &Call, $value: $of) {
                let $reply = self;
                $succeed
            }

            fn fail(self, errno: Errno) {
                self.error(errno);
            }
        }
    )*};
}

answers! {
    ReplyEmpty: |reply, _, ()| () => reply.ok();
    ReplyData: |reply, _, data| Vec<u8> => reply.data(&data);
    ReplyWrite: |reply, _, count| u32 => reply.written(count);
    ReplyLseek: |reply, _, offset| i64 => reply.offset(offset);
    ReplyAttr: |reply, _, file| Described => reply.attr(&file.fresh_for, &file.attr);
    ReplyOpen: |reply, _, opened| Opened => reply.opened(FileHandle(opened.handle), opened.flags);
    ReplyEntry: |reply, _, found| Found => send_entry(reply, &found);
    ReplyCreate: |reply, _, (Found { file, named_for }, opened)| (Found, Opened) => {
        let handle = FileHandle(opened.handle);
        reply.created_with_ttls(&file.fresh_for, &named_for, &file.attr, GENERATION, handle, opened.flags)
    };
    ReplyXattr: |reply, _, Fitted(bytes, room)| Fitted => match bytes.len() as u32 {
        length if room == 0 => reply.size(length),
        length if length <= room => reply.data(&bytes),
        _ => reply.error(Errno::ERANGE),
    };
    ReplyStatfs: |reply, _, of| StatVfs => {
        let (block, fragment, name) = (of.f_bsize as u32, of.f_frsize as u32, of.f_namemax as u32);
        reply.statfs(of.f_blocks, of.f_bfree, of.f_bavail, of.f_files, of.f_ffree, block, name, fragment)
    };
    ReplyDirectory: |mut reply, call, (folder, listing, position)| (u64, Listing, u64) => {
        let filled = fill(call, folder, &listing, position, false, |at, name, Found { file, .. }| {
            reply.add(file.attr.ino, at, file.attr.kind, name)
        });
        match filled { Ok(()) => reply.ok(), Err(error) => reply.error(error.errno()) }
    };
    ReplyDirectoryPlus: |mut reply, call, (folder, listing, position)| (u64, Listing, u64) => {
        let filled = fill(call, folder, &listing, position, true, |at, name, Found { file, named_for }| {
            reply.add_with_ttls(file.attr.ino, at, name, &file.fresh_for, named_for, &file.attr, GENERATION)
        });
        match filled { Ok(()) => reply.ok(), Err(error) => reply.error(error.errno()) }
        // The kernel cannot take in the listing until the lookup that waited for it has ended.
        if call.is_replayed() {
            call.replay.let_go(Some(folder));
        }
    };
}

#[cfg(target_os = "linux")]
answers! {
    ReplyLock: |reply, _, found| Option<crate::locks::Lock> => match found {
        Some(it) => reply.locked(it.range.start, it.range.last, crate::locks::Mode::to_raw(Some(it.mode)), it.pid),
        None => reply.locked(0, 0, libc::F_UNLCK, 0),
    };
}

pub(crate) fn send_entry(reply: ReplyEntry, Found { file, named_for }: &Found) {
    reply.entry_with_ttls(&file.fresh_for, named_for, &file.attr, GENERATION);
}
