//! The parts of git's patch format that carry a file which is not text.

use std::io::{self, Write};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letter that starts a line says how many bytes it holds, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// git's name for this content, which `git apply` checks. All zeros stand for no file.
pub fn blob_id(content: Option<&[u8]>) -> String {
    let Some(content) = content else { return "0".repeat(40) };
    let mut hasher = sha1_smol::Sha1::from(format!("blob {}\0", content.len()));
    hasher.update(content);
    hasher.digest().to_string()
}

/// The whole content, deflated and in base 85.
pub fn write_literal(out: &mut dyn Write, content: &[u8]) -> io::Result<()> {
    writeln!(out, "literal {}", content.len())?;
    for bytes in miniz_oxide::deflate::compress_to_vec_zlib(content, 1).chunks(LENGTHS.len()) {
        let mut line = vec![LENGTHS[bytes.len() - 1]];
        for group in bytes.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let digit = |place| DIGITS[(u32::from_be_bytes(word) / 85u32.pow(place) % 85) as usize];
            line.extend((0..5).rev().map(digit));
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out)
}
