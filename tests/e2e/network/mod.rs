//! The guarded network, with real tools. `network_enforcement` tests what keeps a command to it.
//!
//! Only `installs` uses real registries. Every other test has a network with no way out, in which
//! each name, the built-in ones too, leads to the test's own server.

mod agents;
mod downloads;
mod installs;
mod learning;
mod load;
mod private;
mod rules;
mod tokens;

use serde_json::Value;

use crate::harness::{Outcome, User, World};

const GUARDED: &[&str] = &["--network", "guarded"];
const STRICT: &[&str] = &["--network", "guarded", "--strict"];

/// A project whose parent is the one that the test's Maven repository has.
const POM: &str = "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent>\
    <groupId>org.sonatype.oss</groupId><artifactId>oss-parent</artifactId><version>9</version>\
    </parent></project>";

fn world() -> World {
    World::of(User::Ordinary).closed()
}

/// A world for each launcher.
fn worlds() -> impl Iterator<Item = World> {
    [World::of, World::sandboxed].into_iter().map(|make| make(User::Ordinary).closed())
}

/// The last run's records of connections.
fn connections(world: &World) -> Vec<Value> {
    let mut all = world.fusejail(&["log", "--json"]).succeeds().json();
    all.retain(|record| record["op"] == "connect");
    all
}

#[track_caller]
fn assert_refused(world: &World, host: &str, reason: &str) {
    let all = connections(world);
    let fits =
        |it: &Value| it["host"] == host && it["reason"] == reason && it["result"] == "denied";
    assert!(all.iter().any(fits), "no refusal of {host} for {reason} in {all:#?}");
}

/// The method, host and path of each request that the servers got.
fn requests(world: &World) -> Vec<String> {
    let line =
        |it: &Value| ["method", "host", "path"].map(|key| it[key].as_str().unwrap()).join(" ");
    world.heard("http").iter().map(line).collect()
}

/// The flag that the summary first advises for `host`.
#[track_caller]
fn advice<'a>(outcome: &'a Outcome, host: &str) -> [&'a str; 2] {
    let mut rows = outcome.stderr.lines().filter(|it| it.starts_with("  ") && it.contains(host));
    let rest =
        rows.find_map(|row| row.split_once(" with --").map(|(start, _)| &row[start.len() + 6..]));
    let mut words = rest.unwrap_or_else(|| panic!("no advice for {host}\n{outcome}")).split(' ');
    [words.next().unwrap(), words.next().unwrap()]
}

/// Makes the repository `a.git`, with the file `hello`, on every host.
fn serve_repository(world: &World) {
    let script =
        "git init -q ~/source; cd ~/source; echo hi >hello; git add .; git commit -qm Start
        git clone -q --bare . \"$NET/git/a.git\"";
    world.host(script).succeeds();
}

fn empty_project(world: &World) {
    world.host("find . -mindepth 1 -delete").succeeds();
}
