//! Daily work that names real paths, under the sandbox launcher.

use super::in_own_namespace;
use crate::harness::{SECRET, User, World};

fn world() -> World {
    World::sandboxed(User::Ordinary)
}

#[test]
fn a_virtual_environment_works_outside_and_in_later_runs() {
    let world = world();
    let make = r#"/usr/bin/python3 -m venv --without-pip .venv; mkdir src; echo 'print("imported")' >src/own.py
        echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/own.pth"
        printf '#!%s\nimport own\n' "$PWD/.venv/bin/python" >.venv/bin/tool; chmod +x .venv/bin/tool"#;
    world.sh(&[], make).succeeds().says("put real paths in place of the mount point");
    let work =
        ". .venv/bin/activate; tool; python -c 'import sys; open(sys.prefix + \"/made\", \"w\")'";
    world.host(work).succeeds().prints_exactly("imported\n");
    world.host("rm .venv/made; ! grep -r /view/ .venv").succeeds();
    world.run(&["--strict"], &["sh", "-ec", work]).succeeds().prints_exactly("imported\n");
    assert!(world.exists(".venv/made"));
}

#[test]
fn a_real_path_that_leads_into_the_view_is_judged_there() {
    let world = world();
    world.write(".venv/pyvenv.cfg", "");
    world.write(".env", format!("TOKEN={}\n", SECRET));
    world.symlink(&world.outside, "out");
    let script = r#"read -r real; umask 027; echo made >"$real/made"; cat "$real/made" "$real/.env"
        cat "$real/out/secret" "$real/../outside/secret"; mv "$real/made" "$real/out/new"; : >"$real/out/new""#;
    let outcome = world.sh(&[], script).stdin(world.arg(".") + "\n").fails();
    outcome.prints_exactly("made\n").leaks_nothing().was_denied(".env");
    assert!(!world.exists("../outside/new"));
    world.host("stat -c %a made").succeeds().prints_exactly("640\n");
}

#[test]
fn git_works_in_a_worktree_and_one_that_a_run_adds_works_outside() {
    let world = world();
    world
        .host("git init -q; git commit -q --allow-empty -m first; git worktree add -q ../side")
        .succeeds();
    let flags = ["--write", &world.arg(".git")];
    world
        .sh(&flags, "echo new >file && git add file && git commit -qm second")
        .dir("../side")
        .succeeds();
    world.host("git log --format=%s side; git fsck").succeeds().prints_exactly("second\nfirst\n");
    world.sh(&[], "git worktree add -q trees/inner").succeeds();
    world
        .host("git worktree prune; git -C trees/inner log --format=%s")
        .succeeds()
        .prints_exactly("first\n");
}

#[test]
fn the_summary_names_a_file_that_is_left_naming_the_mount_point() {
    let world = world();
    let script = r#"pwd >text; printf '\0%s' "$PWD" >binary"#;
    world
        .sh(&["--stage"], script)
        .succeeds()
        .says_in_one_line(&["the mount point", "is named in binary;"]);
    world.fusejail(&["apply"]).succeeds();
    assert_eq!(world.read("text").trim(), world.project.to_str().unwrap());
}

#[test]
fn multiprocessing_has_locks_and_shared_memory_of_its_own() {
    const CODE: &str = "
import multiprocessing, os
from multiprocessing.shared_memory import SharedMemory
for method in ['fork', 'spawn']:
    with multiprocessing.get_context(method).Pool(2) as pool: print(pool.map(abs, [-1, -2]))
made = SharedMemory(create=True, size=9); made.buf[0] = 7
print((again := SharedMemory(made.name)).buf[0], os.path.exists('/dev/shm/' + made.name)); made.unlink()";
    let world = world();
    world
        .run(&["--strict"], &["/usr/bin/python3", "-c", CODE])
        .succeeds()
        .prints_exactly("[1, 2]\n[1, 2]\n7 False\n");
}

#[test]
fn the_resolvers_file_stays_readable_when_the_host_replaces_it() {
    let world = World::sandboxed(User::Caller);
    let prepare = r#"mount -t tmpfs none /run; mkdir /run/resolve /run/upper; echo old >/run/resolve/stub.conf
        ln -s /run/resolve/stub.conf /run/upper/resolv.conf
        mount -t overlay -o lowerdir=/run/upper:/etc none /etc
        (until test -e started; do sleep 0.1; done; echo new >/run/resolve/next; mv /run/resolve/next /run/resolve/stub.conf; : >replaced) & true"#;
    let script = "cat /etc/resolv.conf; : >started; until test -e replaced; do sleep 0.1; done; cat /etc/resolv.conf";
    in_own_namespace(world.sh(&[], script), prepare).succeeds().prints_exactly("old\nnew\n");
}

