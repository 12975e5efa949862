//! Saying why something was refused, and what would allow it.

use std::path::{Path, PathBuf};

use super::tree::Mark;
use super::{Policy, Reason};
use crate::Access;

impl Reason {
    /// What the path is, to follow "it is".
    pub fn describe(self) -> &'static str {
        match self {
            Self::OwnFiles => "one of fusejail's own files, or holds them",
            Self::Credentials => "a credential location",
            Self::SecretName => "a secret by name",
            Self::SecretContent => "a file with a secret in it",
            Self::RunsLater => "code that runs later",
            Self::Pinned => "a root, or on the way to a protected path, and may not lead elsewhere",
            Self::Worktree => "the record of a worktree outside the view",
            Self::SavedDeny => "under a saved deny",
            Self::SessionDeny => "denied for this run",
            Self::SessionGrant => "granted for this run",
            Self::SavedGrant => "under a saved grant",
            Self::Project => "in the project",
            Self::Toolchain => "part of a toolchain",
            Self::Settings => "a tool's settings",
            Self::System => "in a system folder",
            Self::Private => "private to the run",
            Self::Ancestor => "on the way to a root",
            Self::Marker => "a marker of an enclosing project",
            Self::ReadOnly => "read-only",
            Self::Outside => "outside the project",
            Self::AboveMount => "a link that climbs out of the mount",
        }
    }
}

/// What the user can do to allow an access that was refused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remedy {
    /// The path to grant.
    pub grant: Option<(PathBuf, Access)>,
    /// Whether that path must be made first, since only the home folder or more would hold it.
    pub create_first: bool,
    /// The file whose protection to lift.
    pub unprotect: Option<PathBuf>,
    /// The saved deny to take back.
    pub revoke: Option<PathBuf>,
}

impl Remedy {
    /// What to type to `verb` the access, with each path written by `argument`.
    pub fn in_words(&self, verb: &str, argument: impl Fn(&Path) -> String) -> Option<String> {
        if let Some(path) = &self.revoke {
            return Some(format!("lift with: fusejail revoke {}", argument(path)));
        }
        let grant =
            self.grant.iter().map(|(path, access)| format!("--{access} {}", argument(path)));
        let unprotect = self.unprotect.iter().map(|path| format!("--unprotect {}", argument(path)));
        let flags = grant.chain(unprotect).reduce(|all, flag| all + " " + &flag)?;
        let first = if self.create_first { "create it, then " } else { "" };
        Some(format!("{first}{verb} with {flags}"))
    }
}

impl Policy {
    pub fn remedy(&self, path: &Path, access: Access, rule: super::Rule) -> Remedy {
        let mut remedy = Remedy::default();
        match rule.reason {
            Reason::OwnFiles
            | Reason::Credentials
            | Reason::Pinned
            | Reason::AboveMount
            | Reason::SessionDeny
            | Reason::System => {
                return remedy;
            }
            Reason::Worktree => {
                let worktree = self.worktree_of(path, &super::HostFacts).filter(|it| it.is_dir());
                return Remedy { grant: worktree.map(|folder| (folder, Access::Write)), ..remedy };
            }
            Reason::SavedDeny => return Remedy { revoke: Some(rule.root(path)), ..remedy },
            Reason::SecretName | Reason::SecretContent | Reason::RunsLater => {
                remedy.unprotect = Some(path.to_owned());
            }
            _ => {}
        }
        let at = self.locate(path);
        let marks = [
            Mark::Project,
            Mark::SessionWrite,
            Mark::SavedWrite,
            Mark::SessionRead,
            Mark::SavedRead,
        ];
        let enough = &marks[..if access == Access::Write { 3 } else { 5 }];
        if !enough.iter().any(|mark| at.met(*mark).is_some()) {
            let existing = path.ancestors().find(|folder| folder.symlink_metadata().is_ok());
            let narrow = existing.filter(|found| {
                *found == path
                    || !self.setup.dirs.home().starts_with(found)
                        && !self.locate(found).has(Mark::Private)
                        && !self.locate(found).has(Mark::TakesNew)
            });
            remedy.create_first = narrow.is_none();
            remedy.grant = Some((narrow.unwrap_or(path).to_owned(), access));
        }
        remedy
    }
}
