//! What a terminal gets of a large change, and what a pipe does.

use super::*;

const INSTALL: &str = "mkdir -p node_modules/p; for n in $(seq 100); do echo $n > node_modules/p/f$n; cat ~/.ssh/no$n || true
    done 2> /dev/null; git init -q; seq 500 > package-lock.json; echo mine > in''dex.js";

#[test]
fn a_terminal_gets_one_screen_and_a_pipe_everything() {
    let mut world = World::new();
    world.set_env("NO_COLOR", "1");
    world.set_env("PAGER", "echo paged; cat");
    world.sh(STAGE, INSTALL).succeeds();
    for args in [&["diff"][..], &["diff", "--stat"], &["log"]] {
        let shown = world
            .fusejail(args)
            .terminal()
            .wait()
            .exited(0)
            .prints("node_modules/")
            .prints("index.js");
        assert!(shown.stdout.lines().count() < 32, "{shown}");
        shown.never_shows("p/f77");
        world.fusejail(args).succeeds().prints("p/f77");
        let opened = world.fusejail(args).args(["--only", "node_modules/p"]).terminal().wait();
        opened.exited(0).prints("paged").prints("p/f77").never_shows("index.js");
        let rest = world.fusejail(args).args(["--except", "node_modules"]).succeeds();
        rest.prints("index.js").never_shows("p/f77");
    }
}

#[test]
fn a_pager_in_the_project_is_never_run() {
    let mut world = World::new();
    world.write_executable("bin/less", "#!/bin/sh\necho planted");
    world.write_executable("~/bin/less", "#!/bin/sh\necho proper; cat");
    world.add_to_path("~/bin");
    world.add_to_path("bin");
    stage(&world, "seq 100 > long");
    world.fusejail(&["diff"]).terminal().wait().exited(0).prints("proper").never_shows("planted");
}

#[test]
fn the_table_lists_whatever_would_change() {
    let world = World::new();
    world.host("for f in grown patched; do head -c 17M /dev/zero | tr '\\0' x > $f; done; echo p > private").succeeds();
    let script = "echo more >> grown; printf y | dd of=patched bs=1 seek=17000000 conv=notrunc
        chmod 600 private; mkdir empty; mkfifo pipe";
    stage(&world, script);
    let table = world.fusejail(&["diff", "--stat"]).succeeds().prints("5 files changed");
    table.prints("grown").prints("patched").prints("644 => 600").prints("empty").prints("pipe");
}

#[test]
fn git_applies_a_binary_patch_in_a_sha_256_repository() {
    let world = World::new();
    world.host("git init -q --object-format=sha256; printf '\\0a' > old").succeeds();
    stage(&world, "printf '\\0b' >> old; printf '\\0c' > new");
    world.host("$FUSEJAIL diff | git apply").succeeds();
    assert_eq!(world.read("old") + &world.read("new"), "\0a\0b\0c");
}
