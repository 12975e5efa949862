//! Saved rules and policy files, as a run and `why` see them.

use crate::harness::{SECRET, World, eventually};

#[test]
fn a_revoke_reaches_open_files_and_cached_names() {
    let program = "
import os, time
reader, writer = os.open('../outside/secret', os.O_RDONLY), os.open('../outside/log', os.O_WRONLY | os.O_CREAT)
tries = [lambda: os.pread(reader, 4, 0), lambda: os.pwrite(writer, b'x', 0), lambda: os.stat('../outside/secret')]
def works(attempt):
    try: return bool(attempt())
    except OSError: return False
print(all(map(works, tries)), flush=True)
while any(map(works, tries)): time.sleep(0.02)
open('made', 'w'); print(os.listdir('..'))";
    for taken_back in ["revoke", "deny"] {
        let world = World::new();
        world.fusejail(&["grant", "--write", "../outside"]).succeeds();
        let mut run = world.run(&[], &["python3", "-c", program]).spawn();
        run.expect("True");
        world.fusejail(&[taken_back, "../outside"]).succeeds();
        run.wait().exited(0).prints("'app'");
        assert!(world.exists("made"));
    }
}

#[test]
fn on_a_terminal_a_read_after_a_revoke_fails_and_finds_no_end() {
    let program = "
import os, time
file = os.open('../outside/secret', os.O_RDONLY)
os.pread(file, 4, 0); print('reading', flush=True)
try:
    while os.pread(file, 4, 0): time.sleep(0.02)
except PermissionError: print('refused')";
    let world = World::new();
    world.fusejail(&["grant", "../outside"]).succeeds();
    let mut run = world.run(&[], &["python3", "-c", program]).terminal();
    run.expect("reading");
    world.fusejail(&["revoke", "../outside"]).succeeds();
    run.wait().exited(0).prints("refused");
}

#[test]
fn a_grant_and_a_deny_of_a_bound_folder_reach_a_running_jail() {
    let mut world = World::new();
    world.write_executable("~/tools/bin/helper", "#!/bin/sh\n");
    world.add_to_path("~/tools/bin");
    let script = "helper && echo ready; until cat ../outside/secret; do sleep 0.05; done;
        while cat ~/tools/bin/helper >/dev/null; do sleep 0.05; done";
    let mut run = world.sh(&[], script).spawn();
    run.expect("ready");
    world.fusejail(&["grant", "../outside"]).succeeds();
    run.expect(SECRET);
    world.fusejail(&["deny", &world.arg("~/tools")]).succeeds();
    run.wait().exited(0);
}

#[test]
fn an_idle_jail_sleeps_and_still_hears_of_saved_rules() {
    let world = World::new();
    let script = "echo ready; read line; until cat ../outside/secret; do sleep 0.05; done;
        while cat ../outside/secret >/dev/null; do sleep 0.05; done";
    let mut run = world.sh(&[], script).spawn();
    run.expect("ready");
    let status = format!("/proc/{}/status", run.pid().as_raw_nonzero());
    let wakings = || {
        let status = std::fs::read_to_string(&status).unwrap();
        status.lines().find(|line| line.starts_with("voluntary_ctxt")).unwrap().to_owned()
    };
    eventually("no timer to be left", || {
        let before = wakings();
        std::thread::sleep(std::time::Duration::from_millis(600));
        wakings() == before
    });
    // The folder of the permissions file does not exist until now.
    world.fusejail(&["grant", "../outside"]).succeeds();
    run.send("\n").expect(SECRET);
    world.host("mv ~/.config ~/moved").succeeds();
    run.wait().exited(0);
}

