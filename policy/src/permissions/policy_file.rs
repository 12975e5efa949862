//! The file that `--policy` names: rules and options for one run.

use std::path::Path;

use rustix::io::Errno;

use super::syntax::{MAX_MIB, Source};
use super::{Admission, Permissions, Saved};
use crate::dirs::Dirs;
use crate::options::Tables;
use crate::path::{Resolved, resolve};
use crate::root::{Root, Rules};
use crate::{Error, Package, Result, bounded};

/// A policy file. Like the paths of `--read` and `--write`, its paths are resolved when it is read.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    file: Resolved,
    permissions: Permissions,
    options: Tables,
}

impl PolicyFile {
    /// Reads the file at `path`. Relative paths in it are from the folder in `path`.
    pub fn load(path: &Path, dirs: &Dirs) -> Result<Self> {
        let content = bounded::read(path, MAX_MIB)?;
        let content = content.ok_or_else(|| Error::io("read", path, Errno::NOENT))?;
        let base = resolve(&Path::new(".").join(path).with_file_name("."))?.path;
        let source = Source { file: path, content: &content, dirs, base: Some(&base) };
        let mut table = source.table()?;
        let options = Tables::take(&source, &mut table)?;
        let mut lists = source.lists(table)?;
        for grant in &mut lists.grants {
            let Root { path, links, .. } = Root::named(&grant.root.path, grant.root.access)?;
            grant.root.path = path;
            grant.root.links.extend(links);
        }
        Ok(Self { file: resolve(path)?, permissions: Permissions { lists }, options })
    }

    /// Its `[run]` tables.
    pub fn options(&self) -> &Tables {
        &self.options
    }

    /// Where the file is, and the links that lead to it.
    pub fn file(&self) -> &Resolved {
        &self.file
    }

    /// See [`Permissions::rules_for`].
    pub fn rules_for(&self, package: Option<&Package>) -> Rules {
        self.permissions.rules_for(package)
    }

    /// See [`Permissions::lapsed_for`].
    pub fn lapsed_for(&self, package: &Package) -> Vec<Saved> {
        self.permissions.lapsed_for(package)
    }

    /// See [`Permissions::admission`].
    pub fn admission(&self, package: &Package) -> Option<Admission> {
        self.permissions.admission(package)
    }
}
