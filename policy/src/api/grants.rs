//! Grants that the host makes or takes back, without a question.

use std::path::Path;
use std::sync::{Arc, Weak};

use super::access_control::{Backend, Shared};
use super::remote::only_outside;
use super::{AccessControl, SavedGrant, Scope};
use crate::audit::Op;
use crate::permissions::Permissions;
use crate::root::Root;
use crate::{Error, Result};

impl AccessControl {
    /// Grants `scope` until the guard is dropped, without asking. This is for the host, when the
    /// user has chosen a path by other means. Protected paths and denies stay as they are.
    ///
    /// Inside `fusejail run` nothing can grant, so this is denied unless `scope` is granted already.
    pub fn grant_session(&self, scope: &Scope) -> Result<SessionGrant> {
        match &self.shared.backend {
            Backend::Local(local) => {
                local.refresh(&self.who)?;
                let root = local.root(&scope.path, scope.access)?;
                local.session.policy().check_root(&root)?;
                local.record(Op::Answer, &root.path, true, "session-grant", &self.who)?;
                local.session.update(|setup| setup.session.grants.push(root.clone()));
                Ok(SessionGrant { held: Some((Arc::downgrade(&self.shared), root)) })
            }
            Backend::Remote(remote) => {
                remote.require(&self.who, scope).map(|()| SessionGrant { held: None })
            }
            Backend::Permissive => Ok(SessionGrant { held: None }),
        }
    }

    /// Every grant in the user's permissions file. Inside `fusejail run` this fails.
    pub fn saved_grants(&self) -> Result<Vec<SavedGrant>> {
        let local = match &self.shared.backend {
            Backend::Local(local) => local,
            Backend::Remote(_) => return Err(only_outside("grants")),
            Backend::Permissive => return Ok(Vec::new()),
        };
        local.reload(&self.who)?;
        let permissions = Permissions::load(&local.dirs)?;
        let grants = permissions.saved().grants.iter().map(|saved| SavedGrant {
            scope: Scope::new(&saved.root.path, saved.root.access),
            generator: saved.package.clone(),
        });
        Ok(grants.collect())
    }

    /// Removes the saved grants of exactly `path`, for every generator, and says whether there
    /// were any. A saved deny stays. Inside `fusejail run` this fails.
    pub fn revoke(&self, path: impl AsRef<Path>) -> Result<bool> {
        let local = match &self.shared.backend {
            Backend::Local(local) => local,
            Backend::Remote(_) => return Err(only_outside("revoke")),
            Backend::Permissive => return Ok(false),
        };
        local.refresh(&self.who)?;
        let name = local.dirs.expand(path.as_ref(), Path::new(""));
        let name = std::path::absolute(&name).map_err(|e| Error::io("resolve", &name, e))?;
        let revoked = Permissions::update(&local.dirs, |edit| Ok(edit.revoke_grants(&name)))?;
        local.reload(&self.who)?;
        for saved in &revoked {
            local.record(Op::Answer, &saved.root.path, true, "revoked", &self.who)?;
        }
        Ok(!revoked.is_empty())
    }
}

/// A grant that ends when this is dropped. Other grants of the same path stay.
#[derive(Debug)]
#[must_use = "the grant ends when this is dropped"]
pub struct SessionGrant {
    held: Option<(Weak<Shared>, Root)>,
}

impl Drop for SessionGrant {
    fn drop(&mut self) {
        let Some((shared, root)) = &self.held else { return };
        if let Some(Backend::Local(local)) = shared.upgrade().as_ref().map(|it| &it.backend) {
            local.session.update(|setup| {
                let grants = &mut setup.session.grants;
                if let Some(index) = grants.iter().position(|grant| grant == root) {
                    grants.remove(index);
                }
            });
        }
    }
}
