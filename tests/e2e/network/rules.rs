//! Hosts in all that exists for paths: questions, saved grants, policy files, `why`, `log`, `--audit`.

use super::*;

const KEYS: &str = "no to all the rest";
const GET: &str = "curl -sfo /dev/null https://cdn.test/echo; echo get $?";
const POST: &str = "curl -sfo /dev/null -d x https://cdn.test/echo; echo post $?";

fn as_package(name: &'static str) -> [&'static str; 4] {
    ["--network", "guarded", "--as", name]
}

/// Gives one key to each question, and checks that there are no more.
#[track_caller]
fn answer(world: &World, script: &str, keys: &[&str]) -> Outcome {
    let mut terminal = world.sh(&as_package("tool@2.1.0"), script).terminal();
    keys.iter().for_each(|key| _ = terminal.expect(KEYS).send(key));
    let outcome = terminal.wait();
    let questions = outcome.stdout.matches(KEYS).count();
    outcome.check(questions == keys.len(), "a question for each key")
}

#[test]
fn a_download_and_an_upload_are_each_asked_about_once() {
    for world in worlds() {
        let outcome = answer(&world, &[GET, GET, POST, POST].join("; "), &["y", "n"]);
        let outcome = outcome.prints("tool@2 wants to connect to cdn.test").prints("get 0");
        outcome.prints("wants to send data to cdn.test").never_shows("post 0");
        assert_eq!(requests(&world), ["GET cdn.test /echo"; 2]);
        world.fusejail(&["log", "--json"]).succeeds().prints(r#""op":"answer""#);
        answer(&world, POST, &["y", "y"]).prints("post 0");
        answer(&world, "curl -s https://a.test; curl -s https://b.test", &["q"])
            .prints("--download-host b.test");
    }
}

#[test]
fn always_and_never_are_saved_for_the_package() {
    let world = world();
    answer(&world, GET, &["a"]).prints("get 0").prints("saved a download grant for tool@2");
    let both = format!("{GET}; {POST}");
    world.sh(&as_package("tool@2.5.0"), &both).succeeds().prints_exactly("get 0\npost 22\n");
    for other in ["tool@3.0.0", "other@2.1.0"] {
        world.sh(&as_package(other), GET).succeeds().prints_exactly("get 7\n");
    }
    answer(&world, POST, &["d"]).prints("saved a deny of uploads");
    answer(&world, &both, &[]).prints("get 0").prints("post 22");
    world.fusejail(&["grants"]).succeeds().prints("cdn.test").prints("tool@2");
    world.fusejail(&["revoke", "--host", "cdn.test"]).succeeds();
    answer(&world, GET, &["d"]).prints("get 7");
    answer(&world, GET, &[]).prints("you denied this host");
    assert!(!world.exists("~/.config/fusejail/permissions.toml"));
}

#[test]
fn saved_rules_reach_a_running_jail_and_a_deny_wins() {
    let world = world();
    let mut running = world.sh(GUARDED, &format!("while read line; do {POST}; done")).spawn();
    running.send("\n").expect("post 7");
    world.fusejail(&["grant", "--host", "*.test"]).succeeds();
    running.send("\n").expect("post 0");
    world.fusejail(&["deny", "--host", "cdn.test"]).succeeds();
    running.send("\n").expect("post 7");
    world.sh(&["--allow-host", "cdn.test"], GET).succeeds().prints("get 7");
    world.fusejail(&["why", "--host", "cdn.test"]).exits(1).prints("deny-host");
    world.fusejail(&["why", "--write", "--host", "other.test"]).succeeds().prints("allow-host");
}

#[test]
fn why_answers_as_a_run_would() {
    let world = world();
    let why = |words: &[&str]| world.fusejail(&["why", "--network", "guarded"]).args(words);
    why(&["--host", "github.com"]).succeeds().prints("for downloads only").prints("built-in-host");
    why(&["--host", "github.com", "--write"]).exits(1).prints("allow with --allow-host github.com");
    why(&["--host", "localhost:5432"]).exits(1).prints("--allow-host localhost:5432");
    why(&["--host", "cdn.test", "--download-host", "cdn.test"]).succeeds();
    why(&["--host", "cdn.test/path"]).output().says("write HOST or HOST:PORT");
    world.fusejail(&["doctor"]).succeeds().prints("ok  guarded network");
}

#[test]
fn an_audit_lets_all_through_and_suggests_a_policy_that_passes_strict() {
    const SCRIPT: &str = "curl -sSf https://cdn.test/echo && curl -sSfd x https://api.test/echo &&
        python3 -c 'import socket; print(socket.create_connection((\"db.test\", 5432)).recv(7))'";
    let world = world();
    let outcome = world.sh(&[GUARDED, &["--audit"]].concat(), SCRIPT).succeeds().prints("welcome");
    outcome.says_in_one_line(&["would deny", "send", "api.test:443", "--allow-host api.test"]);
    assert!(connections(&world).iter().all(|it| it["result"] == "would-deny"));
    let policy = world.fusejail(&["suggest"]).succeeds().prints(r#"download-host = ["cdn.test"]"#);
    let policy = policy.prints(r#"allow-host = ["api.test","db.test:5432"]"#);
    world.write("~/policy.toml", &policy.stdout);
    let flags = ["--strict", "--policy", &world.arg("~/policy.toml")];
    world.sh(&flags, SCRIPT).succeeds().prints("POST").prints("welcome");
    world.sh(&flags, POST).exits(77).prints("post 22");
}

#[test]
fn the_log_names_the_host_the_port_and_the_program() {
    let world = world();
    world.sh(GUARDED, &format!("curl -s https://github.com/echo; {GET}")).succeeds();
    let record = &connections(&world)[0];
    let fields = ["host", "port", "program", "result"].map(|key| record[key].to_string()).join(" ");
    assert_eq!(fields, r#""github.com" 443 "curl" "allowed""#);
    let outcome = world.fusejail(&["log", "--denied"]).succeeds();
    outcome.prints("cdn.test:443").never_shows("github.com:443");
    let shown = world.fusejail(&["log"]).env("PAGER", "cat").terminal().wait();
    shown.prints("hosts       github.com").prints("refused at  cdn.test");
    world.fusejail(&["verify"]).succeeds();
}
