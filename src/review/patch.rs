//! One file's change in git's patch format.

use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::{Duration, Instant};

use fusejail_policy::disk::Tree;
use fusejail_policy::engine::EntryKind;
use fusejail_policy::text::printable;
use fusejail_store::stage::Side;
use rustix::fs::OFlags;
use similar::{Algorithm, DiffOp, DiffTag};

use super::binary::{self, BlobIds};

/// `git apply` takes no patch of this size.
pub const LARGEST: u64 = 1 << 30;
/// A larger file is not compared line by line.
pub const LARGEST_TEXT: u64 = 16 << 20;
/// After this long, a diff is allowed to be longer than it need be.
const EFFORT: Duration = Duration::from_secs(2);
const CONTEXT: usize = 3;
const LINK: u32 = 0o120000;

/// A version of a file as git knows it.
#[derive(PartialEq)]
pub struct Blob {
    mode: u32,
    content: Vec<u8>,
    /// Stands for what `content` lacks, so that two versions are equal only if the files are.
    unshown: Option<blake3::Hash>,
    is_masked: bool,
}

impl Blob {
    /// Keeps at most one byte more than `limit`, and reads on only if the file `may_be_equal` to
    /// another. Only files and links are anything to git.
    pub fn read(
        host: &Tree,
        side: &Side,
        limit: u64,
        may_be_equal: bool,
    ) -> io::Result<Option<Self>> {
        let (mut content, mut unshown) = (Vec::new(), None);
        let mode = match side.kind {
            EntryKind::Link => {
                content = host.read_link(&side.file)?.into_os_string().into_vec();
                LINK
            }
            EntryKind::File => {
                let (file, _) = host.open(&side.file, OFlags::RDONLY)?;
                (&file).take(limit + 1).read_to_end(&mut content)?;
                if side.size > limit {
                    let mut rest = blake3::Hasher::new();
                    rest.update(&side.size.to_le_bytes());
                    unshown = Some(
                        if may_be_equal { rest.update_reader(file)? } else { &rest }.finalize(),
                    );
                }
                if side.mode & 0o100 == 0 { 0o100644 } else { 0o100755 }
            }
            EntryKind::Folder | EntryKind::Special => return Ok(None),
        };
        Ok(Some(Self { mode, content, unshown, is_masked: false }))
    }

    /// Keeps only what `shown` makes of a file's content, if anything.
    pub fn mask(&mut self, shown: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
        let masked = (self.mode != LINK).then(|| shown(&self.content).unwrap_or_default());
        if let Some(masked) = masked.filter(|masked| *masked != self.content) {
            let mut all = blake3::Hasher::new();
            all.update(&self.content)
                .update(self.unshown.as_ref().map_or(&[], |rest| rest.as_bytes()));
            (self.content, self.unshown, self.is_masked) = (masked, Some(all.finalize()), true);
        }
    }
}

/// A change from one file to another, either of which may be missing.
pub struct Patch<'a> {
    pub old: (&'a Path, Option<Blob>),
    pub new: (&'a Path, Option<Blob>),
}

/// The name as git writes it, in quotes if it has anything but plain ASCII.
fn quoted(prefix: &str, path: &Path) -> String {
    let mut text = String::from(prefix);
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' => text.extend(['\\', char::from(*byte)]),
            b' '..=b'~' => text.push(char::from(*byte)),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    if text.contains(['\\', ' ']) { format!("\"{text}\"") } else { text }
}

fn lines(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|byte| *byte == b'\n').collect()
}

fn compare(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + EFFORT);
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline)
}

impl<'a> Patch<'a> {
    /// The patches between two versions. git has a link that becomes a file go and come.
    pub fn between(old: (&'a Path, Option<Blob>), new: (&'a Path, Option<Blob>)) -> Vec<Self> {
        match (&old.1, &new.1) {
            (Some(a), Some(b)) if (a.mode == LINK) != (b.mode == LINK) => {
                vec![Self { new: (old.0, None), old }, Self { old: (new.0, None), new }]
            }
            (a, b) if a == b && (a.is_none() || old.0 == new.0) => Vec::new(),
            _ => vec![Self { old, new }],
        }
    }

    fn contents(&self) -> [Option<&[u8]>; 2] {
        [&self.old.1, &self.new.1].map(|blob| blob.as_ref().map(|blob| &blob.content[..]))
    }

