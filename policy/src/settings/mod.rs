//! Settings files, which tools cannot do without, served without the credentials in them.
//!
//! A file is split into items (headers, entries, comments). [`strip`] rewrites the items that hold
//! a credential, each at its own length, and [`restore`] finds them again in an edited copy.

mod credentials;
mod git;
mod lines;
mod markup;
mod restore;
mod stand_ins;
#[cfg(test)]
mod tests;
mod variable;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use git::{GitEntry, git_entries, git_includes, git_values};
pub use restore::restore;
pub use variable::{address, strip_variable};

/// The syntax of a settings file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Npmrc,
    GitConfig,
    /// Any other tool's settings, in INI, TOML or YAML.
    Plain,
    /// Gradle's properties and Go's `env`, where a blank after a value is a part of it. A credential
    /// keeps its key, without which a build that names it would not start.
    Properties,
    /// Maven's, which cannot be edited while it holds credentials.
    Xml,
    /// Gradle's, likewise.
    Script,
    /// As `Npmrc` and `Plain`, where a registry's credential is added outside the jail. They keep a
    /// stand-in for it, and cannot be edited.
    NpmrcStandIns,
    PlainStandIns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ItemKind {
    Header,
    Entry,
    Comment,
}

#[derive(Clone, Debug)]
struct Item {
    kind: ItemKind,
    /// Where it is written, with the blanks after it but not the line break.
    span: Range<usize>,
    /// The section it opens or lies in, followed in YAML by the keys above it, a line each.
    scope: Vec<u8>,
    key: Vec<u8>,
    /// An entry's value, or the text of a comment.
    value: Option<Vec<u8>>,
}

impl Item {
    fn value(&self) -> &[u8] {
        self.value.as_deref().unwrap_or_default()
    }

    /// What stays the same when a tool writes the item again in its own style.
    fn meaning(&self) -> (ItemKind, &[u8], &[u8], &[u8]) {
        (self.kind, &self.scope, &self.key, self.value())
    }
}

/// Longer section names are refused: every item holds a copy of its own.
const LONGEST_SCOPE: usize = 1024;

/// Whether an edit is refused unread. Ten thousand tracked branches come to 30,000 lines.
fn is_too_large(edited: &[u8]) -> bool {
    edited.len() > 4 << 20 || memchr::memchr2_iter(b'\n', b'\r', edited).count() > 100_000
}

fn parse(format: Format, bytes: &[u8]) -> Option<Vec<Item>> {
    match format {
        Format::GitConfig => git::parse(bytes).ok(),
        Format::Npmrc | Format::Plain | Format::Properties => Some(lines::parse(format, bytes)),
        Format::Xml | Format::Script | Format::NpmrcStandIns | Format::PlainStandIns => None,
    }
}

/// The file at the same length without its credentials, or `None` if it holds none.
pub fn strip(format: Format, bytes: &[u8]) -> Option<Vec<u8>> {
    let stripped = match format {
        Format::Xml => markup::strip_xml(bytes),
        Format::Script => markup::strip_script(bytes),
        Format::NpmrcStandIns => stand_ins::strip(Format::Npmrc, bytes),
        Format::PlainStandIns => stand_ins::strip(Format::Plain, bytes),
        _ => {
            // Git would refuse a file that does not parse, but anything else can still read it.
            let items = parse(format, bytes).unwrap_or_else(|| lines::parse(Format::Plain, bytes));
            credentials::remove(format, bytes, &items)
        }
    };
    (stripped != bytes).then_some(stripped)
}

fn after_bom(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 }
}
