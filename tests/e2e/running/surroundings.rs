//! What the command finds around it: variables, private folders, the system and the network.

use std::net::TcpListener;

use crate::harness::{SECRET, World};

#[test]
fn credentials_are_dropped_from_the_environment_unless_passed() {
    for mut world in World::for_each_launcher() {
        world.set_env("GITHUB_TOKEN", SECRET);
        world.set_env("DATABASE_URL", format!("postgres://me:{SECRET}@db.invalid/app"));
        world.set_env("SSH_AUTH_SOCK", world.path("~/agent"));
        world.set_env("EDITOR", "ed");
        let outcome = world.run(&[], &["env"]).succeeds();
        outcome.prints("EDITOR=ed").leaks_nothing().never_shows("SSH_AUTH_SOCK=");
        let outcome = world.run(&["--env", "GITHUB_TOKEN"], &["env"]).succeeds();
        outcome.prints(&format!("GITHUB_TOKEN={SECRET}")).never_shows("postgres://");
    }
}

#[test]
fn private_folders_start_empty_and_are_discarded() {
    for mut world in World::for_each_launcher() {
        world.write("~/.cache/tool/entry", SECRET);
        world.write("~/cache/entry", SECRET);
        world.set_env("XDG_CACHE_HOME", world.path("~/cache"));
        let before = world.surroundings();
        let script = r#"
            for folder in /tmp /var/tmp ~/.cache/tool "$XDG_CACHE_HOME"; do
                mkdir -p "$folder"; ls -A "$folder"; echo own >"$folder/entry"; cat "$folder/entry"
            done"#;
        // The sandbox launcher has them only by their names in the view.
        let script = match world.is_sandboxed() {
            true => &script.replace("/tmp /var/tmp", r#""$TMPDIR" "$TMPDIR/../var/tmp""#),
            false => script,
        };
        for _ in 0..2 {
            let outcome = world.run(&["--strict"], &["sh", "-ec", script]).succeeds();
            outcome.prints_exactly(&"own\n".repeat(4));
        }
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn folders_above_the_project_list_only_the_way_down() {
    for world in World::for_each_launcher() {
        let script =
            "echo \"${PWD#*/view}\"; ls ..; ls ~; test -w .. && echo writable; mkdir ../beside";
        let expected = format!("{}\napp\ncode\nwritable\n", world.project.display());
        world.sh(&[], script).fails().prints_exactly(&expected).says("Permission denied");
        assert!(!world.exists("../beside"));
    }
}

#[test]
fn toolchains_and_system_folders_are_read_only() {
    for mut world in World::for_each_launcher() {
        world.write_executable("~/bin/tool", "#!/bin/sh\necho tool ran\n");
        world.symlink("/usr", "~/profile");
        world.add_to_path("~/bin");
        world.add_to_path("~/profile/bin");
        let before = world.surroundings();
        let script = "tool; ~/profile/bin/echo linked ran; \
            for path in /usr/bin /etc /proc/sys/kernel/hostname; do test -w $path && echo $path; done; \
            test -s /etc/shadow && test -r /etc/shadow && echo shadow; echo planted >>~/bin/tool";
        // Under the sandbox launcher `test` tells of a real path's mode, so each one is opened.
        let script = match world.is_sandboxed() {
            true => &script
                .replace("/usr/bin /etc", "/etc/passwd")
                .replace("test -w $path", "true 3>>$path")
                .replace("test -r /etc/shadow", "true 3</etc/shadow"),
            false => script,
        };
        world.sh(&[], script).fails().prints_exactly("tool ran\nlinked ran\n");
        world.surroundings().assert_same_as(&before);
    }
}

#[test]
fn no_network_cuts_off_the_host_but_not_the_runs_own_loopback() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port().to_string();
    let code = "import socket, sys
own = socket.create_server(('127.0.0.2', 0))
socket.create_connection(own.getsockname())
print('own loopback works', flush=True)
socket.create_connection(('127.0.0.1', int(sys.argv[1])))";
    for world in World::for_each_user() {
        let command = ["/usr/bin/python3", "-c", code, &port];
        world.run(&[], &command).succeeds();
        world.run(&["--no-network"], &command).fails().prints("own loopback works");
    }
}

#[test]
fn the_folder_that_the_shell_came_from_is_no_denial() {
    let world = World::new();
    world.run(&["--strict"], &["bash", "-c", "true"]).env("OLDPWD", &world.outside).succeeds();
    world.symlink("code/app", "~/shortcut");
    world.host("cd ~/shortcut; $FUSEJAIL run --strict -- bash -c true").succeeds();
}

#[test]
fn hidden_settings_are_named_by_their_tool() {
    let world = World::new();
    world.write("~/.config/tool/settings", "");
    world.run(&[], &["git", "init", "-q"]).succeeds().never_shows("hidden");
    let outcome = world.sh(&[], "cat ~/.config/tool/settings || true").succeeds();
    outcome.says_in_one_line(&["hidden", "--read ~/.config/tool"]);
}
