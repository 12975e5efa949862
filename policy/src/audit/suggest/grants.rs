//! Choosing few and narrow grants that meet a run's needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::needs::{Needs, Wanted, want};
use crate::Access;
use crate::audit::{Header, LoggedRule};
use crate::dirs::Dirs;
use crate::engine::{Policy, Setup};
use crate::path::resolve;
use crate::root::Root;
use crate::text::encode;

/// From this many grants in one folder, the folder is granted instead.
const SEVERAL: usize = 3;

/// Folders below the home folder that every program shares.
const SHARED: &[&str] =
    &[".cache", ".config", ".local/share", ".local/state", "Library/Application Support"];

pub fn choose(
    needs: &mut Needs,
    start: &Header,
    dirs: &Dirs,
    notes: &mut Vec<String>,
) -> Vec<LoggedRule> {
    let mut grants = Wanted::new();
    let mut links = std::mem::take(&mut needs.links);
    let mut causes = BTreeMap::new();
    let saved_in = folders_of_saved_files(needs);
    for (path, access) in &needs.wanted {
        let is_temporary = needs.new_files.contains(path) && !path.exists();
        if is_temporary && path.parent().is_some_and(|folder| saved_in.contains(folder)) {
            continue;
        }
        if *access == Access::Read && path.is_symlink() {
            links.insert(path.clone());
        } else if let Some(place) = place_for(path, *access, needs) {
            want(&mut grants, place, *access);
            causes.entry(place).or_insert(path);
        }
    }
    make_visible(&mut grants, &links, needs, start, dirs);
    while merge_siblings(&mut grants, start, dirs) {}
    let mut ways = attach_links(&mut grants, links);
    grants.retain(|path, _| !path.ancestors().any(|above| needs.blocked.contains_key(above)));
    drop_protected(&mut grants, dirs, notes);

    for wide in grants.keys().filter(|path| dirs.home().starts_with(path)) {
        let cause = causes.get(wide.as_path()).filter(|cause| **cause != wide);
        notes.push(match cause.map(|cause| dirs.show(cause)) {
            Some(cause) => format!(
                "warning: all of {} is granted because the run makes or removes {cause}; if that \
                 can be there beforehand, grant it alone",
                dirs.show(wide)
            ),
            None => format!(
                "warning: all of {} is granted, because the run used that folder itself",
                dirs.show(wide)
            ),
        });
    }
    let rule =
        |(path, access)| LoggedRule { links: ways.remove(&path).unwrap_or_default(), path, access };
    grants.into_iter().map(rule).collect()
}

/// What to grant for `path`: itself, or else its nearest folder that is there when a run starts.
fn place_for<'a>(path: &'a Path, access: Access, needs: &Needs) -> Option<&'a Path> {
    let transient = path.ancestors().filter(|above| needs.transient.contains(*above)).last();
    if transient.is_none() && access == Access::Read {
        // Looking for a missing path does not count under --strict.
        return path.exists().then_some(path);
    }
    // A grant of a link would be one of its target.
    let mut places = transient.and_then(Path::parent).unwrap_or(path).ancestors();
    places.find(|place| place.exists() && !place.is_symlink())
}

/// The folders that hold a file that is granted for writing, which allows temporary files beside it.
fn folders_of_saved_files(needs: &Needs) -> BTreeSet<&Path> {
    let written =
        needs.wanted.iter().filter(|(_, access)| **access == Access::Write).map(|(path, _)| path);
    let saved = written.filter(|path| !needs.transient.contains(*path) && path.is_file());
    saved.filter_map(|path| path.parent()).collect()
}

/// Drops the grants that `--policy` would refuse, such as a link's protected target.
fn drop_protected(grants: &mut Wanted, dirs: &Dirs, notes: &mut Vec<String>) {
    let root = |path: &Path, access| Root { path: path.into(), links: Vec::new(), access };
    let mut setup = Setup::new(dirs.clone());
    setup.session.grants = grants.iter().map(|(path, access)| root(path, *access)).collect();
    let policy = Policy::new(setup);
    grants.retain(|path, access| {
        let checked = policy.check_grant(&root(path, *access));
        checked.map_err(|error| notes.push(error.to_string())).is_ok()
    });
}

