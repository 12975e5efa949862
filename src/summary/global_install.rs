//! The summary's line about a global install, which the kernel refuses without a word to the log.

use super::Summary;
use crate::shell::{Treatment, treatment};

impl Summary<'_> {
    pub(super) fn global_install(&self, wrote_outside: bool) -> Option<String> {
        let Treatment::GlobalInstall { once } = treatment(&self.jail.command, &self.jail.cwd)
        else {
            return None;
        };
        (!wrote_outside).then(|| {
            format!(
                "a global install cannot change the tools of your machine from the jail; \
                 use the package with `{once} PACKAGE`, or install it without fusejail"
            )
        })
    }
}
