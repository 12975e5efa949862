//! Admitting a generator by the file that is about to be imported, for the Node binding.

use std::path::Path;

use serde_json::{Map, Value};

use super::AccessControl;
use super::access_control::Backend;
use crate::manifest::Manifest;
use crate::path::resolve;
use crate::{Package, Result, bounded};

impl AccessControl {
    /// [`admit_folder`](Self::admit_folder) for the package that holds `module`, a file or a folder.
    /// A module in no package is named by its path, and nothing becomes readable.
    ///
    /// A generator that the user has `named` needs no question, but may still be blocked.
    #[doc(hidden)]
    pub async fn admit_module(&self, module: &Path, named: bool) -> Result<Package> {
        let module = resolve(module)?.path;
        let manifest = manifest_above(&module)?;
        let package = match &manifest {
            Some(manifest) => manifest.package.clone(),
            None => Package::from_source(&module),
        };
        match &self.shared.backend {
            Backend::Local(local) if named => local.turn.lock().await.push(package.clone()),
            Backend::Remote(remote) if named => remote.named.lock().push(package.clone()),
            _ => {}
        }
        match manifest {
            Some(manifest) => self.admit_folder(&manifest.dir).await,
            None => self.admit(&package).await.map(|()| package),
        }
    }
}

/// The nearest manifest, passing over a `package.json` that only sets the type of a folder's modules.
fn manifest_above(module: &Path) -> Result<Option<Manifest>> {
    let mut folders = module.ancestors().take_while(|folder| !folder.ends_with("node_modules"));
    folders.find(|folder| is_top(folder)).map_or(Ok(None), Manifest::read)
}

/// A file that cannot be read counts, so that [`Manifest::read`] says what is wrong with it.
fn is_top(folder: &Path) -> bool {
    let file = folder.join("package.json");
    let only_sets_type = || {
        let content = bounded::read(&file, 1).ok()??;
        let json: Map<String, Value> = serde_json::from_slice(&content).ok()?;
        Some(json.keys().eq(["type"]))
    };
    file.is_file() && only_sets_type() != Some(true)
}
