//! `fusejail doctor`

use super::{FORBID_NAMESPACES, in_own_namespace, on_old_landlock};
use crate::harness::World;

#[test]
fn a_working_machine_passes_and_nothing_is_left() {
    for world in World::for_each_user() {
        let before = world.snapshot("~");
        let outcome = world.fusejail(&["doctor"]).succeeds().never_shows("fix:");
        outcome.prints("ok  sandbox launcher").prints("works here, with the namespace launcher");
        assert!(before == world.snapshot("~"));
    }
}

#[test]
fn each_lack_has_its_fix_and_the_status_says_whether_run_works() {
    let world = World::new().with_own_mounts();
    in_own_namespace(world.fusejail(&["doctor"]), FORBID_NAMESPACES)
        .succeeds()
        .prints("no  user namespaces")
        .prints("fix: sudo sysctl user.max_user_namespaces=")
        .prints("works here, with the sandbox launcher");
    let without_device = "mount -t tmpfs none /dev; touch /dev/null";
    in_own_namespace(world.fusejail(&["doctor"]), without_device)
        .exits(1)
        .prints("ok  user namespaces")
        .prints("--device /dev/fuse");

    let world = on_old_landlock(world, 0);
    in_own_namespace(world.fusejail(&["doctor"]), FORBID_NAMESPACES)
        .exits(1)
        .prints("no  Landlock")
        .prints("Linux 5.19")
        .prints("does not work here");
}

#[test]
fn a_broken_permissions_file_is_named() {
    let world = World::new();
    world.write("~/.config/fusejail/permissions.toml", "version = [\n");
    let outcome = world.fusejail(&["doctor"]).exits(1).prints("ok  namespace launcher");
    outcome.prints("no  permissions file").prints("permissions.toml");
}
