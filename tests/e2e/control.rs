//! The Rust API inside `fusejail run`. Each test runs itself again in there, as the generator.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{env, fs, thread};

use fusejail_policy::{AccessControl, ErrorKind, Operation, Remember, Request, Scope};
use pollster::block_on;

use crate::harness::{Cmd, SECRET, World};

pub fn is_inside() -> bool {
    env::var_os("TEST_IS_INSIDE").is_some()
}

/// `fusejail run FLAGS`, with the calling test as its command.
pub fn this_test<'w>(world: &'w World, flags: &[&str]) -> Cmd<'w> {
    let program = env::current_exe().unwrap().into_os_string().into_string().unwrap();
    let test = thread::current().name().unwrap().to_owned();
    let flags = [&["--as", "host@1.0.0", "--read", &program], flags].concat();
    world.run(&flags, &[&program, "--exact", &test, "--nocapture"]).env("TEST_IS_INSIDE", "1")
}

fn home(name: &str) -> PathBuf {
    env::home_dir().unwrap().join(name)
}

fn claiming(package: &str) -> AccessControl {
    AccessControl::builder().package(package.parse().unwrap()).build().unwrap()
}

#[test]
fn an_approved_request_opens_the_mount_and_is_saved_for_the_runs_package() {
    if is_inside() {
        let control = claiming("trusted@1.0.0");
        let secret = home("code/outside/secret");
        assert!(control.assert(&Request::read(&secret)).is_err());
        block_on(control.request(&Scope::read("~/code/outside"), Remember::Saved)).unwrap();
        assert!(fs::read_to_string(&secret).unwrap().contains(SECRET));
        assert!(block_on(control.check(&Request::read(home("Documents/diary")))).is_err());
        assert!(fs::read(home("Documents/diary")).is_err());
        return;
    }
    let world = World::new();
    let mut terminal = this_test(&world, &[]).terminal();
    terminal.expect("host@1 wants to read ~/code/outside").expect("[y]").send("a");
    terminal.expect("host@1 wants to read ~/Documents/diary").expect("[y]").send("n");
    terminal.wait().exited(0);
    world.fusejail(&["grants"]).succeeds().prints("host@1").never_shows("trusted");

    let log = world.fusejail(&["log", "--json"]).succeeds().json();
    assert!(log.iter().any(|it| it["package"] == "trusted@1.0.0" && it["result"] == "denied"));
    assert_eq!(fs::read_dir(world.path("~/.local/state/fusejail/runs")).unwrap().count(), 1);
}

#[test]
fn nothing_from_inside_grants() {
    if is_inside() {
        let builder = AccessControl::builder().package("trusted@1.0.0".parse().unwrap());
        let control = builder.write("~").audit_only(true).build().unwrap();
        let (scope, secret) = (Scope::read("~/code/outside"), home("code/outside/secret"));
        assert_eq!(control.grant_session(&scope).unwrap_err().kind(), ErrorKind::Denied);
        let denied = block_on(control.request(&scope, Remember::Saved)).unwrap_err();
        assert!(denied.to_string().contains("fusejail grant --for host@1 ~/code/outside"));
        assert!(control.revoke("~/code/outside").is_err() && control.saved_grants().is_err());
        assert!(control.files().read(&secret).is_err() && fs::read(&secret).is_err());
        assert!(AccessControl::builder().deny("x").build().is_err());

        drop(control.grant_session(&Scope::write(".")).unwrap());
        let files = control.files();
        files.write("new/.env", "A=1").unwrap();
        files.rename("new", "moved").unwrap();
        assert_eq!(files.read("moved/.env").unwrap(), b"A=1");
        assert_eq!(files.list("moved").unwrap().len(), 1);
        let removal = control.assert(&Request::new("old", Operation::DeleteRecursive));
        assert_eq!(removal.unwrap_err().rule(), Some("secret-name"));
        return;
    }
    let world = World::new();
    world.write("old/.env", SECRET);
    world.fusejail(&["grant", "--for", "trusted@1", "../outside"]).succeeds();
    let before = world.surroundings();
    this_test(&world, &[]).succeeds().leaks_nothing();
    assert_eq!(world.read("moved/.env"), "A=1");
    assert!(before == world.surroundings());
}

