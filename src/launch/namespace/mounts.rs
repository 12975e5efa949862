//! The jail's mounts: the view as the root, and on it the binds, `/proc` and `/dev`.
//!
//! While they are being made, the working folder is the view and the root is still the host's, so
//! a relative path is in the jail and an absolute one is outside.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use fusejail_policy::disk::found;
use fusejail_policy::text::printable;
use rustix::fs::CWD;
use rustix::mount::{
    self, FsMountFlags, FsOpenFlags, MountAttrFlags as Attr, MountFlags, MountPropagationFlags,
    MoveMountFlags, OpenTreeFlags, UnmountFlags,
};
use rustix::process;

use crate::launch::linux::DEVICES;
use crate::launch::{Accounts, Confinement, sys};

/// What root could change the host's kernel through, with no capability.
const KERNEL_SETTINGS: [&str; 7] = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"];
const INERT: Attr = Attr::MOUNT_ATTR_NOSUID.union(Attr::MOUNT_ATTR_NODEV);

/// Keeps what is mounted here from showing on the host.
pub fn make_private() -> io::Result<()> {
    Ok(mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}

/// Gives the view, attached nowhere yet, and the device from which it is to be served.
pub fn mount_view() -> Result<(OwnedFd, File)> {
    // The kernel only takes a device that was opened in the user namespace of the mount.
    let device = File::options().read(true).write(true).open("/dev/fuse").map_err(|cause| {
        anyhow!("cannot open /dev/fuse ({cause}; a container needs `--device /dev/fuse`)")
    })?;
    let mounted = (|| {
        let context = mount::fsopen("fuse", FsOpenFlags::FSOPEN_CLOEXEC)?;
        for (key, value) in [
            ("source", "fusejail".into()),
            ("fd", device.as_raw_fd().to_string()),
            ("rootmode", "40000".into()),
            ("user_id", process::geteuid().as_raw().to_string()),
            ("group_id", process::getegid().as_raw().to_string()),
        ] {
            mount::fsconfig_set_string(&context, key, value)?;
        }
        mount::fsconfig_set_flag(&context, "allow_other")?;
        mount::fsconfig_create(&context)?;
        mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, INERT)
    })();
    let view =
        mounted.map_err(|cause| anyhow!("cannot mount a filesystem from /dev/fuse ({cause})"))?;
    Ok((view, device))
}

pub fn make_root(
    view: OwnedFd,
    proc: OwnedFd,
    layout: &Confinement,
    terminal: Option<&OsStr>,
) -> Result<()> {
    mount::move_mount(&view, "", CWD, "/", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
        .and_then(|()| process::fchdir(&view))
        .context("cannot attach the view")?;
    // Its files have no true size, so the filesystem could not serve them.
    let kernel_files = (!layout.is_enforced).then_some(Path::new("/sys"));
    for folder in layout.binds.iter().map(Path::new).chain(kernel_files) {
        bind(folder, folder.strip_prefix("/")?, INERT)
            .with_context(|| format!("cannot bind {}", printable(folder)))?;
    }
    attach_proc(proc).context("cannot attach the jail's /proc")?;
    make_dev(terminal.map(Path::new)).context("cannot make the jail's /dev")?;
    if let Some(Accounts { passwd, group }) = &layout.accounts {
        replace("etc/passwd", passwd)
            .and_then(|()| replace("etc/group", group))
            .context("cannot add your account to the jail")?;
    }
    if let Some((bundle, system)) = &layout.trust {
        // If it is hidden or denied, there are still the variables that name the bundle.
        let _ = bind(bundle.as_ref(), Path::new(system).strip_prefix("/")?, INERT);
    }
    process::pivot_root(".", ".")
        .and_then(|()| mount::unmount(".", UnmountFlags::DETACH))
        .context("cannot make the view the root folder")
}

/// Has a file of the jail's hold `content`, unless it is hidden or denied.
fn replace(target: &str, content: &str) -> io::Result<()> {
    let (source, target) = (Path::new("dev/replacement"), Path::new(target));
    if File::open(target).is_ok() {
        fs::write(source, content)?;
        bind(source, target, INERT).and_then(|()| fs::remove_file(source))?;
    }
    Ok(())
}

/// Binds read-only, which for a device only keeps its mode and owner from being changed.
fn bind(source: &Path, target: &Path, attributes: Attr) -> io::Result<()> {
    let whole = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = mount::open_tree(CWD, source, whole)?;
    sys::restrict_mounts(tree.as_fd(), attributes | Attr::MOUNT_ATTR_RDONLY)?;
    Ok(mount::move_mount(&tree, "", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Gives the jail's /proc, attached nowhere yet. It is refused where parts of the host's are masked.
pub fn mount_proc() -> io::Result<OwnedFd> {
    let context = mount::fsopen("proc", FsOpenFlags::FSOPEN_CLOEXEC)?;
    mount::fsconfig_set_string(&context, "source", "proc")?;
    mount::fsconfig_create(&context)?;
    Ok(mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, INERT | Attr::MOUNT_ATTR_NOEXEC)?)
}

/// Fails if the root folder cannot be changed, as under a container's seccomp profile.
pub fn try_changing_root() -> io::Result<()> {
    found(process::pivot_root("", "").map_err(Into::into)).map(drop)
}

fn attach_proc(proc: OwnedFd) -> io::Result<()> {
    mount::move_mount(&proc, "", CWD, "proc", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    for part in KERNEL_SETTINGS.map(|name| Path::new("proc").join(name)) {
        found(bind(&part, &part, INERT))?;
    }
    Ok(())
}

fn make_dev(terminal: Option<&Path>) -> io::Result<()> {
    let (host, dev) = (Path::new("/dev"), Path::new("dev"));
    mount::mount("tmpfs", dev, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
    let devices = DEVICES.iter().map(|name| (host.join(name), *name));
    // Bound under some name, the terminal can be found by `ttyname`.
    for (source, name) in devices.chain(terminal.map(|path| (path.to_owned(), "console"))) {
        if source.exists() {
            File::create(dev.join(name))?;
            bind(&source, &dev.join(name), Attr::MOUNT_ATTR_NOSUID)?;
        }
    }
    fs::create_dir("dev/shm")?;
    fs::create_dir("dev/pts")?;
    let own_terminals = c"newinstance,ptmxmode=0666,mode=620";
    mount::mount(
        "devpts",
        "dev/pts",
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        own_terminals,
    )?;
    let links = [
        ("pts/ptmx", "ptmx"),
        ("/proc/self/fd", "fd"),
        ("/proc/self/fd/0", "stdin"),
        ("/proc/self/fd/1", "stdout"),
        ("/proc/self/fd/2", "stderr"),
    ];
    links.into_iter().try_for_each(|(target, name)| symlink(target, dev.join(name)))
}
