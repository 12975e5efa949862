use std::fs;
use std::time::Duration;

use super::{Home, denial};
use crate::audit::Outcome;
use crate::permissions::Permissions;
use crate::root::Root;
use crate::{Access, Answer, ErrorKind, Operation, Request, Scope};

#[test]
fn a_denial_names_the_generator_the_path_the_rule_and_the_fix() {
    let home = Home::new();
    let control = home.control().for_package("generator-y@0.3.1".parse().unwrap());
    let path = home.write("my notes/a\x1b", "");
    let error = control.assert(&Request::write(&path)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "generator-y@0.3 may not write ~/my notes/a\\x1b: it is outside the project \
         (rule outside); to allow it, run \
         `fusejail grant --write --for generator-y@0.3 ~/$'my notes/a\\x1b'`"
    );
    assert_eq!((error.path(), error.operation()), (Some(&*path), Some(Operation::Write)));
    assert_eq!(error.generator().unwrap().name(), "generator-y");

    let records = home.records(&control, &path);
    assert_eq!(records[0].package.as_deref(), Some("generator-y@0.3.1"));
    assert!(control.assert(&Request::read(home.path("app/README.md"))).is_err(), "it is closed");
}

#[test]
fn guards_that_overlap_are_independent() {
    let home = Home::new();
    let (control, scope) = (home.control(), Scope::read("~/outside"));
    let request = Request::read(home.path("outside/file"));
    let first = control.grant_session(&scope).unwrap();
    let second = control.clone().grant_session(&scope).unwrap();
    drop(first);
    assert_eq!(control.assert(&request).unwrap().rule(), "session-grant");
    drop(second);
    assert_eq!(denial(control.assert(&request)), "outside");
    assert!(control.grant_session(&Scope::read("~/.ssh")).is_err());
}

#[test]
fn changes_to_the_permissions_file_count_within_a_second() {
    let home = Home::new();
    let (control, request) = (home.control(), Request::read(home.path("outside/file")));
    let root = Root::named(&home.path("outside"), Access::Read).unwrap();
    Permissions::update(&home.dirs, |edit| Ok(edit.grant(&root, None))).unwrap();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(control.assert(&request).unwrap().rule(), "saved-grant");

    let saved = home.read(".config/fusejail/permissions.toml");
    home.write(".config/fusejail/permissions.toml", "[[");
    std::thread::sleep(Duration::from_secs(1));
    for _ in 0..2 {
        assert_eq!(control.assert(&request).unwrap_err().kind(), ErrorKind::Invalid);
    }
    home.write(".config/fusejail/permissions.toml", &saved);
    assert!(control.assert(&request).is_ok());
}

#[test]
fn revoke_removes_a_grant_and_never_a_deny() {
    let home = Home::new();
    let root = |access| Root::named(&home.path("outside"), access).unwrap();
    Permissions::update(&home.dirs, |edit| {
        edit.grant(&root(Access::Read), None);
        Ok(edit.deny(&root(Access::Write), None))
    })
    .unwrap();
    let control = home.control();
    assert_eq!(control.saved_grants().unwrap()[0].scope, Scope::read(home.path("outside")));
    assert!(control.revoke("~/outside").unwrap() && !control.revoke("~/outside").unwrap());
    assert_eq!(denial(control.assert(&Request::read(home.path("outside/file")))), "outside");
    assert_eq!(denial(control.assert(&Request::write(home.path("outside/file")))), "saved-deny");
}

#[test]
fn an_execution_reads_back_only_a_secret_of_its_own_making() {
    let home = Home::new();
    let old = home.write("app/.env", "A=1");
    let (control, new) = (home.control(), home.path("app/.env.local"));
    control.assert(&Request::write(&new)).unwrap();
    fs::write(&new, "A=2").unwrap();
    assert_eq!(denial(control.assert(&Request::read(&new))), "secret-name");
    for file in [&old, &new] {
        control.mark_created(file).unwrap();
    }
    assert!(control.assert(&Request::read(&new)).is_ok());
    assert_eq!(denial(control.assert(&Request::read(&old))), "secret-name");
}

#[test]
fn probes_are_not_logged_and_an_outline_is_not_access() {
    let home = Home::new();
    let (secret, outside) = (home.write("app/.env", "A=1"), home.path("outside/file"));
    let (control, asked) = home.answering(Answer::Once);
    assert!(control.is_visible(&secret) && !control.permits(&Request::read(&secret)));
    assert!(!control.is_visible(&outside) && !control.permits(&Request::read(&outside)));
    assert_eq!(denial(control.files().stat(&outside)), "outside");
    assert_eq!(denial(control.assert(&Request::read(home.dirs.home()))), "outside");
    assert!(asked.lock().is_empty());
    assert!(home.records(&control, &secret).is_empty());
    assert!(home.records(&control, &outside).iter().all(|it| it.result == Outcome::Denied));
}

#[test]
fn audit_only_refuses_nothing_but_own_files() {
    let home = Home::new();
    let secret = home.write("app/server/.env", "A=1");
    let control = home.builder().audit_only(true).build().unwrap();
    control.assert(&Request::new(home.path("app/server"), Operation::DeleteRecursive)).unwrap();
    control.assert(&Request::write(home.path("outside/file"))).unwrap();
    assert_eq!(denial(control.assert(&Request::write(home.dirs.permissions()))), "own-files");
    assert_eq!(home.records(&control, &secret)[0].result, Outcome::WouldDeny);
}

#[test]
fn what_is_no_path_is_invalid() {
    let home = Home::new();
    let control = home.control();
    for name in ["", "a\0b", &"a/".repeat(10_000)] {
        assert_eq!(control.assert(&Request::read(name)).unwrap_err().kind(), ErrorKind::Invalid);
    }
    let untidy = format!("{}//app/./README.md", home.dirs.home().display());
    let allowed = control.assert(&Request::read(untidy)).unwrap();
    assert_eq!(allowed.path().as_os_str(), home.path("app/README.md"));
}
