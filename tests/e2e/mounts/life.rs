//! Starting a mount, and each way in which it ends.

use rustix::process::{Signal, kill_process};

use super::Mount;
use crate::harness::{User, World, eventually};

fn is_mounted(world: &World, point: &str) -> bool {
    world.command("cat").arg("/proc/self/mounts").succeeds().stdout.contains(point)
}

fn signal_daemon(world: &World, signal: Signal) {
    let [daemon] = world.processes()[..] else { panic!("expected just the daemon") };
    kill_process(daemon, signal).unwrap();
    eventually("the daemon is gone", || world.processes().is_empty());
}

#[test]
fn mount_prints_the_project_and_holds_no_pipe_and_unmount_sums_up() {
    for world in World::for_each_user() {
        let script = r#"inside=$("$FUSEJAIL" mount ~/m/ 2>&1 7>&1); echo new > "$inside/file"
            echo "$inside""#;
        let inside = format!("{}{}\n", world.arg("~/m"), world.arg("."));
        world.host(script).succeeds().prints_exactly(&inside);
        assert_eq!(world.read("file"), "new\n");

        world.fusejail(&["mount", "~/m"]).exits(125).says("fusejail unmount ~/m");
        world.fusejail(&["unmount", "~/m"]).succeeds().says("created 1 file").prints_exactly("");
        assert!(!is_mounted(&world, &world.arg("~/m")));
        eventually("the daemon is gone", || world.processes().is_empty());
        world.fusejail(&["verify"]).succeeds().prints("intact");
        world.fusejail(&["unmount", "~/m"]).exits(1).says("no mount at ~/m");
    }
}

#[test]
fn a_busy_mount_stays_and_says_what_to_do() {
    for world in World::for_each_user() {
        let mount = Mount::new(&world, &[]);
        let mut shell = mount.sh("echo in; read -r _ || echo still > file").spawn();
        shell.expect("in");
        world.fusejail(&["unmount", &mount.point]).exits(125).says_in_one_line(&["busy", "lsof"]);
        shell.wait().exited(0);
        mount.unmount().says("created 1 file");
    }
}

#[test]
fn sigterm_ends_a_mount_in_good_order_even_if_it_is_busy() {
    for world in World::for_each_user() {
        let point = world.arg("~/m");
        let mut daemon = world.fusejail(&["mount", "--foreground", &point]).spawn();
        daemon.expect("code/app\n");
        let script = r#"cd ~/m"$PROJECT"; touch early; echo in; read -r _ || touch late"#;
        let mut shell = world.host(script).spawn();
        shell.expect("in");
        daemon.signal(Signal::TERM);
        daemon.wait().exited(0).says("created 1 file");
        shell.wait().exited(1);
        assert!(world.exists("early") && !world.exists("late") && !is_mounted(&world, &point));
        world.fusejail(&["verify"]).succeeds().prints("intact");
    }
}

#[test]
fn an_outside_unmount_seals_the_log_and_keeps_the_summary() {
    for world in World::for_each_user() {
        let mount = Mount::new(&world, &[]);
        mount.sh(r#"touch file; cd /; fusermount3 -u "$M""#).succeeds();
        eventually("the daemon is gone", || world.processes().is_empty());
        world.fusejail(&["verify"]).succeeds().prints("intact");
        mount.unmount().says("created 1 file");
    }
}

#[test]
fn what_a_killed_daemon_left_is_cleared_by_mount_and_by_unmount() {
    for world in World::for_each_user() {
        let mount = Mount::new(&world, &[]);
        signal_daemon(&world, Signal::KILL);
        mount.sh("true").fails();
        world.fusejail(&["mount", &mount.point]).succeeds().says("cleared a dead mount");
        mount.sh("touch file").succeeds();
        signal_daemon(&world, Signal::KILL);
        mount.unmount().says("unsealed");
        assert!(world.exists("file") && !is_mounted(&world, &mount.point));
    }
}

#[test]
fn a_bad_mount_point_or_policy_gets_one_error_and_mounts_nothing() {
    let world = World::new();
    world.fusejail(&["mount", "."]).exits(125).says("is the current folder");
    world.fusejail(&["mount", "../outside"]).exits(125).says("is not empty");
    world.fusejail(&["mount", "../outside/secret"]).exits(125).says("is not a folder");
    world.fusejail(&["mount", "--read", "~/.ssh", "m"]).exits(125).says("protected");
    assert!(!world.exists("m") && world.mounts().is_empty() && world.processes().is_empty());
}

#[test]
fn allow_other_names_the_line_that_fuse_conf_lacks() {
    let world = World::of(User::Ordinary);
    let settings = std::fs::read_to_string("/etc/fuse.conf").unwrap_or_default();
    let mount = world.fusejail(&["mount", "--allow-other", "~/m"]);
    if settings.lines().any(|line| line.trim() == "user_allow_other") {
        mount.succeeds();
        world.fusejail(&["unmount", "~/m"]).succeeds();
    } else {
        mount.exits(125).says_in_one_line(&["/etc/fuse.conf", "user_allow_other"]);
    }
}

#[test]
fn a_staged_mount_changes_nothing_until_it_is_applied() {
    for world in World::for_each_user() {
        world.write("old", "before\n");
        let mount = Mount::new(&world, &["--stage"]);
        mount
            .sh("echo after >old; mkdir dir; echo new >dir/new; cat old")
            .succeeds()
            .prints("after");
        mount.unmount().says("1 changed").says("fusejail apply");
        assert_eq!((world.read("old").as_str(), world.exists("dir")), ("before\n", false));
        world.fusejail(&["apply"]).succeeds();
        assert_eq!([world.read("old"), world.read("dir/new")], ["after\n", "new\n"]);
    }
}
