//! The secret behind every hash in the logs and the ledger.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::dirs::Dirs;
use crate::{Error, Result};

/// 32 random bytes, stored as hex digits.
#[derive(Clone, Copy)]
pub struct Key([u8; 32]);

impl Key {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.state().join("audit.key")
    }

    /// The stored key, if there is one.
    pub fn load(dirs: &Dirs) -> Result<Option<Self>> {
        let path = Self::path(dirs);
        let text = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|cause| Error::io("read", &path, cause))?,
        };
        // A crash or a full disk can leave the file empty.
        if text.is_empty() {
            return Ok(None);
        }
        let key = blake3::Hash::from_hex(text.trim_ascii()).map_err(|_| {
            Error::invalid(format!(
                "the audit key {} is damaged; restore it, or remove it and give up verifying \
                 earlier runs",
                dirs.show(&path)
            ))
        })?;
        Ok(Some(Self(key.into())))
    }

    /// Makes and stores a key. The caller holds the ledger's lock, so no two runs do this at once.
    pub fn create(dirs: &Dirs) -> Result<Self> {
        let (path, source) = (Self::path(dirs), "/dev/urandom".as_ref());
        let mut key = [0; 32];
        File::open(source)
            .and_then(|mut random| random.read_exact(&mut key))
            .map_err(|cause| Error::io("read", source, cause))?;
        let text = format!("{}\n", blake3::Hash::from(key));
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|cause| Error::io("write", &path, cause))?;
        Ok(Self(key))
    }

    /// The key of one run's log, so that no line of it fits into another's.
    pub fn for_run(&self, id: &str) -> Self {
        self.derive(&format!("run {id}"))
    }

    pub fn for_ledger(&self) -> Self {
        self.derive("ledger")
    }

    fn derive(&self, purpose: &str) -> Self {
        Self(blake3::keyed_hash(&self.0, purpose.as_bytes()).into())
    }

    pub fn hasher(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(&self.0)
    }
}
