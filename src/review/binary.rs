//! The parts of git's patch format that carry a file which is not text.

use std::io::{self, Write};
use std::path::Path;

use fusejail_policy::repository;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letter that starts a line says how many bytes it holds, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// How a repository names contents, which `git apply` checks.
#[derive(Clone, Copy)]
pub enum BlobIds {
    Sha1,
    Sha256,
}

impl BlobIds {
    /// Those of the repository that holds `folder`.
    pub fn for_folder(folder: &Path) -> Self {
        let top = folder.ancestors().find(|top| top.join(".git").exists()).unwrap_or(folder);
        let config = repository::common_dir(top).unwrap_or_else(|| top.join(".git")).join("config");
        let config =
            config.is_file().then(|| std::fs::read(config).ok()).flatten().unwrap_or_default();
        let says_so = |line: &str| {
            line.replace([' ', '\t', '"'], "").eq_ignore_ascii_case("objectformat=sha256")
        };
        if String::from_utf8_lossy(&config).lines().any(says_so) {
            Self::Sha256
        } else {
            Self::Sha1
        }
    }

    /// All zeros stand for no file.
    pub fn of(self, content: Option<&[u8]>) -> String {
        let header = |content: &[u8]| format!("blob {}\0", content.len());
        match (self, content) {
            (Self::Sha1, None) => "0".repeat(40),
            (Self::Sha256, None) => "0".repeat(64),
            (Self::Sha1, Some(content)) => {
                let mut hasher = sha1_smol::Sha1::from(header(content));
                hasher.update(content);
                hasher.digest().to_string()
            }
            (Self::Sha256, Some(content)) => {
                let mut hasher = hmac_sha256::Hash::new();
                hasher.update(header(content));
                hasher.update(content);
                hasher.finalize().map(|byte| format!("{byte:02x}")).concat()
            }
        }
    }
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
