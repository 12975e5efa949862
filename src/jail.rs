//! One confined execution: its policy, its log, its private space and its filesystem.

mod confinement;
mod flags;
mod home;
#[cfg_attr(not(target_os = "linux"), path = "jail/network/unenforced.rs")]
pub mod network;
mod option_flags;
mod own_program;
mod place;
mod scratch;
mod stage;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use fusejail_mount::{Asker, Filesystem, Options};
use fusejail_policy::Package;
use fusejail_policy::asking::Admitted;
use fusejail_policy::audit::RunKind;
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::{Policy, Setup};
use fusejail_policy::hosts::Gate;
use fusejail_policy::options::RunOptions;
use fusejail_policy::permissions::Saved;
use fusejail_policy::place::Workspace;
use fusejail_policy::session::{Purpose, Session};
use fusejail_policy::text::shell_word;
use fusejail_store::ScratchStore;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use confinement::{Launched, socket_variables};
pub use flags::{Invocation, PolicyFlags};
use home::KeptHome;
pub use home::temporary_folders;
use scratch::Scratch;

use crate::identity::installed_version;
use crate::say;

pub struct Jail {
    pub dirs: Dirs,
    pub cwd: PathBuf,
    /// Under `--new`, the folder in which projects are made.
    pub project: PathBuf,
    /// The workspace around the project, if the run is kept out of it.
    pub hidden_workspace: Option<Workspace>,
    /// Empty for a mount.
    pub command: Vec<OsString>,
    pub options: RunOptions,
    /// Whose saved rules apply.
    pub package: Option<Package>,
    /// The installed folder of the package that the command runs.
    pub package_dir: Option<PathBuf>,
    /// Grants for other versions of the package.
    pub lapsed: Vec<Saved>,
    pub session: Arc<Session>,
    /// The host rules, once a guarded network has started.
    pub gate: OnceLock<Arc<Gate>>,
    #[cfg(target_os = "linux")]
    guarded: OnceLock<network::Guarded>,
    pub scratch: Scratch,
    pub home: Option<KeptHome>,
    /// Whether changes go to a stage, and not to the host.
    pub is_staged: bool,
    pub stores: stage::Stores,
    /// What the summary should also say.
    pub notes: Mutex<Vec<String>>,
    /// How the jail changed what the command produced, for the summary to start with.
    pub warnings: Mutex<Vec<String>>,
}

impl Jail {
    /// Works out the policy, which `adjust` may complete, and starts the log.
    pub fn open(
        invocation: &Invocation,
        kind: RunKind,
        adjust: impl FnOnce(&mut Setup),
    ) -> Result<Self> {
        let (dirs, command) = (invocation.dirs.clone(), invocation.command);
        let flags::Terms { mut setup, cwd, package, package_dir, suspects, policy_file, lapsed } =
            invocation.terms()?;
        let Some(project) = setup.place().map(PathBuf::from) else {
            let (what, new) = match cwd == dirs.home() {
                true if kind == RunKind::Run => {
                    ("is", ", or allow only new folders here with --new")
                }
                is_home => (if is_home { "is" } else { "holds" }, ""),
            };
            bail!(
                "the current folder {what} your home folder, too much to take as the project; \
                 change to the project's folder, or name it with --project DIR{new}"
            );
        };
        adjust(&mut setup);
        setup.asks &= !invocation.place.stops_asking;
        let staged = invocation.options.stage;
        let purpose = Purpose { kind, command, package: package.as_ref(), staged, policy_file };
        let session = Arc::new(Session::start(Policy::checked(setup)?, purpose)?);
        for blocked in suspects {
            if session.admitted(&blocked, true)? != Admitted::Blocked {
                continue;
            }
            session.admit(&blocked, true)?;
            session.log().seal(Some(crate::OWN_FAILURE.into()))?;
            let name = shell_word(blocked.name());
            bail!(
                "{} is blocked, so it was not started; to lift a saved block: fusejail generators forget {name}",
                blocked.label()
            );
        }
        if session.policy().setup().audit_only {
            say(
                "fusejail: --audit does not protect: the command sees and changes your real files, secrets too",
            );
        }
        let scratch = Scratch::create(&dirs, session.log().id())?;
        let home = (kind == RunKind::Run).then(|| KeptHome::open(&session, invocation));
        let notes = Mutex::new([&invocation.notes[..], &invocation.place.notes].concat());
        Ok(Self {
            dirs,
            cwd,
            project,
            hidden_workspace: invocation.place.hidden.clone(),
            command: command.to_vec(),
            options: invocation.options.clone(),
            package,
            package_dir,
            lapsed,
            session,
            gate: OnceLock::new(),
            #[cfg(target_os = "linux")]
            guarded: OnceLock::new(),
            scratch,
            home: home.transpose()?.flatten(),
            is_staged: invocation.options.stage,
            stores: stage::Stores::new(&invocation.options),
            notes,
            warnings: Mutex::new([invocation.idle_reads(), invocation.idle_names()].concat()),
        })
    }

    pub fn filesystem(&self, asker: Option<Arc<dyn Asker>>) -> Result<Filesystem> {
        // It holds a descriptor for each file that any process of the command has open.
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let (session, host) = (Arc::clone(&self.session), self.host_store()?);
        let scratch = ScratchStore::new(self.scratch.folder(), Arc::clone(&host))?;
        let caches = session.policy().setup().caches.iter().map(|root| root.path.clone()).collect();
        let lasting = self.home.as_ref().map(KeptHome::store).transpose()?;
        let scratch =
            scratch.keeping(lasting).caching(caches).within(Arc::clone(&self.stores.quota));
        Ok(Filesystem::new(Options { session, host, scratch, asker })?)
    }

    /// The package, with its version if `npx` has downloaded it by now. The command can forge that
    /// version, so it only ever labels: it picks no saved grant.
    pub fn package_now(&self) -> Option<Package> {
        let package = self.package.as_ref()?;
        let cache = self.private_file(&self.dirs.home().join(".npm/_npx"));
        let learned = package.version().is_none().then(|| installed_version(package, &cache));
        Some(learned.flatten().unwrap_or_else(|| package.clone()))
    }

    /// Takes in the saved rules if they have changed, and gives the paths whose rules did.
    pub fn reload(&self) -> Vec<PathBuf> {
        if let Err(error) = self.session.reload(None, std::time::Duration::ZERO) {
            self.note(format!("saved grants were dropped during the run: {error}"));
        }
        self.session.take_changed()
    }

    pub fn note(&self, note: String) {
        add_once(&self.notes, note);
    }

    /// `warning` says what is different from an unconfined run, and the one thing to do.
    pub fn warn(&self, warning: String) {
        add_once(&self.warnings, warning);
    }

    /// Seals the log and throws private space away. Fails if the log is not whole.
    pub fn close(&self, status: Option<u8>) -> Result<()> {
        self.close_stores();
        let handed_over = self.hand_over_home().context("cannot keep the home for the new project");
        let sealed = self.session.log().seal(status.map(i32::from));
        self.scratch.discard();
        if let Some(failure) = self.session.failure() {
            bail!("all access was stopped, because the log could not be written: {failure}");
        }
        sealed?;
        handed_over
    }
}

fn add_once(lines: &Mutex<Vec<String>>, line: String) {
    let mut lines = lines.lock();
    if !lines.contains(&line) {
        lines.push(line);
    }
}
