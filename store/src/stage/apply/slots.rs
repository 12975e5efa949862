//! Finding places to keep things on the disk where they belong, so that moving them is one rename.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Disk;
use super::step::Step;
use crate::stage::change::Stored;

/// Two folders have the same one if a rename can go between them.
pub type Volume = (u32, u64);

/// A temporary folder on a disk other than the stage's.
struct Depot {
    folder: PathBuf,
    /// From the stage to here.
    deliveries: Vec<(Stored, Stored)>,
    /// From the stage to here, for what is displaced: a plan copies these the other way.
    returns: Vec<(Stored, Stored)>,
}

pub struct Slots<'a> {
    disk: &'a Disk,
    /// The folder of this apply in the stage.
    batch: &'a Path,
    depot_name: String,
    count: usize,
    home: Volume,
    volumes: HashMap<PathBuf, Volume>,
    depots: HashMap<Volume, Depot>,
}

/// The volume of `path`, or of the nearest thing above it that can be reached.
pub fn volume(disk: &Disk, path: &Path) -> Volume {
    let of = |path: &Path| {
        let device = disk.tree.stat(path)?.id.device;
        #[cfg(target_os = "linux")]
        let mount = {
            use rustix::fs::{AtFlags, StatxFlags, statx};
            let (folder, name) = disk.tree.parent(path)?;
            statx(folder, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::MNT_ID)?.stx_mnt_id
        };
        #[cfg(not(target_os = "linux"))]
        let mount = 0;
        io::Result::Ok((device, mount))
    };
    path.ancestors().find_map(|above| of(above).ok()).unwrap_or_default()
}

impl<'a> Slots<'a> {
    /// `folders` are all of the host's whose entries change.
    pub fn new<'f>(
        disk: &'a Disk,
        batch: &'a Path,
        folders: impl Iterator<Item = &'f PathBuf>,
    ) -> Self {
        let run = disk.stage.parent().and_then(Path::file_name).unwrap_or_default();
        let mut slots = Self {
            disk,
            batch,
            depot_name: format!(".fusejail-{}", run.display()),
            count: 0,
            home: volume(disk, &disk.stage),
            volumes: HashMap::default(),
            depots: HashMap::default(),
        };
        // The highest stays where it is: moving or removing it would change a higher one.
        let mut folders: Vec<_> = folders.collect();
        folders.sort_by_cached_key(|folder| folder.iter().count());
        for folder in folders {
            let volume = slots.volume(folder);
            if volume != slots.home {
                slots.depots.entry(volume).or_insert_with(|| Depot {
                    folder: folder.join(&slots.depot_name),
                    deliveries: Vec::new(),
                    returns: Vec::new(),
                });
            }
        }
        slots
    }

    fn volume(&mut self, folder: &Path) -> Volume {
        if let Some(known) = self.volumes.get(folder) {
            return *known;
        }
        *self.volumes.entry(folder.to_owned()).or_insert(volume(self.disk, folder))
    }

    pub fn in_stage(&mut self) -> Stored {
        self.count += 1;
        Stored::from(self.batch.join(self.count.to_string()))
    }

    /// A new slot in the stage and, if `folder` is on another disk, its twin there.
    fn pair(&mut self, folder: &Path) -> (Stored, Option<(&mut Depot, Stored)>) {
        let (volume, slot) = (self.volume(folder), self.in_stage());
        let name = self.count.to_string();
        let twin = self.depots.get_mut(&volume).map(|depot| {
            let twin = Stored::from(depot.folder.join(name));
            (depot, twin)
        });
        (slot, twin)
    }

    /// For something of `folder` that is on its way to another place.
    pub fn passing(&mut self, folder: &Path) -> Stored {
        let (slot, twin) = self.pair(folder);
        twin.map_or(slot, |(_, twin)| twin)
    }

    /// For something of `folder` that is kept for an undo.
    pub fn keeping(&mut self, folder: &Path) -> Stored {
        let (slot, twin) = self.pair(folder);
        let Some((depot, twin)) = twin else { return slot };
        depot.returns.push((slot, twin.clone()));
        twin
    }

    /// From where to move `source`, in the stage, into `folder`.
    pub fn delivering(&mut self, source: &Stored, folder: &Path) -> Stored {
        let Some((depot, twin)) = self.pair(folder).1 else { return source.clone() };
        depot.deliveries.push((source.clone(), twin.clone()));
        twin
    }

    /// The steps that set up the other disks, and those that clear them.
    pub fn finish(self) -> (Vec<Step>, Vec<Step>) {
        let (mut first, mut last) = (Vec::new(), Vec::new());
        for Depot { folder, deliveries, returns } in self.depots.into_values() {
            let depot = |makes| Step::Folder { path: folder.as_path().into(), mode: 0o700, makes };
            let back = returns.iter().map(|(slot, twin)| (twin.clone(), slot.clone())).collect();
            first.extend([depot(true), Step::Copy { pairs: deliveries, makes: true }]);
            last.push(Step::Copy { pairs: back, makes: true });
            last.extend([Step::Copy { pairs: returns, makes: false }, depot(false)]);
        }
        (first, last)
    }
}
