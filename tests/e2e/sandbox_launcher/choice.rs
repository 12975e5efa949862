//! Which launcher starts the command where namespaces, or parts of Landlock, are missing.

use super::{FORBID_NAMESPACES, MASK_PROC, in_own_namespace, on_old_landlock};
use crate::harness::World;

const SCRIPT: &str = "echo ran >made; cat ../outside/secret ~/.ssh/id_rsa; true";

#[test]
fn the_sandbox_steps_in_with_one_line_of_notice() {
    let refuse_mounts =
        "set -- strace -f -o /dev/null -e trace=fsopen -e inject=fsopen:error=EACCES \"$@\"";
    for (prepare, cause) in [
        (FORBID_NAMESPACES, "user namespaces are not available"),
        (MASK_PROC, "a fresh /proc cannot be mounted"),
        (refuse_mounts, "cannot mount"),
    ] {
        let world = World::new().with_own_mounts();
        let asked = world.sh(&["--launcher", "namespace"], SCRIPT);
        in_own_namespace(asked, prepare).exits(125).says_in_one_line(&[cause, "not started"]);
        assert!(!world.exists("made"));

        let outcome = in_own_namespace(world.sh(&["--quiet"], SCRIPT), prepare).succeeds();
        let outcome =
            outcome.says_in_one_line(&["using the sandbox launcher", cause]).leaks_nothing();
        assert_eq!(outcome.stderr.matches("fusejail: ").count(), 1, "{outcome}");
        assert_eq!(world.read("made"), "ran\n");
    }
}

#[test]
fn with_neither_launcher_the_command_does_not_start() {
    for level in [0, 1] {
        let world = on_old_landlock(World::new().with_own_mounts(), level);
        let outcome = in_own_namespace(world.sh(&[], SCRIPT), FORBID_NAMESPACES).exits(125);
        let outcome = outcome.says_in_one_line(&["user namespaces", "Landlock", "fusejail doctor"]);
        assert_eq!(outcome.stderr.lines().count(), 1, "{outcome}");
        assert!(!world.exists("made"));
    }
}

#[test]
fn on_an_old_landlock_the_namespace_launcher_still_confines() {
    for level in [0, 1, 2, 6] {
        let world = on_old_landlock(World::new(), level);
        let script = format!("mkdir a && touch f && ln f a/f && {{ {SCRIPT}; }}");
        world.sh(&[], &script).succeeds().leaks_nothing().never_shows("sandbox launcher");
        assert!(world.exists("a/f") && world.exists("made"));
    }
}
