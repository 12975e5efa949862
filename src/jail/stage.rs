//! Where a jail's changes go: to a stage, or to the host with the means to undo them.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use fusejail_policy::audit;
use fusejail_policy::options::RunOptions;
use fusejail_policy::repository::{FileTree, Host, Staged};
use fusejail_policy::session::Ending;
use fusejail_store::stage::kept::{self, Outcome, UndoableStore};
use fusejail_store::stage::{RunRules, Stage, StagedStore};
use fusejail_store::{AsOverlay, HostStore, Quota, Store};

use super::Jail;

pub struct Stores {
    pub quota: Arc<Quota>,
    /// Once the filesystem has started, unless it is staged or was told to keep nothing.
    undoable: OnceLock<io::Result<Arc<UndoableStore>>>,
    /// Once the filesystem has started, if it is staged.
    staged: OnceLock<Arc<dyn Store>>,
    outcome: OnceLock<Outcome>,
}

impl Stores {
    pub fn new(options: &RunOptions) -> Self {
        let quota = Quota::new(options.max_disk.map(|size| size.0));
        Self { quota, undoable: OnceLock::new(), staged: OnceLock::new(), outcome: OnceLock::new() }
    }
}

impl Jail {
    /// The store that stands for the host.
    pub(super) fn host_store(&self) -> Result<Arc<dyn Store>> {
        let run = self.session.log().dir();
        kept::settle_killed(&audit::runs_folder(&self.dirs));
        if self.is_staged {
            let folder = run.join("stage");
            let failed = || format!("cannot make a stage in {}", self.dirs.show(&folder));
            let store = StagedStore::create(&folder).with_context(failed)?;
            self.keep_rules(folder.clone()).with_context(failed)?;
            let store = Arc::new(store.within(Arc::clone(&self.stores.quota)));
            return Ok(Arc::clone(self.stores.staged.get_or_init(|| store)));
        }
        let start = || {
            let store = UndoableStore::create(run)?;
            self.keep_rules(store.folder()).map(|()| Arc::new(store))
        };
        Ok(match (!self.options.no_undo).then(|| self.stores.undoable.get_or_init(start)) {
            Some(Ok(store)) => Arc::<UndoableStore>::clone(store),
            _ => Arc::new(HostStore::new()?),
        })
    }

    /// Keeps the run's rules in `folder` as they change, so that a kill loses no answer.
    fn keep_rules(&self, folder: PathBuf) -> io::Result<()> {
        let package = self.package.clone();
        RunRules::of(self.session.policy().setup(), package.as_ref()).save(&folder)?;
        self.session.watch(move |setup| {
            // Without the new grant, `apply` refuses what needed it.
            if let Err(cause) = RunRules::of(setup, package.as_ref()).save(&folder) {
                tracing::warn!(%cause, "cannot save the rules of the run");
            }
        });
        Ok(())
    }

    /// The host as the run leaves it, or would once it is applied.
    pub fn files(&self) -> Box<dyn FileTree + '_> {
        let mountpoint = self.session.policy().setup().mountpoint.clone();
        match self.stores.staged.get() {
            Some(stage) => Box::new(Staged { overlay: AsOverlay(&**stage), mountpoint }),
            None => Box::new(Host::new(mountpoint.as_deref())),
        }
    }

    /// What the run leaves for tools to execute. The first call is for when the command is gone.
    pub fn ending(&self) -> &Ending {
        self.session.end(&*self.files())
    }

    /// What the run did to the host. The first call, for when the command is gone, notes its end.
    pub fn outcome(&self) -> &Outcome {
        self.stores.outcome.get_or_init(|| {
            let run = self.session.log().dir();
            let executed = &self.ending().executed;
            let outcome = match self.stores.undoable.get() {
                Some(Ok(store)) => store.finish(),
                Some(Err(cause)) => Outcome::failed(io::Error::other(cause.to_string())),
                None => Outcome::default(),
            };
            if self.is_staged {
                let rules = RunRules::of(self.session.policy().setup(), self.package.as_ref());
                if let Err(cause) = rules.executing(executed).save(&run.join("stage")) {
                    tracing::warn!(%cause, "cannot save the rules of the run");
                }
                let sealed = Stage::open(run)
                    .and_then(|stage| stage.map(|it| it.seal(&mut |_| {})).transpose());
                sealed
                    .map(drop)
                    .unwrap_or_else(|cause| tracing::warn!(?cause, "cannot seal the stage"));
            }
            if let Some(cause) = &outcome.failure {
                kept::note_unkept(run, &format!("keeping them failed: {cause}"));
            } else if !outcome.can_undo && !outcome.lost.is_empty() {
                kept::note_unkept(run, "they were too large or unreadable");
            }
            kept::expire(&audit::runs_folder(&self.dirs));
            outcome
        })
    }

    /// Notes the run's end, if the summary has not.
    pub(super) fn close_stores(&self) {
        self.outcome();
        let tally = self.session.tally();
        if self.options.no_undo
            && !self.is_staged
            && (tally.wrote_in_project || tally.wrote_outside_project)
        {
            kept::note_unkept(self.session.log().dir(), "it ran with --no-undo");
        }
    }

    /// For after [`Jail::close`], when the command is gone. Gives `false` if an apply was refused.
    pub fn review(&self, may_ask: bool, quiet: bool) -> Result<bool> {
        crate::launch::stop_catching(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT]);
        let log = self.session.log();
        crate::review::at_end_of_run(&self.dirs, log.id(), log.dir(), may_ask, quiet)
    }
}
