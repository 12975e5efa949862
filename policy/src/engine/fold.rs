//! Matching names as a volume does that ignores case or Unicode form.
//!
//! The volume is consulted only when two different spellings fold to the same name, which is rare.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use caseless::Caseless;
use foldhash::HashSet;
use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;

use crate::disk::shortage;

/// The most folders whose folding is remembered.
const REMEMBERED: usize = 4096;

/// Which folders treat differently spelled names as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Folding {
    /// Those whose volume is seen to.
    #[default]
    AsVolume,
    /// All of them.
    Always,
}

/// The name without case, in one Unicode form, less the joiners and marks that volumes skip.
pub(crate) fn fold(name: &OsStr) -> Cow<'_, OsStr> {
    if name.as_bytes().iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Cow::Borrowed(name);
    }
    let Some(text) = name.to_str().filter(|text| !text.is_ascii()) else {
        return Cow::Owned(name.to_ascii_lowercase());
    };
    let kept = text.chars().filter(|c| {
        !matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
            && !matches!(c, '\u{ad}' | '\u{34f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
    });
    Cow::Owned(kept.nfd().default_case_fold().nfd().collect::<String>().into())
}

pub(super) struct Volumes {
    folding: Folding,
    known_to_fold: Mutex<HashSet<PathBuf>>,
    /// The view's own mount point, which must not be tried.
    mountpoint: Option<PathBuf>,
    shortages: AtomicUsize,
}

impl Volumes {
    pub fn new(folding: Folding, mountpoint: Option<PathBuf>) -> Self {
        Self {
            folding,
            known_to_fold: Mutex::default(),
            mountpoint,
            shortages: AtomicUsize::new(0),
        }
    }

    /// How many folders could not be tried for a shortage. While that grows, answers are guesses.
    pub fn shortages(&self) -> usize {
        self.shortages.load(Relaxed)
    }

    fn list(&self, folder: &Path) -> Option<impl Iterator<Item = fs::DirEntry>> {
        let listed = fs::read_dir(folder);
        if listed.as_ref().is_err_and(|error| shortage(error).is_some()) {
            self.shortages.fetch_add(1, Relaxed);
        }
        Some(listed.ok()?.flatten())
    }

    pub fn is_in_mount(&self, path: &Path) -> bool {
        self.mountpoint.as_ref().is_some_and(|mountpoint| path.starts_with(mountpoint))
    }

    /// Whether `folder` takes `one` and `other`, which fold alike, for the same name.
    pub fn confuses(&self, folder: &Path, one: &OsStr, other: &OsStr) -> bool {
        // Even the case-sensitive volumes of macOS ignore the Unicode form.
        let same_letters = |(a, b): (&str, &str)| a.nfd().eq(b.nfd());
        if self.folding == Folding::Always
            || cfg!(target_os = "macos")
                && one.to_str().zip(other.to_str()).is_some_and(same_letters)
            || self.known_to_fold.lock().contains(folder)
        {
            return true;
        }
        let shortages = self.shortages();
        let folds =
            folder.ancestors().find_map(|folder| self.ignores_case(folder)).unwrap_or(false);
        if folds && self.shortages() == shortages {
            let mut known = self.known_to_fold.lock();
            if known.len() == REMEMBERED {
                known.clear();
            }
            known.insert(folder.to_owned());
        }
        let is_ours = |name| self.is_in_mount(&folder.join(name));
        folds || !is_ours(one) && !is_ours(other) && self.one_file_by_two_names(folder, one, other)
    }

    /// Tries an entry of `folder` in the other case. `None` if it has no entry to try.
    fn ignores_case(&self, folder: &Path) -> Option<bool> {
        if self.is_in_mount(folder) {
            return None;
        }
        let stamp = |name: &OsStr| {
            fs::symlink_metadata(folder.join(name))
                .ok()
                .map(|m| (m.ino(), m.ctime(), m.ctime_nsec()))
        };
        self.list(folder)?.find_map(|entry| {
            let name = entry.file_name();
            let flip = |byte: &u8| if byte.is_ascii_alphabetic() { byte ^ 0x20 } else { *byte };
            let flipped = OsString::from_vec(name.as_bytes().iter().map(flip).collect());
            if [&name, &flipped].iter().any(|name| self.is_in_mount(&folder.join(name))) {
                return None;
            }
            let before = stamp(&name).filter(|_| flipped != name)?;
            let folds = self.one_file_by_two_names(folder, &name, &flipped);
            // An entry that was renamed or replaced meanwhile proves nothing.
            (stamp(&name) == Some(before)).then_some(folds)
        })
    }

    /// Whether both names lead somewhere though the folder lists at most one of them.
    fn one_file_by_two_names(&self, folder: &Path, one: &OsStr, other: &OsStr) -> bool {
        let exists = |name| fs::symlink_metadata(folder.join(name)).is_ok();
        let is_either =
            |entry: &fs::DirEntry| entry.file_name() == one || entry.file_name() == other;
        exists(one)
            && exists(other)
            && self.list(folder).map_or(0, |all| all.filter(is_either).count()) < 2
    }
}
