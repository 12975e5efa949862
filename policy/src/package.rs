//! The name and version of a generator.

use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::str::FromStr;

use crate::text::printable;
use crate::{Error, Result};

/// The longest name, in bytes. A path or a URL can be a name.
const MAX_NAME: usize = 1024;
/// The longest version, in bytes, as in npm.
const MAX_VERSION: usize = 256;

/// A generator, written `NAME` or `NAME@VERSION`.
///
/// A tag or a range, such as `latest` or `^9`, leaves the version unknown.
///
/// ```
/// use fusejail_policy::Package;
///
/// let vite: Package = "create-vite@9.4.1".parse()?;
/// assert_eq!((vite.name(), vite.version()), ("create-vite", Some("9.4.1")));
/// assert_eq!(vite.label(), "create-vite@9");
///
/// let newest: Package = "@angular/cli@latest".parse()?;
/// assert_eq!((newest.name(), newest.version()), ("@angular/cli", None));
/// # Ok::<(), fusejail_policy::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Package {
    name: String,
    version: Option<String>,
}

impl Package {
    /// The package's name, with its scope if it has one.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version, if it is known.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The versions that a grant is tied to: `9` for 9.4.1, and `0.3` for 0.3.7.
    pub fn series(&self) -> Option<String> {
        series_of(self.version()?)
    }

    /// The name with the [series](Self::series), such as `create-vite@9`, or else the name alone.
    pub fn label(&self) -> String {
        match self.series() {
            Some(series) => format!("{}@{series}", self.name),
            None => self.name.clone(),
        }
    }

    /// Whether `narrow` has this name, and this series if there is one.
    pub(crate) fn includes(&self, narrow: &Self) -> bool {
        self.name == narrow.name && (self.version.is_none() || self.series() == narrow.series())
    }

    /// Parses the package of a rule. There a tag is refused, as it would stand for every version.
    #[doc(hidden)]
    pub fn for_rule(text: &str) -> Result<Self> {
        let package: Self = text.parse()?;
        let name = package.name();
        if package.version.is_none() && name != text {
            return Err(Error::invalid(format!(
                "`{text}` names no single series of versions; write it as {name}@9 or \
                 {name}@0.3, or as {name} for every version"
            )));
        }
        Ok(package)
    }

    /// A program, path or URL as a package. What a name cannot hold is escaped as in a URL.
    #[doc(hidden)]
    pub fn from_source(source: impl AsRef<OsStr>) -> Self {
        let bytes = source.as_ref().as_bytes();
        let mut name = String::new();
        for &byte in bytes {
            if byte.is_ascii_graphic() && !b"@%".contains(&byte) {
                name.push(byte.into());
            } else {
                let _ = write!(name, "%{byte:02X}");
            }
        }
        if name.is_empty() || name.len() > MAX_NAME {
            name.truncate(MAX_NAME / 2);
            let _ = write!(name, "#{}", blake3::hash(bytes));
        }
        Self { name, version: None }
    }

    /// The same package at `version`, which is unknown unless it is one version.
    #[doc(hidden)]
    pub fn at(&self, version: Option<&str>) -> Self {
        let version = version.map(|version| version.strip_prefix('v').unwrap_or(version));
        let version = version.filter(|version| series_of(version).is_some());
        Self { name: self.name.clone(), version: version.map(str::to_owned) }
    }
}

/// The series of a semantic or PyPI version. A tag or a range has none, and neither has a bare 0.
fn series_of(version: &str) -> Option<String> {
    let (epoch, rest) = match version.split_once('!') {
        Some((epoch, rest)) => (format!("{}!", epoch.parse::<u64>().ok()?), rest),
        None => (String::new(), version),
    };
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
    let release = rest[..end].trim_end_matches('.');
    let suffix = &rest[release.len()..];
    let numbers: Vec<u64> = release.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    let is_qualifier = numbers.len() > 1
        && !suffix.starts_with(".x")
        && !suffix.starts_with(".X")
        && suffix.chars().all(|c| c.is_ascii_alphanumeric() || ".+-_".contains(c));
    match numbers[..] {
        _ if version.len() > MAX_VERSION || !(suffix.is_empty() || is_qualifier) => None,
        [] | [0] => None,
        [0, minor, ..] => Some(format!("{epoch}0.{minor}")),
        [major, ..] => Some(format!("{epoch}{major}")),
    }
}

impl FromStr for Package {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, version) = match text.match_indices('@').find(|(at, _)| *at > 0) {
            Some((at, _)) => (&text[..at], Some(&text[at + 1..])),
            None => (text, None),
        };
        let has_both_parts = |scoped: &str| {
            scoped.split_once('/').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty())
        };
        let problem = if name.is_empty() {
            "the name is empty"
        } else if name.len() > MAX_NAME {
            return Err(Error::invalid(format!("a package name is over {MAX_NAME} bytes long")));
        } else if name.contains(char::is_whitespace) || printable(text) != text {
            "it has a space or a control character"
        } else if !name.strip_prefix('@').is_none_or(has_both_parts) {
            "a scoped name looks like @scope/name"
        } else if version.is_some_and(|version| version.contains([':', '/', '@'])) {
            "what follows the @ is a source, not a version"
        } else {
            return Ok(Self { name: name.into(), version: None }.at(version));
        };
        let text = printable(text);
        Err(Error::invalid(format!("`{text}` is not NAME or NAME@VERSION: {problem}")))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => f.pad(&format!("{}@{version}", self.name)),
            None => f.pad(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_keeps_the_series() {
        for (text, label) in [
            ("x@9", "x@9"),
            ("@s/x@v9.4.1", "@s/x@9"),
            ("x@10.0.0-beta.1+abc", "x@10"),
            ("x@0.3", "x@0.3"),
            ("x@0.30.7", "x@0.30"),
            ("x@0.3rc1", "x@0.3"),
            ("x@2024.1.post1", "x@2024"),
            ("x@1!2.0", "x@1!2"),
        ] {
            assert_eq!(text.parse::<Package>().unwrap().label(), label);
            assert_eq!(Package::for_rule(label).unwrap().to_string(), label);
        }
    }

    #[test]
    fn a_tag_or_range_is_an_unknown_version_and_fits_no_rule() {
        for version in ["latest", "^9", "~9.1", "9.x", "9.1.x", "0", "9-lts", "8.0 || 9.0", "*", ""]
        {
            let text = format!("x@{version}");
            assert_eq!(text.parse::<Package>().unwrap().to_string(), "x");
            assert!(Package::for_rule(&text).is_err(), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_no_name() {
        for text in ["", "@", "@9", "@s/", "a b", "a\x1b", "x@npm:y", "x@a/b", &"x".repeat(2000)] {
            assert!(text.parse::<Package>().is_err(), "{text}");
        }
    }

    #[test]
    fn any_source_can_be_saved_and_read_back() {
        for source in [&b"x@9"[..], b"/my dir/\xff\n", b"@", b"", &[b' '; 5000]] {
            let package = Package::from_source(OsStr::from_bytes(source));
            assert_eq!(Package::for_rule(&package.label()).unwrap(), package);
        }
    }
}