#[test]
fn with_the_home_folder_granted_fusejails_own_files_stay_out_of_reach() {
    let world = World::new();
    world.fusejail(&["grant", "../outside"]).succeeds();
    let policy = world.write("~/ci/policy.toml", "version = 1\n# canary\n");
    let saved = world.read("~/.config/fusejail/permissions.toml");
    let script =
        "cd; echo x > new; for file in .config/fusejail/permissions.toml ci/policy.toml; do
            folder=${file%/*}; top=${file%%/*}
            cat $file || echo x > $file || mv new $file || ln $file stolen || mv $file moved ||
                mv $folder moved || mv $top moved || rm $file || echo held
        done; ls .local/state/fusejail || mv .local moved || echo held";
    for audit in [&[][..], &["--audit"]] {
        let flags = [&["--write", "~", "--policy", policy.to_str().unwrap()], audit].concat();
        world.sh(&flags, script).succeeds().prints_exactly("held\nheld\nheld\n");
        assert_eq!(world.read("~/.config/fusejail/permissions.toml"), saved);
        assert_eq!(world.read(&policy), "version = 1\n# canary\n");
        assert!(world.exists("~/new"));
    }
}

#[test]
fn no_link_can_be_planted_where_fusejail_or_a_later_run_would_follow_it() {
    let world = World::new();
    world.sh(&["--write", "~"], "! ln -s code ~/.config && ln -s code ~/fine").succeeds();
    world.sh(&["--project", "../new"], "! ln -s ~/Documents ../new && mkdir ../new").succeeds();
    assert!(!world.exists("~/.config") && world.path("../new").is_dir());
}

#[test]
fn a_policy_file_gives_rules_from_where_it_is() {
    let world = World::new();
    let rules = "version = 1\n[[grant]]\npath = \"outside/\"\n[[deny]]\npath = \"app/private\"\n";
    world.write("../ci.toml", rules);
    world.write("private", "kept");
    world
        .sh(&["--policy", "../ci.toml"], "cat ../outside/secret private")
        .exits(1)
        .prints(SECRET)
        .never_shows("kept");
}

#[test]
fn git_keeps_a_policy_file_that_is_in_the_project() {
    let world = World::new();
    world.write("ci.toml", "version = 1\n");
    world.host("touch -d 2020-01-01 ci.toml; git init -q; git add .; git commit -qm a").succeeds();
    let script = "echo b > b; git add -A; git commit -qm b; git ls-files";
    world.sh(&["--strict", "--policy", "ci.toml"], script).succeeds().prints("ci.toml");
    let script = "cat ci.toml || mv ci.toml x || mv b ci.toml || ln ci.toml y || echo >> ci.toml";
    world.sh(&["--policy", "ci.toml"], script).fails().never_shows("version");
    assert_eq!(world.read("ci.toml"), "version = 1\n");
}

#[test]
fn a_pattern_is_refused_as_a_deny() {
    World::new().sh(&["--deny", "*.secret"], "true").exits(125).says("is a pattern");
}

#[test]
fn a_file_that_does_not_parse_stops_the_run() {
    let world = World::new();
    world.write("~/.config/fusejail/permissions.toml", "version = 1\n\ncolour = 3\n");
    world.sh(&[], "touch ran").exits(125).says_in_one_line(&["permissions.toml", "3", "colour"]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_blocked_generator_never_starts_under_any_name() {
    let world = World::new();
    world.fusejail(&["generators", "block", "touch"]).succeeds();
    for flags in [&[][..], &["--as", "other"]] {
        world.run(flags, &["touch", "ran"]).exits(125).says("touch is blocked");
    }
    assert!(!world.exists("ran"));
    world.fusejail(&["generators", "forget", "touch"]).succeeds();
    world.run(&[], &["touch", "ran"]).succeeds();
}

#[test]
fn why_names_the_rule_and_agrees_with_a_run() {
    let world = World::new();
    world.write("notes", "");
    world.write(".env", SECRET);
    world.symlink("../outside/secret", "link");
    for (flags, path, rule, reads, writes) in [
        (&[][..], "notes", "project", true, true),
        (&[], ".env", "secret-name", false, false),
        (&["--unprotect", ".env"], ".env", "project", true, true),
        (&[], "link", "outside", false, false),
        (&["--read", "../outside"], "link", "session-grant", true, false),
        (&["--write", "../outside"], "link", "session-grant", true, true),
        (&["--deny", "notes"], "notes", "session-deny", false, false),
        (&["--write", "~"], "../../.ssh/id_rsa", "credentials", false, false),
    ] {
        let why = |ask: &[&str], allowed: bool| {
            world.fusejail(&["why"]).args(flags).args(ask).exits(i32::from(!allowed))
        };
        why(&[path], reads).prints(&format!("rule: {rule} "));
        why(&["--write", path], writes);
        why(&[path, "--write"], writes);
        let expected =
            [("r", reads), ("w", writes)].map(|(letter, is)| if is { letter } else { "" }).concat();
        let script = format!("cat {path} > /dev/null && printf r; true >> {path} && printf w");
        world.sh(flags, &script).output().prints_exactly(&expected);
    }
}

#[test]
fn a_block_holds_whether_or_not_an_unknown_option_takes_a_value() {
    let mut world = World::new();
    world.write_executable("~/bin/npx", "#!/bin/sh\necho ran");
    world.write_executable("~/bin/npm", "#!/bin/sh\necho ran");
    world.add_to_path("~/bin");
    world.fusejail(&["generators", "block", "create-vite"]).succeeds();
    let run = |command: &str| world.run(&[], &command.split(' ').collect::<Vec<_>>());
    for command in [
        "npx --min-release-age 7 create-vite",
        "npx --unknown value create-vite",
        "npx --unknown create-vite app",
        "npx --a 1 --b 2 --c 3 --d 4 --e 5 --f 6 --g 7 create-vite",
        "npm --switch create --unknown value vite",
    ] {
        run(command).exits(125).says("create-vite is blocked").never_shows("ran");
    }
    run("npx -y other create-vite").succeeds().prints("ran");
}

#[test]
fn an_access_that_cannot_be_judged_is_logged() {
    let world = World::of(crate::harness::User::Ordinary);
    let script = "cat readable closed";
    world.host("echo fine > readable; echo text > closed; chmod 0 closed").succeeds();
    world.sh(&[], script).fails().prints_exactly("fine\n").says("Permission denied");
    let log = world.fusejail(&["log", "--json"]).succeeds().json();
    let path = world.arg("closed");
    assert!(log.iter().any(|it| it["path"] == path && it["reason"] == "io-error"), "{log:?}");
}
