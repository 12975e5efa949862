//! The view as a filesystem: it behaves as a disk does, and asks the daemon little.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::harness::World;

const OPERATIONS: &str = include_str!("programs/operations.py");

/// A world for each dialect of FUSE. Linux can speak macOS's, but for what only its kernel does.
fn in_each_dialect() -> [World; 2] {
    let mut macos = World::new();
    macos.set_env("FUSEJAIL_FUSE_DIALECT", "macos");
    [World::new(), macos]
}

#[test]
fn every_operation_acts_as_on_a_disk() {
    for world in World::for_each_user().chain(in_each_dialect().into_iter().skip(1)) {
        let python = ["python3", "-c", OPERATIONS];
        let plain =
            world.command("python3").args(&python[1..]).dir(world.mkdir("../plain")).succeeds();
        let plain = plain.prints("socket b'sent'");
        world.run(&["--strict"], &python).succeeds().prints_exactly(&plain.stdout);
        let in_private = ["sh", "-c", "mkdir /tmp/x && cd /tmp/x && python3 -c \"$0\"", OPERATIONS];
        world.run(&["--strict"], &in_private).succeeds().prints_exactly(&plain.stdout);
    }
}

#[test]
fn inode_numbers_are_the_hosts_and_host_edits_show() {
    for world in in_each_dialect() {
        let inode = world.write("a", "old\n").metadata().unwrap().ino();
        let script =
            "stat -c %i a; cat a; until grep -q new a && test -e b; do sleep 0.05; done; ls";
        let mut run = world.sh(&[], script).spawn();
        run.expect(&format!("{inode}\nold\n"));
        world.write("a", "new\n");
        world.write("b", "");
        run.wait().exited(0).prints("a\nb\n");
    }
}

#[test]
fn a_tree_is_renamed_out_of_private_space_on_any_volume() {
    let script = "import os
os.makedirs('/tmp/t/.husky'); os.symlink('a', '/tmp/t/l')
for name in 'a', '.husky/pre-commit': open('/tmp/t/' + name, 'w').write(name)
os.rename('/tmp/t', 't')
late = open('/tmp/late', 'w'); os.rename('/tmp/late', 'late'); late.write('after'); late.close()
print(open('t/l').read(), os.listdir('/tmp'))";
    let other_volume = tempfile::tempdir_in("/dev/shm").unwrap();
    for state in [None, Some(other_volume.path())] {
        let mut world = World::new();
        state.inspect(|state| world.set_env("XDG_STATE_HOME", state));
        (world.run(&["--strict"], &["python3", "-c", script]).succeeds().prints("a []"))
            .says("created 4 files")
            .says_in_one_line(&["review", "t/.husky/pre-commit"]);
        assert_eq!((world.read("t/l"), world.read("late")), ("a".into(), "after".into()));
    }
}

#[test]
fn no_device_or_set_id_file_reaches_the_host() {
    for world in in_each_dialect() {
        world.host("echo old > was; chmod 4755 was").succeeds();
        let script =
            "cp /bin/true x; chmod 700 x; ! chmod u+s x && ! mknod null c 1 3 && echo new >> was &&
        python3 -c 'import os; os.open(\"made\", os.O_CREAT, 0o6755)'";
        world.sh(&[], script).succeeds();
        let mode = |name| world.path(name).metadata().unwrap().permissions().mode() & 0o7777;
        assert_eq!([mode("x"), mode("was"), mode("made") & 0o7000], [0o700, 0o755, 0]);
        assert!(!world.exists("null"));
    }
}

#[test]
fn under_a_read_grant_of_the_home_folder_changes_stay_private() {
    for world in in_each_dialect() {
        world.write("~/.cache/tool/old", "old\n");
        let before = world.surroundings();
        let script = "cd ~/.cache/tool; echo more >> old; echo new > new; cat old new; ls; ! touch ~/Documents/x";
        world.sh(&["--read", "~"], script).succeeds().prints_exactly("old\nmore\nnew\nnew\nold\n");
        world.surroundings().assert_same_as(&before);
    }
}

/// How many requests of the kind `name`, or of every kind for `""`, a Python program causes.
fn requests(world: &World, name: &str, program: &str) -> usize {
    let run =
        world.run(&[], &["python3", "-Sc", program]).env("FUSEJAIL_LOG", "fuser=debug").succeeds();
    let is_counted =
        |line: &&str| line.contains("FUSE(") && line.contains(name) && !line.contains("FORGET");
    run.stderr.lines().filter(is_counted).count()
}

#[test]
fn a_small_file_is_created_in_four_requests() {
    let world = World::new();
    let create = |count| {
        let program = format!(
            "import os
for n in range({count}):
    fd = os.open('{count}-%d' % n, os.O_WRONLY | os.O_CREAT | os.O_TRUNC); os.write(fd, b'x' * 2048); os.close(fd)"
        );
        requests(&world, "", &program)
    };
    let each = (create(1000) - create(0)) as f64 / 1000.0;
    // The folders on the way are looked up again once a second.
    assert!((3.0..4.1).contains(&each), "{each} requests a file");
}

#[test]
fn a_missing_path_is_probed_once() {
    for path in ["absent", "../absent", "/tmp/absent"] {
        let program =
            format!("import os\nfor n in range(1000): assert not os.path.exists('{path}')");
        let probes = requests(&World::new(), "absent", &program);
        assert!((1..5).contains(&probes), "{probes} requests for {path}");
    }
}

#[test]
fn a_file_that_was_just_replaced_opens_and_one_that_may_only_be_read_takes_no_write() {
    for world in in_each_dialect() {
        world.host("echo old > f; echo kept > ../outside/f").succeeds();
        let script = "cat f; read go; cat f ../outside/f; ! (echo new 1<> ../outside/f)";
        let mut run = world.sh(&["--read", "../outside"], script).spawn();
        run.expect("old\n");
        world.host("echo newer > g; mv g f").succeeds();
        run.send("\n");
        run.wait().exited(0).prints("newer\nkept\n");
        assert_eq!(world.read("../outside/f"), "kept\n");
    }
}
