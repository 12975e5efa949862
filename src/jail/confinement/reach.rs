//! The real paths that stay readable: those for which the view would give the same answers.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use fusejail_policy::engine::{Facts, Intent, Policy, Setup};

pub const RESOLVER_FILE: &str = "/etc/resolv.conf";
/// What some systems link to a place outside their own folders.
const SYSTEM_LINKS: [&str; 2] = [RESOLVER_FILE, "/etc/ssl/certs"];

#[derive(Debug, Default)]
pub struct Reach {
    /// The system folders, or the parts of them that hold nothing protected.
    pub system: Vec<PathBuf>,
    /// The toolchains that hold nothing protected.
    pub toolchains: Vec<PathBuf>,
    /// Parts of the other toolchains, and settings, for programs that know them by a fixed path.
    pub besides: Vec<PathBuf>,
    /// Settings in the system folders that hold credentials, and so are only for the view to serve.
    pub stripped: Vec<PathBuf>,
}

impl Reach {
    pub fn of(policy: &Policy, facts: &dyn Facts) -> Self {
        // What is reached by its real path is not logged, so an audit leaves no more open.
        if policy.setup().audit_only {
            return Self::of(
                &Policy::new(Setup { audit_only: false, ..policy.setup().clone() }),
                facts,
            );
        }
        let (setup, mut reach) = (policy.setup(), Self::default());
        let system = policy.system_folders();
        let is_system = |path: &Path| system.iter().any(|folder| path.starts_with(folder));
        system.iter().for_each(|folder| plain_parts(policy, folder, &mut reach.system));
        for root in setup.toolchains.iter().filter(|root| !is_system(&root.path)) {
            match policy.is_plainly_read_only(&root.path) {
                true => reach.toolchains.push(root.path.clone()),
                false => plain_parts(policy, &root.path, &mut reach.besides),
            }
        }
        let linked: Vec<_> = SYSTEM_LINKS.iter().flat_map(fs::canonicalize).collect();
        for (root, _) in setup.settings.iter().filter(|(root, _)| !is_system(&root.path)) {
            let is_served_as_it_is = || {
                let verdict = policy.decide(&root.path, Intent::Read, facts);
                verdict.permit().is_some_and(|permit| permit.filter().is_none())
            };
            // A folder's files are not judged one by one, so only the system's own link counts.
            let is_vouched_for =
                linked.contains(&root.path) && policy.mentioned_in(&root.path).is_empty();
            if (is_vouched_for || root.path.is_file()) && is_served_as_it_is() {
                // A rule holds for a file and not for its name, and resolvers replace theirs.
                let folder =
                    root.path.parent().filter(|it| is_vouched_for && is_public(policy, it));
                reach
                    .besides
                    .push(folder.filter(|_| root.path.is_file()).unwrap_or(&root.path).into());
            }
        }
        let formatted = setup.settings.iter().filter(|(_, format)| format.is_some());
        let paths = formatted.map(|(root, _)| &root.path);
        reach.stripped = paths.filter(|path| is_system(path)).cloned().collect();
        reach
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.system.iter().chain(&self.toolchains).chain(&self.besides)
    }

    /// Whether a program at the resolved `path` finds all of its installation readable.
    pub fn covers(&self, path: &Path) -> bool {
        self.system.iter().chain(&self.toolchains).any(|folder| path.starts_with(folder))
    }
}

/// Whether `folder` is a service's, with nothing in it that is the user's own or kept from others.
fn is_public(policy: &Policy, folder: &Path) -> bool {
    let is_for_all = |entry: io::Result<fs::DirEntry>| {
        let found = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)));
        found.is_ok_and(|(path, it)| match it.is_dir() {
            true => {
                fs::read_dir(path).map_or(it.mode() & 0o001 == 0, |mut all| all.all(is_readable))
            }
            false => !it.is_file() || it.mode() & 0o004 != 0 || fs::File::open(path).is_err(),
        })
    };
    fn is_readable(entry: io::Result<fs::DirEntry>) -> bool {
        entry.and_then(|it| it.metadata()).is_ok_and(|it| !it.is_dir() && it.mode() & 0o004 != 0)
    }
    let is_a_service = folder.strip_prefix("/run").is_ok_and(|rest| {
        rest.iter()
            .next()
            .is_some_and(|first| !["user", "media", "secrets"].iter().any(|it| first == *it))
    });
    let is_named = |path: &Path| path.starts_with(folder) || folder.starts_with(path);
    let setup = policy.setup();
    let denies = setup.session.denies.iter().chain(&setup.saved.denies);
    is_a_service
        && !denies.map(|deny| &deny.path).chain(&setup.own).any(|path| is_named(path))
        && fs::read_dir(folder).is_ok_and(|mut entries| entries.all(is_for_all))
}

/// A rule on a folder holds for all below it, so one with an exception is allowed piece by piece.
fn plain_parts(policy: &Policy, path: &Path, parts: &mut Vec<PathBuf>) {
    if policy.is_plainly_read_only(path) {
        parts.push(path.to_owned());
    } else if !policy.mentioned_in(path).is_empty() {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()) {
                plain_parts(policy, &entry.path(), parts);
            }
        }
    }
}
