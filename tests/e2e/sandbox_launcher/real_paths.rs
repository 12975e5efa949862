//! What the kernel refuses under the sandbox launcher, with each level of Landlock.

use std::fs::{self, Permissions};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::on_old_landlock;
use crate::harness::{User, World};

/// Sockets that the host listens on, in the folder outside.
fn listen(world: &World) -> impl Sized + use<> {
    let name = SocketAddr::from_abstract_name(world.arg(&world.outside)).unwrap();
    let [stream, datagram] = ["stream", "datagram"].map(|name| world.outside.join(name));
    let all = (
        UnixListener::bind(&stream),
        UnixDatagram::bind(&datagram),
        UnixListener::bind_addr(&name),
    );
    for path in [stream, datagram] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    (all.0.unwrap(), all.1.unwrap(), all.2.unwrap())
}

fn nothing_outside_can_be_touched(mut world: World) {
    let tool = world.write_executable("~/tools/bin/tool", "#!/bin/sh\n");
    world.add_to_path("~/tools/bin");
    world.write("try.py", include_str!("real_paths.py"));
    let _sockets = listen(&world);
    let mut other = world.host("echo ready; exec sleep 1000").dir(&world.outside).spawn();
    other.expect("ready");
    let process = other.pid().as_raw_pid();
    let given = serde_json::json!({ "folder": world.outside, "tool": tool, "process": process });
    let changed = || {
        let files = [&tool, &world.outside.join("secret"), &world.outside];
        files.map(|file| fs::metadata(file).map(|it| (it.ctime(), it.ctime_nsec())).unwrap())
    };
    let before = changed();

    let run = world.run(&[], &["/usr/bin/python3", "try.py"]).stdin(given.to_string());
    run.succeeds().prints_exactly("done\n");
    assert_eq!(changed(), before);
    assert!(other.is_running());
    let own = fs::metadata(world.path("own")).unwrap();
    assert_eq!(
        (own.mode() & 0o777, own.len(), own.mtime(), own.mtime_nsec()),
        (0o604, 2, 7, 500_000_000)
    );
}

#[test]
fn real_paths_sockets_and_processes_are_out_of_reach() {
    User::all().into_iter().map(World::sandboxed).for_each(nothing_outside_can_be_touched);
}

#[test]
fn they_are_on_an_old_landlock_too() {
    // Those of Debian 12, Ubuntu 24.04 and Debian 13.
    for level in [2, 4, 6] {
        nothing_outside_can_be_touched(on_old_landlock(World::sandboxed(User::Ordinary), level));
    }
}
