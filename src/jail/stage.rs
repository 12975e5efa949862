//! The stage of a jail: starting it, and its review at the end.

use anyhow::{Context, Result};
use fusejail_store::stage::{RunRules, StagedStore};

use super::Jail;

impl Jail {
    /// Makes the store, and keeps the run's rules beside it, so that a kill loses no answer.
    pub(super) fn start_stage(&self) -> Result<StagedStore> {
        let (folder, package) = (self.session.log().dir().join("stage"), self.package.clone());
        let failed = || format!("cannot make a stage in {}", self.dirs.show(&folder));
        let store = StagedStore::create(&folder).with_context(failed)?;
        let rules = RunRules::of(self.session.policy().setup(), package.as_ref());
        rules.save(&folder).with_context(failed)?;
        self.session.watch(move |setup| {
            // Without the new grant, `apply` refuses what needed it.
            if let Err(cause) = RunRules::of(setup, package.as_ref()).save(&folder) {
                tracing::warn!(%cause, "cannot save the rules of the stage");
            }
        });
        Ok(store)
    }

    /// For after [`Jail::close`], when the command is gone. Gives `false` if an apply was refused.
    pub fn review(&self, may_ask: bool, quiet: bool) -> Result<bool> {
        crate::launch::stop_catching(&[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT]);
        let log = self.session.log();
        crate::review::at_end_of_run(&self.dirs, log.id(), log.dir(), may_ask, quiet)
    }
}
