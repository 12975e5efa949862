//! Resolving a path as the kernel would, even when its end is missing.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs::read_link;
use std::io::{self, ErrorKind::NotFound};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use rustix::io::Errno;

use crate::{Error, Result};

/// The most links that one path may pass through, as on Linux.
pub(crate) const MAX_LINKS: usize = 40;

/// An absolute path with no link, `.` or `..` in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub path: PathBuf,
    /// Each link that was followed on the way, itself at a resolved place.
    pub links: Vec<PathBuf>,
}

/// Follows every link in `path` on the host, the last one too, even when its target is missing.
pub fn resolve(path: &Path) -> Result<Resolved> {
    std::path::absolute(path)
        .and_then(|absolute| resolve_with(&absolute, |at| read_link(at).ok()))
        .map_err(|cause| Error::io("resolve", path, cause))
}

/// [`resolve`] for an absolute path in any tree; `target_of` gives a link's target.
pub fn resolve_with(
    path: &Path,
    mut target_of: impl FnMut(&Path) -> Option<PathBuf>,
) -> io::Result<Resolved> {
    let mut resolved = Resolved { path: PathBuf::from("/"), links: Vec::new() };
    resolved.path.reserve(path.as_os_str().len());
    let mut ahead = Cow::Borrowed(path);
    loop {
        let mut steps = ahead.components();
        let target = steps.find_map(|step| match step {
            Component::CurDir => None,
            Component::ParentDir => {
                resolved.path.pop();
                None
            }
            _ => {
                resolved.path.push(step);
                target_of(&resolved.path)
            }
        });
        let Some(target) = target else { return Ok(resolved) };
        if resolved.links.len() == MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        resolved.links.push(resolved.path.clone());
        resolved.path.pop();
        ahead = target.join(steps.as_path()).into();
    }
}

/// The links of the host, each read once, for resolving many paths that start alike.
#[derive(Clone, Default)]
pub struct Links(HashMap<OsString, Result<PathBuf, io::ErrorKind>>);

impl Links {
    /// The target of `path`, if it is a link.
    pub fn target_of(&mut self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.0.get(path.as_os_str()) {
            return known.as_ref().ok().cloned();
        }
        let is_missing = path.parent().is_some_and(|folder| self.is_missing(folder));
        let found = if is_missing { Err(NotFound) } else { read_link(path).map_err(|e| e.kind()) };
        // Keeping every step of a long path would take memory by the square of its length.
        self.0.extend((path.as_os_str().len() < 256).then(|| (path.into(), found.clone())));
        found.ok()
    }

    /// Whether nothing was there when `path` was asked about.
    pub fn is_missing(&self, path: &Path) -> bool {
        matches!(self.0.get(path.as_os_str()), Some(Err(NotFound)))
    }
}

/// The steps of `path`, last first. The step `/` restarts at the top when it is pushed.
pub(crate) fn steps(path: &Path) -> impl Iterator<Item = OsString> {
    path.components().rev().filter(|c| *c != Component::CurDir).map(|c| c.as_os_str().to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn follows_links_before_dots_and_past_a_missing_end() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b")).unwrap();
        symlink("a/b", top.join("short")).unwrap();
        symlink(top.join("missing/file"), top.join("a/dangling")).unwrap();
        symlink("loop", top.join("loop")).unwrap();

        let resolved = resolve(&top.join("short/.././dangling/")).unwrap();
        assert_eq!(resolved.path, top.join("missing/file"));
        assert_eq!(resolved.links, [top.join("short"), top.join("a/dangling")]);
        assert!(resolve(&top.join("loop")).is_err());
    }
}
