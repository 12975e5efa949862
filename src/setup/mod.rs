//! What `fusejail setup` recommends, and the record by which it can be undone.

pub mod start_up;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use fusejail_policy::dirs::Dirs;
use fusejail_policy::options::SavedOptions;
use serde::{Deserialize, Serialize};

pub struct Recommended {
    pub key: &'static str,
    /// `true` for a switch.
    pub value: &'static str,
    pub effect: &'static str,
}

pub const RECOMMENDED: [Recommended; 4] = [
    Recommended {
        key: "network",
        value: "guarded",
        effect: "downloads work, uploads do not, and your registry tokens stay outside",
    },
    Recommended {
        key: "keep-home",
        value: "true",
        effect: "each project has a private home that lasts, as Yarn, Poetry and agents need",
    },
    Recommended {
        key: "read-caches",
        value: "true",
        effect: "installs can read your package caches, private packages too, but not change them",
    },
    Recommended {
        key: "secrets",
        value: "selective",
        effect: "tools can read and edit a .env, with the secret values in it masked",
    },
];

impl Recommended {
    pub fn flag(&self) -> String {
        match self.value {
            "true" => format!("--{}", self.key),
            value => format!("--{} {value}", self.key),
        }
    }

    /// What the user has saved for this option, if anything.
    pub fn saved(&self, saved: &SavedOptions) -> Option<String> {
        let every = saved.tables.every.without_aliases();
        every.values(self.key).last().map(|value| value.to_string_lossy().into_owned())
    }
}

/// What `setup` has changed. What the user had saved before is not in it, and outlasts an undo.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Record {
    pub agents: bool,
    pub start_up_files: Vec<PathBuf>,
    pub options: BTreeMap<String, String>,
}

impl Record {
    fn file(dirs: &Dirs) -> PathBuf {
        dirs.config().join("setup.toml")
    }

    pub fn load(dirs: &Dirs) -> Result<Option<Self>> {
        let file = Self::file(dirs);
        let failed = || format!("cannot read {}; remove it to start anew", dirs.show(&file));
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => toml::from_str(&text.with_context(failed)?).map(Some).with_context(failed),
        }
    }

    pub fn save(&self, dirs: &Dirs) -> Result<()> {
        let head = "# What `fusejail setup` changed, for `fusejail setup --undo`.\nversion = 1\n";
        fusejail_policy::dirs::create_private(dirs.config())?;
        fs::write(Self::file(dirs), head.to_owned() + &toml::to_string(self)?)
            .with_context(|| format!("cannot write {}", dirs.show(&Self::file(dirs))))
    }

    pub fn remove(dirs: &Dirs) -> io::Result<()> {
        fs::remove_file(Self::file(dirs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_version_1_stored_is_read_whole() {
        let temp = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(temp.path()).unwrap();
        fs::create_dir_all(dirs.config()).unwrap();
        fs::write(Record::file(&dirs), include_str!("setup-v1.toml")).unwrap();
        fs::write(SavedOptions::file(&dirs), include_str!("options-v1.toml")).unwrap();
        let (record, saved) =
            (Record::load(&dirs).unwrap().unwrap(), SavedOptions::load(&dirs).unwrap());
        assert!(record.agents);
        for option in RECOMMENDED {
            assert_eq!(record.options[option.key], option.value);
            assert_eq!(option.saved(&saved).unwrap(), option.value);
        }
    }
}
