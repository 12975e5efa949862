//! The commands that keep the permissions file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use serde_json::{Value, json};

use crate::harness::World;

const FILE: &str = "~/.config/fusejail/permissions.toml";

fn saved(world: &World) -> Value {
    world.fusejail(&["grants", "--json"]).succeeds().json().remove(0)
}

#[test]
fn rules_are_saved_listed_and_revoked() {
    let world = World::new();
    world.fusejail(&["grants"]).succeeds().prints_exactly("").says("no grant or deny");
    world.symlink("../outside", "short");
    world.fusejail(&["grant", "--write", "--for", "x@9.4.1", "short/"]).succeeds().says("for x@9");
    world.fusejail(&["deny", "--for", "y@2", "~/notes"]).succeeds().says("nothing is there");

    world.fusejail(&["grants"]).succeeds().prints_exactly(
        "grant  write  ~/code/outside  for x@9\ndeny   read   ~/notes  for y (every version)\n",
    );
    let links = [world.path("short")];
    let grant = json!({ "path": world.outside, "access": "write", "for": "x@9", "links": links });
    let deny = json!({ "path": world.path("~/notes"), "access": "read", "for": "y", "links": [] });
    assert_eq!(saved(&world), json!({ "version": 1, "grants": [grant], "denies": [deny] }));
    assert_eq!(fs::metadata(world.path(FILE)).unwrap().permissions().mode() & 0o777, 0o600);

    let below = world.fusejail(&["revoke", "../outside/secret"]).exits(1);
    below.says_in_one_line(&["it is under the grant", "fusejail revoke ~/code/outside"]);
    fs::remove_dir_all(&world.outside).unwrap();
    world.fusejail(&["revoke", "short"]).succeeds().says("removed the grant");
    world.fusejail(&["revoke", "~/notes/"]).succeeds().says("removed the deny");
    assert_eq!(saved(&world), json!({ "version": 1, "grants": [], "denies": [] }));
}

#[test]
fn what_would_not_work_as_meant_is_not_saved() {
    let world = World::new();
    world.fusejail(&["grant", "missing"]).exits(125).says("does not exist");
    world.fusejail(&["grant", "--for", "x@latest", "."]).exits(125).says("x@9");
    world.fusejail(&["generators", "allow", "x@^9"]).exits(125).says("x@9");
    world.fusejail(&["deny", "*.pem"]).exits(125).says("pattern");
    world.symlink(world.path("~/.ssh"), "keys");
    world.mkdir("~/.config/fusejail");
    for protected in ["~/.ssh", "keys/id_rsa", "~/.config/fusejail"] {
        world.fusejail(&["grant", protected]).exits(125).says("is protected");
    }
    assert!(!world.exists(FILE));
    world.fusejail(&["grant", "--write", "~"]).succeeds();
}

#[test]
fn a_grant_says_when_a_deny_overrides_it() {
    let world = World::new();
    world.fusejail(&["deny", "--write", "--for", "x", "~/code"]).succeeds();
    world.fusejail(&["grant", "../outside"]).succeeds().never_shows("overrides");
    world.fusejail(&["grant", "--write", "--for", "y", "."]).succeeds().never_shows("overrides");
    let granted = world.fusejail(&["grant", "--write", "../outside"]).succeeds();
    granted.says_in_one_line(&["overrides", "fusejail revoke ~/code"]);
}

#[test]
fn a_grant_that_was_swapped_for_a_link_is_pointed_out() {
    let world = World::new();
    let folder = world.mkdir("cache");
    world.fusejail(&["grant", "cache"]).succeeds();
    fs::remove_dir(&folder).unwrap();
    world.symlink(&world.outside, "cache");
    world.fusejail(&["grants"]).succeeds().says_in_one_line(&["~/code/outside", "does not cover"]);
    assert_eq!(saved(&world)["grants"][0]["path"], json!(folder));
}

#[test]
fn generators_are_allowed_blocked_and_forgotten() {
    let world = World::new();
    let generators = |args: &[&str]| world.fusejail(&["generators"]).args(args);
    generators(&["allow", "a@1.2.3"]).succeeds();
    generators(&["allow", "b"]).succeeds();
    generators(&["block", "b"]).succeeds();
    generators(&["allow", "b@2"]).succeeds().says("a block overrides it");
    generators(&["list"]).succeeds().prints_exactly("allowed  a@1\nallowed  b@2\nblocked  b\n");
    generators(&["forget", "a@2"]).exits(1).says("nothing is saved for a@2");
    generators(&["forget", "b"]).succeeds().says("no longer blocked");
    generators(&["list"]).succeeds().prints_exactly("allowed  a@1\n");
}

