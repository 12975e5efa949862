//! The process that makes the calls of a [replay](super::replay).

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::io::Errno;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::answers::GREETING;
use super::replay::ROLE;

/// How often a call is repeated for a name that others keep looking for.
const RETRIES: usize = 8;

/// This program as the replayer, if that is what it was started as.
pub fn run_if_replayer() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let top = args.next().filter(|role| role == ROLE).and(args.next())?;
    Some(if serve(top.as_ref(), args.next()).is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn serve(top: &Path, namespace: Option<OsString>) -> io::Result<()> {
    if let Some(namespace) = namespace {
        // This fails where the jail has no user namespace of its own, and then there is no need.
        let _ = move_into_link_name_space(
            File::open(namespace)?.as_fd(),
            Some(LinkNameSpaceType::User),
        );
    }
    let (mut steps, mut view) = (io::stdin().lock(), None);
    loop {
        let [mut first, mut second] = [Vec::new(), Vec::new()];
        steps.read_until(0, &mut first)?;
        steps.read_until(0, &mut second)?;
        let ([letter, from @ .., 0], [to @ .., 0]) = (&first[..], &second[..]) else {
            return Ok(());
        };
        // Kept open, this would keep the mount busy.
        let top = fs::open(top, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
        confirm(&top, &mut view)?;
        // What has changed again since cannot be replayed, and has events of its own.
        let _ =
            make(&top, *letter, OsStr::from_bytes(from).as_ref(), OsStr::from_bytes(to).as_ref());
        drop(top);
        rustix::io::write(io::stdin(), &[0])?;
    }
}

/// Anywhere but in the view that knows this process, the calls would change real files.
fn confirm(top: &OwnedFd, view: &mut Option<(u32, u32)>) -> io::Result<()> {
    let found = fs::statx(
        top,
        "",
        AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC,
        fs::StatxFlags::empty(),
    )?;
    let device = (found.stx_dev_major, found.stx_dev_minor);
    if view.is_none()
        && fs::statat(top, GREETING, AtFlags::SYMLINK_NOFOLLOW).err() == Some(Errno::ALREADY)
    {
        *view = Some(device);
    }
    if *view == Some(device) { Ok(()) } else { Err(Errno::XDEV.into()) }
}

/// Opens a folder, with no way out of the view: by no link, and into no other mount.
fn open_folder(top: &OwnedFd, path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let within = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    fs::openat2(top, path, flags | OFlags::DIRECTORY, Mode::empty(), within)
}

fn folder_of<'p>(top: &OwnedFd, path: &'p Path) -> Result<(OwnedFd, &'p OsStr), Errno> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    Ok((open_folder(top, folder, OFlags::PATH)?, name))
}

fn list(top: &OwnedFd, path: &Path) -> Result<(), Errno> {
    // The kernel asks for as much at once as there is room for here.
    let mut room = [MaybeUninit::uninit(); 32 << 10];
    let mut entries = fs::RawDir::new(open_folder(top, path, OFlags::RDONLY)?, &mut room);
    while entries.next().transpose()?.is_some() {}
    Ok(())
}

fn make(top: &OwnedFd, letter: u8, from: &Path, to: &Path) -> Result<(), Errno> {
    if letter == b'L' {
        return list(top, from);
    }
    let (folder, name) = folder_of(top, from)?;
    let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let open = |flags| fs::openat2(&folder, name, flags | OFlags::NOFOLLOW, Mode::empty(), within);
    let node = |kind| fs::mknodat(&folder, name, kind, Mode::empty(), 0);
    // Setting one time raises the event of a write, and setting both that of a change of mode.
    let touch = |accessed| {
        let [last_access, last_modification] =
            [accessed, fs::UTIME_NOW].map(|tv_nsec| Timespec { tv_sec: 0, tv_nsec });
        let times = Timestamps { last_access, last_modification };
        fs::utimensat(open(OFlags::PATH)?, "", &times, AtFlags::EMPTY_PATH)
    };
    match letter {
        b'd' => fs::mkdirat(&folder, name, Mode::empty()),
        b'l' => fs::symlinkat(".", &folder, name),
        b'p' => node(FileType::Fifo),
        b's' => node(FileType::Socket),
        b'f' => node(FileType::RegularFile),
        b'D' => take(&folder, name, || fs::unlinkat(&folder, name, AtFlags::REMOVEDIR)),
        b'F' => take(&folder, name, || fs::unlinkat(&folder, name, AtFlags::empty())),
        b'r' => {
            let (target, new_name) = folder_of(top, to)?;
            take(&folder, name, || fs::renameat(&folder, name, &target, new_name))
        }
        b'm' => touch(fs::UTIME_OMIT),
        b'a' => touch(fs::UTIME_NOW),
        b'c' => open(OFlags::WRONLY | OFlags::NONBLOCK).map(drop),
        _ => Err(Errno::INVAL),
    }
}

/// Makes a `call` that takes `name` away. If anybody has looked for that since the host's change,
/// the kernel knows that it is missing, and does not ask.
fn take(folder: &OwnedFd, name: &OsStr, call: impl Fn() -> Result<(), Errno>) -> Result<(), Errno> {
    for _ in 0..RETRIES {
        match call() {
            // It always asks about a name that is to be made, and a folder can never be linked.
            Err(Errno::NOENT) => _ = fs::linkat(folder, ".", folder, name, AtFlags::empty()),
            result => return result,
        }
    }
    call()
}