    pub fn is_masked(&self) -> bool {
        [&self.old.1, &self.new.1].into_iter().flatten().any(|blob| blob.is_masked)
    }

    /// Whether the versions differ only in what is not shown.
    fn is_veiled(&self) -> bool {
        let [old, new] = self.contents().map(Option::unwrap_or_default);
        let unshown = |blob: &Option<Blob>| blob.as_ref().and_then(|blob| blob.unshown);
        old == new && unshown(&self.old.1) != unshown(&self.new.1)
    }

    fn is_binary(&self) -> bool {
        let is_binary =
            |content: &&[u8]| content.len() as u64 > LARGEST_TEXT || content.contains(&0);
        self.contents().iter().flatten().any(is_binary)
    }

    /// How many lines it adds and removes, unless it is binary.
    pub fn line_counts(&self) -> Option<(usize, usize)> {
        let [old, new] = self.contents().map(|content| lines(content.unwrap_or_default()));
        let ops = (!self.is_binary() && !self.is_veiled()).then(|| compare(&old, &new))?;
        let changed = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
        Some(
            changed.fold((0, 0), |(a, b), op| (a + op.new_range().len(), b + op.old_range().len())),
        )
    }

    /// With `ids` it has what `git apply` needs, and not only what a person can read.
    pub fn write(&self, out: &mut dyn Write, ids: Option<BlobIds>) -> io::Result<()> {
        let is_exact = ids.is_some();
        if is_exact && self.is_veiled() {
            return writeln!(out, "# {}: only secrets differ", quoted("", self.new.0));
        }
        let name = |prefix, path: &Path| match is_exact {
            true => quoted(prefix, path),
            false if path.is_absolute() => printable(path),
            false => format!("{prefix}{}", printable(path)),
        };
        let (a, b) = (name("a/", self.old.0), name("b/", self.new.0));
        writeln!(out, "diff --git {a} {b}")?;
        match [&self.old.1, &self.new.1].map(|blob| blob.as_ref().map(|blob| blob.mode)) {
            [None, Some(mode)] => writeln!(out, "new file mode {mode:o}")?,
            [Some(mode), None] => writeln!(out, "deleted file mode {mode:o}")?,
            [Some(old), Some(new)] if old != new => {
                writeln!(out, "old mode {old:o}\nnew mode {new:o}")?;
            }
            _ => {}
        }
        if self.old.0 != self.new.0 {
            writeln!(
                out,
                "rename from {}\nrename to {}",
                name("", self.old.0),
                name("", self.new.0)
            )?;
        }
        let [old, new] = self.contents();
        if self.is_veiled() && self.is_masked() {
            return writeln!(out, "Only secrets differ: not shown");
        }
        if old.unwrap_or_default() == new.unwrap_or_default() && !self.is_veiled() {
            return Ok(());
        }
        if self.is_binary() {
            let Some(ids) = ids else { return writeln!(out, "Binary or very large: not shown") };
            writeln!(out, "index {}..{}", ids.of(old), ids.of(new))?;
            writeln!(out, "GIT binary patch")?;
            binary::write_literal(out, new.unwrap_or_default())?;
            return binary::write_literal(out, old.unwrap_or_default());
        }
        writeln!(out, "--- {}", old.map_or("/dev/null", |_| &a))?;
        writeln!(out, "+++ {}", new.map_or("/dev/null", |_| &b))?;
        write_hunks(out, &lines(old.unwrap_or_default()), &lines(new.unwrap_or_default()))
    }
}

fn write_hunks(out: &mut dyn Write, old: &[&[u8]], new: &[&[u8]]) -> io::Result<()> {
    for hunk in similar::group_diff_ops(compare(old, new), CONTEXT) {
        writeln!(out, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk))?;
        for op in &hunk {
            let (removed, added) = (&old[op.old_range()], &new[op.new_range()]);
            let parts = match op.tag() {
                DiffTag::Equal => [(b' ', removed), (b' ', &[][..])],
                _ => [(b'-', removed), (b'+', added)],
            };
            for (sign, line) in
                parts.iter().flat_map(|(sign, part)| part.iter().map(move |l| (sign, l)))
            {
                out.write_all(&[*sign])?;
                out.write_all(line)?;
                if !line.ends_with(b"\n") {
                    out.write_all(b"\n\\ No newline at end of file\n")?;
                }
            }
        }
    }
    Ok(())
}
