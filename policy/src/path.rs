//! Resolving a path as the kernel would, even when its end is missing.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::read_link;
use std::io::{self, ErrorKind::NotFound};
use std::os::unix::ffi::OsStrExt;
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

/// Taking apart a path with no `.`, `..`, doubled or trailing slash, as every judged one is.
///
/// [`Path`]'s own methods parse it afresh each time, which each request would pay for many times.
pub trait Clean {
    /// The names in it, from the top.
    fn names(&self) -> impl DoubleEndedIterator<Item = &OsStr>;

    /// Empty for the top.
    fn last_name(&self) -> &OsStr;

    /// Whether it is `folder`, which is clean too, or below that.
    fn is_within(&self, folder: &Path) -> bool;
}

impl Clean for Path {
    fn names(&self) -> impl DoubleEndedIterator<Item = &OsStr> {
        let parts = self.as_os_str().as_bytes().split(|byte| *byte == b'/');
        parts.filter(|name| !name.is_empty()).map(OsStr::from_bytes)
    }

    fn last_name(&self) -> &OsStr {
        self.names().next_back().unwrap_or_default()
    }

    fn is_within(&self, folder: &Path) -> bool {
        let folder = folder.as_os_str().as_bytes();
        let folder = folder.strip_suffix(b"/").unwrap_or(folder);
        matches!(self.as_os_str().as_bytes().strip_prefix(folder), Some([] | [b'/', ..]))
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

    #[test]
    fn clean_paths_come_apart_as_any_other() {
        let all = ["/", "/a", "/ab", "/a/b", "/a/b c/é"].map(Path::new);
        for path in all {
            assert!(path.names().eq(path.iter().skip(1)), "{path:?}");
            assert_eq!(path.last_name(), path.file_name().unwrap_or_default());
            for folder in all {
                assert_eq!(path.is_within(folder), path.starts_with(folder), "{path:?} {folder:?}");
            }
        }
    }
}
