//! Compiling what the user and the launcher say into the tree of marks.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::builtin::{BUILTIN, Name, places};
use super::fold::{Folding, Volumes};
use super::tree::{Mark, PathTree};
use super::{aliases, machine};
use crate::dirs::Dirs;
use crate::disk::Shortage;
use crate::options::SavedOptions;
use crate::path::{Links, Resolved, resolve_with};
use crate::repository::Knowledge;
use crate::root::{Root, Rules};
use crate::settings::Format;
use crate::{Access, Error, Result};

/// How many entries of a credential folder are checked for links to files elsewhere.
const LINKED_CREDENTIALS: usize = 64;

/// What happens when a file that was there before holds a secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Secrets {
    /// Reading it is refused.
    #[default]
    Withhold,
    /// It is served with the values masked, and cannot be changed.
    Redact,
    /// It is served, and the log says so.
    Allow,
}

/// All that a policy is made from. Every path in it is resolved.
#[derive(Clone, Debug)]
pub struct Setup {
    pub dirs: Dirs,
    pub project: Option<Root>,
    /// Where the run may make projects, if it has none.
    pub new_folders: Option<super::NewFolders>,
    pub session: Rules,
    pub saved: Rules,
    /// Read-only folders and files of programs, in which no name is secret.
    pub toolchains: Vec<Root>,
    /// Those of them that are somebody's sources, which are protected as any root is.
    pub checkouts: Vec<PathBuf>,
    /// Where package managers keep their downloads. As in `node_modules`, nothing there is secret.
    pub package_trees: Vec<PathBuf>,
    /// The parts of those that show through private space.
    pub caches: Vec<Root>,
    /// Read-only settings of tools, and how each is served without its credentials.
    pub settings: Vec<(Root, Option<Format>)>,
    /// Whether the system folders are readable.
    pub system: bool,
    /// Folders that are private to the run, as the home folder's dot-entries then are too.
    /// `None` where there is no private space.
    pub private: Option<Vec<PathBuf>>,
    /// Folders that can be entered though nothing in them is granted: the working folder.
    pub passages: Vec<PathBuf>,
    /// More of fusejail's own files, as they were named: a policy file.
    pub own: Vec<PathBuf>,
    /// Where the view stands on the host, if it does. It is one of fusejail's own files, and is
    /// never looked at: a daemon that waits for its own mount can wait for ever.
    pub mountpoint: Option<PathBuf>,
    /// Whether the view leaves out system folders and toolchains, which links can still lead to,
    /// and all private space but the temporary files through which a granted file is saved.
    pub roots_only: bool,
    pub unprotected: Vec<PathBuf>,
    /// What the user was asked about and declined.
    pub declined: Vec<Root>,
    pub git: Knowledge,
    pub secrets: Secrets,
    /// Whether dotenv files are served with their harmless values, and can be edited.
    pub selective: bool,
    /// More names of secret files.
    pub secret_names: Vec<Name>,
    /// Links with such a name that the run has met, beyond the search at its start.
    pub secret_links: Vec<PathBuf>,
    pub found_links: FoundLinks,
    /// Whether the logins of registries are added outside, so that tools can do without them.
    pub adds_logins: bool,
    /// Whether the user can be asked.
    pub asks: bool,
    /// Whether refusals are only recorded.
    pub audit_only: bool,
    pub folding: Folding,
}

/// What earlier compilations of a setup found by listing folders. A later one may be short of
/// descriptors, and must not protect less for it.
#[derive(Clone, Debug, Default)]
pub struct FoundLinks {
    in_credentials: BTreeSet<PathBuf>,
    with_secret_names: BTreeSet<PathBuf>,
    /// The roots that have been searched for those with no shortage.
    searched: BTreeSet<PathBuf>,
}

impl Setup {
    /// A setup under which nothing is allowed.
    pub fn new(dirs: Dirs) -> Self {
        Self {
            dirs,
            project: None,
            new_folders: None,
            session: Rules::default(),
            saved: Rules::default(),
            toolchains: Vec::new(),
            checkouts: Vec::new(),
            package_trees: Vec::new(),
            caches: Vec::new(),
            settings: Vec::new(),
            system: false,
            private: None,
            passages: Vec::new(),
            own: Vec::new(),
            mountpoint: None,
            roots_only: false,
            unprotected: Vec::new(),
            declined: Vec::new(),
            git: Knowledge::default(),
            secrets: Secrets::default(),
            selective: false,
            secret_names: Vec::new(),
            secret_links: Vec::new(),
            found_links: FoundLinks::default(),
            adds_logins: false,
            asks: false,
            audit_only: false,
            folding: Folding::default(),
        }
    }
}

