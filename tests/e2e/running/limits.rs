//! The user's limits on resources.

use crate::harness::World;

#[test]
fn the_command_gets_the_users_limit_on_descriptors() {
    for world in World::for_each_launcher() {
        let run = world.sh(&[], "ulimit -Sn").under(&["prlimit", "--nofile=1024:"]);
        run.succeeds().prints_exactly("1024\n");
    }
}
