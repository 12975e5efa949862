//! Reads git's configuration as git does, and refuses what git versions could read differently.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::{Item, ItemKind, LONGEST_SCOPE, after_bom, is_too_large};
use crate::content::{is_blank, run_end};

/// One key and its value.
#[derive(Clone, Debug)]
pub struct GitEntry {
    /// The section in lower case, and after a dot any subsection.
    pub scope: Vec<u8>,
    /// The key's last name, as it is written.
    pub name: String,
    pub value: Option<Vec<u8>>,
}

impl GitEntry {
    pub fn section(&self) -> &[u8] {
        self.scope.split(|byte| *byte == b'.').next().unwrap_or_default()
    }

    pub fn subsection(&self) -> Option<&[u8]> {
        self.scope.get(self.section().len() + 1..)
    }

    pub fn key(&self) -> (&[u8], String) {
        (&self.scope, self.name.to_ascii_lowercase())
    }

    /// Whether it has this key, which is given in lower case.
    pub fn is(&self, key: &str) -> bool {
        let (scope, name) = key.rsplit_once('.').unwrap_or_default();
        self.scope == scope.as_bytes() && self.name.eq_ignore_ascii_case(name)
    }

    pub fn value(&self) -> &[u8] {
        self.value.as_deref().unwrap_or_default()
    }
}

impl PartialEq for GitEntry {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key() && self.value == other.value
    }
}

/// The entries in order, unless the file does not parse or is too large.
pub fn git_entries(bytes: &[u8]) -> Option<Vec<GitEntry>> {
    let items = parse(Some(bytes).filter(|bytes| !is_too_large(bytes))?).ok()?;
    let entry = |Item { span, scope, key, value, .. }| {
        let name = String::from_utf8_lossy(&bytes[span][..key.len()]).into();
        GitEntry { scope, name, value }
    };
    Some(items.into_iter().filter(|item| item.kind == ItemKind::Entry).map(entry).collect())
}

/// The values of `include.path` and `includeIf.*.path`, as written, whatever their condition.
/// One of 4,096 bytes or more is left out, as git cannot open it.
pub fn git_includes(bytes: &[u8]) -> Vec<PathBuf> {
    let is_include = |item: &Item| {
        item.key == b"path" && (item.scope == b"include" || item.scope.starts_with(b"includeif."))
    };
    values(bytes, is_include).filter(|path| path.len() < 4096).map(PathBuf::from).collect()
}

/// Every value of a key such as `core.excludesFile`, in order. None if the file does not parse.
pub fn git_values(bytes: &[u8], key: &str) -> Vec<OsString> {
    let Some((scope, name)) = key.rsplit_once('.') else { return Vec::new() };
    let (section, subsection) = scope.split_at(scope.find('.').unwrap_or(scope.len()));
    let scope = section.to_ascii_lowercase() + subsection;
    values(bytes, |item| {
        item.scope == scope.as_bytes() && item.key.eq_ignore_ascii_case(name.as_bytes())
    })
    .collect()
}

fn values(bytes: &[u8], wanted: impl Fn(&Item) -> bool) -> impl Iterator<Item = OsString> {
    let items = parse(bytes).unwrap_or_default().into_iter();
    items
        .filter(move |item| item.kind == ItemKind::Entry && wanted(item))
        .filter_map(|item| item.value.map(OsString::from_vec))
}

/// The items of the file, or the number of the line at which it stops making sense.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Item>, usize> {
    let line_of = |at: usize| 1 + bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
    // Git cuts names and values short at a NUL, so they would not mean what they seem to.
    if let Some(at) = memchr::memchr(0, bytes) {
        return Err(line_of(at));
    }
    let mut reader = Reader { bytes, at: after_bom(bytes) };
    reader.items().ok_or_else(|| line_of(reader.at))
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn items(&mut self) -> Option<Vec<Item>> {
        let (mut items, mut scope) = (Vec::new(), Vec::new());
        loop {
            self.skip(|byte| is_space(byte) || byte == b'\n');
            let start = self.at;
            let (kind, key, value) = match self.bytes.get(start) {
                None => return Some(items),
                Some(b'#' | b';') => {
                    while self.next().is_some() {}
                    let text = self.bytes[start..self.at].trim_ascii_end();
                    (ItemKind::Comment, Vec::new(), Some(text.to_vec()))
                }
                Some(b'[') => {
                    scope = self.header().filter(|name| name.len() <= LONGEST_SCOPE)?;
                    self.skip(is_blank);
                    (ItemKind::Header, Vec::new(), None)
                }
                Some(byte) if byte.is_ascii_alphabetic() => {
                    let key = self.skip(is_key_byte).to_ascii_lowercase();
                    self.skip(is_blank);
                    let value = match self.next() {
                        None => None,
                        Some(b'=') => Some(self.value()?),
                        Some(_) => return None,
                    };
                    (ItemKind::Entry, key, value)
                }
                Some(_) => return None,
            };
            items.push(Item { kind, span: start..self.at, scope: scope.clone(), key, value });
        }
    }

    /// `[section]`, `[section.sub]` or `[section "Sub"]`, as `section.sub`.
    fn header(&mut self) -> Option<Vec<u8>> {
        self.next();
        let mut name = self.skip(|byte| is_key_byte(byte) || byte == b'.').to_ascii_lowercase();
        if name.is_empty() {
            return None;
        }
        if !self.skip(is_space).is_empty() {
            self.next().filter(|&byte| byte == b'"')?;
            name.push(b'.');
            loop {
                match self.next()? {
                    b'"' => break,
                    b'\\' => name.push(self.next()?),
                    byte => name.push(byte),
                }
            }
        }
        (self.next()? == b']').then_some(name)
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        // The length without trailing blanks, which count only if something follows them.
        let mut length = 0;
        let mut quoted = false;
        while let Some(byte) = self.next() {
            match byte {
                _ if is_space(byte) && !quoted => {
                    if !value.is_empty() {
                        value.push(byte);
                    }
                    continue;
                }
                b'#' | b';' if !quoted => {
                    while self.next().is_some() {}
                    break;
                }
                b'"' => quoted = !quoted,
                b'\\' => match self.next() {
                    None => self.at += self.line_break(),
                    Some(b't') => value.push(b'\t'),
                    Some(b'b') => value.push(0x08),
                    Some(b'n') => value.push(b'\n'),
                    Some(escaped @ (b'\\' | b'"')) => value.push(escaped),
                    Some(_) => return None,
                },
                _ => value.push(byte),
            }
            length = value.len();
        }
        value.truncate(length);
        (!quoted).then_some(value)
    }

    /// The next byte of this line. The line break is left unread.
    fn next(&mut self) -> Option<u8> {
        let byte = *self.bytes.get(self.at).filter(|_| self.line_break() == 0)?;
        self.at += 1;
        Some(byte)
    }

    fn line_break(&self) -> usize {
        match self.bytes[self.at..] {
            [b'\n', ..] => 1,
            [b'\r', b'\n', ..] => 2,
            _ => 0,
        }
    }

    fn skip(&mut self, test: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.at;
        self.at = run_end(self.bytes, start, test);
        &self.bytes[start..self.at]
    }
}

/// To git a lone carriage return is a blank, and a form feed is not.
fn is_space(byte: u8) -> bool {
    is_blank(byte) || byte == b'\r'
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}
