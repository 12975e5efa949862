//! File operations that are judged and carried out on the same file.

mod read;
mod search;
mod write;

pub use read::{DirEntry, FileKind, Metadata};
pub use search::{Match, Searched};

use super::AccessControl;
use super::access_control::Backend;
use super::judge::Leave;
use super::local::Local;
use super::target::{Disk, Opened, Target};
use crate::control::Mode;
use crate::engine::{EntryKind, Intent};
use crate::{Operation, Result};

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
        let who = &self.control.who;
        let local = match &self.control.shared.backend {
            Backend::Local(local) => local,
            // The mount filters listings and content, and judges new folders, by itself.
            Backend::Remote(remote) if intent != Intent::Create(EntryKind::Folder) => {
                let only_looks = matches!(intent, Intent::Lookup | Intent::List);
                let operation = (!only_looks).then_some(Operation::of(intent));
                let reason = remote.judge(who, &target.path, operation, Mode::Assert)?;
                return Ok((Leave { reason, ..Leave::UNJUDGED }, None));
            }
            _ => return Ok((Leave::UNJUDGED, None)),
        };
        local.refresh(who)?;
        let facts = Disk::new(self.control.tree()?, &local.session, target);
        let leave = local.judge(&facts, who, false).intent(&target.path, intent);
        Ok((leave.map_err(|stop| local.error(who, stop))?, facts.opened.into_inner()))
    }

    /// Whether a listing shows `target`.
    fn shows(&self, target: &Target) -> bool {
        self.local().is_none() || self.control.probe(target, None)
    }
}
