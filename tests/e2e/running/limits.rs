//! The user's limits on resources.

use crate::harness::{User, World};

#[test]
fn the_command_gets_the_users_limit_on_descriptors() {
    for world in World::for_each_launcher() {
        let run = world.sh(&[], "ulimit -Sn").under(&["prlimit", "--nofile=1024:"]);
        run.succeeds().prints_exactly("1024\n");
    }
}

#[test]
fn with_too_few_processes_the_run_ends_and_says_why() {
    for world in [World::of(User::Ordinary), World::sandboxed(User::Ordinary)] {
        let succeeds = |limit| {
            // In a user namespace of its own, no other process counts against the limit.
            let limit = format!("--nproc={limit}");
            let wrapper = ["unshare", "--map-root-user", "--mount", "prlimit", &limit];
            let outcome = world.run(&[], &["true"]).under(&wrapper).output();
            let is_explained = outcome.status.code() == Some(125)
                && outcome.stderr.contains("limit on processes")
                && !outcome.stderr.contains("panicked");
            let succeeded = outcome.status.success();
            outcome.check(succeeded || is_explained, "success, or 125 and the cause");
            succeeded
        };
        assert!((1..40).any(succeeds));
    }
}
