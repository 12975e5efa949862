//! Real programs that need a Unix socket of their own, also where Landlock cannot tell whose one is.

use fusejail_policy::{AccessControl, Request};
use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

use crate::control::{is_inside, this_test};
use crate::harness::{User, World};
use crate::sandbox_launcher::on_old_landlock;

/// Each launcher, with a Landlock that is too old for that: the kernel's own, or Ubuntu 24.04's.
fn worlds(user: User) -> [World; 2] {
    let exact = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let is_new = exact.handle_access(AccessFs::ResolveUnix).is_ok();
    [World::of(user), World::sandboxed(user)]
        .map(|world| if is_new { on_old_landlock(world, 4) } else { world })
}

#[test]
fn tsx_runs_with_no_notice() {
    for world in worlds(User::Ordinary).map(|world| world.using(&["node", "tsx"])) {
        world.write("a.ts", "const answer: number = 42; console.log(answer)");
        let outcome = world.run(&["--quiet", "--strict"], &["tsx", "a.ts"]).timeout(900).succeeds();
        outcome.prints_exactly("42\n").never_shows("fusejail:");
    }
}

#[test]
#[ignore = "Nx starts a daemon and several workers"]
fn nx_talks_to_its_daemon() {
    for world in worlds(User::Ordinary).map(|world| world.using(&["node", "nx"])) {
        world.mkdir("node_modules");
        world.symlink(crate::harness::tool("nx").join("lib/node_modules/nx"), "node_modules/nx");
        world.write("nx.json", r#"{"analytics": false}"#);
        world.write("package.json", r#"{"name": "top", "workspaces": ["web"]}"#);
        world.write("web/package.json", r#"{"name": "web", "scripts": {"build": "echo built"}}"#);
        let script =
            "NX_DAEMON=true; export NX_DAEMON; nx show projects && nx daemon && nx build web";
        // A mount point in the world would be too long for Nx's sockets, unlike a user's.
        let outcome =
            world.sh(&["--no-network"], script).env("XDG_RUNTIME_DIR", "").timeout(600).succeeds();
        outcome.prints("web").prints("Daemon is currently running").prints("built");
    }
}

#[test]
fn the_api_reaches_the_supervisor() {
    if is_inside() {
        let control = AccessControl::builder().build().unwrap();
        let allowed = |path: &str| control.assert(&Request::read(path)).is_ok();
        assert_eq!(["notes", ".env"].map(allowed), [true, false]);
        return;
    }
    for world in worlds(User::Caller) {
        world.write("notes", "notes");
        world.write(".env", "A=1");
        this_test(&world, &[]).succeeds().prints("1 passed").was_denied(".env");
    }
}
