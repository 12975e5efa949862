//! Adding, changing and removing the entries of a TOML file, with its comments kept.

use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString, Table, TableLike, Value};

use super::syntax::{Source, VERSION};
use crate::Result;

/// The keys and values of one entry.
pub type Fields = Vec<(&'static str, Value)>;

/// A valid file. Each of its lists is written either as `[[list]]` or as `list = [{ ... }]`.
pub struct Document {
    toml: DocumentMut,
    crlf: bool,
    changed: bool,
}

impl Document {
    pub fn open(source: &Source) -> Result<Self> {
        let text = source.text()?;
        let mut toml: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            source.error(error.span().map_or(0, |span| span.start), error.message())
        })?;
        if toml.is_empty() {
            let comments = take_trailing(&mut toml);
            toml.insert("version", toml_edit::value(VERSION.cast_signed()));
            toml.decor_mut().set_prefix(comments);
        }
        Ok(Self { toml, crlf: text.contains("\r\n"), changed: false })
    }

    /// The new text, if anything changed.
    pub fn finish(self) -> Option<String> {
        let text = self.changed.then(|| self.toml.to_string())?;
        Some(if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
    }

    /// The file, to be changed.
    pub fn edit(&mut self) -> &mut DocumentMut {
        self.changed = true;
        &mut self.toml
    }

    /// Adds an entry to `list`, at the end of the file.
    pub fn push(&mut self, list: &str, fields: Fields) {
        self.changed = true;
        if let Some(array) = self.toml.get_mut(list).and_then(Item::as_array_mut) {
            return array.push(Value::from_iter(fields));
        }
        let mut table = Table::from_iter(fields);
        let last = self.tables().filter_map(|table| table.position()).max();
        table.set_position(Some(last.unwrap_or(0) + 1));
        table.decor_mut().set_prefix(take_trailing(&mut self.toml) + "\n");
        let item = self.toml.entry(list).or_insert(ArrayOfTables::new().into());
        if let Some(tables) = item.as_array_of_tables_mut() {
            tables.push(table);
        }
    }

    /// Sets fields of an entry, in its place.
    pub fn set(&mut self, list: &str, index: usize, fields: Fields) {
        self.changed = true;
        let Some(entry) = self.entry(list, index) else { return };
        for (key, mut value) in fields {
            if let Some(old) = entry.get_mut(key).and_then(Item::as_value_mut) {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            } else {
                entry.insert(key, value.into());
            }
        }
    }

    /// Removes an entry. The comments above it stay, as they may be about more than this entry.
    pub fn remove(&mut self, list: &str, index: usize) {
        self.changed = true;
        let removed = match self.toml.get_mut(list) {
            Some(Item::ArrayOfTables(tables)) => tables.remove(index),
            Some(Item::Value(Value::Array(array))) => {
                let above = comments(array.remove(index).decor().prefix());
                if let Some(next) = array.get_mut(index).map(Value::decor_mut) {
                    next.set_prefix(above + raw(next.prefix()));
                } else {
                    array.set_trailing(above + raw(Some(array.trailing())));
                }
                return;
            }
            _ => return,
        };
        let above = comments(removed.decor().prefix());
        let later = self.tables().filter(|table| table.position() > removed.position());
        if let Some(next) = later.min_by_key(|table| table.position()).map(Table::decor_mut) {
            next.set_prefix(above + raw(next.prefix()));
        } else {
            let trailing = take_trailing(&mut self.toml);
            self.toml.set_trailing(above + &trailing);
        }
    }

    fn entry(&mut self, list: &str, index: usize) -> Option<&mut dyn TableLike> {
        self.toml.get_mut(list)?.get_mut(index)?.as_table_like_mut()
    }

    fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        let lists = self.toml.iter_mut().filter_map(|(_, item)| item.as_array_of_tables_mut());
        lists.flat_map(|list| list.iter_mut())
    }
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// The text between two entries as whole lines, or nothing if it has no comment.
fn comments(between: Option<&RawString>) -> String {
    let text = raw(between).trim_end();
    if text.is_empty() { String::new() } else { format!("{text}\n") }
}

/// Takes the comments at the end of the file.
fn take_trailing(toml: &mut DocumentMut) -> String {
    let trailing = comments(Some(toml.trailing()));
    toml.set_trailing("");
    trailing
}
