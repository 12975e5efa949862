//! Waiting until a file may have changed, at no cost while it has not.

use std::path::PathBuf;
use std::time::Duration;

/// The least time between two looks at the file, and the usual time where the system gives no notice.
const PAUSE: Duration = Duration::from_millis(250);
/// Giving up a watch takes the kernel milliseconds, which a run shorter than this would feel.
const LOOKS_BEFORE_WATCHING: u32 = 4;

/// Calls `look` soon after each change of the file at `path`, and perhaps at other times.
pub async fn on_each(path: PathBuf, look: impl Fn()) -> std::convert::Infallible {
    for _ in 0..LOOKS_BEFORE_WATCHING {
        tokio::time::sleep(PAUSE).await;
        look();
    }
    #[cfg(target_os = "linux")]
    let Err(error) = watch(&path, &look).await;
    #[cfg(not(target_os = "linux"))]
    let error = std::io::ErrorKind::Unsupported;
    tracing::debug!(%error, ?path, "polling, for want of a watch");
    loop {
        tokio::time::sleep(PAUSE).await;
        look();
    }
}

#[cfg(target_os = "linux")]
async fn watch(
    path: &std::path::Path,
    look: impl Fn(),
) -> std::io::Result<std::convert::Infallible> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags as On};
    use rustix::io::Errno;

    let events = On::CREATE | On::DELETE | On::MOVE | On::MODIFY | On::ATTRIB;
    let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    let notices = super::ready::Watched::new(&queue)?;
    loop {
        while rustix::io::read(&queue, &mut [0; 4096]).is_ok() {}
        // Any name on the way to the file can be replaced, so each folder that holds one is watched.
        // So is the file, which may be mounted from elsewhere.
        let mut failure = None;
        let mut add = |place: &std::path::Path| {
            let failed = inotify::add_watch(&queue, place, events).err();
            failure = failure.or(failed.filter(|errno| *errno != Errno::NOENT));
        };
        let file = fusejail_policy::path::resolve_with(path, |step| {
            step.parent().map(&mut add);
            std::fs::read_link(step).ok()
        })?;
        add(&file.path);
        failure.map_or(Ok(()), Err)?;
        look();
        notices.readable().await?;
        tokio::time::sleep(PAUSE).await;
    }
}
