//! What git's index says, apart from what it caches.
//!
//! `git status` rewrites the index with fresh times, and editors and prompts run it all the while.
//! That is no change of the user's, and must not stand in the way of an apply or an undo.

/// An entry has the cached attributes, among which is the mode, then the object's id, then flags.
const MODE: std::ops::Range<usize> = 24..28;
const ID: usize = 40;
const ID_LENGTH: usize = 20;
const NAME: usize = ID + ID_LENGTH + 2;
/// The flag that says that two more bytes of flags follow.
const EXTENDED: u8 = 0x40;

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// A digest of the entries, of the extensions that git cannot do without, and of the trees, by which
/// a commit shows. `None` for anything but versions 2 and 3 with SHA-1, which git writes by default.
pub fn meaning(index: &[u8]) -> Option<blake3::Hash> {
    number(index, 4).filter(|version| index.starts_with(b"DIRC") && (2..=3).contains(version))?;
    let mut hasher = blake3::Hasher::new();
    let mut rest = index.get(12..index.len().checked_sub(ID_LENGTH)?)?;
    for _ in 0..number(index, 8)? {
        let [high, low] = *rest.get(ID + ID_LENGTH..)?.first_chunk()?;
        let name = NAME + if high & EXTENDED == 0 { 0 } else { 2 };
        let end = name + usize::from(u16::from_be_bytes([high & 0x0f, low]));
        rest.get(end).filter(|byte| **byte == 0)?;
        hasher.update(&rest[MODE]).update(&rest[ID..=end]);
        rest = rest.get((end + 1).next_multiple_of(8)..)?;
    }
    while !rest.is_empty() {
        let (extension, after) = rest.split_at_checked(8 + number(rest, 4)?)?;
        if !extension[0].is_ascii_uppercase() || extension.starts_with(b"TREE") {
            hasher.update(extension);
        }
        rest = after;
    }
    Some(hasher.finalize())
}
