//! Refusing what a user names in a setup that cannot be had, however it was named.

use std::path::Path;

use super::tree::Mark;
use super::{Policy, Setup};
use crate::dirs::Dirs;
use crate::root::Root;
use crate::{Access, Error, Result};

impl Policy {
    /// Compiles a setup that a user gave.
    pub fn checked(setup: Setup) -> Result<Self> {
        let policy = Self::new(setup);
        let Setup { dirs, project, session, unprotected, .. } = policy.setup();
        if let Some(project) = project {
            let existing = project.path.ancestors().find(|path| path.exists());
            if let Some(file) = existing.filter(|path| !path.is_dir()) {
                return Err(Error::invalid(format!(
                    "the project must be a folder, and {} is not; grant a file with --write",
                    dirs.show(file)
                )));
            }
            policy.check_root(project)?;
        }
        policy.check_new_folders()?;
        session.grants.iter().try_for_each(|grant| policy.check_grant(grant))?;
        session.denies.iter().try_for_each(|deny| check_deniable(dirs, &deny.path))?;
        unprotected.iter().try_for_each(|path| policy.check_unprotectable(path))?;
        Ok(policy)
    }

    /// Refuses a resolved path whose protection cannot be lifted.
    pub fn check_unprotectable(&self, path: &Path) -> Result<()> {
        self.check_root(&Root { path: path.to_owned(), links: Vec::new(), access: Access::Read })?;
        if path.is_dir() && !self.is_hooks_folder(path) {
            return Err(Error::invalid(format!(
                "--unprotect takes one file, and {} is a folder; name each file",
                self.setup.dirs.show(path)
            )));
        }
        Ok(())
    }

    /// Refuses a Unix socket of the host's that the command may not reach, even if it is named.
    pub fn check_socket(&self, path: &Path) -> Result<()> {
        let position = self.locate(path);
        let what = match () {
            () if position.met(Mark::Own).is_some() => "one of fusejail's own",
            () if position.met(Mark::SavedDeny).or(position.met(Mark::SessionDeny)).is_some() => {
                "denied, and a deny wins"
            }
            () => return Ok(()),
        };
        Err(Error::invalid(format!("the socket {} is {what}", self.setup.dirs.show(path))))
    }

    /// Refuses a folder that cannot be taken for a toolchain, in which nothing counts as a secret.
    pub fn check_toolchain(&self, root: &Root) -> Result<()> {
        if self.setup.dirs.home().starts_with(&root.path) {
            return Err(Error::invalid(format!(
                "{} holds the whole home folder, so it is no toolchain; name the package's own folder",
                self.setup.dirs.show(&root.path)
            )));
        }
        self.check_root(root)
    }
}

/// A deny need not exist, so one that was meant as a pattern would quietly protect nothing.
pub fn check_deniable(dirs: &Dirs, path: &Path) -> Result<()> {
    let mut missing = path.ancestors().take_while(|at| !at.exists()).filter_map(Path::file_name);
    if missing.any(|name| name.as_encoded_bytes().contains(&b'*')) {
        return Err(Error::invalid(format!(
            "{} is a pattern; name one file, or a folder, which covers all below it",
            dirs.show(path)
        )));
    }
    Ok(())
}
