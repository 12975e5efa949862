//! What the targets share. The first byte of an input picks a sample, and with it a parser.

pub mod edits;
pub mod files;
pub mod names;
pub mod options;
#[path = "../../tests/e2e/reliability/fuzz/properties.rs"]
pub mod properties;
#[path = "../../tests/e2e/reliability/fuzz/relay.rs"]
pub mod relay;
#[allow(dead_code)]
#[path = "../../src/registries"]
mod registries {
    mod netrc;
    pub mod settings;
    mod tools;
}

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fusejail_policy::dirs::Dirs;
use properties::Property;

/// A home folder for the parsers that read files. `scripts/fuzz` removes it with `$TMPDIR`.
static DIRS: LazyLock<Dirs> =
    LazyLock::new(|| Dirs::under(&tempfile::tempdir().unwrap().keep()).unwrap());

pub struct Target(Vec<(fn(usize, &[u8]) -> bool, usize)>);

impl Target {
    /// Also adds the samples to the corpus called `name`.
    pub fn new(name: &str, properties: &[Property]) -> Self {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        let mut checks = Vec::new();
        for property in properties {
            for (index, sample) in (property.samples)().into_iter().enumerate() {
                let input = [&[checks.len() as u8], sample.as_bytes()].concat();
                put(&corpus.join(format!("sample-{}", checks.len())), &input);
                checks.push((property.check, index));
            }
        }
        Self(checks)
    }

    pub fn run(&self, input: &[u8]) {
        let Some((choice, input)) = input.split_first() else { return };
        let (check, index) = self.0[usize::from(*choice) % self.0.len()];
        check(index, input);
    }
}

/// Makes a fuzz target of some properties.
#[macro_export]
macro_rules! target {
    ($($property:expr),+) => {
        static TARGET: std::sync::LazyLock<$crate::Target> =
            std::sync::LazyLock::new(|| $crate::Target::new(env!("CARGO_BIN_NAME"), &[$($property),+]));

        libfuzzer_sys::fuzz_target!(init: { std::sync::LazyLock::force(&TARGET); }, |input: &[u8]| {
            TARGET.run(input)
        });
    };
}

fn put(file: &Path, content: &[u8]) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}
