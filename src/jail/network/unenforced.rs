//! Only Linux can enforce a guarded network. Elsewhere such a run does not start.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use fusejail_policy::asking::Asker;
use fusejail_policy::engine::Setup;

use super::{Invocation, Jail};
use crate::defaults::environment::Cleaned;

pub enum Plan {}

impl Plan {
    pub fn new(_: &Invocation, _: &mut Cleaned, _: bool) -> Result<Self> {
        bail!("the guarded network cannot be enforced on this system; pass --network open or off")
    }

    pub fn show_to(&self, _: &mut Setup) {
        match *self {}
    }

    pub fn start(self, _: &Jail, _: Arc<dyn Asker>) -> Result<()> {
        match self {}
    }
}

impl Jail {
    pub fn end_network(&self, _: Option<&Path>) -> Result<()> {
        Ok(())
    }
}
