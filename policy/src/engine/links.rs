//! Links in a host mount, which the kernel follows on the host and not in a view.
//!
//! A filesystem cannot tell following a link from reading it. So the target is walked here first,
//! and the kernel is given only a text that keeps it inside the mount or leads it to a program.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::tree::Mark;
use super::{Backing, Effect, Facts, Intent, Permit, Policy, Reason, Rule};
use crate::path::{MAX_LINKS, steps};

/// Gives the target of the link that a permit is for, if it is one.
pub type LinkReader<'a> = &'a dyn Fn(&Permit) -> Option<PathBuf>;

/// The policy's answer about following a link.
#[must_use]
pub struct Followed {
    /// What to tell the kernel. In audit-only mode there is one even for a refusal.
    pub target: Option<PathBuf>,
    /// Where the link leads, and the rule against going there.
    pub refusal: Option<(PathBuf, Rule)>,
}

/// What was met on the way to a link's end.
#[derive(Default)]
struct Walk {
    end: PathBuf,
    /// It went above the top, which in a mount leads to the host.
    climbs: bool,
    /// It was given up at a place that is never looked into.
    stopped: bool,
    /// Some step is not in the mount's tree.
    leaves_tree: bool,
    /// Before leaving the tree it met a link in a root, which the kernel will ask about in turn.
    is_handed_on: bool,
    enters_root: bool,
}

impl Policy {
    /// The target to store for a link that a program makes: a real path, not one in the mount.
    pub fn stored_target<'t>(&self, target: &'t Path) -> &'t Path {
        let bytes = target.as_os_str().as_bytes();
        let mountpoint = self.setup.mountpoint.as_ref().map(|path| path.as_os_str().as_bytes());
        match mountpoint.and_then(|mountpoint| bytes.strip_prefix(mountpoint)) {
            Some([]) => Path::new("/"),
            Some(rest @ [b'/', ..]) => Path::new(OsStr::from_bytes(rest)),
            _ => target,
        }
    }

    /// Judges following the link at `link`, whose stored target is `target`.
    pub fn follow(
        &self,
        link: &Path,
        target: &Path,
        facts: &dyn Facts,
        read_link: LinkReader,
    ) -> Followed {
        let allow = |target| Followed { target: Some(target), refusal: None };
        if self.setup.mountpoint.is_none() {
            return allow(target.to_owned());
        }
        let walk = self.walk(link, target, facts, read_link);
        let (end, rule) = if walk.climbs {
            (link, Rule { reason: Reason::AboveMount, depth: 0 })
        } else if self.is_program(&walk.end) {
            return allow(match walk {
                Walk { is_handed_on: true, .. } => self.in_mount(target),
                Walk { enters_root: false, .. } if target.is_absolute() => target.to_owned(),
                Walk { end, .. } => end,
            });
        } else if let Some(rule) = self.rule_against(&walk.end, facts) {
            (walk.end.as_path(), rule)
        } else {
            return allow(self.in_mount(if walk.leaves_tree { &walk.end } else { target }));
        };
        let is_waived = self.setup.audit_only && self.locate(&walk.end).met(Mark::Own).is_none();
        let unchecked = if walk.stopped { target.to_owned() } else { self.in_mount(&walk.end) };
        Followed { target: is_waived.then_some(unchecked), refusal: Some((end.to_owned(), rule)) }
    }

    fn in_mount(&self, target: &Path) -> PathBuf {
        match &self.setup.mountpoint {
            Some(mountpoint) if target.is_absolute() => {
                OsString::from_iter([mountpoint.as_os_str(), target.as_os_str()]).into()
            }
            _ => target.to_owned(),
        }
    }

    /// Resolves the target as the host would. A loop just ends, and the kernel finds it again.
    fn walk(&self, link: &Path, target: &Path, facts: &dyn Facts, read_link: LinkReader) -> Walk {
        let mut walk = Walk { end: link.parent().unwrap_or(link).to_owned(), ..Walk::default() };
        let (mut ahead, mut links): (Vec<_>, _) = (steps(target).collect(), 0);
        while let Some(step) = ahead.pop() {
            if step == ".." {
                walk.climbs |= !walk.end.pop();
                continue;
            }
            walk.end.push(step);
            let case = self.case(&walk.end, Intent::Lookup, facts);
            if [Mark::Own, Mark::Kernel, Mark::Credentials]
                .iter()
                .any(|m| case.at.met(*m).is_some())
            {
                return Walk { stopped: true, ..walk };
            }
            let seen = case.by_path().ok().and_then(|seen| seen.permit().zip(Some(seen.rule)));
            let seen = seen.filter(|(_, rule)| !is_of_programs(rule.reason));
            let in_root = seen.is_some_and(|(permit, _)| permit.backing == Backing::Host);
            walk.leaves_tree |= seen.is_none();
            walk.enters_root |= in_root;
            let on_host = Permit::new(&walk.end, Intent::Lookup, Backing::Host);
            if let Some(next) = read_link(&seen.map_or(on_host, |(permit, _)| permit)) {
                links += 1;
                if links > MAX_LINKS {
                    break;
                }
                walk.is_handed_on |= in_root && !walk.leaves_tree;
                walk.end.pop();
                ahead.extend(steps(&next));
            }
        }
        walk
    }

    /// Whether this is in a system or toolchain folder, with nothing at or below it to guard.
    fn is_program(&self, path: &Path) -> bool {
        let at = self.locate(path);
        let is_granted = at.met(Mark::SessionRead).or(at.met(Mark::SavedRead)).is_some();
        !is_granted && self.holds_only_programs(&at)
    }

    /// The rule that keeps a link from ending at `path`. Content is judged later, at `open`.
    fn rule_against(&self, path: &Path, facts: &dyn Facts) -> Option<Rule> {
        let judge = |intent| {
            let case = self.case(path, intent, facts);
            let unknown = || case.refuse(Reason::Outside, case.at.depth);
            case.never_served().or_else(|| case.by_path().ok()).unwrap_or_else(unknown)
        };
        let seen = judge(Intent::Lookup);
        match seen.effect {
            Effect::Allow(Permit { backing: Backing::Host, .. }) => {
                Some(judge(Intent::Read)).filter(|read| read.permit().is_none()).map(|r| r.rule)
            }
            Effect::Allow(_) => None,
            _ => Some(seen.rule).filter(|rule| rule.reason != Reason::Private),
        }
    }
}

fn is_of_programs(reason: Reason) -> bool {
    matches!(reason, Reason::System | Reason::Toolchain)
}
