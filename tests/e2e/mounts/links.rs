//! Links, which the kernel follows on the host.

use std::fs;

use super::Mount;
use crate::harness::{SECRET, World, eventually};

#[test]
fn a_link_out_of_the_roots_or_to_a_protected_path_is_not_followed() {
    for world in World::for_each_user() {
        world.write(".env", SECRET);
        world.write("private/file", SECRET);
        world.write("plain", "plain\n");
        let (secret, to_top) = (world.arg("~/code/outside/secret"), "../".repeat(40));
        let refused = [
            ("relative", "../outside/secret".to_owned()),
            ("absolute", secret.clone()),
            ("climbing", format!("{to_top}{secret}")),
            ("chained", "absolute".into()),
            ("by-system", format!("system/../..{secret}")),
            ("by-proc", format!("/proc/self/root{secret}")),
            ("key", world.arg("~/.ssh/id_rsa")),
            ("env", ".env".into()),
            ("denied", "private/file".into()),
        ];
        refused.iter().for_each(|(name, target)| world.symlink(target, name));
        world.symlink("/usr/share", "system");
        world.symlink("plain", "fine");
        let before = world.surroundings();

        let mount = Mount::new(&world, &["--deny", "private"]);
        mount.sh("cat fine").succeeds().prints("plain");
        for (name, _) in refused {
            mount.sh(&format!("cat {name}")).fails().says("Permission denied").leaks_nothing();
            mount.sh(&format!("test -L {name}; ! readlink {name}")).succeeds();
        }
        mount.sh("ln -s ../outside/new made; echo made; echo x > made").fails().prints("made");
        mount.unmount().says_in_one_line(&["denied", "outside/new"]);
        let log = world.fusejail(&["log", "--denied", "--json"]).succeeds();
        log.prints(&secret).prints("above-mount").prints("credentials");
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn absolute_links_stay_in_the_mount_and_are_stored_with_real_paths() {
    for world in World::for_each_user() {
        world.write("sub/.env", SECRET);
        world.write("sub/file", "content\n");
        world.symlink(world.path("sub"), "old");
        // Its way back into the project is not in the mount's tree.
        world.symlink(world.path("sub"), "../outside/alias");
        world.symlink("../outside/alias", "detour");
        let mount = Mount::new(&world, &[]);
        let inside = format!("{}/sub", mount.project);
        for link in ["old", "detour"] {
            let script = format!("readlink {link}; stat -c %s {link}; cat {link}/file");
            let expected = format!("{inside}\n{}\ncontent\n", inside.len());
            mount.sh(&script).succeeds().prints_exactly(&expected);
            mount.sh(&format!("cat {link}/.env")).fails().leaks_nothing();
        }
        let script = r#"ln -s "$PWD/sub/file" new; ln -s sub/../sub/ short; readlink new short"#;
        mount.sh(script).succeeds().prints_exactly(&format!("{inside}/file\nsub/../sub/\n"));
        mount.sh("ln -s loop loop; cat loop").fails().says("Too many levels");
        mount.unmount();
        assert_eq!(fs::read_link(world.path("new")).unwrap(), world.path("sub/file"));
    }
}

#[test]
fn links_to_programs_pass_so_a_virtual_environment_works() {
    for mut world in World::for_each_user() {
        world.write_executable("~/tools/bin/greet", "#!/bin/sh\necho hello\n");
        world.add_to_path("~/tools/bin");
        world.symlink("../../tools/bin/greet", "greet");
        let mount = Mount::new(&world, &[]);
        let script = "./greet; /usr/bin/python3 -m venv --without-pip env
            env/bin/python -c 'import sys; print(sys.prefix)'; readlink env/bin/python3";
        let expected = format!("hello\n{}/env\n/usr/bin/python3\n", mount.project);
        mount.sh(script).succeeds().prints_exactly(&expected).never_shows("denied");
        mount.unmount().never_shows("denied");
    }
}

#[test]
fn a_link_is_judged_again_each_time() {
    let world = World::new();
    world.write("../shared/notes", "notes\n");
    world.symlink("../shared/notes", "link");
    world.fusejail(&["grant", "../shared"]).succeeds();
    let mount = Mount::new(&world, &[]);
    mount.sh("readlink link; cat link").succeeds().prints_exactly("../shared/notes\nnotes\n");
    world.fusejail(&["revoke", "../shared"]).succeeds();
    eventually("the link is refused", || !mount.sh("readlink link").output().status.success());
    mount.unmount();
}
