//! The program that mounts and unmounts for an ordinary user on Linux.

use std::path::Path;

/// Where it is installed. It runs unconfined, so `PATH`, which may lead into a project, has no say.
pub fn fusermount() -> &'static Path {
    const USUAL: &str = "/usr/bin/fusermount3";
    let places =
        ["/run/wrappers/bin/fusermount3", USUAL, "/bin/fusermount3", "/usr/local/bin/fusermount3"];
    Path::new(places.into_iter().find(|path| Path::new(path).exists()).unwrap_or(USUAL))
}
