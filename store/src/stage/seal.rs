//! A digest of a stage, made when its run ends, by which damage to it shows before an apply.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fusejail_policy::disk::{Tree, found};

use super::apply::Progress;
use super::fingerprint::{Digest, digest, is_worth_reading};
use super::folder::{read_json, write_json};
use super::journal::{FILES, JOURNAL};
use super::walk::walk;

const SEAL: &str = "seal.json";

/// Of the journal, and of each name, size and content that is worth reading, in any order.
fn take(stage: &Path, progress: Progress) -> io::Result<Digest> {
    let (tree, journal) = (Tree::at(stage)?, Path::new(JOURNAL));
    let mut sum = u128::from_be_bytes(digest(&tree, journal, &tree.stat(journal)?)?.0);
    walk(&tree, FILES.as_ref(), |path, stat| {
        progress("verifying");
        let mut hasher = blake3::Hasher::new();
        hasher.update(&(if stat.is_file() { stat.size } else { u64::MAX }).to_le_bytes());
        if stat.is_link() || is_worth_reading(stat, path) {
            hasher.update(&digest(&tree, path, stat).unwrap_or_default().0);
        }
        let entry = Digest::from(hasher.update(path.as_os_str().as_bytes()).finalize());
        sum = sum.wrapping_add(u128::from_be_bytes(entry.0));
        Ok(())
    })?;
    Ok(Digest(sum.to_be_bytes()))
}

pub fn make(stage: &Path, progress: Progress) -> io::Result<()> {
    write_json(&stage.join(SEAL), &take(stage, progress)?).map(drop)
}

/// A stage has none if its run or an apply was killed.
pub fn verify(stage: &Path, progress: Progress) -> io::Result<()> {
    let seal = stage.join(SEAL);
    if seal.exists() && read_json::<Digest>(&seal)? != take(stage, progress)? {
        return Err(io::Error::other(
            "its stage is damaged: the files are not as the run left them",
        ));
    }
    Ok(())
}

/// Comes before anything leaves the stage or returns to it.
pub fn remove(stage: &Path) -> io::Result<()> {
    found(std::fs::remove_file(stage.join(SEAL))).map(drop)
}
