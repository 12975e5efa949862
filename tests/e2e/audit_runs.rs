//! The audit log of real runs.

use rustix::process::Signal;

use crate::harness::{SECRET, World, eventually};

#[test]
fn a_killed_run_is_unsealed_and_has_its_denials() {
    let world = World::new();
    world.write(".env", SECRET);
    let mut run = world.sh(&[], "cat .env; echo tried; exec cat").spawn();
    run.expect("tried").signal(Signal::KILL);
    run.wait().leaks_nothing();
    eventually("no process is left", || world.processes().is_empty());

    world.fusejail(&["verify"]).exits(1).prints("unsealed: stopped without an end");
    let denials = world.fusejail(&["log", "--json", "--denied"]).succeeds().json();
    assert!(denials.iter().any(|it| it["path"] == world.arg(".env") && it["op"] == "read"));
}

#[test]
fn a_run_passes_strict_under_the_policy_that_its_audit_suggests() {
    let world = World::new();
    for file in ["~/data/deep/read", "~/data/saved", "~/data/untouched", "~/templates/a"] {
        world.write(file, "old\n");
    }
    world.mkdir("~/out");
    world.symlink("templates", "~/link");
    let script = "set -e; cat ~/data/deep/read ~/link/a; sed -i s/old/new/ ~/data/saved
        rm -rf ~/out/made; mkdir ~/out/made; echo made >~/out/made/file; echo done";
    world.sh(&["--audit", "--strict"], script).exits(77).prints("done");
    let policy = world.fusejail(&["suggest"]).succeeds().stdout;
    world.write("~/policy.toml", &policy);

    let flags = ["--strict", "--policy", &world.arg("~/policy.toml")];
    world.sh(&flags, script).succeeds().prints("done");
    world.sh(&flags, "cat ~/data/untouched").fails();
    assert_eq!(policy.matches("[[grant]]").count(), 4, "{policy}");
    world.fusejail(&["verify"]).succeeds();
}

#[test]
fn access_stops_when_the_log_cannot_grow() {
    let world = World::new();
    world.write("before", "first file\n");
    world.write("after", "second file\n");
    let script = "cat before; for n in $(seq 3000); do [ -e missing-$n ]; done; cat after";
    let limited = ["sh", "-c", r#"trap "" XFSZ; exec prlimit --fsize=50000 "$@""#, "sh"];
    let outcome = world.sh(&[], script).under(&limited).output();
    assert!(!outcome.status.success(), "{outcome}");
    outcome.prints("first file").never_shows("second file").says("cannot write the audit log");
    world.fusejail(&["verify"]).exits(1).prints("unsealed");
}