#[test]
fn parallel_grants_lose_none() {
    let world = World::new();
    let folders: Vec<_> = (0..20).map(|n| world.mkdir(format!("~/code/{n}"))).collect();
    let running: Vec<_> =
        folders.iter().map(|f| world.fusejail(&["grant"]).arg(f).spawn()).collect();
    for grant in running {
        grant.wait().exited(0);
    }
    let saved = saved(&world);
    let paths: Vec<_> = saved["grants"].as_array().unwrap().iter().map(|g| &g["path"]).collect();
    assert_eq!(paths.len(), 20);
    assert!(folders.iter().all(|folder| paths.contains(&&json!(folder))));
}

#[test]
fn a_kill_during_a_write_leaves_the_old_file() {
    let world = World::new();
    let old = format!("version = 1\n{}", "# a comment\n".repeat(1000));
    world.write(FILE, &old);
    for call in ["write", "fsync", "/^rename"] {
        let kill = format!("inject={call}:signal=KILL");
        let killed = world.fusejail(&["grant", "."]).under(&["strace", "-e", &kill]).output();
        assert_eq!(killed.status.signal(), Some(libc::SIGKILL), "at {call}");
        assert_eq!(world.read(FILE), old);
    }
    world.host("ulimit -f 4; exec \"$FUSEJAIL\" grant .").exits(125).says("too large");
    assert_eq!(world.read(FILE), old);

    world.fusejail(&["grant", "."]).succeeds();
    assert!(world.read(FILE).starts_with(&format!("{old}\n[[grant]]")));
    assert_eq!(world.snapshot("~/.config/fusejail").files(), 1);
}

#[test]
fn a_link_into_dotfiles_stays_a_link() {
    let world = World::new();
    let real = world.write("~/dotfiles/fusejail.toml", "# mine\n");
    world.mkdir("~/.config/fusejail");
    world.symlink(&real, FILE);
    world.fusejail(&["grant", "."]).succeeds();
    assert!(world.path(FILE).is_symlink());
    assert!(world.read(&real).starts_with("# mine\nversion = 1\n\n[[grant]]\n"));

    fs::remove_file(real).unwrap();
    world.fusejail(&["grants"]).exits(125).says("link to a missing file");
}

#[test]
fn a_bad_file_is_named_with_line_and_cause_and_never_overwritten() {
    let world = World::new();
    let rule = |rest: &str| format!("version = 1\n[[deny]]\n{rest}\n").into_bytes();
    for (content, place, cause) in [
        (rule("path = /a"), "line 3", "quoted"),
        (rule("path = '/a'\nacess = 'read'"), "line 4", "unknown field `acess`"),
        (rule("path = '/a'\naccess = 'rw'"), "line 4", "`read` or `write`"),
        (rule("path = '/a'\nfor = 'x@latest'"), "line 4", "x@9"),
        (rule("path =\u{a0}'/a'"), "line 3", "no-break"),
        (rule("path = “/a”"), "line 3", "curly quotes"),
        (rule("access = 'read'"), "line 2", "missing field `path`"),
        (rule("path = '$HOME/a'"), "line 3", "must start with / or ~/"),
        (rule("path = '~/*.pem'"), "line 3", "pattern"),
        (rule(&format!("path = {}", "[".repeat(100_000))), "line 3", "recurs"),
        (b"# new\nversion = 2\nnovelty = 1".to_vec(), "line 2", "newer fusejail"),
        (b"[[deny]]\npath = '/a'".to_vec(), "line 1", "version = 1"),
        (b"version = 1\n# caf\xe9".to_vec(), "line 2", "UTF-8"),
        (vec![b'#'; 9 << 20], "cannot read", "limit of 8 MiB"),
    ] {
        let file = world.write(FILE, &content);
        for command in [&["grants"][..], &["grant", "."], &["generators", "block", "x"]] {
            let refused = world.fusejail(command).exits(125);
            refused.says_in_one_line(&["permissions.toml", place, cause]);
        }
        assert!(fs::read(file).unwrap() == content);
    }
}
