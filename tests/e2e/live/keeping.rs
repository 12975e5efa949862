//! The kernel keeps what it has learnt of watched folders, and no longer than it is true.

use super::requests;
use crate::harness::World;

fn cost(world: &World, script: &str) -> u64 {
    requests(&world.sh(&[], script).env("FUSEJAIL_LOG", "fusejail=info").succeeds())
}

#[test]
fn git_status_takes_few_requests_and_a_second_look_hardly_any() {
    let world = World::new();
    for number in 0..2000 {
        world.write(format!("{}/{number}", number / 50), "x");
    }
    world
        .host("find . -type f | xargs touch -d yesterday; git init -q; git add .; git commit -qm x")
        .succeeds();
    // Under load a listing comes late, and a few more files are looked up by themselves.
    let status = cost(&world, "test -z \"$(git -c core.preloadIndex=false status --porcelain)\"");
    assert!(status < 1900, "{status} requests for 2,000 files");
    let find = "find . -type f -size -1";
    let (once, twice) = (cost(&world, find), cost(&world, &format!("{find}; sleep 1.2; {find}")));
    assert!(twice < once + 400, "{once} requests, and {twice} for doing it again");
}

#[test]
fn folders_that_were_listed_ahead_cost_no_request_each_to_stat() {
    let world = World::new();
    for number in 0..600 {
        world.write(format!("top/{}/{number}", number / 10 + 10), "x");
    }
    let script = "for n in $(seq 0 199); do test -f top/$((n / 10 + 10))/$n; done
        sleep 3; test ! -e MARK; for n in $(seq 30 69); do test -d top/$n && stat top/$n; done";
    let run = world.sh(&[], script).env("FUSEJAIL_LOG", "fuser=debug").succeeds();
    let (_, later) = run.stderr.split_once("LOOKUP name \"MARK\"").unwrap();
    let asked = later.matches(" GETATTR").count();
    assert!(asked < 20, "{asked} requests for the attributes of 40 folders");
}

#[test]
fn no_folder_that_is_denied_or_outside_the_project_is_listed_ahead_with_its_siblings() {
    for (top, flags) in [("top", ["--deny", "top/49"]), ("../top", ["--read", "../top"])] {
        let world = World::new();
        for number in 0..400 {
            world.write(format!("{top}/{}/{number}", number / 10 + 10), "x");
        }
        let script = format!("for n in $(seq 0 389); do test -f {top}/$((n / 10 + 10))/$n; done");
        world.sh(&[&["--strict"], &flags[..]].concat(), &script).succeeds();
        let log = "$FUSEJAIL log --json | grep '\"op\":\"list\"' > ../listed; grep top/ ../listed";
        world.host(&format!("{log} && ! grep top/49 ../listed")).succeeds();
    }
}

#[test]
fn what_was_kept_goes_when_the_host_changes_it_even_if_events_are_lost() {
    let world = World::new();
    world.host("mkdir d busy; echo 1 > d/grown; echo 1 > d/gone; echo 1 > d/linked; ln d/linked ../other").succeeds();
    let script = "look() { echo $(ls d) $(stat -c %s d/grown d/linked; test -e d/new && echo found); }
        ls -l d busy >/dev/null; look; until test \"$(look)\" = 'grown linked new 4 4 found'; do sleep 0.05; done";
    let mut run = world.sh(&[], script).spawn();
    run.expect("gone grown linked 2 2\n");
    run.signal(rustix::process::Signal::STOP);
    world.host("cd busy; seq 17000 | xargs touch").succeeds();
    world.host("echo 2 >> d/grown; echo 2 >> ../other; rm d/gone; touch d/new").succeeds();
    run.signal(rustix::process::Signal::CONT);
    run.wait().exited(0);
}

#[test]
fn a_revoke_takes_away_what_was_kept() {
    let world = World::new();
    world.write("../shared/d/f", "text\n");
    world.fusejail(&["grant", "../shared"]).succeeds();
    let script =
        "cd ../shared/d; cat f; while stat f >/dev/null 2>&1; do sleep 0.05; done; ! cat f";
    let mut run = world.sh(&[], script).spawn();
    run.expect("text\n");
    world.fusejail(&["revoke", "../shared"]).succeeds();
    run.wait().exited(0).prints_exactly("text\n");
}

#[test]
fn a_folder_is_listed_in_the_same_order_in_every_run() {
    let world = World::new();
    world.host("seq 30 | xargs touch").succeeds();
    let first = world.sh(&[], "ls -U").succeeds().prints("30\n");
    world.sh(&[], "ls -U").succeeds().prints_exactly(&first.stdout);
}
