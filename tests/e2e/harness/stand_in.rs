//! An ordinary user for tests that root started.
//!
//! The user exists only in a private mount namespace, which has a line for it in /etc/passwd, a
//! /dev/fuse that it may open, as on a desktop, and the program at a place that it can reach.
//! Nothing changes for the rest of the machine.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// The user's and the group's number. Not `nobody`'s, which unmapped owners show as too.
pub(super) const ID: u32 = 4242;

/// Arguments: an empty folder, the program, the home folder, the user's number.
const PREPARE: &str = r#"
    # A copy of another test's mount would keep that test's daemon alive.
    umount --all --lazy --no-canonicalize --types fuse,fuse.fusejail || true
    mount -t tmpfs -o mode=755 none "$1"
    cd "$1"
    mknod -m 666 fuse c 10 229
    (echo "tester:x:$4:$4::$3:/bin/sh"; cat /etc/passwd) >passwd
    (echo "tester:x:$4:"; cat /etc/group) >group
    touch fusejail
    chmod 644 passwd group
    mount --bind fuse /dev/fuse
    mount --bind passwd /etc/passwd
    mount --bind group /etc/group
    mount --bind "$2" fusejail
    echo
    read -r _until_the_test_ends
"#;

pub(super) struct StandIn {
    /// Keeps the namespace for as long as its input is open.
    holder: Child,
    pub program: PathBuf,
}

impl StandIn {
    pub fn new(folder: &Path, program: &Path, home: &Path) -> Self {
        fs::create_dir(folder).unwrap();
        let mut holder = Command::new("unshare")
            .args(["--mount", "--propagation", "private", "sh", "-ec", PREPARE, "sh"])
            .args([folder, program, home])
            .arg(ID.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("cannot start unshare; run scripts/setup");
        let ready = holder.stdout.take().unwrap().read_exact(&mut [0]);
        ready.expect("cannot prepare a mount namespace for an ordinary user");
        Self { holder, program: folder.join("fusejail") }
    }

    /// A process in its mount namespace.
    pub fn namespace(&self) -> u32 {
        self.holder.id()
    }

    /// The words that run what follows them as this user, in `folder`, under the same process id.
    pub fn words(&self, folder: &Path) -> Vec<OsString> {
        let enter = format!(
            "/usr/bin/nsenter --mount --target {} --setuid {ID} --setgid {ID} /usr/bin/env --chdir",
            self.holder.id()
        );
        enter.split(' ').map(OsString::from).chain([folder.into()]).collect()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.holder.wait();
    }
}

/// Gives the user whatever the test, as root, has made in `tree`.
pub(super) fn hand_over(tree: &Path) {
    let Ok(status) = tree.symlink_metadata() else { return };
    if status.uid() == 0 {
        let _ = lchown(tree, Some(ID), Some(ID));
    }
    if status.is_dir() {
        fs::read_dir(tree).into_iter().flatten().flatten().for_each(|it| hand_over(&it.path()));
    }
}
