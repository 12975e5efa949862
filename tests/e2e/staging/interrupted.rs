//! An apply that is killed, or meets a full disk.

use rustix::process::Signal;

use super::*;
use crate::harness::{Entry, eventually};

#[test]
fn an_apply_killed_again_and_again_loses_nothing() {
    for is_on_other_disk in [false, true] {
        let (mut world, state) = (World::new(), tempfile::tempdir_in("/dev/shm").unwrap());
        if is_on_other_disk {
            world.set_env("XDG_STATE_HOME", state.path());
        }
        world.host("for n in $(seq 100 999); do echo old > $n; done").succeeds();
        let before = world.snapshot("");
        stage(&world, "for n in $(seq 100 999); do echo new > $n; done");
        for reached in ["150", "400", "700"] {
            let mut apply = world.fusejail(&["apply"]).spawn();
            while world.read(reached) == "old\n" && apply.is_running() {
                std::thread::yield_now();
            }
            if apply.is_running() {
                apply.signal(Signal::KILL);
            }
            eventually("the apply is gone", || !apply.is_running());
            for name in before.entries.keys() {
                assert!(["old\n", "new\n"].contains(&world.read(name).as_str()));
            }
        }
        world.fusejail(&["apply"]).output();
        let after = world.snapshot("");
        let is_new =
            |entry: &Entry| matches!(entry, Entry::File { content, .. } if content == b"new\n");
        assert!(after.entries.len() == 900 && after.entries.values().all(is_new));
        world.fusejail(&["undo"]).succeeds();
        world.snapshot("").assert_same_as(&before);
    }
}

#[test]
fn a_full_disk_changes_nothing_and_the_next_apply_finishes() {
    let world = World::new();
    let script = r#"mount -t tmpfs -o size=1m small "$PROJECT"; cd "$PROJECT"
        echo old > notes; head -c 600000 /dev/zero > ballast
        $FUSEJAIL run --stage -- sh -c 'echo new > notes; yes | head -c 600000 > big'
        $FUSEJAIL apply || echo "status $?"; ls -A; cat notes
        rm ballast; $FUSEJAIL apply; ls -A; cat notes; wc -c < big"#;
    (world.host(script).under(&["unshare", "--map-root-user", "--mount"]).succeeds())
        .says("No space left on device")
        .prints_exactly("status 125\nballast\nnotes\nold\nbig\nnotes\nnew\n600000\n");
}
