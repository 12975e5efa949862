//! `cat`, `ls`, `stat` and `search`.

use serde_json::Value;

use crate::harness::{SECRET, World};

pub fn token() -> String {
    ["gh", "p_", "k3Jd9Qm2Xv7Lp0Rt5Wz8", "Bn4Hs6Yc1Fa9Ge2U"].concat()
}

/// A project with secrets of each kind, saved as a root.
pub fn granted_world() -> World {
    let world = World::new();
    world.write("notes.txt", "first line\r\nsecond line\r\n");
    world.write(".env", format!("LINE={SECRET}\n"));
    world.write("deploy.js", format!("// a line\nconst token = '{}';\n", token()));
    world.write("node_modules/x/index.js", format!("// a line\nlogin('{}'); // line\n", token()));
    world.symlink("../outside", "way-out");
    world.fusejail(&["grant", "."]).succeeds();
    world
}

fn last_log(world: &World) -> Vec<Value> {
    world.fusejail(&["log", "--json"]).succeeds().json()
}

#[test]
fn nothing_is_reached_until_a_root_is_saved_for_every_run() {
    let world = World::new();
    world.write("notes.txt", SECRET);
    world.fusejail(&["grant", "--for", "x@1", "."]).succeeds();
    let commands: [&[&str]; 5] = [
        &["cat", "notes.txt"],
        &["cat", "/etc/passwd"],
        &["ls"],
        &["stat", "notes.txt"],
        &["search", "."],
    ];
    for command in commands {
        world.fusejail(command).exits(1).prints_exactly("").says("no root has been saved");
    }
    world.fusejail(&["grant", "."]).succeeds();
    world.fusejail(&["cat", "notes.txt"]).succeeds().prints_exactly(SECRET);
    world.fusejail(&["cat", "missing"]).exits(125).says("No such file");
    world.fusejail(&["cat", "."]).exits(125).says("Is a directory");
}

#[test]
fn cat_withholds_secrets_and_logs_when_it_shows_them() {
    let world = granted_world();
    for (file, secret) in [(".env", SECRET.to_owned()), ("deploy.js", token())] {
        world.fusejail(&["cat", file]).exits(1).says("--show-secrets").never_shows(&secret);
        let log = last_log(&world);
        assert!(
            log.iter().any(|it| it["result"] == "denied" && it["class"] == "secret"),
            "{log:?}"
        );

        world.fusejail(&["cat", "--show-secrets", file]).succeeds().prints(&secret);
        let log = last_log(&world);
        assert!(log.iter().any(|it| it["op"] == "unprotect"), "{log:?}");
        assert!(log.iter().any(|it| it["op"] == "read" && it["class"] == "secret"), "{log:?}");
    }
    let in_package = world.fusejail(&["cat", "node_modules/x/index.js"]).succeeds();
    in_package.prints("login('").says("masked").never_shows(&token());
    world.fusejail(&["cat", "way-out/secret"]).exits(1).says("rule outside").leaks_nothing();
    world.fusejail(&["verify"]).succeeds();
}

#[test]
fn no_flag_shows_credentials_or_own_files() {
    let world = World::new();
    world.fusejail(&["grant", "~"]).succeeds();
    world.fusejail(&["cat", "~/.bashrc"]).succeeds().prints("start-up");
    for file in ["~/.ssh/id_rsa", "~/.config/fusejail/permissions.toml"] {
        world.fusejail(&["cat", "--show-secrets", file]).exits(1).prints_exactly("");
    }
    world.fusejail(&["ls", "~"]).succeeds().prints("Documents/\n").never_shows(".ssh");
}

#[test]
fn ls_and_stat_show_a_secret_but_nothing_beside_a_root() {
    let world = granted_world();
    let names = ".env\ndeploy.js\nnode_modules/\nnotes.txt\nway-out@\n";
    world.fusejail(&["ls"]).succeeds().prints_exactly(names);
    world.fusejail(&["ls", ".."]).succeeds().prints_exactly("app/\n");
    world.fusejail(&["ls", "way-out"]).exits(1).prints_exactly("");
    world.fusejail(&["stat", ".env"]).succeeds().prints("kind      file\nsize      21\n");
    world.fusejail(&["stat", "../outside/secret"]).exits(1).prints_exactly("");
}

#[test]
fn search_neither_prints_nor_matches_a_secret() {
    let world = granted_world();
    let lines = "node_modules/x/index.js:1:// a line\n\
                 notes.txt:1:first line\nnotes.txt:2:second line\n";
    world.fusejail(&["search", "(?i)line$"]).succeeds().prints_exactly(lines).says("2 paths");
    assert!(last_log(&world).iter().any(|record| record["op"] == "search"));

    let right = world.fusejail(&["search", &token()[..12]]).exits(1);
    let wrong = world.fusejail(&["search", "ghp_wrongone"]).exits(1);
    assert_eq!((right.stdout, right.stderr), (wrong.stdout, wrong.stderr));
    world.fusejail(&["search", "canary"]).exits(1).leaks_nothing();
    world.fusejail(&["search", "("]).exits(125).says("not a regular expression: unclosed group");
}

#[test]
fn a_terminal_gets_only_text() {
    let world = granted_world();
    world.write("odd\x1b[2J", "a\x1b]0;title\x07b\n");
    world.fusejail(&["cat", "odd\x1b[2J"]).succeeds().prints_exactly("a\x1b]0;title\x07b\n");
    let on_terminal = world.fusejail(&["cat", "odd\x1b[2J"]).terminal().wait().exited(0);
    on_terminal.prints(r"a\x1b]0;title\x07b");
    world.fusejail(&["ls"]).succeeds().prints(r"odd\x1b[2J");
    world.fusejail(&["search", "title"]).succeeds().never_shows("\x1b");
}
