//! `--read-caches`: installs are warm, and cannot poison the user's caches.

use crate::harness::{SECRET, World};

/// Installs on the host, and then in a jail that has no network.
fn installs_from_the_cache(tools: &[&str], install: &str, again: &str) {
    let world = World::new().using(tools);
    world.write("package.json", "{}");
    world.host(install).succeeds();
    let before = world.surroundings();
    for flags in [&["--read-caches"][..], &["--read-caches", "--keep-home"]] {
        world.sh(&[flags, &["--no-network"]].concat(), again).succeeds();
    }
    world.sh(&["--no-network"], again).fails();
    world.surroundings().assert_same_as(&before);
}

const LOADS: &str = "node -e 'require(\"ms\")' && echo poison >> node_modules/ms/index.js";

#[test]
fn npm_pnpm_and_bun_install_from_the_users_cache() {
    for (tools, add, again) in [
        (&["node"][..], "npm install --omit-lockfile-registry-resolved=false", "npm ci --offline"),
        (&["node", "pnpm"], "pnpm add", "pnpm install --offline"),
        (&["node", "bun"], "bun add", "bun install"),
    ] {
        let install = format!("{add} ms@2.1.3; rm -r node_modules");
        installs_from_the_cache(
            tools,
            &install,
            &format!("rm -rf node_modules; {again} && {LOADS}"),
        );
    }
}

#[test]
fn yarn_and_uv_install_from_the_users_cache() {
    let again = "rm .pnp.cjs; YARN_ENABLE_NETWORK=0 yarn install && yarn node -e 'require(\"ms\")'";
    installs_from_the_cache(&["node", "yarn-4"], "touch yarn.lock; yarn add ms@2.1.3", again);
    let install = "uv pip install --python /usr/bin/python3 --target lib idna==3.10";
    let again = format!("rm -rf lib; {install} --offline && echo poison >> lib/idna/core.py");
    installs_from_the_cache(&["uv"], &format!("{install}; rm -r lib"), &again);
}

#[test]
fn only_content_is_shown_and_no_change_reaches_it() {
    let mut world = World::new();
    world.set_env("CARGO_HOME", world.path("~/rust"));
    let shown = [
        "~/.npm/_cacache/content-v2/f",
        "~/.cache/pip/http-v2/f",
        "~/rust/registry/cache/f",
        "~/go/pkg/mod/cache/download/f",
        "~/.m2/repository/test.key",
    ];
    let hidden = [
        "~/.npm/_logs/f",
        "~/.cache/uv/git-v0/f",
        "~/rust/git/db/f",
        "~/go/pkg/mod/cache/vcs/f",
        "~/.m2/settings-security.xml",
    ];
    shown.iter().for_each(|file| _ = world.write(file, "cached\n"));
    hidden.iter().for_each(|file| _ = world.write(file, SECRET));
    let before = world.surroundings();
    let script = format!(
        "for f in {}; do ln $f linked && echo linked >> linked; rm -f linked; echo changed >> $f; cat $f; done; ! cat {}",
        shown.join(" "),
        hidden.join(" ")
    );
    let run = world.sh(&["--read-caches"], &script).succeeds();
    run.prints_exactly(&"cached\nchanged\n".repeat(shown.len())).leaks_nothing();
    world.surroundings().assert_same_as(&before);
    world.fusejail(&["log"]).succeeds().prints("content-v2/f");
}

#[test]
fn a_tool_can_remove_and_repair_what_is_cached() {
    let world = World::new();
    world.write("~/.npm/_cacache/content-v2/ab/f", "damaged\n");
    let before = world.surroundings();
    let script = "set -e; cd ~/.npm/_cacache/content-v2; cat ab/f; ! rmdir ab; rm -r ab; ls
        mkdir ab; ls ab; echo repaired > ab/f; cat ab/f";
    world.sh(&["--read-caches"], script).succeeds().prints_exactly("damaged\nrepaired\n");
    world.surroundings().assert_same_as(&before);
}