/// Sees to it that each folder that was looked up has a grant below it, or else one of its own.
fn make_visible(
    grants: &mut Wanted,
    links: &BTreeSet<PathBuf>,
    needs: &Needs,
    start: &Header,
    dirs: &Dirs,
) {
    let own_grant_below = |folder: &Path| {
        start.grants.iter().map(|grant| grant.path.as_path()).find(|path| path.starts_with(folder))
    };
    // Deepest first, so that one grant serves the whole way down.
    for folder in needs.walked.iter().rev() {
        let leads_on = first_within(grants, folder).is_some()
            || first_within(&needs.blocked, folder).is_some()
            || links.iter().any(|link| link.starts_with(folder));
        if !leads_on && folder.exists() {
            want(grants, folder, Access::Read);
        }
    }
    for folder in needs.passed.iter().rev() {
        if first_within(grants, folder).is_none()
            && !is_on_the_way(folder, start, dirs)
            && let Some(path) = own_grant_below(folder)
        {
            want(grants, path, Access::Read);
        }
    }
}

/// Drops the grants that others cover, and merges one level. Says whether it merged any.
fn merge_siblings(grants: &mut Wanted, start: &Header, dirs: &Dirs) -> bool {
    let covered = grants.iter().filter(|(path, access)| is_covered(grants, path, **access));
    for path in covered.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
        grants.remove(&path);
    }
    let mut siblings: BTreeMap<(PathBuf, Access), usize> = BTreeMap::new();
    for (path, access) in grants.iter() {
        if let Some(parent) = path.parent() {
            *siblings.entry((parent.into(), *access)).or_default() += 1;
        }
    }
    siblings.retain(|(folder, _), count| *count >= SEVERAL && !is_too_wide(folder, start, dirs));
    for (folder, access) in siblings.keys() {
        want(grants, folder, *access);
    }
    !siblings.is_empty()
}

/// Gives each link that is not visible yet to a grant that it leads to.
fn attach_links(grants: &mut Wanted, links: BTreeSet<PathBuf>) -> BTreeMap<PathBuf, Vec<String>> {
    let mut ways: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for link in links {
        let Ok(target) = resolve(&link).map(|resolved| resolved.path) else { continue };
        if is_covered(grants, &link, Access::Read) || !target.exists() {
            continue;
        }
        let reached = first_within(grants, &target).cloned().unwrap_or(target);
        want(grants, &reached, Access::Read);
        ways.entry(reached).or_default().push(encode(&link).into());
    }
    ways
}

/// Whether a grant above `path` gives `access` already.
fn is_covered(grants: &Wanted, path: &Path, access: Access) -> bool {
    path.ancestors().skip(1).any(|above| grants.get(above).is_some_and(|held| *held >= access))
}

/// The first path at or below `folder`. Paths sort by component, so these follow it directly.
fn first_within<'a, T>(paths: &'a BTreeMap<PathBuf, T>, folder: &Path) -> Option<&'a PathBuf> {
    let (first, _) = paths.range::<Path, _>((Bound::Included(folder), Bound::Unbounded)).next()?;
    first.starts_with(folder).then_some(first)
}

/// Whether `folder` holds the home folder or the project.
fn is_on_the_way(folder: &Path, start: &Header, dirs: &Dirs) -> bool {
    dirs.home().starts_with(folder)
        || start.project.as_ref().is_some_and(|it| it.starts_with(folder))
}

/// Whether `folder` holds too much else to be granted for the sake of a shorter file.
fn is_too_wide(folder: &Path, start: &Header, dirs: &Dirs) -> bool {
    let is_top_level = folder.parent().is_none_or(|parent| parent.parent().is_none());
    is_top_level
        || is_on_the_way(folder, start, dirs)
        || SHARED.iter().any(|shared| dirs.home().join(shared).starts_with(folder))
}
