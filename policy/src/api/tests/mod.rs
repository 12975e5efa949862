//! The API as a host uses it, in a throwaway home folder.

mod asking;
mod files;
mod judging;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::audit::{self, Record};
use crate::dirs::Dirs;
use crate::{AccessControl, Answer, Builder, ErrorKind, Question, Result};

struct Home {
    dirs: Dirs,
    _folder: TempDir,
}

impl Home {
    /// With the project `app`, and the file `outside/file` beside it.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { dirs: Dirs::under(folder.path()).unwrap(), _folder: folder };
        home.write("app/README.md", "hello");
        home.write("outside/file", "outside");
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dirs.home().join(name)
    }

    fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn builder(&self) -> Builder {
        let builder = AccessControl::builder().home(self.dirs.home()).project("~/app");
        builder.package("create-x@2.1.0".parse().unwrap())
    }

    fn control(&self) -> AccessControl {
        self.builder().build().unwrap()
    }

    /// A control whose user always gives `answer`, and the questions that were put.
    fn answering(&self, answer: Answer) -> (AccessControl, Arc<Mutex<Vec<Question>>>) {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let questions = Arc::clone(&asked);
        let builder = self.builder().prompter(move |question| {
            questions.lock().push(question);
            async move { answer }
        });
        (builder.build().unwrap(), asked)
    }

    /// Closes `control`, and gives its records of `path`.
    fn records(&self, control: &AccessControl, path: &Path) -> Vec<Record> {
        control.close().unwrap();
        let run = audit::list(&self.dirs).unwrap().find(|run| Some(&*run.id) == control.run_id());
        let records = run.unwrap().records().unwrap().map(Result::unwrap);
        records.filter(|record| record.path == path).collect()
    }
}

/// The rule by which it was denied.
#[track_caller]
fn denial<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Denied, "{error}");
    error.rule().unwrap().to_owned()
}
