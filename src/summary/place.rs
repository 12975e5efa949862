//! The summary's lines about where the run worked, and where it might have.

use std::path::Path;

use fusejail_policy::engine::{NewFolders, Reason};
use fusejail_policy::session::Tally;

use super::Summary;

impl Summary<'_> {
    /// Whether `--workspace` is what would show `path`.
    pub(super) fn is_in_hidden_workspace(&self, path: &Path, reason: Reason) -> bool {
        self.jail.hidden_workspace.as_ref().is_some_and(|workspace| {
            let in_repository =
                |folder: &_| path.starts_with(folder) || Path::starts_with(folder, path);
            reason == Reason::Marker && path.starts_with(&workspace.root)
                || matches!(reason, Reason::Outside | Reason::Marker)
                    && workspace.repository.as_deref().is_some_and(in_repository)
        })
    }

    /// Says so if the command looked for the workspace around it, and so acted as if it had none.
    pub(super) fn missed_workspace(&self, tally: &Tally) -> Option<String> {
        let workspace = self.jail.hidden_workspace.as_ref()?;
        let mut refused = tally.denials.iter();
        refused.find(|(path, denial)| self.is_in_hidden_workspace(path, denial.rule.reason))?;
        let relation = workspace.relation(&self.jail.project, &self.jail.dirs);
        let repository =
            workspace.repository.as_ref().filter(|_| workspace.root == self.jail.project);
        let grant = repository.map(|it| format!(" without --write {}", self.argument(it)));
        let grant = grant.unwrap_or_default();
        Some(format!("{relation}, which the command could not see{grant}; allow with --workspace"))
    }

    /// Whether `path` is a name that `--new` keeps the run from making.
    pub(super) fn is_beside_new(&self, path: &Path) -> bool {
        let policy = self.jail.session.policy();
        let new = policy.setup().new_folders.as_ref();
        new.is_some_and(|new| path.parent() == Some(&new.parent))
            && path.symlink_metadata().is_err()
    }

    /// Explains `--new`, if that is why a change was refused.
    pub(super) fn refused_beside_new(&self, tally: &Tally) -> Option<String> {
        tally.denials.iter().find(|(path, it)| it.intent.changes() && self.is_beside_new(path))?;
        Some(format!(
            "--new allows only new folders in {}, up to {}, and no dot-names or markers such as node_modules",
            self.jail.dirs.show(&self.jail.project),
            NewFolders::LIMIT
        ))
    }
}
