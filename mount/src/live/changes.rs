//! Working out what the host's changes mean for the view.
//!
//! Events are merged and come late, so they only say where to look. What is done follows from
//! comparing the node that the kernel knows by a name with what the view has there now.

use std::ffi::OsString;

use foldhash::{HashMap, HashSet};
use fusejail_policy::disk::{FileId, Stat, shortage};
use fusejail_policy::engine::{Backing, Intent};
use fuser::{INodeNo, Notifier};
use rustix::fs::FileType;

use super::What;
use super::fanotify::Event;
use super::replay::{Name, Step, Touch};
use crate::call::Call;
use crate::callers::Caller;
use crate::filesystem::Core;
use crate::nodes::{TOP, stamp};

const ARRIVED: What = What::CREATE.union(What::MOVED_TO);
const LEFT: What = What::DELETE.union(What::MOVED_FROM);

/// A name of the host's that the view shows, and that may have changed.
struct Change {
    at: Name,
    what: What,
    now: Option<Stat>,
    /// The node that had the name and is no longer what is there.
    former: Option<(u64, FileId, FileType)>,
    /// The change at the name that the file was renamed from.
    source: Option<usize>,
    is_source: bool,
}

/// What the kernel must forget.
#[derive(Default)]
struct Outdated {
    names: Vec<Name>,
    nodes: HashSet<u64>,
    /// A lookup that is under way may yet bring a node for these.
    touched: Vec<Name>,
    /// These are to be looked at again, once there are descriptors for that.
    postponed: Vec<(Name, What)>,
}

/// Returns when the kernel has forgotten all that the host has changed so far.
pub(crate) fn catch_up(core: &Core) {
    let Some((group, kernel)) = core.watches.group().zip(core.mount.notifier.get()) else { return };
    let mut postponed = core.watches.reading.lock();
    let mut outdated = Outdated::default();
    let (names, mut doubted) =
        gather(core, std::mem::take(&mut postponed), group.read(), &mut outdated);
    let mut steps = compare(core, names, &mut outdated);
    doubted.dedup();
    steps.extend(compare(core, known_below(core, doubted, &mut outdated), &mut outdated));
    postponed.append(&mut outdated.postponed);
    outdated.tell(core, kernel);
    core.replay.push(steps);
}

/// The names with all that happened to each, and the folders below which anything may have.
fn gather(
    core: &Core,
    postponed: Vec<(Name, What)>,
    events: Vec<Event>,
    outdated: &mut Outdated,
) -> (Vec<(Name, What)>, Vec<u64>) {
    let (mut names, mut doubted) = (Vec::<(Name, What)>::new(), Vec::new());
    let mut places = HashMap::default();
    let mut add = |at: Name, what| {
        let place = *places.entry(at.clone()).or_insert(names.len());
        match names.get_mut(place) {
            Some((_, known)) => *known |= what,
            None => names.push((at, what)),
        }
    };
    postponed.into_iter().for_each(|(at, what)| add(at, what));
    for Event { folder, name, what } in events {
        if what.contains(What::OVERFLOW) {
            tracing::debug!("events were lost, so every known name is looked at again");
            doubted.push(TOP);
        }
        for folder in core.watches.nodes_of(folder, what.contains(What::DELETE_SELF)) {
            let mut at = (folder, name.clone());
            if what.intersects(What::DELETE_SELF | What::MOVE_SELF) {
                doubted.push(folder);
                continue;
            } else if name == "." {
                outdated.nodes.insert(folder);
                let Some(own_name) = core.nodes.lock().name_of(folder) else { continue };
                at = own_name;
            }
            add(at, what);
        }
    }
    (names, doubted)
}