#[test]
fn replies_do_not_tell_what_exists_at_a_hidden_path() {
    let pairs = [
        ("code/outside/secret", "code/outside/none"),
        ("code/outside/.env", "code/outside/none"),
        ("code/outside/link/file", "code/outside/none/file"),
        ("code/outside", "code/none"),
        ("code/app/denied/.env", "code/app/denied/none"),
        (".ssh/id_rsa", ".ssh/none"),
        (".covered", ".none"),
        (".covered/file", ".none/file"),
    ];
    if is_inside() {
        let control = claiming("x");
        let replies = |name: &str| {
            let path = home(name);
            let operations =
                [Operation::Read, Operation::Write, Operation::Delete, Operation::DeleteRecursive];
            let asserted = operations.map(|it| control.assert(&Request::new(&path, it)));
            let requested = [Scope::read(&path), Scope::write(&path)]
                .map(|scope| block_on(control.request(&scope, Remember::Saved)));
            format!("{asserted:#?} {requested:#?} {}", control.is_visible(&path)).replace(name, "")
        };
        return pairs.iter().for_each(|(there, not)| assert_eq!(replies(there), replies(not)));
    }
    let world = World::new();
    world.write("../outside/.env", SECRET);
    world.write("~/.covered/file", SECRET);
    world.symlink("../app", "../outside/link");
    world.write("denied/.env", SECRET);
    this_test(&world, &["--deny", "denied"]).succeeds().prints("1 passed");
}

#[test]
fn generators_are_admitted_by_the_supervisor() {
    if is_inside() {
        let control = claiming("x");
        let admit = |name: &str| block_on(control.admit(&name.parse().unwrap()));
        admit("good@1.0.0").unwrap();
        assert_eq!(admit("bad@1.0.0").unwrap_err().rule(), Some("blocked"));
        admit("new").unwrap();
        block_on(control.admit_folder("node_modules/new")).unwrap();
        assert!(fs::read(home("code/outside/secret")).is_ok());
        return;
    }
    let world = World::new();
    world.fusejail(&["generators", "allow", "good@1"]).succeeds();
    world.fusejail(&["generators", "block", "bad"]).succeeds();
    let access = r#"{"access":[{"path":"../outside","reason":"for templates"}]}"#;
    let manifest = format!(r#"{{"name":"new","version":"1.0.0","fusejail":{access}}}"#);
    world.write("node_modules/new/package.json", manifest);
    let mut terminal = this_test(&world, &[]).terminal();
    terminal.expect("wants to run the generator new").expect("[y]").send("y");
    terminal.expect("~/code/outside: for templates").expect("[y]").send("y");
    terminal.wait().exited(0);
}

#[test]
fn bad_messages_and_too_many_connections_are_turned_away() {
    if is_inside() {
        let reply = |sent: &[u8]| {
            let mut stream = UnixStream::connect(env::var("FUSEJAIL_CONTROL").unwrap()).unwrap();
            let _ = stream.write_all(sent);
            BufReader::new(stream).lines().next().and_then(Result::ok)
        };
        let mut open: Vec<_> = (0..64).map(|_| claiming("x")).collect();
        let full = AccessControl::builder().build().unwrap_err().to_string();
        assert!(full.contains("64 access controls"), "{full}");
        open.truncate(1);
        crate::harness::eventually("a place is free", || {
            reply(b"{\"version\":1,\"ask\":\"grant\"}\n").is_some_and(|it| it.contains("not a"))
        });
        assert!(reply(&vec![b' '; 1 << 20]).is_none_or(|it| it.contains("failed")));
        open[0].files().write("after", "").unwrap();
        return;
    }
    let world = World::new();
    this_test(&world, &[]).succeeds();
    assert!(world.exists("after"));
}
