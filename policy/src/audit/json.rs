//! JSON that is safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::text::is_active;

/// Writes `value` as compact JSON, with every control or direction character escaped.
pub fn write_json(to: impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(to, Inert))?)
}

struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // Characters below the space never get here: JSON itself escapes them.
        if text.bytes().fold(0, u8::max) <= b'~' {
            return to.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_active(c) {
            true => write!(to, "\\u{:04x}", u32::from(c)),
            false => write!(to, "{c}"),
        })
    }
}