/// A compiled [`Setup`].
pub struct Policy {
    pub(super) setup: Setup,
    pub(super) top: PathTree,
    /// The same with the marks of a survey, once a change is to be judged.
    pub(super) with_repositories: OnceLock<PathTree>,
    pub(super) volumes: Volumes,
    pub(super) has_unsearched: bool,
}

impl Policy {
    pub fn new(mut setup: Setup) -> Self {
        let volumes = Volumes::new(setup.folding, setup.mountpoint.clone());
        let (links, found) = (Links::default(), std::mem::take(&mut setup.found_links));
        let mut builder = Builder { top: PathTree::default(), volumes, links, found };
        builder.protect(&setup);
        builder.apply_rules(&setup);
        builder.add_implicit_roots(&setup);
        builder.add_aliases(&setup);
        if let (Some(folders), false) = (&setup.private, setup.roots_only) {
            builder.add_private_space(&setup, folders);
        }
        let has_unsearched = aliases::tops(&setup).any(|top| !builder.found.searched.contains(top));
        setup.found_links = builder.found;
        Self {
            setup,
            top: builder.top,
            with_repositories: OnceLock::new(),
            volumes: builder.volumes,
            has_unsearched,
        }
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Refuses a root that no grant could open.
    pub fn check_root(&self, root: &Root) -> Result<()> {
        let position = self.locate(&root.path);
        let what = match () {
            () if position.met(Mark::Own).is_some() => "one of fusejail's own files",
            () if position.met(Mark::Credentials).is_some() => "a credential location",
            () if position.met(Mark::Kernel).is_some() => "part of the run's own /proc or /dev",
            () => return Ok(()),
        };
        let path = self.setup.dirs.show(&root.path);
        Err(Error::invalid(format!(
            "{path} is protected: it is {what}, which is never granted; \
             copy what the command needs to another place"
        )))
    }

    /// Refuses a root that would stay protected if it were granted.
    pub fn check_request(&self, root: &Root) -> Result<()> {
        self.check_root(root)?;
        let Some(reason) = self.protection_of(root) else { return Ok(()) };
        Err(Error::invalid(format!(
            "{} is protected: it is {}; a grant does not lift that, but `--unprotect {}` does \
             for one run",
            self.setup.dirs.show(&root.path),
            reason.describe(),
            self.setup.dirs.argument(&root.path),
        )))
    }

    /// Refuses a grant of something that is protected or missing.
    pub fn check_grant(&self, root: &Root) -> Result<()> {
        self.check_request(root)?;
        match fs::symlink_metadata(&root.path) {
            Ok(_) => Ok(()),
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                Err(Error::invalid(format!(
                    "{} does not exist; create it first, or grant the folder that will hold it",
                    self.setup.dirs.show(&root.path)
                )))
            }
            Err(cause) => Err(Error::io("grant", &root.path, cause)),
        }
    }
}

/// [`Policy::check_grant`] under the built-in rules alone.
pub fn check_grantable(dirs: &Dirs, root: &Root) -> Result<()> {
    let mut setup = Setup::new(dirs.clone());
    setup.session.grants.push(root.clone());
    Policy::new(setup).check_grant(root)
}

struct Builder {
    top: PathTree,
    volumes: Volumes,
    links: Links,
    found: FoundLinks,
}

impl Builder {
    fn node(&mut self, path: &Path) -> &mut PathTree {
        self.top.reach(path, Mark::empty(), &self.volumes)
    }

    /// The node for `path`, with `mark` on it and on all above it.
    fn trail(&mut self, path: &Path, mark: Mark) -> &mut PathTree {
        self.top.reach(path, mark, &self.volumes).set(mark)
    }

    fn resolve(&mut self, path: &Path) -> Resolved {
        let resolved = resolve_with(path, |at| {
            if self.volumes.is_in_mount(at) { None } else { self.links.target_of(at) }
        });
        resolved.unwrap_or_else(|_| Resolved { path: path.to_owned(), links: Vec::new() })
    }

    /// Marks a protected path by its name and where that leads, and pins the way there.
    fn guard(&mut self, name: &Path, mark: Mark) -> PathBuf {
        let Resolved { path, links } = self.resolve(name);
        for link in &links {
            self.trail(link, Mark::Pinned);
        }
        if let (false, Some(folder), Some(last)) =
            (links.is_empty(), name.parent(), name.file_name())
        {
            let by_name = self.resolve(folder).path.join(last);
            self.node(&by_name).set(mark);
        }
        // A history linked to /dev/null must not take /dev/null with it.
        if !path.starts_with("/dev") {
            self.trail(&path, Mark::Pinned).set(mark);
        }
        path
    }