#[test]
fn git_settings_that_depend_on_an_absolute_path_apply_as_they_do_outside() {
    let world = world();
    let (code, home) = (world.arg("~/code"), world.arg("~"));
    world.write("~/.gitconfig", format!(
        "[user]\r\n\temail = home@example.com\r\n[includeIf \"gitdir:{code}/\"]\r\n\tpath = {home}/.work\r\n\
         [includeIf \"gitdir:/elsewhere/\"] path = .other\n[http]\n\textraHeader = Authorization: {}\n",
        SECRET
    ));
    world.write("~/.work", "[user]\n\tname = At Work\n[include]\n\tpath = .nested\n");
    world.write("~/.nested", "[user]\n\temail = work@example.com\n");
    world.write("~/.other", "[user]\n\temail = other@example.com\n");
    world.host("git init -q; git config user.name Local").succeeds();
    let script = "git config user.email; git config user.name; git config --global user.email";
    let outside = world.host(script).succeeds().prints("work@example.com\nLocal\n");
    world.sh(&["--strict"], script).succeeds().prints_exactly(&outside.stdout);
    world.sh(&[], "git config --list").succeeds().leaks_nothing();
}

#[test]
fn a_tool_from_a_snap_is_named_as_the_cause() {
    for mut world in [World::new(), world()] {
        world.write_executable("~/snapd/bin/snap", "#!/bin/sh\nexit 1\n");
        world.mkdir("~/snap/bin");
        world.symlink(world.path("~/snapd/bin/snap"), "~/snap/bin/runtime");
        world.write_executable("tool", "#!/usr/bin/env runtime\n");
        world.add_to_path("~/snap/bin");
        world.run(&[], &["./tool"]).output().says("runtime comes from a snap");
        world.run(&[], &["false"]).exits(1).never_shows("snap");
    }
}

#[test]
fn system_settings_with_credentials_are_read_without_them() {
    let world = World::sandboxed(User::Caller);
    world
        .write("~/etc/pip.conf", format!("[global]\nindex-url = https://me:{SECRET}@a.invalid/\n"));
    world.write("~/etc/gitconfig", format!("[a]\nb = kept\n[http]\nextraheader = {SECRET}\n"));
    let prepare = "mount -t overlay -o lowerdir=$HOME/etc:/etc none /etc";
    let script = "cat /etc/pip.conf /etc/gitconfig /etc/resolv.conf; /usr/bin/git config a.b; ! (cd /etc; cat pip.conf)";
    let run = world.run(&["--strict"], &["sh", "-ec", script]);
    in_own_namespace(run, prepare)
        .succeeds()
        .leaks_nothing()
        .prints("https://a.invalid/")
        .prints("\nkept\n");
}

#[test]
fn a_workspace_is_worked_in_from_its_member() {
    let world = world();
    world.write("pnpm-workspace.yaml", "packages: ['apps/*']");
    world.write("apps/web/package.json", "{}");
    world.host("git init -q; git add .; git commit -qm One").succeeds();
    let script = "echo x >../../lock; git add -A; git commit -qm Two; cat ../../../outside/secret";
    world.sh(&["--workspace"], script).dir("apps/web").fails().leaks_nothing();
    world.host("git show --stat --format=%s").succeeds().prints("Two").prints("lock");
}

#[test]
fn an_install_reads_the_users_cache_and_leaves_it_as_it_was() {
    let world = world().using(&["node"]);
    world.write("package.json", "{}");
    world
        .host("npm install --omit-lockfile-registry-resolved=false ms@2.1.3; rm -r node_modules")
        .succeeds();
    let before = world.snapshot("~/.npm");
    let script = "npm ci --offline && node -e 'require(\"ms\")'";
    world.sh(&["--read-caches", "--keep-home", "--no-network"], script).succeeds();
    world.snapshot("~/.npm").assert_same_as(&before);
}

#[test]
fn the_summary_starts_with_why_pnpm_cannot_add_to_what_it_installed_outside() {
    let world = world().using(&["pnpm", "node"]);
    world.write("package.json", r#"{"scripts": {"test": "exit 1"}}"#);
    world.host("pnpm add ms@2.1.3").succeeds();
    let added = world.sh(&[], "pnpm add isarray@2.0.5").fails();
    let first = added.stderr.lines().find(|line| line.starts_with("fusejail: "));
    assert!(first.is_some_and(|line| line.contains("use the namespace launcher")), "{added}");
    world.sh(&[], "pnpm test").fails().never_shows("namespace launcher");
}

#[test]
fn java_has_a_home_and_a_temporary_folder() {
    const CODE: &str = r#"class Make { public static void main(String[] args) throws Exception {
        java.io.File.createTempFile("own", null);
        System.out.println(new java.io.File(System.getProperty("user.home"), ".own").mkdir()); } }"#;
    let world = world().closed();
    world.write("Make.java", CODE);
    let run = world.run(&["--network", "guarded"], &["java", "Make.java"]);
    run.succeeds().prints_exactly("true\n");
    world.sh(&[], "java $MAVEN_OPTS Make.java").succeeds().prints_exactly("true\n");
    assert!(!world.exists("~/.own"));
}