/// Every name that the kernel knows in these folders and below, a folder before what is in it.
fn known_below(core: &Core, mut folders: Vec<u64>, outdated: &mut Outdated) -> Vec<(Name, What)> {
    let (mut names, mut seen) = (Vec::new(), HashSet::default());
    while let Some(folder) = folders.pop() {
        if !seen.insert(folder) {
            continue;
        }
        outdated.nodes.insert(folder);
        let missing = core.watches.take_missing(folder);
        outdated.names.extend(missing.iter().map(|name| (folder, name.clone())));
        let nodes = core.nodes.lock();
        let mut here: Vec<OsString> = missing.into_iter().collect();
        for (name, child) in nodes.children(folder) {
            outdated.nodes.insert(child);
            folders.extend(nodes.get(child).filter(|it| it.kind.is_dir()).map(|_| child));
            here.push(name.to_os_string());
        }
        names.extend(here.into_iter().map(|name| ((folder, name), What::empty())));
    }
    names
}

fn compare(core: &Core, names: Vec<(Name, What)>, outdated: &mut Outdated) -> Vec<Step> {
    let mut changes: Vec<_> =
        names.into_iter().filter_map(|(at, what)| look(core, at, what, outdated)).collect();
    pair_renames(core, &mut changes);
    let mut steps = Vec::new();
    for change in changes.iter().filter(|change| !change.is_source) {
        let source = change.source.and_then(|index| changes.get(index));
        settle(core, change, source, &mut steps);
    }
    steps
}

/// `None` where the view does not show the host's file, so that nothing is told of a hidden name.
fn look(core: &Core, at: Name, mut what: What, outdated: &mut Outdated) -> Option<Change> {
    let call = Call::new(core, "change", Caller::default());
    let path = call.path_in(at.0, &at.1).ok()?;
    let permit = core.session.policy().decide(&path, Intent::Lookup, &call.facts()).try_permit();
    let stat = match permit {
        Ok(permit) => core.stores.host.stat(&permit.filter(|it| it.backing() == Backing::Host)?),
        Err(error) => Err(error),
    };
    if stat.as_ref().is_err_and(|error| shortage(error).is_some()) {
        outdated.touched.push(at.clone());
        outdated.postponed.push((at, what));
        return None;
    }
    let now = stat.ok();
    if let Some(now) = now.filter(|now| now.is_file() && what.contains(What::MODIFY)) {
        core.session.changes().written_by_another(now.id);
    }

    let mut nodes = core.nodes.lock();
    let (child, displaced) = (nodes.child(at.0, &at.1), nodes.take_displaced(at.0, &at.1));
    let same = child.filter(|it| nodes.get(*it).zip(now).is_some_and(|(node, now)| node.is(&now)));
    let former = displaced.or(child.filter(|_| same.is_none()));
    let former = former.and_then(|it| nodes.get(it).map(|node| (it, node.file, node.kind)));
    if what.is_empty() {
        let reported = same.and_then(|it| nodes.get(it)).map(|node| node.reported);
        what = match now {
            Some(now) if reported.is_some() => {
                let differs = now.is_file() && reported != Some(stamp(&now));
                if differs { What::MODIFY | What::CLOSE_WRITE } else { what }
            }
            Some(_) => What::CREATE,
            None if former.is_some() => What::MOVED_FROM,
            None => what,
        };
    }
    drop(nodes);
    if let Some((node, now)) = same.zip(now).filter(|(_, now)| now.is_folder()) {
        core.watches.watch(node, &path, now.id);
    }
    outdated.nodes.extend(child);
    if what.intersects(ARRIVED | LEFT) || former.is_some() {
        outdated.nodes.insert(at.0);
        outdated.names.push(at.clone());
    } else if child.is_none() && !what.is_empty() {
        outdated.names.push(at.clone());
    }
    outdated.touched.push(at.clone());
    Some(Change { at, what, now, former, source: None, is_source: false })
}

