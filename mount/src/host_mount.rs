//! Mounting a view on the host, where it stands until it is unmounted.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use fuser::{MountOption, SessionACL};
use rustix::io::Errno;

use crate::filesystem::Filesystem;
use crate::live::Entrance;
use crate::serve::{self, Served};

/// Who may use a host mount, and for what.
#[derive(Clone, Copy, Debug, Default)]
pub struct MountOptions {
    /// Every user may, and owners and permissions count as they do on a disk.
    pub allow_other: bool,
    /// Device nodes and set-id bits may be made. They take no effect through the mount.
    pub special_files: bool,
}

impl Filesystem {
    /// Mounts the view on an existing folder, and returns once it answers.
    ///
    /// The mount point becomes `Setup::mountpoint`; setting that first saves compiling the policy
    /// again. On macOS the process must not fork afterwards, other than through `posix_spawn`.
    pub fn mount_at(self, mountpoint: &Path, how: MountOptions) -> io::Result<Served> {
        let (server, mountpoint) = (Arc::clone(&self.0), mountpoint.canonicalize()?);
        let core = &server.core;
        if core.session.policy().setup().mountpoint.as_ref() != Some(&mountpoint) {
            core.session.update(|setup| setup.mountpoint = Some(mountpoint.clone()));
        }
        let _ = core.mount.on_host.set((mountpoint.clone(), how));
        core.replay.enter_by(Entrance { top: mountpoint.clone(), namespace: None }, &server);
        let mut config = serve::config(&server);
        config.mount_options.push(MountOption::FSName("fusejail".into()));
        if how.allow_other {
            config.acl = SessionACL::All;
            config.mount_options.push(MountOption::DefaultPermissions);
        }
        Served::start(server, fuser::Session::new(self, mountpoint, &config)?)
    }
}

impl Served {
    /// Takes a host mount away at once, unless that has been done from outside. Programs that
    /// still have files open in it are served until this process ends.
    pub fn unmount(self) -> io::Result<()> {
        let Some((mountpoint, _)) =
            self.server.core.mount.on_host.get().filter(|_| !self.has_ended())
        else {
            return Ok(());
        };
        // Dropped, it would wait for those programs, and unmount whatever is at the path by then.
        std::mem::forget(self.session);
        if is_mounted(mountpoint) { take_down(mountpoint, true) } else { Ok(()) }
    }

    /// Whether the kernel has let go of the filesystem.
    pub fn has_ended(&self) -> bool {
        self.server.ended.load(std::sync::atomic::Ordering::Acquire)
    }
}

/// Whether a filesystem, living or dead, is mounted on this resolved path.
pub fn is_mounted(path: &Path) -> bool {
    let above = path.parent().and_then(|parent| device(parent).ok());
    device(path).map_or_else(is_dead, |device| Some(device) != above)
}

/// Asks no filesystem, so that a daemon can look at its own mount.
#[cfg(target_os = "linux")]
fn device(path: &Path) -> Result<(u32, u32), Errno> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let found = statx(CWD, path, AtFlags::STATX_DONT_SYNC, StatxFlags::empty())?;
    Ok((found.stx_dev_major, found.stx_dev_minor))
}

#[cfg(not(target_os = "linux"))]
fn device(path: &Path) -> Result<libc::dev_t, Errno> {
    Ok(rustix::fs::stat(path)?.st_dev)
}

fn is_dead(errno: Errno) -> bool {
    matches!(errno, Errno::NOTCONN | Errno::CONNABORTED | Errno::NXIO)
}

/// Removes the mount that a killed daemon left on this path. Says whether there was one.
pub fn clear_stale(mountpoint: &Path) -> io::Result<bool> {
    // Unlike `stat`, this is never answered from the kernel's cache.
    let is_stale = rustix::fs::statvfs(mountpoint).is_err_and(is_dead);
    if is_stale {
        take_down(mountpoint, true)?;
    }
    Ok(is_stale)
}

/// Unmounts. Unless `even_if_busy`, a mount that is in use gives [`io::ErrorKind::ResourceBusy`].
#[cfg(target_os = "linux")]
pub fn take_down(mountpoint: &Path, even_if_busy: bool) -> io::Result<()> {
    use rustix::mount::{UnmountFlags, unmount};
    let lazily = if even_if_busy { UnmountFlags::DETACH } else { UnmountFlags::empty() };
    match unmount(mountpoint, UnmountFlags::NOFOLLOW | lazily) {
        Err(Errno::PERM) => {
            let flags = if even_if_busy { "-uz" } else { "-u" };
            run_unmounter(Command::new(crate::fusermount()).args([flags, "--"]).arg(mountpoint))
        }
        done => Ok(done?),
    }
}

/// Unmounts. Unless `even_if_busy`, a mount that is in use gives [`io::ErrorKind::ResourceBusy`].
#[cfg(not(target_os = "linux"))]
pub fn take_down(mountpoint: &Path, even_if_busy: bool) -> io::Result<()> {
    run_unmounter(Command::new("/sbin/umount").args(even_if_busy.then_some("-f")).arg(mountpoint))
}

fn run_unmounter(command: &mut Command) -> io::Result<()> {
    let output = command.env("LC_ALL", "C").output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(()),
        false if said.to_lowercase().contains("resource busy") => Err(Errno::BUSY.into()),
        false => Err(io::Error::other(said.trim().to_owned())),
    }
}
