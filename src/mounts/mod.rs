//! A host mount, from checking its mount point to sealing its log.

pub mod daemon;
pub mod record;

use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use fusejail_mount::{MountOptions, Served, clear_stale, is_mounted};
use fusejail_policy::audit::RunKind;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::path::resolve;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use self::daemon::Starter;
use self::record::{Record, RecordFile};
use crate::jail::{Jail, PolicyFlags};
use crate::summary::Summary;
use crate::{OWN_FAILURE, say};

/// How often the daemon looks for a changed permissions file, and for a reason to end.
const LOOKS_EVERY: Duration = Duration::from_millis(100);
const ENDING_SIGNALS: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

/// The resolved path, found without entering the folder, in which a dead mount may be.
pub fn resolve_mountpoint(dirs: &Dirs, named: &Path) -> Result<PathBuf> {
    Ok(resolve(&dirs.expand(named, Path::new("")))?.path)
}

/// Mounts, says where the project is, and serves until the mount is ended.
pub fn serve(
    flags: &PolicyFlags,
    named: &Path,
    how: MountOptions,
    starter: Option<Starter>,
) -> Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let mountpoint = resolve_mountpoint(&dirs, named)?;
    let Some(file) = RecordFile::claim(&dirs, &mountpoint)? else {
        bail!(
            "{} is mounted already; end that mount first: fusejail unmount {}",
            dirs.show(&mountpoint),
            dirs.argument(&mountpoint)
        );
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut signals = runtime.block_on(async { catch_signals() })?;
    let (jail, served) =
        mount(&dirs, flags, &mountpoint, how).inspect_err(|_| drop(file.remove()))?;

    let is_foreground = starter.is_none();
    let mut record = Record::new(jail.session.log().id());
    let stood = file.write(&record).map_err(Into::into).and_then(|()| {
        announce(&jail, &mountpoint, starter)?;
        runtime.block_on(stand(&jail, &served, &file, &mut signals));
        Ok(())
    });
    let unmounted = served.unmount().context("cannot unmount");
    let summary = Summary { jail: &jail, failed: false, dropped: &[] }.text();
    let ended = stood.and(unmounted).and(jail.close(None));

    record.summary = Some(console::strip_ansi_codes(&summary).into());
    record.failure = ended.as_ref().err().map(|error| format!("{error:#}"));
    let recorded = file.write(&record);
    if is_foreground {
        say(summary);
        file.remove()?;
    }
    // `unmount` goes on when the lock is free, which must not be before this process is gone.
    std::mem::forget(file);
    ended.and(recorded.map_err(Into::into))?;
    let was_refused = is_foreground && jail.is_staged && !jail.review(true, false)?;
    Ok(if was_refused { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn catch_signals() -> io::Result<mpsc::Receiver<()>> {
    let (sender, receiver) = mpsc::channel(1);
    for number in ENDING_SIGNALS {
        let (mut caught, sender) = (signal(SignalKind::from_raw(number))?, sender.clone());
        tokio::spawn(async move {
            caught.recv().await;
            sender.send(()).await
        });
    }
    Ok(receiver)
}

fn mount(
    dirs: &Dirs,
    flags: &PolicyFlags,
    mountpoint: &Path,
    how: MountOptions,
) -> Result<(Jail, Served)> {
    check_mountpoint(dirs, mountpoint)?;
    let jail = Jail::open(&flags.resolve(&[], None)?, RunKind::Mount, |setup| {
        (setup.mountpoint, setup.roots_only) = (Some(mountpoint.to_owned()), true);
        setup.settings.clear();
        setup.passages.clear();
    })?;
    let mounted = jail.filesystem(None).and_then(|filesystem| {
        let shown = dirs.show(mountpoint);
        fs::create_dir_all(mountpoint).with_context(|| format!("cannot make {shown}"))?;
        filesystem.mount_at(mountpoint, how).map_err(|error| explain(&shown, &error))
    });
    let served = mounted.inspect_err(|_| drop(jail.close(Some(OWN_FAILURE))))?;
    Ok((jail, served))
}

fn check_mountpoint(dirs: &Dirs, mountpoint: &Path) -> Result<()> {
    let shown = dirs.show(mountpoint);
    if clear_stale(mountpoint).with_context(|| format!("cannot clear the dead mount at {shown}"))? {
        say(format_args!("fusejail: cleared a dead mount at {shown}"));
    }
    let problem = match fs::read_dir(mountpoint).map(|mut entries| entries.next()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => "is not a folder",
        Err(error) => return Err(error).context(format!("cannot mount on {shown}")),
        Ok(_) if is_mounted(mountpoint) => "has a filesystem mounted on it",
        Ok(Some(_)) => "is not empty",
        Ok(None) if std::env::current_dir().is_ok_and(|cwd| cwd == mountpoint) => {
            "is the current folder"
        }
        Ok(None) => return Ok(()),
    };
    bail!("{shown} {problem}; name an empty or a new folder to mount on")
}

fn explain(mountpoint: &str, error: &io::Error) -> anyhow::Error {
    let cause = error.to_string();
    if cause.contains("user_allow_other") {
        return anyhow!(
            "/etc/fuse.conf does not let ordinary users mount with --allow-other; \
             add the line `user_allow_other` to it, or mount as root"
        );
    }
    if cause.contains("mount failed: Permission denied") {
        return anyhow!(
            "cannot mount on {mountpoint}: a security module refuses it, as AppArmor does from Ubuntu \
             25.04 on; mount below your home folder, /mnt, /media or /tmp, or allow the place in \
             /etc/apparmor.d/local/fusermount3"
        );
    }
    anyhow!("cannot mount on {mountpoint}: {}; `fusejail doctor` names the fix", cause.trim())
}

/// Prints the project's path in the mount, which a container needs to exist.
fn announce(jail: &Jail, mountpoint: &Path, starter: Option<Starter>) -> Result<()> {
    let inside = mountpoint.join(jail.project.strip_prefix("/")?);
    if !jail.project.exists() {
        let cannot = || format!("cannot make the project, {}", jail.dirs.show(&jail.project));
        fs::create_dir_all(&inside).with_context(cannot)?;
    }
    // The daemon must not keep the volume that it was started on busy.
    std::env::set_current_dir("/")?;
    let line = [inside.as_os_str().as_bytes(), b"\n"].concat();
    Ok(match starter {
        Some(starter) => starter.release(&line),
        None => io::stdout().write_all(&line),
    }?)
}

/// Keeps the mount in step with the saved rules, until a signal or an unmount.
async fn stand(jail: &Jail, served: &Served, file: &RecordFile, signals: &mut mpsc::Receiver<()>) {
    while !served.has_ended() && !file.is_withdrawn() {
        if tokio::time::timeout(LOOKS_EVERY, signals.recv()).await.is_ok() {
            return;
        }
        let changed = jail.reload();
        if !changed.is_empty() {
            served.refresh(changed, Vec::new());
        }
    }
}
