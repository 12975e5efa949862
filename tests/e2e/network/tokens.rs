//! `--token`: a secret is used without being seen.

use super::*;
use crate::harness::SECRET;

const TOKEN: &[&str] = &["--token", "API_KEY=api.test"];

#[test]
fn a_token_reaches_its_host_and_nothing_else() {
    const SCRIPT: &str = r#"
        env; cat /proc/[0-9]*/environ 2>/dev/null
        send() { curl -si --compressed -H "Authorization: Bearer $API_KEY" -H "X-Note: $API_KEY" "$@"; }
        send -d "$API_KEY" https://api.test/echo/post
        curl -si -u "me:$API_KEY" https://api.test/echo/basic
        send https://github.com/echo/other
        send -X TRACE https://api.test/echo
        send http://api.test/echo
        send -H 'Host: github.com' https://api.test/echo"#;
    for world in worlds() {
        let outcome = world.sh(TOKEN, SCRIPT).env("API_KEY", SECRET).succeeds().leaks_nothing();
        outcome.prints("Bearer ***************").never_shows("bWU6Y2FuYXJ5");
        let [post, basic, other] = &world.heard("http")[..] else {
            panic!("{:?}", requests(&world))
        };
        assert_eq!(post["headers"]["authorization"], format!("Bearer {SECRET}"));
        assert_eq!(basic["headers"]["authorization"], "Basic bWU6Y2FuYXJ5LTdjMWYwOWUy");
        assert!(!format!("{other}{}", post["headers"]["x-note"]).contains(SECRET));
        for reason in ["trace", "not-https", "wrong-name"] {
            assert_refused(&world, "api.test", reason);
        }
        world.fusejail(&["log"]).succeeds().prints("credential").leaks_nothing();
    }
}

#[test]
fn a_token_goes_with_a_registry_login_and_with_a_limit_to_downloads() {
    const SCRIPT: &str = r#"curl -sf -H "Authorization: Bearer $API_KEY" https://api.test/echo/own
        curl -sf https://api.test/echo/registry"#;
    let world = world();
    world.write("~/.npmrc", "//api.test/echo/:_authToken=login-of-the-registry");
    let flags = [TOKEN, &["--deny-upload", "api.test"]].concat();
    world.sh(&flags, SCRIPT).env("API_KEY", SECRET).succeeds().leaks_nothing();
    let heard = world.heard("http");
    let sent = Vec::from_iter(heard.iter().map(|it| &it["headers"]["authorization"]));
    assert_eq!(sent, [&format!("Bearer {SECRET}"), "Bearer login-of-the-registry"]);
}

#[test]
fn replies_are_streamed_and_a_connection_can_be_upgraded() {
    // The server sends each event only once the one before has been seen.
    const CODE: &str = r#"
import os, ssl, socket, urllib.request as web
get = lambda path: web.urlopen(web.Request("https://api.test" + path, headers={"X-Api-Key": os.environ["API_KEY"]}))
for line in get("/events"):
    if line.strip(): print(line.decode().strip()); get("/next")
own = ssl.create_default_context().wrap_socket(socket.create_connection(("api.test", 443)), server_hostname="api.test")
own.sendall(b"GET /upgrade HTTP/1.1\r\nHost: api.test\r\nConnection: upgrade\r\nUpgrade: shout\r\n\r\n")
reply = own.makefile()
while reply.readline().strip(): pass
own.sendall(b"hello\n"); print(reply.readline(), end="")"#;
    let world = world();
    let outcome = world.run(TOKEN, &["python3", "-c", CODE]).env("API_KEY", SECRET).succeeds();
    outcome.prints_exactly("data: 0\ndata: 1\ndata: 2\nHELLO\n");
    assert_eq!(world.heard("http")[0]["headers"]["x-api-key"], SECRET);
}

#[test]
fn a_slip_is_named_and_the_value_never_repeated() {
    let world = world();
    world.run(TOKEN, &["true"]).succeeds().says("API_KEY is not set");
    let both = world.run(&[TOKEN, &["--env", "API_KEY"]].concat(), &["true"]);
    both.env("API_KEY", SECRET).exits(125).says("leave out one of them");
    let broken = world.run(TOKEN, &["true"]).env("API_KEY", format!("{SECRET}\nmore"));
    broken.exits(125).says("one line of ASCII").leaks_nothing();
}
