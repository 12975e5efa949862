//! One detector and one set of protections, whichever way a secret could come in.

use super::token;
use crate::harness::{SECRET, World};

#[test]
fn a_token_passes_neither_in_a_file_nor_in_a_variable_nor_into_the_log() {
    let mut world = World::new();
    world.write("notes.txt", token());
    world.set_env("GH", token());
    world.set_env("https_proxy", format!("me:{SECRET}@proxy.invalid:8080"));
    world.set_env("DB", format!("me:{SECRET}@tcp(db)/app"));
    let script = format!("cat notes.txt; env; : {} me:{SECRET}@db:5432", token());
    let run = world.sh(&[], &script).succeeds().prints("https_proxy=proxy.invalid:8080\n");
    run.leaks_nothing().never_shows(&token());
    world
        .host("cat ~/.local/state/fusejail/runs/*/audit.jsonl")
        .succeeds()
        .prints("cat notes.txt")
        .leaks_nothing()
        .never_shows(&token());
}

#[test]
fn a_protected_name_protects_what_it_links_to() {
    let world = World::new();
    world.write("config/dev.env", format!("PORT=80\nNAME={SECRET}\n"));
    world.write("config/npm", format!("fund=false\n//a.invalid/:_password={SECRET}\n"));
    world.write("config/plain", "plain\n");
    world.symlink("../../config/dev.env", "apps/web/.env");
    world.symlink("config/npm", ".npmrc");
    let script = "cat apps/web/.env config/*; mv config/dev.env a; ln config/dev.env b; mv config c; cat a b c/*";
    let run = world.sh(&[], script).exits(1).leaks_nothing().was_denied("config/dev.env");
    run.prints("fund=false").prints("plain\n");
    world
        .sh(&["--secrets", "selective"], "cat apps/web/.env")
        .succeeds()
        .prints("PORT=80\nNAME=**");
    world.sh(&["--unprotect", "apps/web/.env"], "cat apps/web/.env").succeeds().prints(SECRET);
}

#[test]
fn a_generators_checkout_is_protected_and_logged_but_its_packages_are_not() {
    for world in World::for_each_launcher() {
        world.write("~/mono/package.json", "{}");
        world.write("~/mono/.env", format!("NAME={SECRET}\n"));
        world.write("~/mono/notes", token());
        world.write("~/mono/template", "template\n");
        world.write("~/mono/node_modules/dep/test.key", "test key\n");
        let script =
            "#!/bin/sh\ncd \"${0%/*}/..\"; cat template .env notes node_modules/dep/test.key\n";
        world.write_executable("~/mono/scripts/gen", script);
        let run = world.run(&[], &[&world.arg("~/mono/scripts/gen")]).exits(1);
        run.prints_exactly("template\ntest key\n")
            .was_denied("~/mono/.env")
            .was_denied("~/mono/notes");
        world.fusejail(&["log"]).succeeds().prints("mono/template");
    }
}

#[test]
fn protect_adds_a_secret_name() {
    let world = World::new();
    world.write("infra/prod.tfstate", SECRET);
    world.write("infra/main.tf", "main\n");
    let script = "cd infra; mv prod.tfstate a; rm prod.tfstate; echo new > new.tfstate; cat *";
    let run = world.sh(&["--protect", "*.tfstate"], script).exits(1).leaks_nothing();
    run.prints_exactly("main\nnew\n").was_denied("infra/prod.tfstate");
    world.write("../policy.toml", "version = 1\n[run]\nprotect = ['*.tfstate']\n");
    world
        .sh(&["--policy", "../policy.toml"], "cat infra/*")
        .exits(1)
        .prints("main")
        .leaks_nothing();
    world.sh(&[], "cat infra/prod.tfstate").succeeds().prints(SECRET);
    world.sh(&["--protect", "infra"], "true").succeeds().says("with --deny infra");
    for (name, fix) in [("infra/*.tfstate", "--deny"), ("*.tf*", "one *")] {
        let run =
            world.sh(&["--protect", name], "echo ran").output().says(fix).never_shows("ran\n");
        assert!(!run.status.success());
    }
}

#[test]
fn redact_masks_both_halves_of_a_key_pair() {
    let world = World::new();
    let (id, key) =
        (["AKIA", "Q7ZK3VXM2RTW5JNB"].concat(), "h8Rk/2vQzX+m4TnW9cJ7bLd3FpYs6GuA1eKoV5xN");
    world.write("accessKeys.csv", format!("Access key ID,Secret access key\r\n{id},{key}\r\n"));
    let expected = format!("Access key ID,Secret access key\r\n{:*<20},{:*<40}\r\n", "", "");
    let run = world.sh(&["--secrets", "redact"], "cat accessKeys.csv").succeeds();
    run.prints_exactly(&expected).says_in_one_line(&["masked", "accessKeys.csv"]);
}

/// The settings are mounted over a copy of `/etc`, in a namespace that nothing else sees.
#[cfg(target_os = "linux")]
#[test]
fn the_machines_settings_are_stripped_like_the_users() {
    let world = World::new();
    world.host("cp -a /etc ~/etc 2>/dev/null || true").succeeds();
    world
        .write("~/etc/pip.conf", format!("[global]\nindex-url = https://me:{SECRET}@a.invalid/\n"));
    world.write("~/etc/gitconfig", format!("[a]\nb = kept\n[http]\nextraheader = {SECRET}\n"));
    world.write("~/etc/npmrc", format!("fund=false\n_auth={SECRET}\n"));
    let script =
        "mount --bind ~/etc /etc; $FUSEJAIL run -- cat /etc/pip.conf /etc/gitconfig /etc/npmrc";
    let run = world.host(script).under(&["unshare", "--map-root-user", "--mount"]).succeeds();
    run.leaks_nothing().prints("https://a.invalid/").prints("b = kept").prints("fund=false");
}

#[cfg(target_os = "linux")]
#[test]
fn a_checkout_is_protected_in_a_system_folder_and_when_it_looks_like_an_installation() {
    let world = World::new();
    for file in [".git/HEAD", "lib/tool.jar", "etc/plain"] {
        world.write(format!("~/src/mono/{file}"), "plain\n");
    }
    world.write("~/src/mono/etc/.env", format!("NAME={SECRET}\n"));
    world.write_executable(
        "~/src/mono/bin/gen",
        "#!/bin/sh\ncd \"${0%/*}/../etc\"; cat plain .env\n",
    );
    for folder in ["~/src", "/usr/src"] {
        let script = format!("mount --bind ~/src /usr/src; $FUSEJAIL run -- {folder}/mono/bin/gen");
        let run = world.host(&script).under(&["unshare", "--map-root-user", "--mount"]).exits(1);
        run.prints_exactly("plain\n").was_denied("mono/etc/.env");
    }
}
