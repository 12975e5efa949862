//! Keeping a lack of descriptors or memory from passing for a file that is not there.
//!
//! Many rules take a file that cannot be looked at for none, which is right for a link or a closed
//! folder. But a command can bring a [`Shortage`] about, and end it just after the decision.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::rc::Rc;

use rustix::io::Errno;

use super::{Entry, Facts, Permit, Policy};
use crate::disk::Shortage;

struct Noted<'a> {
    facts: &'a dyn Facts,
    shortage: Shortage,
}

impl Facts for Noted<'_> {
    fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
        self.shortage.noting(self.facts.entry(at))
    }

    fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
        self.shortage.noting(self.facts.head(at))
    }

    fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
        self.shortage.noting(self.facts.names(at))
    }

    fn proposed(&self, path: &Path) -> Option<&[u8]> {
        self.facts.proposed(path)
    }
}

impl Policy {
    /// What `judge` makes of the facts, and an error if nothing may be allowed on that.
    pub(super) fn minding_shortage<T>(
        &self,
        facts: &dyn Facts,
        judge: impl FnOnce(&dyn Facts) -> T,
    ) -> (T, io::Result<()>) {
        let noted = Noted { facts, shortage: Shortage::default() };
        let shortages = self.volumes.shortages();
        let judged = judge(&noted);
        let is_sound = match () {
            () if self.setup.audit_only => Ok(()),
            () if self.volumes.shortages() != shortages => Err(Errno::MFILE),
            () => noted.shortage.check(),
        };
        (judged, is_sound.map_err(Into::into))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::fs;

    use super::*;
    use crate::Access;
    use crate::dirs::Dirs;
    use crate::engine::{EntryKind, HostFacts, Intent, MoveKind, Setup};
    use crate::root::Root;

    /// The host, but that one look fails, after this many.
    struct FailingOnce(Cell<isize>);

    impl FailingOnce {
        fn look(&self) -> io::Result<HostFacts> {
            let is_due = self.0.replace(self.0.get() - 1) == 0;
            if is_due { Err(Errno::MFILE.into()) } else { Ok(HostFacts) }
        }
    }

    impl Facts for FailingOnce {
        fn entry(&self, at: &Permit) -> io::Result<Option<Entry>> {
            self.look()?.entry(at)
        }

        fn head(&self, at: &Permit) -> io::Result<Rc<[u8]>> {
            self.look()?.head(at)
        }

        fn names(&self, at: &Permit) -> io::Result<Vec<OsString>> {
            self.look()?.names(at)
        }
    }

    #[test]
    fn what_is_refused_stays_so_whichever_look_fails() {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let at = |name: &str| home.join("app").join(name);
        fs::create_dir(at("")).unwrap();
        let project = Some(Root::named(&at(""), Access::Write).unwrap());
        let private = Some(Vec::new());
        let policy =
            Policy::new(Setup { project, private, ..Setup::new(Dirs::under(&home).unwrap()) });
        // The survey comes first, so that these repositories are new.
        assert!(policy.decide(&at("x"), Intent::Write, &HostFacts).permit().is_some());
        let hazard = "[core]\nfsmonitor = evil\n";
        let elsewhere = format!("{}/elsewhere/.git\n", home.display());
        for (name, text) in [
            ("draft", hazard),
            ("half/config", hazard),
            ("half/HEAD", ""),
            ("half/refs/x", ""),
            ("whole/HEAD", ""),
            ("whole/refs/x", ""),
            ("whole/objects/x", ""),
            (".git/worktrees/hidden/gitdir", &elsewhere),
            (".git/worktrees/hidden/index", ""),
        ] {
            fs::create_dir_all(at(name).parent().unwrap()).unwrap();
            fs::write(at(name), text).unwrap();
        }
        let allows = |name, intent, facts: &dyn Facts| {
            policy.decide(&at(name), intent, facts).permit().is_some()
        };
        type Attempt<'a> = &'a dyn Fn(&dyn Facts) -> bool;
        let attempts: [Attempt; 5] = [
            &|facts| allows("half/objects", Intent::Create(EntryKind::Folder), facts),
            &|facts| allows(".git/worktrees/hidden/index", Intent::Delete, facts),
            &|facts| {
                let path = at(".git/worktrees/hidden/locked");
                policy
                    .worktree_lock(&path, facts)
                    .is_ok_and(|it| it.and_then(|it| it.reason).is_none())
            },
            &|facts| matches!(policy.vetting(&at("whole/config"), facts), Ok(None)),
            &|facts| {
                let (from, to) = (at("draft"), at("whole/config"));
                policy.decide_move(&from, &to, MoveKind::Rename, facts).is_ok()
            },
        ];
        let mut allowed = Vec::new();
        for (number, is_allowed) in attempts.iter().enumerate() {
            for looks in 0.. {
                let facts = FailingOnce(Cell::new(looks));
                allowed.extend(is_allowed(&facts).then_some((number, looks)));
                if facts.0.get() >= 0 {
                    break;
                }
            }
        }
        assert_eq!(allowed, []);
    }
}
