//! Real podman containers, both ways: with a folder that the host mounts, and with fusejail inside.

use serde_json::{Value, json};

use crate::harness::{Cmd, Outcome, SECRET, User, World, is_root};

/// Makes a root filesystem in the current folder: busybox, and fusejail with what it needs.
const MAKE_ROOT: &str = r#"
    mkdir -p usr/bin etc tmp work home/user
    ln -s usr/bin bin
    cp /usr/bin/busybox /usr/bin/fusermount3 usr/bin
    ln -s /proc/self/mounts etc/mtab
    cp "$FUSEJAIL" usr/bin/fusejail
    for name in sh cat ls mkdir unshare; do ln -s busybox usr/bin/$name; done
    for library in $(ldd usr/bin/fusejail usr/bin/fusermount3 | grep -o '/[^ ]*[.]so[^ ]*'); do
        install -D "$library" ".$library"
    done
"#;

/// Needs no image, no network, no systemd and no limits above the caller's own.
const PODMAN_RUN: &str = "--storage-driver vfs --cgroup-manager cgroupfs --events-backend none \
    --runtime runc run --rm --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 \
    --security-opt label=disable --env HOME=/home/user --workdir /work";

/// Writes a file and reads one, then fails on the `.env`.
const GENERATOR: &str = "mkdir src && echo made >src/main && cat notes && cat .env";

const FALLS_BACK: &str = "using the sandbox launcher";

const DEVICE: &str = "--device=/dev/fuse";
const UNMASK: &str = "--security-opt=unmask=/proc/*";
/// Where the host has AppArmor, podman's own profile forbids every mount.
const NO_APPARMOR: &str = "--security-opt=apparmor=unconfined";

fn world(user: User) -> World {
    let mut world = World::of(user);
    // Rootless podman keeps a process and its namespaces here, which no two worlds may share.
    world.set_env("XDG_RUNTIME_DIR", world.mkdir("~/run"));
    world.write("notes", "neighbour\n");
    world.write(".env", format!("PASSWORD={SECRET}\n"));
    world.host(MAKE_ROOT).dir(world.mkdir("~/root")).succeeds();
    world
}

/// `sh -c SCRIPT` in a container that has `folder` as /work.
fn container<'w>(world: &'w World, folder: &str, flags: &[&str], script: &str) -> Cmd<'w> {
    world
        .command("podman")
        .args(["--root", &world.arg("~/podman")])
        .args(PODMAN_RUN.split_whitespace())
        .args(flags)
        .args(["--volume", &format!("{folder}:/work"), "--rootfs", &world.arg("~/root")])
        .args(["sh", "-c", script])
}

/// `fusejail run` of the generator, in a container. Its log stays in the root filesystem.
fn run_inside<'w>(world: &'w World, flags: &[&str]) -> Cmd<'w> {
    let script = format!("fusejail run -- sh -c '{GENERATOR}'");
    container(world, &world.arg("."), flags, &script)
}

#[track_caller]
fn assert_confined(world: &World, generator: Outcome, log: Outcome) {
    generator.exited(1).prints_exactly("neighbour\n").says("Permission denied").leaks_nothing();
    assert_eq!(world.read("src/main"), "made\n");
    assert_eq!(world.read(".env"), format!("PASSWORD={SECRET}\n"));

    let records = log.json();
    let holds = |op: &str, name: &str, result: &str| {
        let is_it = |it: &Value| it["path"].as_str().is_some_and(|path| path.ends_with(name));
        records.iter().any(|it| is_it(it) && it["op"] == op && it["result"] == result)
    };
    let is_complete = holds("create", "/src/main", "allowed") && holds("read", "/.env", "denied");
    log.check(is_complete, "the new file and the refusal in the log");
}

#[track_caller]
fn assert_confined_inside(world: &World, generator: Outcome) {
    let log = container(world, &world.arg("."), &[], "fusejail log --json").succeeds();
    assert_confined(world, generator, log);
}

#[test]
fn a_container_gets_a_folder_that_the_host_mounts() {
    for user in User::all() {
        let world = world(user);
        let point = world.arg(world.mkdir("~/m"));
        // The root of a rootless container is the user, who may enter without the flag.
        let is_rootless = user == User::Ordinary || !is_root();
        let flag = (!is_rootless).then_some("--allow-other");
        let folder = world.fusejail(&["mount"]).args(flag).arg(&point).succeeds().stdout;

        let generator = container(&world, folder.trim_end(), &[], GENERATOR).output();
        world.fusejail(&["unmount", &point]).succeeds().says_in_one_line(&["denied", ".env"]);
        assert_confined(&world, generator, world.fusejail(&["log", "--json"]).succeeds());
    }
}

#[test]
fn run_works_in_a_container_with_a_user_namespace() {
    for user in User::all() {
        let world = world(user);
        let generator = run_inside(&world, &[DEVICE, UNMASK, NO_APPARMOR]).output();
        assert_confined_inside(&world, generator.never_shows(FALLS_BACK));
    }
}

#[test]
fn run_works_in_a_container_with_sys_admin_and_no_user_namespace() {
    let world = world(User::Caller);
    let user = libc::CLONE_NEWUSER;
    let forbids_user_namespaces = json!({
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{
            "names": ["unshare"],
            "action": "SCMP_ACT_ERRNO",
            "args": [{ "index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": user, "valueTwo": user }],
        }],
    });
    let profile = world.write("~/seccomp.json", forbids_user_namespaces.to_string());
    let seccomp = format!("--security-opt=seccomp={}", profile.display());
    let flags = [DEVICE, NO_APPARMOR, "--cap-add=SYS_ADMIN", &seccomp];

    container(&world, &world.arg("."), &flags, "unshare -U ls").fails().says("not permitted");
    assert_confined_inside(&world, run_inside(&world, &flags).output().never_shows(FALLS_BACK));
}

#[test]
fn run_uses_the_sandbox_launcher_in_a_container_with_sys_admin_and_a_masked_proc() {
    let world = world(User::Caller);
    let generator = run_inside(&world, &[DEVICE, NO_APPARMOR, "--cap-add=SYS_ADMIN"]).output();
    assert_confined_inside(&world, generator.says(FALLS_BACK));
}

#[test]
fn without_the_device_nothing_runs_and_the_message_names_the_flag() {
    let world = world(User::Caller);
    run_inside(&world, &[UNMASK, NO_APPARMOR]).exits(125).says("--device /dev/fuse");
    assert!(!world.exists("src"));
}

#[test]
fn with_a_masked_proc_nothing_runs_and_the_message_says_so() {
    let world = world(User::Caller);
    run_inside(&world, &[DEVICE, NO_APPARMOR]).exits(125).says("masks its own");
    assert!(!world.exists("src"));
}