/// A file that arrived came from where it was known or, failing that, from the name just before.
fn pair_renames(core: &Core, changes: &mut [Change]) {
    let has_left =
        |it: &Change| it.what.contains(What::MOVED_FROM) && it.now.is_none() && !it.is_source;
    let left = changes.iter().enumerate().filter(|(_, change)| has_left(change));
    let left: HashMap<_, _> = left.filter_map(|(index, it)| Some((it.former?.1, index))).collect();
    for index in 0..changes.len() {
        let Change { at, what, now: Some(now), former, .. } = &changes[index] else { continue };
        let is_folder_known = now.is_folder() && core.nodes.lock().child(at.0, &at.1).is_some();
        let covers_folder = former.is_some_and(|(.., kind)| kind.is_dir() || now.is_folder());
        if !what.contains(What::MOVED_TO) || is_folder_known || covers_folder {
            continue;
        }
        let before = index.checked_sub(1).filter(|it| changes[*it].former.is_none());
        let source = left.get(&now.id).copied().or(before);
        if let Some(source) = source.filter(|it| has_left(&changes[*it])) {
            (changes[index].source, changes[source].is_source) = (Some(source), true);
        }
    }
}

/// Brings the nodes up to date, and says what to replay.
fn settle(core: &Core, change: &Change, source: Option<&Change>, steps: &mut Vec<Step>) {
    let Change { at, what, now, former, .. } = change;
    let mut call = Call::new(core, "change", Caller::default());
    if source.is_some() || former.is_some() {
        call.guard_alone();
    }
    let mut nodes = core.nodes.lock();
    let node = former.map(|(node, ..)| node);
    if node.is_some() && nodes.child(at.0, &at.1) == node {
        nodes.detach(at.0, &at.1);
    }
    if let Some(Change { at: from, former, .. }) = source {
        let is_known = former.is_some_and(|it| nodes.child(from.0, &from.1) == Some(it.0));
        if is_known && nodes.child(at.0, &at.1).is_none() {
            nodes.rename((from.0, &from.1), (at.0, &at.1), false);
        } else if is_known {
            nodes.detach(from.0, &from.1);
        }
        steps.push(Step::Rename { from: from.clone(), to: at.clone(), replaced: node });
    } else {
        if former.is_some() || now.is_none() && what.intersects(LEFT) && !what.intersects(ARRIVED) {
            let unknown = if what.contains(What::FOLDER) {
                FileType::Directory
            } else {
                FileType::RegularFile
            };
            let kind = former.map_or(unknown, |(.., kind)| kind);
            // The kernel has no more use for a folder that it has removed, so one that has only
            // been moved away is spared.
            let node = node
                .filter(|it| !kind.is_dir() || what.contains(What::DELETE) && nodes.retire(*it));
            steps.push(Step::Remove { at: at.clone(), node, kind });
        }
        if let Some(now) = now.filter(|_| what.intersects(ARRIVED) || former.is_some()) {
            steps.push(Step::Create { at: at.clone(), kind: now.kind });
        }
    }
    let Some(now) = now else { return };
    let touches = [
        (What::MODIFY, Touch::Modify),
        (What::ATTRIB, Touch::Attrib),
        (What::CLOSE_WRITE, Touch::Close),
    ];
    for (event, how) in touches {
        if what.contains(event) && (now.is_file() || event == What::ATTRIB) {
            steps.push(Step::Touch { at: at.clone(), how });
        }
    }
}

impl Outdated {
    /// A notification fails when the kernel has already dropped what it names, which is as good.
    fn tell(mut self, core: &Core, kernel: &Notifier) {
        for (folder, name) in &self.names {
            // Before Linux 6.2 a name can only be taken by force.
            let folder = INodeNo(*folder);
            let _ = kernel.expire_entry(folder, name).or_else(|_| kernel.inval_entry(folder, name));
        }
        let nodes = core.nodes.lock();
        self.nodes
            .extend(self.touched.iter().filter_map(|(folder, name)| nodes.child(*folder, name)));
        drop(nodes);
        self.nodes.into_iter().for_each(|node| crate::refresh::content(core, node));
    }
}
