//! The processes and mounts that a world's commands have left.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use super::World;

impl World {
    /// The live processes that this world's commands started, known by an inherited variable.
    pub fn processes(&self) -> Vec<Pid> {
        let mark = [b"TEST_WORLD=", self.folders[0].path().as_os_str().as_bytes()].concat();
        let ours = |process: fs::DirEntry| {
            let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
            let variables = fs::read(process.path().join("environ")).ok()?;
            variables.split(|byte| *byte == 0).any(|variable| variable == mark).then_some(pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }

    /// The mount points in this world that the test's own process sees.
    pub fn mounts(&self) -> Vec<PathBuf> {
        let table = fs::read("/proc/self/mounts").unwrap_or_default();
        let table = String::from_utf8_lossy(&table);
        let points = table.lines().filter_map(|line| line.split(' ').nth(1));
        points
            .map(|point| PathBuf::from(point.replace("\\040", " ")))
            .filter(|point| self.folders.iter().any(|folder| point.starts_with(folder)))
            .collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        for pid in self.processes() {
            let _ = kill_process(pid, Signal::KILL);
        }
        for point in self.mounts().iter().rev() {
            let _ = Command::new("fusermount3").arg("-uz").arg(point).status();
        }
    }
}
