//! What the tests of the log share.

mod format;
mod masking;
mod suggesting;
mod tampering;
mod writing;

use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::dirs::Dirs;
use crate::root::Rules;

/// A throwaway home folder.
pub(super) struct Home {
    pub dirs: Dirs,
    _folder: TempDir,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { dirs: Dirs::under(folder.path()).unwrap(), _folder: folder }
    }

    pub fn start(&self) -> Log {
        self.start_with(&Rules::default())
    }

    fn start_with(&self, rules: &Rules) -> Log {
        let start = Start {
            kind: RunKind::Run,
            command: &["make".into()],
            project: Some(&self.dirs.home().join("code/app")),
            package: None,
            audit_only: true,
            staged: false,
            rules,
        };
        Log::create(&self.dirs, start).unwrap()
    }

    fn run(&self, id: &str) -> Run {
        pick(&self.dirs, Some(id), |_| true).unwrap().unwrap()
    }

    pub fn records(&self, id: &str) -> Vec<Record> {
        self.run(id).records().unwrap().map(Result::unwrap).collect()
    }

    pub fn verify(&self, id: &str) -> Integrity {
        Evidence::gather(&self.dirs).unwrap().verify(id).unwrap()
    }

    fn ledger(&self) -> LedgerIntegrity {
        Evidence::gather(&self.dirs).unwrap().ledger()
    }
}

/// An allowed read.
pub(super) fn read(path: &(impl AsRef<Path> + ?Sized)) -> Event<'_> {
    Event::new(Op::Read, path.as_ref(), Outcome::Allowed, "project")
}

pub(super) fn eventually(mut condition: impl FnMut() -> bool) {
    let held = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        condition()
    });
    assert!(held, "waited in vain");
}
