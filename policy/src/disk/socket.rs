//! Making the file of a socket without `mknod`, which on macOS makes only devices and FIFOs.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

use rustix::fs::{CWD, RenameFlags, renameat_with};

/// `bind` takes a short path and follows links, so it is done in a new folder of our own, and the
/// file is then moved. That gives `EXDEV` on another volume than the temporary folder's.
pub fn make(folder: impl AsFd, name: &OsStr, mode: u32) -> io::Result<()> {
    let ours = tempfile::tempdir()?;
    let socket = ours.path().join("s");
    UnixDatagram::bind(&socket)?;
    fs::set_permissions(&socket, Permissions::from_mode(mode))?;
    Ok(renameat_with(CWD, &socket, folder, name, RenameFlags::NOREPLACE)?)
}

#[test]
fn it_makes_a_socket_and_replaces_nothing() {
    use std::os::unix::fs::FileTypeExt;

    let top = tempfile::tempdir().unwrap();
    let folder = fs::File::open(top.path()).unwrap();
    make(&folder, "a".as_ref(), 0o600).unwrap();
    assert!(fs::symlink_metadata(top.path().join("a")).unwrap().file_type().is_socket());
    let again = make(&folder, "a".as_ref(), 0o600);
    assert_eq!(again.unwrap_err().kind(), io::ErrorKind::AlreadyExists);
}
