use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::{Home, denial};
use crate::{Request, Secrets};

#[test]
fn a_link_swapped_in_never_redirects_an_access() {
    let home = Home::new();
    let files = home.control().files();
    let path = home.write("app/folder/file", "inside");
    let (folder, link) = (home.path("app/folder"), home.path("app/link"));
    symlink("../outside", &link).unwrap();
    let is_done = AtomicBool::new(false);
    let (mut read, mut refused) = (Vec::new(), 0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                renameat_with(CWD, &folder, CWD, &link, RenameFlags::EXCHANGE).unwrap();
            }
        });
        while read.len() < 500 || refused < 500 {
            let _ = files.write(&path, "inside");
            let _ = files.rename(&path, home.path("app/moved"));
            let _ = files.delete(&path);
            let _ = files.write(&path, "inside");
            files.read(&path).map_or_else(|_| refused += 1, |content| read.push(content));
        }
        is_done.store(true, Ordering::Relaxed);
    });
    assert!(read.iter().all(|content| content == b"inside"));
    assert_eq!(home.read("outside/file"), "outside");
}

#[test]
fn a_settings_file_neither_shows_nor_loses_its_credentials() {
    let home = Home::new();
    let line = "//registry.invalid/:_authToken=canary-1234\n";
    let path = home.write("app/.npmrc", line);
    let control = home.control();
    let files = control.files();
    assert!(control.assert(&Request::write(&path)).unwrap().is_filtered());
    control.mark_created(&path).unwrap();

    let shown = || String::from_utf8(files.read(&path).unwrap()).unwrap();
    files.write(&path, shown() + "fund=false\n").unwrap();
    files.write(home.path("app/draft"), shown() + "audit=false\n").unwrap();
    files.rename(home.path("app/draft"), &path).unwrap();
    assert_eq!(home.read("app/.npmrc"), format!("{line}fund=false\naudit=false\n"));
    assert!(!shown().contains("canary") && !home.path("app/draft").exists());
    assert_eq!(denial(files.rename(&path, home.path("app/plain"))), "secret-content");
    assert_eq!(denial(files.delete(&path)), "secret-content");
}

#[test]
fn a_redacted_file_can_be_read_and_not_changed() {
    let home = Home::new();
    let path = home.write("app/.env", "KEY=value\n");
    let files = home.builder().secrets(Secrets::Redact).build().unwrap().files();
    assert_eq!(files.read(&path).unwrap(), b"KEY=*****\n");
    assert_eq!(denial(files.write(&path, "KEY=*****\n")), "secret-name");
    assert_eq!(home.read("app/.env"), "KEY=value\n");
}

#[test]
fn a_secret_that_it_wrote_can_be_read_back_and_moved() {
    let home = Home::new();
    let files = home.control().files();
    files.write(home.path("app/a/.env"), "A=1").unwrap();
    files.rename(home.path("app/a"), home.path("app/b")).unwrap();
    assert_eq!(files.read(home.path("app/b/.env")).unwrap(), b"A=1");
    assert_eq!(denial(home.control().files().read(home.path("app/b/.env"))), "secret-name");
    assert_eq!(denial(files.rename(home.path("app/b"), home.path("outside/b"))), "outside");
}

#[test]
fn a_recursive_delete_is_all_or_nothing_and_follows_no_link() {
    let home = Home::new();
    let (plain, secret) = (home.write("app/old/a/plain", ""), home.write("app/old/z/.env", ""));
    symlink("../../outside", home.path("app/old/link")).unwrap();
    let files = home.control().files();
    assert_eq!(files.delete_recursive(home.path("app/old")).unwrap_err().path(), Some(&*secret));
    assert!(plain.exists() && home.path("app/old/link").exists());

    fs::remove_file(secret).unwrap();
    files.delete_recursive(home.path("app/old")).unwrap();
    assert!(!home.path("app/old").exists());
    assert_eq!(home.read("outside/file"), "outside");
}

#[test]
fn a_file_longer_than_the_scan_is_read_whole() {
    let home = Home::new();
    let content = "0123456789\n".repeat(100_000);
    let path = home.write("app/long", &content);
    assert!(home.control().files().read(path).unwrap() == content.as_bytes());
}
