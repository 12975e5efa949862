//! Reading a file that may be huge, or no file at all.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::{Error, Result};

/// The content of a regular file of at most `max_mib` MiB, or `None` if it is missing.
///
/// It never waits, as opening a FIFO would.
pub fn read(path: &Path, max_mib: u64) -> Result<Option<Vec<u8>>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match read_regular(path, max_mib) {
        Ok(content) => Ok(Some(content)),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}

fn read_regular(path: &Path, max_mib: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let limit = max_mib << 20;
    if metadata.len() <= limit {
        let mut content = Vec::with_capacity(metadata.len() as usize);
        if file.take(limit + 1).read_to_end(&mut content)? as u64 <= limit {
            return Ok(content);
        }
    }
    Err(io::Error::other(format!("it is larger than the limit of {max_mib} MiB")))
}
