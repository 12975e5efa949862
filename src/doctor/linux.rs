//! The mechanisms of Linux, and how each is had.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use landlock::{AccessFs, RulesetAttr};

use super::Finding;
use crate::launch::seccomp::UnixSockets;
use crate::launch::{linux, namespace, sandbox, seccomp, sockets};

pub const LAUNCHERS: [&str; 2] = ["namespace", "sandbox"];

const DEVICE: &str = "/dev/fuse";

pub fn mechanisms() -> Vec<Finding> {
    let device = File::options().read(true).write(true).open(DEVICE);
    let device = device.map(|_| format!("{DEVICE} opens")).context("cannot open /dev/fuse");
    let namespaces = namespace::try_namespaces().map(|()| "can be made, and mounted in".into());
    vec![
        Finding::new("FUSE device", device).or_fix(device_fixes),
        Finding::new("fusermount3", try_fusermount()).or_fix(|| {
            vec!["install the fuse3 package: sudo apt install --reinstall fuse3, or sudo dnf install fuse3".into()]
        }),
        Finding::new("user namespaces", namespaces).or_fix(namespace_fixes),
        Finding::new("Landlock", in_a_thread(try_landlock)).or_fix(|| {
            vec![match in_container() {
                true => "use a host with Linux 5.19 or later, and a seccomp profile that allows the landlock_* calls",
                false => "boot Linux 5.19 or later, with `landlock` in the kernel's lsm= list",
            }.into()]
        }),
        Finding::new("seccomp", in_a_thread(try_seccomp))
            .or_fix(|| vec!["boot a kernel that is built with CONFIG_SECCOMP_FILTER".into()]),
    ]
}

/// What a run can do without, under the launcher that it would use.
pub fn extras(launcher: &str) -> Vec<Finding> {
    let is_sandbox = launcher == "sandbox";
    let guarded = sockets::can_act(is_sandbox)
        .and_then(|()| super::try_run(launcher, &["--network", "guarded"]));
    let guarded = guarded.map(|_| "a real run started on it".into());
    let kept = if is_sandbox { sandbox::linux::unix_sockets() } else { Ok(UnixSockets::All) };
    let unix = kept.map(|kept| match kept {
        UnixSockets::All => "a command keeps its own, and reaches none of the host's".into(),
        _ => "a command keeps its own, but for datagrams, and reaches none of the host's".into(),
    });
    vec![
        Finding::new("Unix sockets", unix.context("a command gets only pairs")),
        Finding::new("guarded network", guarded),
    ]
}

/// For a launcher that fails though each mechanism works alone.
pub fn last_resorts() -> Vec<String> {
    vec![match in_container() {
        true => "to mount in a container, start it with: --cap-add SYS_ADMIN --security-opt apparmor=unconfined",
        false => "see whether AppArmor or SELinux refused something: sudo journalctl -k -g 'DENIED|avc'",
    }.into()]
}

fn in_container() -> bool {
    ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| Path::new(mark).exists())
}

fn device_fixes() -> Vec<String> {
    vec![
        match (Path::new(DEVICE).exists(), in_container()) {
            (false, false) => "sudo modprobe fuse, or start a container with: --device /dev/fuse",
            (true, false) => "sudo chmod 666 /dev/fuse, which is its usual mode",
            (_, true) => "start the container with: --device /dev/fuse",
        }
        .into(),
    ]
}

fn namespace_fixes() -> Vec<String> {
    let is = |name: &str, value| {
        fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|found| found.trim() == value)
    };
    let fixes = [
        (
            in_container(),
            "with podman, start the container with: --security-opt unmask=ALL; with Docker: \
             --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
             --security-opt systempaths=unconfined",
        ),
        (
            is("kernel/apparmor_restrict_unprivileged_userns", "1"),
            "with fusejail in /usr/bin or /usr/local/bin, copy packaging/apparmor/fusejail from its \
             source to /etc/apparmor.d/, and: sudo apparmor_parser -r /etc/apparmor.d/fusejail",
        ),
        (is("user/max_user_namespaces", "0"), "sudo sysctl user.max_user_namespaces=15000"),
        (
            is("kernel/unprivileged_userns_clone", "0"),
            "sudo sysctl kernel.unprivileged_userns_clone=1",
        ),
    ];
    let found: Vec<_> = fixes.into_iter().filter(|fix| fix.0).map(|fix| fix.1.into()).collect();
    let otherwise = "start fusejail outside any chroot, sandbox or service that forbids them, on Linux 5.12 or later";
    if found.is_empty() { vec![otherwise.into()] } else { found }
}

fn try_fusermount() -> Result<String> {
    let program = fusejail_mount::fusermount();
    if rustix::process::geteuid().is_root() && !program.exists() {
        return Ok("not installed, and root needs none".into());
    }
    let needed = "which the sandbox launcher and `mount` need";
    let version = Command::new(program).arg("-V").output();
    let version = version.with_context(|| format!("cannot run {}, {needed}", program.display()))?;
    ensure!(
        rustix::process::geteuid().is_root() || fs::metadata(program)?.mode() & libc::S_ISUID != 0,
        "{} is not set-user-ID, {needed}",
        program.display()
    );
    Ok(String::from_utf8_lossy(&version.stdout).trim().into())
}

/// Landlock and seccomp bind only the thread that asks for them.
fn in_a_thread(trial: fn() -> Result<String>) -> Result<String> {
    std::thread::spawn(trial).join().map_err(|_| anyhow!("the trial crashed"))?
}

fn try_landlock() -> Result<String> {
    let level = linux::landlock_level();
    ensure!(level > 0, "the kernel has none, so the sandbox launcher cannot work");
    ensure!(level > 1, "level 1, and the sandbox launcher needs 2");
    linux::exact_ruleset().handle_access(AccessFs::ReadDir)?.create()?.restrict_self()?;
    ensure!(fs::read_dir("/").is_err(), "level {level}, but it refuses nothing");
    Ok(format!("level {level}"))
}

fn try_seccomp() -> Result<String> {
    seccomp::ways_out(UnixSockets::Pairs).refuse(libc::EACCES)?;
    ensure!(std::os::unix::net::UnixDatagram::unbound().is_err(), "a filter refuses nothing");
    Ok("a filter refuses calls".into())
}
