//! The values of `--secrets` and `--protect`.

use std::ffi::OsStr;

use super::value::choices;
use super::{RunOptions, Value};
use crate::Secrets;
use crate::engine::{Name, Setup};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SecretsMode {
    #[default]
    Withhold,
    Redact,
    /// As `Withhold`, but dotenv files are served with their harmless values.
    Selective,
    Allow,
}

choices!(SecretsMode: "allow" => Self::Allow, "selective" => Self::Selective,
    "redact" => Self::Redact, "withhold" => Self::Withhold);

impl Value for Name {
    fn parse(text: &OsStr) -> Result<Self, String> {
        let problem = match text.to_str() {
            None => "the name is not UTF-8; refuse that file with --deny",
            Some("" | "." | "..") => "it takes the name of a file, such as '*.tfstate'",
            Some(name) if name.contains('/') => {
                "it takes a name, which counts in every folder; refuse a path with --deny"
            }
            Some(name) if name.matches('*').count() > 1 || name.contains(['?', '[', '{']) => {
                "one * is the only wildcard; give it once for each name"
            }
            Some(name) => return Ok(name.to_owned().into()),
        };
        Err(problem.into())
    }
}

impl RunOptions {
    pub fn apply_to_secrets(&self, setup: &mut Setup) {
        setup.secrets = match self.secrets {
            SecretsMode::Withhold | SecretsMode::Selective => Secrets::Withhold,
            SecretsMode::Redact => Secrets::Redact,
            SecretsMode::Allow => Secrets::Allow,
        };
        setup.selective = self.secrets == SecretsMode::Selective;
        setup.secret_names = self.protect.clone();
    }
}
