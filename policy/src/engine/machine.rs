//! The parts of `/sys` from which tools learn how many cores and how much memory they have.

use std::fs;
use std::path::{Path, PathBuf};

use super::builtin::BUILTIN;

const CONTROLLERS: [&str; 4] = ["", "cpu", "cpuset", "memory"];

/// Of the control groups only this process's own are shown: the others' names say what else runs.
pub(super) fn folders() -> Vec<PathBuf> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let top = Path::new("/sys/fs/cgroup").join(controllers);
        let is_wanted = controllers.split(',').any(|name| CONTROLLERS.contains(&name));
        // Beside the first version's controllers, the second has none. In a container, the top of
        // the hierarchy may be the group itself.
        let is_mounted = top.join("cgroup.procs").exists();
        let own = Some(top.join(group)).filter(|own| !group.contains("..") && own.is_dir());
        (is_wanted && is_mounted).then(|| own.unwrap_or(top).components().collect())
    });
    BUILTIN.machine.iter().cloned().chain(own).collect()
}
