//! One confined execution: its policy, its log, its private space and its filesystem.

mod flags;
mod saved;
mod scratch;
mod stage;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use fusejail_mount::{Asker, Filesystem, Options};
use fusejail_policy::Package;
use fusejail_policy::audit::{Log, Op, Outcome, RunKind, Start};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::engine::Setup;
use fusejail_policy::permissions::{Permissions, Saved};
use fusejail_policy::session::{Actor, Session};
use fusejail_policy::text::shell_word;
use fusejail_store::{HostStore, Store};
use parking_lot::Mutex;

pub use flags::{PolicyFlags, compile, refuse_pattern};
use scratch::Scratch;

use crate::identity::installed_version;
use crate::say;

pub struct Jail {
    pub dirs: Dirs,
    pub cwd: PathBuf,
    pub project: PathBuf,
    /// Whose saved rules apply.
    pub package: Option<Package>,
    /// The installed folder of the package that the command runs.
    pub package_dir: Option<PathBuf>,
    /// Grants for other versions of the package.
    pub lapsed: Vec<Saved>,
    pub session: Arc<Session>,
    pub scratch: Scratch,
    /// Whether changes go to a stage, and not to the host.
    pub is_staged: bool,
    /// What the summary should also say.
    pub notes: Mutex<Vec<String>>,
    watched: Mutex<saved::Watched>,
}

impl Jail {
    /// Works out the policy, which `adjust` may complete, and starts the log.
    pub fn open(
        flags: &PolicyFlags,
        kind: RunKind,
        command: &[OsString],
        adjust: impl FnOnce(&mut Setup),
    ) -> Result<Self> {
        let dirs = Dirs::from_env()?;
        let watched = Mutex::new(saved::Watched::since(Permissions::stamp(&dirs)));
        let flags::Terms { mut setup, cwd, package, package_dir, blocked, lapsed } =
            flags.terms(&dirs, command)?;
        let Some(project) = setup.project.as_ref().map(|root| root.path.clone()) else {
            let what = if cwd == dirs.home() { "is" } else { "holds" };
            bail!(
                "the current folder {what} your home folder, too much to take as the project; \
                 change to the project's folder, or name it with --project DIR"
            );
        };
        adjust(&mut setup);
        let policy = compile(setup)?;
        let setup = policy.setup();
        let start = Start {
            kind,
            command,
            project: Some(&project),
            package: package.as_ref(),
            audit_only: setup.audit_only,
            staged: flags.stage,
            rules: &setup.session,
        };
        let log = Log::create(&dirs, start)?;
        let session = Arc::new(Session::new(policy, log, package.as_ref()));

        if let Some(blocked) = blocked {
            session.record(
                Op::Admit,
                Path::new(""),
                Outcome::Denied,
                "blocked",
                Actor::default(),
            )?;
            session.log().seal(Some(crate::OWN_FAILURE.into()))?;
            let name = shell_word(blocked.name());
            bail!(
                "{} is blocked, so it was not started; to lift a saved block: fusejail generators forget {name}",
                blocked.label()
            );
        }
        let policy = session.policy();
        for file in &policy.setup().unprotected {
            session.record(Op::Unprotect, file, Outcome::Allowed, "unprotect", Actor::default())?;
        }
        if policy.setup().audit_only {
            say(
                "fusejail: --audit does not protect: the command sees and changes your real files, secrets too",
            );
        }
        let scratch = Scratch::create(&dirs, session.log().id())?;
        let notes = Mutex::default();
        Ok(Self {
            dirs,
            cwd,
            project,
            package,
            package_dir,
            lapsed,
            session,
            scratch,
            is_staged: flags.stage,
            notes,
            watched,
        })
    }

    pub fn filesystem(&self, asker: Option<Arc<dyn Asker>>) -> Result<Filesystem> {
        let host: Arc<dyn Store> = if self.is_staged {
            Arc::new(self.start_stage()?)
        } else {
            Arc::new(HostStore::new()?)
        };
        let (session, scratch) = (Arc::clone(&self.session), self.scratch.folder().to_owned());
        Ok(Filesystem::new(Options { session, host, scratch, asker })?)
    }

    /// The package, with its version if `npx` has downloaded it by now. The command can forge that
    /// version, so it only ever labels: it picks no saved grant.
    pub fn package_now(&self) -> Option<Package> {
        let package = self.package.as_ref()?;
        let cache = self.scratch.real(&self.dirs.home().join(".npm/_npx"));
        let learned = package.version().is_none().then(|| installed_version(package, &cache));
        Some(learned.flatten().unwrap_or_else(|| package.clone()))
    }

    pub fn note(&self, note: String) {
        let mut notes = self.notes.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Seals the log and throws private space away. Fails if the log is not whole.
    pub fn close(&self, status: Option<u8>) -> Result<()> {
        let sealed = self.session.log().seal(status.map(i32::from));
        self.scratch.discard();
        if let Some(failure) = self.session.failure() {
            bail!("all access was stopped, because the log could not be written: {failure}");
        }
        Ok(sealed?)
    }
}
