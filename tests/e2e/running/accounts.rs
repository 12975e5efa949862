//! An account that is in no file of the system's, as with sssd, LDAP or systemd-homed.

use crate::harness::{User, World};

#[test]
fn an_account_from_a_directory_exists_with_its_group() {
    for world in [World::of(User::Ordinary), World::sandboxed(User::Ordinary)] {
        let source = world.write("../outside/directory.c", include_str!("../programs/directory.c"));
        let build = ["-shared", "-fPIC", "-o", "libnss_directory.so.2"];
        world.command("cc").args(build).arg(source).dir("../outside").succeeds();
        world
            .write("../outside/nsswitch.conf", "passwd: files directory\ngroup: files directory\n");
        let enter = r#"mount --bind "$OUTSIDE/nsswitch.conf" /etc/nsswitch.conf; export LD_LIBRARY_PATH="$OUTSIDE"
            exec unshare --map-user=70001 --map-group=70002 --keep-caps --mount "$@""#;
        let under = ["unshare", "--map-root-user", "--mount", "sh", "-ec", enter, "sh"];
        let script = "unset LD_LIBRARY_PATH; id -un; id -Gn remote; getent passwd remote; getent group staff2; id -un 0";
        world.run(&[], &["sh", "-ec", script]).under(&under).succeeds().prints_exactly(
            "remote\nstaff2\nremote:x:70001:70002:Rémy:/home/remote:/bin/sh\nstaff2:x:70002:remote\nroot\n",
        );
    }
}
