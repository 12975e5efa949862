//! File operations that are judged and carried out on the same file.

mod read;
mod search;
mod write;

pub use read::{DirEntry, FileKind, Metadata};
pub use search::{Match, Searched};

use super::AccessControl;
use super::access_control::Backend;
use super::judge::{Judge, Leave};
use super::local::Local;
use super::target::{Disk, Opened, Target};
use crate::Result;
use crate::engine::Intent;

/// Reads and changes files under an [`AccessControl`].
///
/// After [`assert`](AccessControl::assert) and a call of [`std::fs`], a link that was swapped in
/// between the two would be followed. Here it is not: a path is resolved and judged once, and then
/// opened in a way that refuses every link.
///
/// No method asks the user; [`check`](AccessControl::check) first for that. A refusal is
/// [`Denied`](crate::ErrorKind::Denied), whether or not the path exists.
///
/// ```
/// use fusejail_policy::AccessControl;
///
/// # let home = tempfile::tempdir()?;
/// let project = home.path().join("app");
/// let files = AccessControl::builder().home(home.path()).project(&project).build()?.files();
///
/// files.write(project.join("src/main.js"), "start()\n")?;
/// files.rename(project.join("src"), project.join("lib"))?;
/// assert_eq!(files.read(project.join("lib/main.js"))?, b"start()\n");
/// assert!(files.write(home.path().join("notes.txt"), "").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    control: AccessControl,
}

impl Files {
    pub(super) fn new(control: AccessControl) -> Self {
        Self { control }
    }

    fn local(&self) -> Option<&Local> {
        match &self.control.shared.backend {
            Backend::Local(local) => Some(local),
            _ => None,
        }
    }

    /// Judges and logs `intent`. Gives the descriptor too, if the policy looked at the content.
    fn allow(&self, target: &Target, intent: Intent) -> Result<(Leave, Option<Opened>)> {
        let Some(local) = self.local() else { return Ok((Leave::UNJUDGED, None)) };
        let who = &self.control.who;
        local.refresh(who)?;
        let facts = Disk::new(self.control.tree()?, &local.session, target);
        let leave = local.judge(&facts, who, false).intent(&target.path, intent);
        Ok((leave.map_err(|stop| local.error(who, stop))?, facts.opened.into_inner()))
    }

    /// Whether a listing shows `target`.
    fn shows(&self, target: &Target) -> bool {
        let Some(local) = self.local() else { return true };
        let look =
            |judge: Judge| Judge { records: false, ..judge }.intent(&target.path, Intent::Lookup);
        self.control.judging(local, target, false, look).is_ok()
    }
}
