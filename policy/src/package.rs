//! The name and version of a generator.

use std::fmt;

/// A generator, as `name` or `name@version`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Package {
    name: String,
}

impl Package {
    /// The package's name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
