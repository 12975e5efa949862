//! The generator that `yo` is told to run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fusejail_policy::Package;

use super::words::Words;
use super::{Host, Identity, npm};

/// The generator that `args` name. `yo` is the program or its package's folder, if it was found.
pub fn identify(host: &Host, yo: Option<&Path>, args: &[OsString]) -> Option<Identity> {
    let operand = Words::new(args, "").operand().filter(|operand| *operand != "doctor")?;
    let namespace = operand.split(':').next()?;
    let (scope, name) = match namespace.split_once('/') {
        None if !namespace.starts_with('.') => ("", namespace),
        Some((scope, name)) if scope.starts_with('@') && !name.contains('/') => {
            (&namespace[..=scope.len()], name)
        }
        _ => {
            let path = host.resolve(namespace);
            let found = npm::installed_around(&path).or_else(|| npm::checkout_around(host, &path));
            return found.or_else(|| Some(host.by_path(path).into()));
        }
    };
    let name = name.strip_prefix("generator-").unwrap_or(name);
    let package: Package = format!("{scope}generator-{name}").parse().ok()?;
    let found = folders(host, yo).find_map(|folder| npm::package_in(&folder.join(package.name())));
    found.or(Some(package.at(None).into()))
}

/// The `node_modules` folders in which yo looks, in its order.
fn folders(host: &Host, yo: Option<&Path>) -> impl Iterator<Item = PathBuf> {
    let yo_dir = yo.and_then(|yo| npm::binary(host, yo, true)?.dir);
    npm::local_folders(host)
        .chain(host.folders("NODE_PATH"))
        .chain(yo_dir.and_then(|dir| Some(dir.parent()?.to_owned())))
        .chain(npm::global_prefix(host).map(|prefix| prefix.join("lib/node_modules")))
}
