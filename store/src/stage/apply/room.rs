//! Whether each disk has room for the copies that a plan makes on it.

use std::io;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use fusejail_policy::text::printable;
use rustix::io::Errno;

use super::Disk;
use super::preview::{Preview, Seen};
use super::step::Step;
use crate::stage::walk::walk;

/// For each disk, a folder on it and the bytes that are needed there.
#[derive(Default)]
pub struct Room(HashMap<u32, (PathBuf, u64)>);

impl Room {
    /// Counts a step, which `preview` has not taken yet.
    pub fn take(&mut self, disk: &Disk, preview: &Preview, step: &Step) {
        let Step::Copy { pairs, makes: true } = step else { return };
        let Some((_, first)) = pairs.first() else { return };
        let (mut bytes, mut counted, target) = (0, HashSet::default(), disk.at(first));
        for (source, copy) in pairs {
            let Seen::Real(source) = preview.see(source) else { continue };
            // A copy that a stopped apply left is removed first.
            for (top, sign) in [(source, 1), (disk.at(copy), -1)] {
                let _ = walk(&disk.tree, &top, |_, stat| {
                    let is_first = stat.links == 1 || counted.insert(stat.id);
                    bytes += sign * i64::from(is_first) * stat.blocks as i64 * 512;
                    Ok(())
                });
            }
        }
        let mut folders = target.ancestors().skip(1);
        if let Some((folder, stat)) = folders.find_map(|at| Some((at, disk.tree.stat(at).ok()?))) {
            self.0.entry(stat.id.device).or_insert((folder.to_owned(), 0)).1 += bytes.max(0) as u64;
        }
    }

    pub fn check(&self, disk: &Disk) -> io::Result<()> {
        for (folder, needed) in self.0.values() {
            // Some filesystems give no sizes.
            let volume = disk.tree.volume(folder).ok().filter(|volume| volume.f_blocks > 0);
            let free = volume.map_or(u64::MAX, |volume| volume.f_bavail * volume.f_frsize);
            if *needed > free {
                let [needed, free] = [needed, &free].map(|bytes| bytes.div_ceil(1024));
                let (full, folder) = (io::Error::from(Errno::NOSPC), printable(folder));
                let text = format!(
                    "{full}: the disk of {folder} has {free} KiB free, and needs {needed} KiB"
                );
                return Err(io::Error::new(full.kind(), text));
            }
        }
        Ok(())
    }
}
