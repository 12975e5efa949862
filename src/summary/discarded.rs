//! The summary's lines about what was written to private space.

use std::fs;
use std::path::{Path, PathBuf};

use fusejail_policy::Access;
use fusejail_policy::engine::Remedy;
use fusejail_policy::session::Tally;

use super::{Row, Summary};

/// Folders that many tools share, so that only what is in them says whose files these were.
const SHARED: [&str; 5] = [".cache", ".config", ".local", "share", "state"];
/// The most entries looked at, however many the command made.
const EXAMINED: usize = 1000;

impl Summary<'_> {
    pub(super) fn discarded(&self, tally: &Tally) -> Vec<Row> {
        let mut places = self.private_places();
        let mut rows = Vec::new();
        let needed = tally.link_targets.iter().find_map(|(target, link)| {
            let place = places.iter().position(|place| target.starts_with(place))?;
            Some((places.remove(place), link))
        });
        let row = |path, advice| Row { label: "discarded", op: "write".into(), path, advice };
        if let Some((place, link)) = needed {
            rows.push(row(
                self.show(&place),
                format!("but {} points into it; {}", self.show(link), self.keep(&place)),
            ));
        }
        if let Some((path, first)) =
            self.list(places.iter().map(|place| self.show(place)).collect()).zip(places.first())
        {
            rows.push(row(path, format!("private to the run; {}", self.keep(first))));
        }
        rows
    }

    fn keep(&self, place: &Path) -> String {
        let create_first = place.symlink_metadata().is_err();
        let remedy = Remedy {
            grant: Some((place.to_owned(), Access::Write)),
            create_first,
            ..Remedy::default()
        };
        self.fix("keep", &remedy).unwrap_or_default()
    }

    /// The topmost things that the command left in private space, those in the home folder first.
    fn private_places(&self) -> Vec<PathBuf> {
        let (jail, policy) = (self.jail, self.jail.session.policy());
        let mut places = Vec::new();
        let mut ahead = vec![PathBuf::from("/")];
        while let Some(folder) = ahead.pop().filter(|_| places.len() < EXAMINED) {
            for entry in fs::read_dir(jail.scratch.real(&folder))
                .into_iter()
                .flatten()
                .flatten()
                .take(EXAMINED)
            {
                let path = folder.join(entry.file_name());
                let is_shared = || {
                    policy.leads_to_a_root(&path)
                        || SHARED.iter().any(|name| entry.file_name() == *name)
                };
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if is_folder && is_shared() { ahead.push(path) } else { places.push(path) }
            }
        }
        places.sort_by_key(|place| (!place.starts_with(jail.dirs.home()), place.clone()));
        places
    }
}
