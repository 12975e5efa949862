//! Refusals that are routine: a program opens a store of its own unasked, and does without it.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Policy;
use super::builtin::{BUILTIN, OptionalStore, places};

static LOGINS: LazyLock<Logins> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/logins.toml")).expect("the built-in logins are valid")
});

#[derive(Deserialize)]
struct Logins {
    stores: Vec<OptionalStore>,
}

impl Policy {
    /// Whether refusing `path` to `program` is no more than a probe. A program can take any name,
    /// so this only ever spares a line in the summary: the access is still refused and logged.
    pub fn is_done_without(&self, path: &Path, program: &str) -> bool {
        let logins = LOGINS.stores.iter().filter(|_| self.setup.adds_logins);
        let stores = BUILTIN.optional_stores.iter().chain(logins);
        let own = stores.filter(|store| store.programs.contains(program.as_ref()));
        own.flat_map(|store| &store.paths)
            .flat_map(|written| places(written, &self.setup.dirs))
            .any(|place| path.starts_with(place))
    }
}
