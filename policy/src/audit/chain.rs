//! Lines of JSON that each end in a keyed hash of their number, the hash before, and their bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::json::write_json;
use super::key::Key;
use super::record::Time;

const BEFORE_MAC: &[u8] = b",\"mac\":\"";
const AFTER_MAC: &[u8] = b"\"}\n";

/// Longer lines are not read whole, so that a damaged file cannot exhaust memory.
const MAX_LINE: u64 = 32 << 20;

/// The first 128 bits of a keyed BLAKE3 hash, as hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Mac([u8; 32]);

impl From<Mac> for String {
    fn from(mac: Mac) -> Self {
        String::from_utf8_lossy(&mac.0).into_owned()
    }
}

impl TryFrom<String> for Mac {
    type Error = std::array::TryFromSliceError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.as_bytes().try_into().map(Self)
    }
}

/// A place in a chain: after `count` lines, the last of which had the hash `last`.
#[derive(Clone, Copy)]
pub struct Chain {
    pub key: Key,
    pub count: u64,
    pub last: Mac,
}

#[derive(Serialize)]
struct Framed<'a, T> {
    r#type: &'a str,
    seq: u64,
    time: Time,
    #[serde(flatten)]
    fields: &'a T,
}

impl Chain {
    pub fn new(key: Key) -> Self {
        Self { key, count: 0, last: Mac([b'0'; 32]) }
    }

    /// Adds the next line to `out`.
    pub fn append(
        &mut self,
        out: &mut Vec<u8>,
        r#type: &str,
        fields: &impl Serialize,
    ) -> io::Result<()> {
        let start = out.len();
        write_json(&mut *out, &Framed { r#type, seq: self.count + 1, time: Time::now(), fields })?;
        out.pop(); // The closing brace comes after the hash.
        self.advance(self.next_mac(&out[start..]));
        for part in [BEFORE_MAC, &self.last.0, AFTER_MAC] {
            out.extend_from_slice(part);
        }
        Ok(())
    }

    /// Moves past `line` if it is the chain's next one.
    #[must_use]
    pub fn accept(&mut self, line: &[u8]) -> bool {
        let parts = line.strip_suffix(AFTER_MAC).and_then(|rest| {
            let (rest, mac) = rest.split_last_chunk()?;
            Some((rest.strip_suffix(BEFORE_MAC)?, Mac(*mac)))
        });
        let fitting = parts.filter(|(signed, mac)| self.next_mac(signed) == *mac);
        fitting.map(|(_, mac)| self.advance(mac)).is_some()
    }

    fn next_mac(&self, signed: &[u8]) -> Mac {
        let mut hasher = self.key.hasher();
        hasher
            .update(&self.count.wrapping_add(1).to_le_bytes())
            .update(&self.last.0)
            .update(signed);
        let hash = hasher.finalize();
        Mac(std::array::from_fn(|at| {
            let byte = hash.as_bytes()[at / 2];
            b"0123456789abcdef"[usize::from(if at % 2 == 0 { byte >> 4 } else { byte & 15 })]
        }))
    }

    fn advance(&mut self, mac: Mac) {
        self.count += 1;
        self.last = mac;
    }
}

/// Whether `line` is of this type, which is always its first field.
pub fn is_type(line: &[u8], r#type: &str) -> bool {
    let rest = line.strip_prefix(b"{\"type\":\"");
    rest.and_then(|rest| rest.strip_prefix(r#type.as_bytes()))
        .is_some_and(|rest| rest.starts_with(b"\""))
}

/// Reads a file's lines, one in memory at a time.
pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(file: R) -> Self {
        Self { reader: BufReader::new(file), line: Vec::new() }
    }

    /// The next line with its newline. A last line without one, whose writing was cut short or is
    /// under way, is left out.
    pub fn read(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        let length = self.reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut self.line)?;
        Ok((self.line.ends_with(b"\n") || length as u64 == MAX_LINE).then_some(&self.line))
    }

    /// After the last line: whether part of another followed it.
    pub fn ended_midway(&self) -> bool {
        !self.line.is_empty()
    }
}

/// Where the file's last line starts, and its bytes. Of a long line, this gives only the end.
pub fn last_line(file: &File) -> io::Result<(u64, Vec<u8>)> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(512) as usize];
    let offset = length - tail.len() as u64;
    file.read_exact_at(&mut tail, offset)?;
    let before_last = &tail[..tail.len().saturating_sub(1)];
    let start = memchr::memrchr(b'\n', before_last).map_or(0, |at| at + 1);
    Ok((offset + start as u64, tail.split_off(start)))
}
