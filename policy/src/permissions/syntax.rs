//! From the text of a file to its rules, or to an error with the line and the cause.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::{Lists, Saved};
use crate::dirs::Dirs;
use crate::root::{Access, Root};
use crate::text::{decode, encode, printable};
use crate::{Error, Package, Result};

/// The version of the format.
pub const VERSION: u64 = 1;
/// The size of the largest file, in MiB.
pub const MAX_MIB: u64 = 8;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u64,
    grant: Vec<RuleTable>,
    deny: Vec<RuleTable>,
    allow: Vec<Generator>,
    block: Vec<Generator>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `path`")]
struct RuleTable {
    path: Spanned<String>,
    access: Option<Access>,
    #[serde(rename = "for")]
    package: Option<Spanned<String>>,
    #[serde(default)]
    links: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `generator`")]
struct Generator {
    generator: Spanned<String>,
}

/// A file's content, and what its paths and messages depend on.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a Path,
    pub content: &'a [u8],
    pub dirs: &'a Dirs,
    /// Where relative paths start, if the file may have any.
    pub base: Option<&'a Path>,
}

impl<'a> Source<'a> {
    /// The rules as they are written: no link is followed.
    pub fn parse(&self) -> Result<Lists> {
        let table = self.table()?;
        if let Some((run, _)) = table.get_key_value("run") {
            let cause = "options of a run go in options.toml, beside this file";
            return Err(self.error(run.span().start, cause));
        }
        self.lists(table)
    }

    /// The file's top table, once its size and version have been checked.
    pub fn table(&self) -> Result<DeTable<'a>> {
        if self.content.len() as u64 > MAX_MIB << 20 {
            return Err(self.error(0, format!("the file would pass the limit of {MAX_MIB} MiB")));
        }
        let text = self.text()?;
        let table = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            self.error(at, format!("{}{}", error.message(), lookalike_hint(text, at)))
        })?;
        self.check_version(table.get_ref())?;
        Ok(table.into_inner())
    }

    pub fn lists(&self, table: DeTable) -> Result<Lists> {
        let file =
            File::deserialize(Deserializer::from(Spanned::new(0..0, table))).map_err(|error| {
                self.error(error.span().map_or(0, |span| span.start), error.message())
            })?;

        let rules =
            |list: &[RuleTable]| list.iter().map(|rule| self.rule(rule)).collect::<Result<_>>();
        let packages = |list: &[Generator]| {
            list.iter().map(|entry| self.package(&entry.generator)).collect::<Result<_>>()
        };
        let mut lists = Lists {
            grants: rules(&file.grant)?,
            denies: rules(&file.deny)?,
            allowed: packages(&file.allow)?,
            blocked: packages(&file.block)?,
        };
        for package in lists.denies.iter_mut().filter_map(|deny| deny.package.as_mut()) {
            *package = package.at(None);
        }
        Ok(lists)
    }

    pub fn text(&self) -> Result<&'a str> {
        str::from_utf8(self.content).map_err(|error| {
            self.error(error.valid_up_to(), "the text is not UTF-8; save the file as UTF-8")
        })
    }

    pub fn error(&self, offset: usize, cause: impl Display) -> Error {
        let line = 1 + self.content.iter().take(offset).filter(|byte| **byte == b'\n').count();
        let cause = printable(cause.to_string());
        Error::invalid(format!("{}, line {line}: {cause}", self.dirs.show(self.file)))
    }

    /// Comes before all else, since a newer file may well have keys that are unknown here.
    fn check_version(&self, table: &DeTable) -> Result<()> {
        let fix = format!("the file must start with `version = {VERSION}`");
        let Some(version) = table.get("version") else {
            // An empty policy file is more likely a failed export than a wish for no denies.
            let is_new = table.is_empty() && self.base.is_none();
            return if is_new { Ok(()) } else { Err(self.error(0, fix)) };
        };
        let at = version.span().start;
        match version.get_ref().as_integer().and_then(|number| number.as_str().parse().ok()) {
            Some(VERSION) => Ok(()),
            Some(newer) if newer > VERSION => Err(self.error(
                at,
                format!("version {newer} is from a newer fusejail; upgrade fusejail to use it"),
            )),
            _ => Err(self.error(at, format!("{fix}, a number without quotes"))),
        }
    }

    fn rule(&self, rule: &RuleTable) -> Result<Saved> {
        let root = Root {
            path: self.path(&rule.path)?,
            links: rule.links.iter().map(|link| self.path(link)).collect::<Result<_>>()?,
            access: rule.access.unwrap_or(Access::Read),
        };
        let package = rule.package.as_ref().map(|text| self.package(text)).transpose()?;
        Ok(Saved { root, package })
    }

    fn package(&self, text: &Spanned<String>) -> Result<Package> {
        Package::for_rule(text.get_ref()).map_err(|error| self.error(text.span().start, error))
    }

    /// Refuses what would quietly name another path than was meant: such a deny protects nothing.
    pub fn path(&self, text: &Spanned<String>) -> Result<PathBuf> {
        let (at, text) = (text.span().start, text.get_ref());
        let written = PathBuf::from(decode(text));
        let anchored = written.is_absolute() || written.starts_with("~");
        let mut rest = written.components().skip_while(|step| *step == Component::ParentDir);
        let problem = if text.is_empty() {
            "is empty"
        } else if text.trim() != text {
            "starts or ends with a space; remove it"
        } else if text.contains('*') {
            "is a pattern; name one file, or a folder, which covers all below it"
        } else if text.contains('\\') {
            "has a backslash; separate folders with /"
        } else if !anchored && (self.base.is_none() || text.starts_with(['~', '$'])) {
            "must start with / or ~/"
        } else if rest.any(|step| step == Component::ParentDir) {
            "has `..` after a folder, which could be a link; write it without"
        } else {
            let path = self.dirs.expand(&written, self.base.unwrap_or(Path::new("/")));
            return Ok(tidy(&path));
        };
        Err(self.error(at, format!("the path `{text}` {problem}")))
    }
}

/// Names a pasted character on the line at `offset`, which the eye takes for a space or a quote.
fn lookalike_hint(text: &str, offset: usize) -> &'static str {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; the line has a no-break or other special space: type a plain one"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; the line has curly quotes: type straight ones"
    } else {
        ""
    }
}

/// An absolute path without `.`, `..` and spare slashes. No link is followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for step in path.components() {
        if step == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(step);
        }
    }
    tidy
}

/// A path for the file. What would be refused as a slip of the hand is escaped, like a stray byte.
pub fn write_path(path: &Path) -> String {
    let text = encode(path);
    let (body, spaces) = text.split_at(text.trim_end().len());
    let spaces: String = spaces.bytes().map(|byte| format!("\0{byte:02x}")).collect();
    body.replace('*', "\x002a").replace('\\', "\x005c") + &spaces
}