    fn protect(&mut self, setup: &Setup) {
        let dirs = &setup.dirs;
        let usual = [".config/fusejail", ".local/state/fusejail"].map(|own| dirs.home().join(own));
        let (config, state) = (dirs.config().to_owned(), dirs.state().to_owned());
        let chosen = [config, state, dirs.permissions(), SavedOptions::file(dirs)];
        for own in usual.iter().chain(&chosen).chain(&setup.own).chain(&setup.mountpoint) {
            self.guard(own, Mark::Own);
        }
        for file in &setup.own {
            let path = self.resolve(file).path;
            if !self.volumes.is_in_mount(&path) && path.is_file() {
                self.node(&path).set(Mark::File);
            }
        }
        for place in BUILTIN.credentials.iter().flat_map(|written| places(written, dirs)) {
            let path = self.guard(&place, Mark::Credentials);
            if self.links.is_missing(&path) {
                continue;
            }
            for entry in fs::read_dir(path).into_iter().flatten().flatten().take(LINKED_CREDENTIALS)
            {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) && entry.path().is_file() {
                    self.found.in_credentials.insert(entry.path());
                }
            }
        }
        for link in self.found.in_credentials.clone() {
            self.guard(&link, Mark::Credentials);
        }
        for place in &BUILTIN.system_credentials {
            if rustix::fs::access(place, rustix::fs::Access::READ_OK).is_ok() {
                self.guard(place, Mark::Credentials);
            }
        }
        for place in BUILTIN.runs_later.iter().flat_map(|written| places(written, dirs)) {
            // `ENV` is as often the folder of a virtual environment.
            if dirs.variable("ENV").is_none_or(|named| named != place || !named.is_dir()) {
                self.guard(&place, Mark::RunsLater);
            }
        }
        for file in &setup.unprotected {
            self.node(file).set(Mark::Unprotected);
        }
        for kernel in ["/proc", "/dev"] {
            self.node(Path::new(kernel)).set(Mark::Kernel);
        }
    }

    /// The node of a root, which can be reached by its path and by the name it was given.
    fn root(&mut self, root: &Root, mark: Mark) -> &mut PathTree {
        for link in &root.links {
            self.trail(link, Mark::Ancestor);
        }
        let is_file = !self.volumes.is_in_mount(&root.path)
            && fs::symlink_metadata(&root.path).is_ok_and(|found| !found.is_dir());
        if let (true, Access::Write, Some(folder)) = (is_file, root.access, root.path.parent()) {
            self.node(folder).set(Mark::SavesBeside);
        }
        let node = self.top.reach(&root.path, Mark::Ancestor, &self.volumes).set(mark);
        if is_file { node.set(Mark::File) } else { node }
    }

    fn programs(&mut self, setup: &Setup, root: &Root, mark: Mark) {
        if setup.roots_only {
            self.node(&root.path).set(mark)
        } else {
            self.root(root, mark)
        };
    }

    fn apply_rules(&mut self, setup: &Setup) {
        let pick =
            |root: &Root, read, write| if root.access == Access::Read { read } else { write };
        for root in &setup.session.grants {
            self.root(root, pick(root, Mark::SessionRead, Mark::SessionWrite));
        }
        for root in &setup.saved.grants {
            self.root(root, pick(root, Mark::SavedRead, Mark::SavedWrite));
        }
        let refusals = [
            (&setup.saved.denies, Mark::SavedDeny, Mark::SavedDenyWrite),
            (&setup.session.denies, Mark::SessionDeny, Mark::SessionDenyWrite),
            (&setup.declined, Mark::Declined, Mark::DeclinedWrite),
        ];
        // Or the name that is kept from change could be given to something else.
        let unchanging = setup.session.denies.iter().filter(|root| root.access == Access::Write);
        for path in unchanging.flat_map(|root| root.links.iter().chain([&root.path])) {
            self.trail(path, Mark::Pinned);
        }
        for (roots, all, changes) in refusals {
            for root in roots {
                self.node(&root.path).set(pick(root, all, changes));
            }
        }
    }

    fn add_implicit_roots(&mut self, setup: &Setup) {
        if let Some(project) = &setup.project {
            self.root(project, Mark::Project);
            if let Some(parent) = project.path.parent() {
                self.node(parent).set(Mark::ProjectParent);
                for missing in parent.ancestors().take_while(|folder| !folder.exists()) {
                    self.node(missing).set(Mark::ToBeMade);
                }
            }
        }
        if let Some(new) = &setup.new_folders {
            let marks = Mark::TakesNew | Mark::ProjectParent | Mark::Closed;
            self.trail(&new.parent, Mark::Ancestor).set(marks);
            for folder in &new.made {
                self.node(folder).set(Mark::Project);
            }
        }
        for root in &setup.toolchains {
            self.programs(setup, root, Mark::Toolchain);
        }
        for (folders, mark) in
            [(&setup.checkouts, Mark::Checkout), (&setup.package_trees, Mark::Packages)]
        {
            folders.iter().for_each(|folder| _ = self.node(folder).set(mark));
        }
        for (root, format) in &setup.settings {
            self.root(root, Mark::Settings).format = *format;
        }
        for folder in &setup.passages {
            self.trail(folder, Mark::Ancestor);
        }
        if setup.system {
            let macos = BUILTIN.macos_system.iter().filter(|_| cfg!(target_os = "macos"));
            for folder in BUILTIN.system.iter().chain(macos).filter(|folder| folder.exists()) {
                let Resolved { path, links } = self.resolve(folder);
                self.programs(setup, &Root { path, links, access: Access::Read }, Mark::System);
            }
            for path in machine::folders().into_iter().filter(|folder| folder.is_dir()) {
                self.programs(
                    setup,
                    &Root { path, links: Vec::new(), access: Access::Read },
                    Mark::System,
                );
            }
            for kernel in ["/proc", "/dev"].into_iter().filter(|_| !setup.roots_only) {
                self.trail(Path::new(kernel), Mark::Ancestor);
            }
        }
        for folder in &BUILTIN.quiet {
            self.node(folder).set(Mark::Quiet);
        }
    }

    /// Gives what a link with a protected name leads to that name too.
    fn add_aliases(&mut self, setup: &Setup) {
        let shortage = Shortage::default();
        let found = aliases::protected_links(setup, &shortage, |it| self.volumes.is_in_mount(it));
        self.found.with_secret_names.extend(found);
        for top in aliases::tops(setup) {
            if shortage.check().is_ok() {
                self.found.searched.insert(top.clone());
            } else if !self.found.searched.contains(top) {
                self.node(top).set(Mark::Unsearched);
            }
        }
        for link in self.found.with_secret_names.clone().iter().chain(&setup.secret_links) {
            let target = self.resolve(link).path;
            self.node(&target).aliases.extend(link.file_name().map(Into::into));
        }
    }

    fn add_private_space(&mut self, setup: &Setup, folders: &[PathBuf]) {
        let home = setup.dirs.home();
        for link in setup.dirs.home_links() {
            self.trail(link, Mark::Ancestor);
        }
        self.trail(home, Mark::Ancestor).set(Mark::Home);

        for cache in &setup.caches {
            cache.links.iter().for_each(|link| _ = self.trail(link, Mark::Ancestor));
            let marks = Mark::SessionRead | Mark::Private | Mark::Packages;
            self.top.reach(&cache.path, Mark::Ancestor, &self.volumes).set(marks);
        }

        // With these there, a tool goes on to its own entry in them, which the summary can name.
        let shared = [".config", ".local", ".local/share"].map(|name| home.join(name));
        for folder in shared {
            if folder.is_dir() && self.resolve(&folder).links.is_empty() {
                self.trail(&folder, Mark::Ancestor);
            }
        }

        let granted = setup.project.iter().chain(&setup.session.grants).chain(&setup.saved.grants);
        let real: Vec<&Path> =
            granted.map(|root| root.path.as_path()).chain([home]).chain(setup.place()).collect();
        for folder in folders {
            self.trail(folder, Mark::Ancestor).set(Mark::Private);
            // Beside a root in /tmp, a write is refused as it is anywhere else, and not lost.
            for first in
                real.iter().filter_map(|root| root.strip_prefix(folder).ok()?.iter().next())
            {
                self.node(&folder.join(first)).set(Mark::Closed);
            }
        }

        // A dot-folder that is shown as the link it is, for a root in it, stays private.
        let implicit = setup.toolchains.iter().chain(setup.settings.iter().map(|(root, _)| root));
        for link in implicit.flat_map(|root| &root.links) {
            let in_home = link.strip_prefix(home).map(|rest| rest.as_os_str().as_encoded_bytes());
            if in_home.is_ok_and(|rest| rest.starts_with(b".")) && link.is_dir() {
                let target = self.resolve(link).path;
                if !home.starts_with(&target) {
                    self.node(&target).set(Mark::Private);
                }
            }
        }
    }
}
