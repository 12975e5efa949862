//! `folders.toml`: what the user answered for good to an [`Offer`], for each folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Offer;
use crate::dirs::Dirs;
use crate::permissions::store;
use crate::text::{decode, encode, printable};
use crate::{Error, Result};

const VERSION: u32 = 1;

/// Each answer is for exactly one resolved folder, so no link can carry it to another.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answers {
    version: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    workspace: BTreeMap<String, bool>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    new: BTreeMap<String, bool>,
}

impl Answers {
    fn file(dirs: &Dirs) -> PathBuf {
        dirs.config().join("folders.toml")
    }

    /// A missing file is empty.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let file = Self::file(dirs);
        let invalid = |cause: &str| {
            let (file, cause) = (dirs.show(&file), printable(cause));
            Error::invalid(format!("{file}: {cause}; correct it, or remove it to be asked again"))
        };
        let answers: Self =
            toml::from_slice(&store::read(&file)?).map_err(|error| invalid(error.message()))?;
        match answers.version {
            ..=VERSION => Ok(answers),
            _ => Err(invalid("it is from a newer fusejail")),
        }
    }

    pub fn to(&self, offer: &Offer) -> Option<bool> {
        let list = if let Offer::New(_) = offer { &self.new } else { &self.workspace };
        list.get(&*encode(offer.folder())).copied()
    }

    /// Each answer, with its option and its folder.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, PathBuf, bool)> {
        [("workspace", &self.workspace), ("new", &self.new)].into_iter().flat_map(
            |(option, list)| {
                list.iter().map(move |(folder, yes)| (option, decode(folder).into(), *yes))
            },
        )
    }

    pub fn save(dirs: &Dirs, offer: &Offer, yes: bool) -> Result<()> {
        Self::update(dirs, |Self { workspace, new, .. }| {
            let list = if let Offer::New(_) = offer { new } else { workspace };
            list.insert(encode(offer.folder()).into(), yes);
        })
    }

    /// Forgets the answers about the resolved `folder`, and says whether there were any.
    pub fn forget(dirs: &Dirs, folder: &Path) -> Result<bool> {
        if !Self::load(dirs)?.all().any(|(_, known, _)| known == folder) {
            return Ok(false);
        }
        Self::update(dirs, |answers| {
            answers.workspace.remove(&*encode(folder));
            answers.new.remove(&*encode(folder));
        })?;
        Ok(true)
    }

    fn update(dirs: &Dirs, change: impl FnOnce(&mut Self)) -> Result<()> {
        let lock = store::Lock::take(dirs)?;
        let mut answers = Self { version: VERSION, ..Self::load(dirs)? };
        change(&mut answers);
        let text = toml::to_string(&answers).map_err(|error| Error::invalid(error.to_string()))?;
        lock.replace(&Self::file(dirs), text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_any_name_can_be_saved() {
        use std::os::unix::ffi::OsStrExt;
        let temp = tempfile::tempdir().unwrap();
        let dirs = Dirs::under(temp.path()).unwrap();
        std::fs::create_dir_all(dirs.config()).unwrap();
        let text = "version = 1\r\n[workspace]\r\n\"/a\" = false\r\n[new]\r\n\"/b\" = true\r\n";
        std::fs::write(Answers::file(&dirs), text).unwrap();
        let odd = PathBuf::from(std::ffi::OsStr::from_bytes(b"/c\" = true\n\xff"));
        Answers::save(&dirs, &Offer::New(odd.clone()), false).unwrap();
        assert!(Answers::forget(&dirs, "/b".as_ref()).unwrap());
        let all: Vec<_> = Answers::load(&dirs).unwrap().all().collect();
        assert_eq!(all, [("workspace", "/a".into(), false), ("new", odd, false)]);
    }
}
