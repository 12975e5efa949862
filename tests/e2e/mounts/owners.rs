//! Other users, device nodes and set-id bits. `scripts/conformance` goes much further.

use super::Mount;
use crate::harness::{World, is_root};

#[test]
fn set_id_bits_and_device_nodes_need_special_files() {
    for world in World::for_each_user() {
        let mount = Mount::new(&world, &[]);
        mount.sh("touch program; chmod 755 program; mkfifo pipe").succeeds();
        mount.sh("chmod u+s program").fails().says("not permitted");
        mount.sh("mknod device c 1 3").fails().says("not permitted");
        mount.unmount();
        world.host("test ! -u program; test ! -e device").succeeds();

        let mount = Mount::new(&world, &["--special-files"]);
        mount.sh("chmod u+s program").succeeds();
        world.host("test -u program").succeeds();
        let on_disk = world.host("mknod ../device c 1 3; chown 0 ../device").output().status;
        assert_eq!(mount.sh("mknod device c 1 3").output().status, on_disk);
        assert_eq!(mount.sh("chown 0 program").output().status, on_disk);
        mount.unmount();
        assert_eq!(world.host("test -c device").output().status, on_disk);
    }
}

/// Only root can be several users. The same script must print the same on the disk itself.
#[test]
fn as_root_with_allow_other_owners_and_permissions_are_as_on_a_disk() {
    const SCRIPT: &str = r#"
        umask 022
        other() { setpriv --reuid 7001 --regid 7002 --clear-groups sh -c "$1" 2>&1 || echo refused; }
        mkdir -m 777 open; mkdir -m 2777 team; chgrp 7003 team; echo root > roots; chmod 600 roots
        other 'touch open/file team/file; mkdir open/dir team/dir; ln -s file open/link'
        other 'cat roots'; other 'touch beside'; other 'chmod 777 roots'; other 'chown 0 open/file'
        for file in written emptied given; do echo x > $file; chmod 6777 $file; done
        other 'echo more >> written; : > emptied'; chown 7001 given
        stat -c '%n %u:%g %a' open/* team/* roots written emptied given
    "#;
    assert!(is_root(), "run the tests as root, or leave this one out with `--skip as_root_`");
    let world = World::new();
    world.mkdir("../plain");
    let on_disk = world.host(SCRIPT).dir("../plain").succeeds().prints("team/dir 7001:7003 2755");
    for (project, stage) in [("../direct", None), ("../staged", Some("--stage"))] {
        world.mkdir(project);
        let flags = ["--allow-other", "--special-files", "--project", project];
        let mount = Mount::new(&world, &Vec::from_iter(flags.into_iter().chain(stage)));
        mount.sh(SCRIPT).succeeds().prints_exactly(&on_disk.stdout);
        mount.unmount();
    }
}
