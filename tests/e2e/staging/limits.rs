//! `--max-disk`, and disks that are too small.

use super::*;

const OWN_MOUNTS: &[&str] = &["unshare", "--map-root-user", "--mount"];

#[test]
fn max_disk_caps_private_space_and_the_stage() {
    let world = World::new();
    let fill = |path| format!("head -c 3000000 /dev/zero > {path} && echo fits || echo full;");
    let script = [fill("/tmp/a"), fill("b"), "rm /tmp/a;".into(), fill("/tmp/c")].concat();
    let limit = ["--max-disk", "4M"];
    world
        .sh(&limit, &script)
        .succeeds()
        .prints_exactly("fits\nfits\nfits\n")
        .never_shows("max-disk");
    (world.sh(&["--stage", "--max-disk", "5MiB"], &script).succeeds())
        .prints("fits\nfull\n")
        .says("No space left")
        .says_in_one_line(&["fusejail:", "--max-disk"]);
    for greedy in [
        "fallocate -l 5M /tmp/a",
        "exec 3> /tmp/a; rm /tmp/a; head -c 5000000 /dev/zero >&3",
        "cd /tmp; seq 2000 | xargs touch",
    ] {
        world.sh(&limit, greedy).fails().says("No space left").says("--max-disk");
    }
    world.fusejail(&["verify"]).succeeds();
    world.sh(&["--max-disk", "lots"], "true").exits(125).says("such as 500M");
}

#[test]
fn a_command_that_fills_tmp_does_not_stop_the_log() {
    let world = World::new();
    let script = r#"mkdir ~/state; mount -t tmpfs -o size=16m small ~/state; export XDG_STATE_HOME=~/state
        $FUSEJAIL run -- sh -c 'cat /dev/zero > /tmp/all; for n in $(seq 300); do echo x > $n; done'
        $FUSEJAIL verify; $FUSEJAIL log | grep -c '/300$'"#;
    world.host(script).under(OWN_MOUNTS).succeeds().says("filled the disk").prints("intact");
}

#[test]
fn an_apply_without_room_for_what_it_replaces_does_not_start() {
    let world = World::new();
    let script = r#"mkdir ~/state; mount -t tmpfs -o size=4m small ~/state; export XDG_STATE_HOME=~/state
        head -c 5000000 /dev/zero > big; echo old > a
        $FUSEJAIL run --stage -- sh -c 'rm big; echo new > a'
        $FUSEJAIL apply || echo "status $?"; ls -A; cat a
        $FUSEJAIL apply --except big; $FUSEJAIL discard; cat a"#;
    (world.host(script).under(OWN_MOUNTS).succeeds())
        .says_in_one_line(&["needs", "nothing was changed"])
        .prints_exactly("status 125\na\nbig\nold\nnew\n");
}

#[test]
fn max_disk_follows_an_open_file_into_private_space() {
    let world = World::new();
    let script = "exec 3>a; mv a /tmp; echo fits >&3; cat /tmp/a; head -c 9M /dev/zero >&3";
    world.sh(&["--max-disk", "2M"], script).fails().prints("fits").says("--max-disk");
}
